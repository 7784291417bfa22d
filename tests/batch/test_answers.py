"""Only the answer is scored, and in the same way by every form."""

import pickle
import re

import jiwer
import pytest
import sacrebleu
import torch
from hypothesis import given
from hypothesis import strategies as st

import tensor_metrics as tm
from tensor_metrics import functional, rewards, text
from tensor_metrics.functional import sentence_error_rate, sentence_rouge, teacher_forced
from tensor_metrics.rewards import BLEUReward, ErrorRateReward, ROUGEReward
from tensor_metrics.text import TextBLEU, TextCER, TextROUGE, TextWER
from tests.helpers.chat_models import chat_tokenizer
from tests.helpers.earlier_states import CASES, built
from tests.helpers.inputs import RULE, cases, close, load_tokenizer, padded

PLAIN = ["the old mill by the river", "a red bus", "north gate", ""]
REFERENCES = ["the old mill by a river", "a red bus", "the north gate", "south gate"]
MARKED = [
    f"<think>Not the harbour.</think>\n\n{PLAIN[0]}",
    f"a blue bus?</think> <answer>\n{PLAIN[1]}\n</answer>",
    f"[THINK]the south gate[/THINK]{PLAIN[2]}",
    "<think>south gate",
]
MARKED_REFERENCES = [
    f"<think>\n\n</think>\n\n{REFERENCES[0]}",
    f"<answer>{REFERENCES[1]}</answer>",
    *REFERENCES[2:],
]
TEXT_METRICS = [getattr(text, name) for name in text.__all__ if name.startswith("Text")]


def forms_of(kind):
    """The scores of each row by a text metric, and by the function and any reward of the same score."""
    options = {"corpus": REFERENCES} if "corpus" in kind._parameters_of.by_name else {}
    settled = kind(**options)
    options |= {
        name: getattr(settled, name) for name in ("tokenize", "normalize", "lowercase", "use_stemmer")
    }
    function = getattr(functional, f"sentence_{kind.score_type.name}")

    def by_function(*pair, **more):
        scores = function(*pair, **options, **more)
        return getattr(scores, "fmeasure", scores).tolist()

    yield lambda *pair, **more: kind(**options, **more, reduction="none")(*pair).tolist()
    yield by_function
    for reward in (getattr(rewards, name) for name in rewards.__all__):
        if issubclass(getattr(reward, "score_type", object), kind.score_type):

            def by_reward(*pair, reward=reward, **more):
                scores = reward(**options, **more).score(*pair)
                return [1 - score for score in scores] if kind.higher_is_better is False else scores

            yield by_reward


@pytest.mark.parametrize("kind", TEXT_METRICS, ids=lambda kind: kind.__name__)
def test_every_form_scores_the_same_answer(kind, gpt2_tokenizer):
    forms = list(forms_of(kind))
    expected = forms[0](PLAIN, REFERENCES)
    ids, reference_ids = (gpt2_tokenizer(side)["input_ids"] for side in (MARKED, MARKED_REFERENCES))
    chats = [
        [{"role": "user", "content": "Where?"}, {"role": "assistant", "content": each}] for each in MARKED
    ]
    labelled = [f"Well. A: {each}" if each else "Well." for each in PLAIN]
    for score in forms:
        assert score(MARKED, MARKED_REFERENCES) == close(expected)
        assert score(chats, MARKED_REFERENCES) == close(expected)
        assert score(MARKED[0], MARKED_REFERENCES[0]) == close(expected[:1])
        by_id = dict(enumerate(MARKED)), dict(reversed(list(enumerate(MARKED_REFERENCES))))
        assert score(*by_id) == close(expected)
        assert score(ids, reference_ids, tokenizer=gpt2_tokenizer) == close(expected)
        assert score(ids, MARKED_REFERENCES, tokenizer=gpt2_tokenizer) == close(expected)
        assert score(labelled, REFERENCES, extract=lambda each: each.partition("A:")[2]) == close(expected)
        assert score(MARKED, MARKED, extract=str) == close(forms[0](MARKED, MARKED, extract=str))


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ("<think>a</think>b</think> c ", "c"),
        ("<think>a</think>b<think>c", ""),
        ("<answer> a </answer>\n", "a"),
        ("So <answer>a</answer>", "So <answer>a</answer>"),
        ("<answer>a</answer><answer>b</answer>", "<answer>a</answer><answer>b</answer>"),
        ("<answer>a", "<answer>a"),
        ("<think><answer>a</answer></think><answer>b</answer>", "b"),
        ("<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>b", "b"),
        ("<|channel|>final <|constrain|>json<|message|>b", "b"),
        ("<|channel>thought\na<channel|>b", "b"),
        ("<seed:think>a</seed:think>b", "b"),
        ("a < b [1] <b>think</b>", "a < b [1] <b>think</b>"),
    ],
)
def test_the_rule(said, answer):
    mangled = {"tokenize": "characters", "normalize": lambda each: f"|{each}|"}
    assert sentence_error_rate([said], [answer], **mangled) == 0
    if answer:
        assert sentence_error_rate([answer], [said], **mangled) == 0


def test_a_reference_whose_reasoning_never_closes_is_whole():
    assert TextWER()(["a b"], ["<think> a b"]) == close(1 / 3)


def test_extract_leaves_references_whole():
    assert TextWER(extract=str)(["<think> a </think> b"], ["<think> c </think> b"]) == 0.25
    assert TextWER(extract=str.lower)(["B"], ["</think> b"]) == 0.5
    assert "extract:lower()" in TextWER(extract=str.lower).signature
    assert "extract" not in TextWER().signature
    with pytest.raises(ValueError, match="act on text"):
        tm.TensorBLEU(**RULE, extract=str.lower)


def test_members_of_a_collection_keep_their_own_answers():
    members = {
        "cut": TextWER(),
        "whole": TextWER(extract=str),
        "first": TextWER(extract=lambda each: each[0]),
    }
    collection = tm.MetricCollection(members)
    for _ in range(2):
        collection.update(["a </think> b"], ["b"])
    assert {name: score.item() for name, score in collection.compute().items()} == {
        "cut": 0,
        "whole": 2,
        "first": 1,
    }


def test_scores_without_references_read_answers_too():
    rows = ["<think>a b c</think>d e", "<think>a b c</think>f g"]
    assert tm.TensorDistinct(tokenize="words")(rows) == 1
    assert tm.TensorPoolBLEU(rows, tokenize="words")(["a b c"]) == 0


pieces = st.sampled_from(["<think>", "</think>", "<answer>", "</answer>", "a", "b ", " ", "<", "["])
marked = st.lists(pieces, max_size=6).map("".join)


@given(st.lists(st.tuples(marked, marked), min_size=1, max_size=4))
def test_against_a_plain_statement_of_the_rule(pairs):
    def answer(said, unfinished):
        rest = said.rpartition("</think>")[2]
        block = re.fullmatch(r"<answer>((?:(?!</?answer>).)*)</answer>", rest.strip())
        return unfinished if "<think>" in rest else block[1] if block else rest

    preds, target = map(list, zip(*pairs, strict=True))
    answers = [answer(each, "") for each in preds], [answer(each, each) for each in target]
    expected = sentence_error_rate(*answers, tokenize="characters", extract=str)
    assert sentence_error_rate(preds, target, tokenize="characters").tolist() == expected.tolist()


# Reasoning that special tokens mark. `chat_tokenizer` builds small stand-ins for the families' tokenizers.

SPECIAL = {
    "gpt-oss": (
        "<|channel|>analysis<|message|>{}",
        "<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    ),
    "mistral": ("[THINK]{}", "[/THINK]{}</s>"),
    "gemma 4": ("<|channel>thought\n{}", "<channel|>{}<turn|>\n"),
}


def after_think(said):
    return said.partition("</think>")[2]


@pytest.mark.parametrize("family", SPECIAL)
def test_special_tokens_mark_reasoning(family):
    tokenizer, (thinking, answering) = chat_tokenizer(family), SPECIAL[family]
    whole = thinking + answering
    said = [whole.format("Not Rome", "Paris"), whole.format("Not Paris", "Rome"), thinking.format("Paris")]
    ids = tokenizer(said)["input_ids"]
    stripped = tokenizer.batch_decode(ids, skip_special_tokens=True)
    for references in (["Paris"] * 3, [ids[0]] * 3):
        for options in ({"tokenize": "words"}, {"extract": after_think})[
            : 2 if references[0] == "Paris" else 1
        ]:
            metric = pickle.loads(pickle.dumps(TextROUGE(tokenizer=tokenizer, reduction="none", **options)))
            assert metric(padded(ids), references).tolist() == [1, 0, 0]
            reward = ROUGEReward(tokenizer, **options)
            assert reward(completions=stripped, completion_ids=ids, reference=references) == [1, 0, 0]
    assert TextCER(tokenizer=tokenizer, extract=str)(ids, stripped) == 0
    assert TextCER(tokenizer=tokenizer)(["Paris"], ids[2:]) == 0
    assert tm.TensorLength(tokenizer=tokenizer)(ids[:1]) >= len("Not RomeParis")


# Reasoning that TRL has moved, or that the prompt opens


@pytest.mark.parametrize("key", ["reasoning_content", "thinking"])
def test_extract_gets_the_same_text_when_reasoning_is_moved(key):
    moved = [{"role": "assistant", key: "Not Rome.", "content": "Paris"}]
    cut_off = [{"role": "assistant", key: "Paris", "content": ""}]
    seen = []
    BLEUReward(extract=seen.append).score([moved, cut_off], ["Paris"] * 2)
    assert seen == ["<think>Not Rome.</think>Paris", "<think>Paris"]
    for extract in (None, after_think):
        assert BLEUReward(extract=extract).score([moved, cut_off], [moved] * 2) == [1, 0]
        assert TextBLEU(extract=extract, reduction="none")([moved, cut_off], [moved] * 2).tolist() == [1, 0]
    assert ErrorRateReward().score([cut_off], [""]) == [0]


@pytest.mark.parametrize("family", ["qwen 3", "qwen 3.5", "r1", "gpt-oss", "gemma 4"])
def test_what_trl_parses(family):
    utils, tokenizer = pytest.importorskip("trl.chat_template_utils"), chat_tokenizer(family)
    utils.add_response_schema(tokenizer)
    prompt = [{"role": "user", "content": "Capital?"}]
    prefix = tokenizer.apply_chat_template(prompt, add_generation_prompt=True, enable_thinking=True)[
        "input_ids"
    ]
    opening = "" if tokenizer.decode(prefix).endswith("<think>\n") else "<think>\n"
    thinking, answering = SPECIAL.get(family, (opening + "{}", "\n</think>\n\n{}" + tokenizer.eos_token))
    said = [(thinking + answering).format("Not Rome", "Paris"), thinking.format("Paris")]
    ids = tokenizer(said)["input_ids"]
    completions = [[utils.parse_response(tokenizer, row, prefix=prefix)] for row in ids]
    for options in ({}, {"extract": after_think}):
        reward = BLEUReward(tokenizer, **options)
        assert reward([prompt] * 2, completions, ids, reference=["Paris"] * 2) == [1, 0]


def test_a_prompt_that_opens_the_reasoning():
    completions, column = ["Not Rome.</think>Paris", "Paris"], {"reference": ["Paris"] * 2}
    question = {"role": "user", "content": "Capital? Reason in <think>"}
    for reward, prompt, unfinished in (
        (BLEUReward(), "Capital?\n<think>\n", 0),
        (BLEUReward(), [question, {"role": "assistant", "content": "<think>"}], 0),
        (BLEUReward(chat_tokenizer("r1")), [question], 0),
        (BLEUReward(), "Capital?\n<think>\n\n</think>\n\n", 1),
        (BLEUReward(), "Use <think> tags. Capital?", 1),
        (BLEUReward(), [question], 1),
        # The trainer may have turned this template's reasoning off.
        (BLEUReward(chat_tokenizer("qwen 3.5")), [question], 1),
        # Without a tokenizer, the special token that closes this reasoning cannot be seen.
        (BLEUReward(), "Capital?[THINK]", 1),
    ):
        assert reward([prompt] * 2, completions, **column) == [1, unfinished]


# Teacher forcing


def forced(tokenizer, turns, wrong=()):
    """A pair from labelled turns with prompts between them. `wrong` maps a label to what is predicted."""
    labels = [token for turn in turns for token in (-100, -100, *tokenizer.encode(turn))]
    swaps = {tokenizer.encode(label)[0]: tokenizer.encode(said)[0] for label, said in dict(wrong).items()}
    said = torch.tensor([[max(0, swaps.get(token, token)) for token in labels[1:]] + [0]])
    logits = torch.zeros(*said.shape, len(tokenizer)).scatter_(2, said[..., None], 1)
    return teacher_forced(logits, [labels], shift=True, tokenizer=tokenizer)


@pytest.mark.parametrize("copied", [lambda ids: ids, torch.clone, torch.Tensor.tolist])
def test_a_forced_pair_is_cut_at_its_labels_markers(gpt2_tokenizer, copied):
    def rate(turns, wrong, **options):
        pair = map(copied, forced(gpt2_tokenizer, turns, wrong))
        return TextWER(tokenizer=gpt2_tokenizer, **options)(*pair).item()

    turn = "<think> not Rome</think><answer>It is Paris.</answer>"
    assert rate([turn], {"think": "cat", " Rome": " Bonn", "answer": "dog"}) == 0
    assert rate([turn], {" is": " was"}) == close(1 / 3)
    assert rate([turn], {" is": "<|endoftext|>"}) == close(1 / 3)
    assert rate([turn, "Yes", turn], {"think": "cat", "Yes": "No"}) == close(1 / 7)
    assert rate([turn], {" Rome": " Bonn"}, extract=str) == close(1 / 5)
    assert rate(["<cat> a b"], {"cat": "think"}) == close(1 / 3)
    assert rate(["<think> a b"], {" a": " c"}) == close(1 / 3)
    assert (
        tm.TensorErrorRate(tokenizer=gpt2_tokenizer)(*forced(gpt2_tokenizer, [turn], {" Rome": " Bonn"})) > 0
    )


def test_a_forced_pair_without_a_blank(gpt2_tokenizer):
    labels = torch.tensor([gpt2_tokenizer.encode("a</think> b c")])
    logits = torch.nn.functional.one_hot(labels.index_fill(1, torch.tensor(2), 64)).float()
    pair = teacher_forced(logits, labels, shift=False, tokenizer=gpt2_tokenizer)
    assert TextWER(tokenizer=gpt2_tokenizer)(*pair) == 0


def test_generated_rows_of_the_labels_length_have_their_own_markers(gpt2_tokenizer):
    preds, target = gpt2_tokenizer(["a b</think> c<|endoftext|>", "a</think> b c<|endoftext|>"])["input_ids"]
    assert TextWER(tokenizer=gpt2_tokenizer)([[*preds, -100]], [[*target, -100]]) == 0.5


@pytest.mark.parametrize("family", SPECIAL)
def test_a_forced_pair_with_special_markers(family):
    tokenizer = chat_tokenizer(family)
    turn = "".join(SPECIAL[family]).format("X Y", "Z Q")
    pair = forced(tokenizer, [turn, turn], {"X": "W", "Q": "W"})
    assert TextWER(tokenizer=tokenizer)(*pair) == 0.5
    assert sentence_rouge(*pair, tokenizer=tokenizer, tokenize="words").fmeasure == 0.5
    length = tm.TensorLength(tokenizer=tokenizer)
    rate = tm.TensorErrorRate(tokenizer=tokenizer)(*pair)
    assert rate == close(4 / length(pair[1]).item())


# Rewards


def test_a_reward_takes_ids_as_its_completions(gpt2_tokenizer):
    ids = [[], *gpt2_tokenizer(["a b c", "a b d"])["input_ids"]]
    expected = BLEUReward(gpt2_tokenizer).score(None, [ids[1]] * 3, ids)
    assert expected[:2] == [0, 1]
    for form in (list, padded, lambda rows: padded(rows).numpy(), lambda rows: list(padded(rows))):
        assert BLEUReward(gpt2_tokenizer).score(form(ids), form([ids[1]] * 3)) == expected
        assert BLEUReward(gpt2_tokenizer).score(form(ids), ["a b c"] * 3) == expected
    assert BLEUReward(**RULE).score([[3, 4, 1]], [[3, 4]]) == [1]


def test_nothing_generated_ends_a_run():
    def fussy(said):
        if "!" in said:
            raise RuntimeError("fussy")
        return said.split()

    reward, tokenizer = BLEUReward(tokenize=fussy), chat_tokenizer("qwen 3")
    with pytest.warns(UserWarning, match="fussy"):
        assert reward.score(["a", "a !", "a"], ["a"] * 3) == [1, 0, 1]
    with pytest.raises(RuntimeError, match="fussy"):
        reward.score(["a"], ["a !"])
    strange = [tokenizer.encode("<|im_start|>user\nb<|im_end|>c<|im_end|>"), [10**9], [200, 201]]
    for references in (["a"] * 3, [tokenizer.encode("a")] * 3):
        assert BLEUReward(tokenizer).score(strange, references) == [0, 0, 0]


# Decoders that add spaces


@pytest.fixture(scope="module")
def bert():
    return load_tokenizer("google-bert/bert-base-multilingual-cased")


@pytest.mark.parametrize(
    "said", ["今天天气很好", "今天，OK 吗?", "これは日本語です。", "It's a well-known (3.5) fact"]
)
def test_spaces_that_the_decoder_added_are_not_characters(bert, said):
    ids = [bert.encode(said)]
    for pair in ((ids, [said]), ([said], ids), (ids, ids)):
        assert TextCER(tokenizer=bert)(*pair) == 0
        assert functional.sentence_chrf(*pair, tokenizer=bert, whitespace=True) == 1
        assert ErrorRateReward(bert, tokenize="characters").score(*pair) == [1]


def test_other_spaces_are_characters(bert, t5_tokenizer):
    preds, target = bert(["今天天气真好", "今天天气很好"])["input_ids"]
    assert TextCER(tokenizer=bert)([preds], [target]) == close(1 / 6)
    assert TextCER(tokenizer=bert, reduction="none")(["好", "a b", "好"], ["好", "ab", "好"]).tolist() == [
        0,
        0.5,
        0,
    ]
    assert TextCER(tokenizer=t5_tokenizer)(["a , b"], ["a, b"]) == 0.25
    assert TextWER(tokenizer=bert, tokenize="none")([preds], [target]) == close(1 / 6)


def test_a_function_notices_that_a_tokenizer_stops_isolating():
    tokenizer = load_tokenizer("google-bert/bert-base-uncased")
    for tokenizer.backend_tokenizer.normalizer.handle_chinese_chars, rate in ((True, 0), (False, 0.5)):
        assert sentence_error_rate(["中 国"], ["中国"], tokenizer=tokenizer, tokenize="characters") == rate


@pytest.mark.parametrize("name", CASES)
def test_states_saved_before_these_rules_load(name):
    saved, first = cases("earlier_states")[name], built(name)
    metrics = [
        first,
        built(name, extract=str),
        *([built(name, ctc=False)] if "wav2vec2" in CASES[name] else []),
    ]
    for metric in metrics:
        metric.load_state_dict({"tally": torch.tensor(saved["tally"])})
        assert metric.compute() == close(saved["score"])
        metric.update(*CASES[name][3])


# Text about markers

ABOUT_MARKERS = [
    "Models write a <think> tag before they answer.",
    "Reasoning lies between <think> and </think> tags here",
    "It opens with <think>, and closes with </think>.",
    'y = text.split("</think>")[-1]',
    "Strip `<think>` and '</think>' first",
    '"<think>" opens it',
    'Use <think> or "</think>"',
    "Mistral has [THINK] and [/THINK], and Qwen <think>.",
    "It is the old a <b> mill",
]
WITH_REASONING = {
    "Not the pier. </think> The mill": "The mill",
    " <think> not the pier </think> The mill": "The mill",
    "Well.\n  <think> not the pier </think> The mill": "The mill",
    "Well. <think>\nnot the pier\n</think> The mill": "The mill",
    "Well. <think> not the pier</think> The mill": "The mill",
    '<think>It has "</think>" in it</think>The mill': "The mill",
    'I said "pier"</think>"Mill" is right': '"Mill" is right',
    "Close with </think> and open with <think> again": "",
    "Well. <think>": "",
    '<answer>Write "<think>" first</answer>': 'Write "<think>" first',
}


@pytest.mark.parametrize("said", ABOUT_MARKERS)
def test_text_about_markers_scores_as_in_other_tools(said, gpt2_tokenizer):
    other = f"Pears {said} too"
    expected = jiwer.wer(said, other), sacrebleu.corpus_bleu([other], [[said]]).score / 100
    ids = [gpt2_tokenizer.encode(other)], [gpt2_tokenizer.encode(said)]
    for pair in (([other], [said]), ids):
        scores = (kind(tokenizer=gpt2_tokenizer)(*pair).item() for kind in (TextWER, TextBLEU))
        assert tuple(scores) == close(expected)
    assert ErrorRateReward().score([said, other], [said] * 2) == close([1, 1 - expected[0]])
    first = gpt2_tokenizer.decode(ids[1][0][:1])
    assert TextWER(tokenizer=gpt2_tokenizer)(*forced(gpt2_tokenizer, [said], {first: "Pears"})) > 0


@pytest.mark.parametrize(("said", "answer"), WITH_REASONING.items())
def test_one_marker_that_is_no_mention_is_enough(said, answer):
    assert TextCER()([said], [answer]) == 0


def test_a_prompt_that_opens_the_reasoning_outweighs_a_mention():
    assert BLEUReward().score(['a "<think>" b'], ['a "<think>" b'], prompts=["Go. <think>"]) == [0]


def test_special_tokens_are_never_mentions():
    tokenizer, said = load_tokenizer("distilbert/distilgpt2"), "Well <think> not Rome </think> Paris"
    tokenizer.add_special_tokens({"additional_special_tokens": ["<think>", "</think>"]})
    assert TextWER(tokenizer=tokenizer)([tokenizer.encode(said)], ["Paris"]) == 0
    assert TextWER(tokenizer=tokenizer)([said], [said.replace("Well", "So")]) == close(1 / 6)
    assert TextWER(tokenizer=tokenizer)(*forced(tokenizer, [said], {" Rome": " Bonn"})) == 0


# Named extractors


@pytest.mark.parametrize(
    ("name", "said", "answer"),
    [
        ("boxed", r"So \boxed{1}, no: \boxed{\frac{1}{2}}.", r"\frac{1}{2}"),
        ("boxed", r"} { \boxed{ \left\{ x \right. } }", r"\left\{ x \right."),
        ("boxed", r"<think>\boxed{17}</think><answer>\boxed{18}</answer>", "18"),
        ("boxed", r"<think>\boxed{18}</think>It is 18", None),
        ("boxed", r"<think>\boxed{18}", None),
        ("boxed", r"\boxed{\frac{1}{2}", None),
        ("boxed", "18", None),
        ("answer-tag", "<answer>17</answer> No. <answer> 18 </answer>.", "18"),
        ("answer-tag", "<think><answer>17</answer></think><answer>18</answer>", "18"),
        ("answer-tag", "<think><answer>18</answer></think>18", None),
        ("answer-tag", "<answer>18", None),
        ("####", "#### Steps\n9*2\n#### 18\r\nDone.", "18"),
        ("####", "<think>#### 18</think>18", None),
    ],
)
def test_named_extractors(name, said, answer, gpt2_tokenizer):
    options = {"extract": name, "tokenizer": gpt2_tokenizer, "normalize": None, "tokenize": "characters"}
    message = [{"role": "assistant", "content": said}]
    for form in (said, gpt2_tokenizer.encode(said), message):
        references = [[answer], [said], [gpt2_tokenizer.encode(said)]] if answer else [["18"], [""]]
        for target in references:
            assert functional.sentence_exact_match([form], target, **options) == bool(answer)
            assert text.TextExactMatch(**options)([form], target) == bool(answer)
            assert rewards.ExactMatchReward(**options).score([form], target) == [bool(answer)]


def test_a_named_extractor_sees_every_kind_of_reasoning():
    tokenizer, reward = chat_tokenizer("mistral"), rewards.ExactMatchReward(extract="boxed")
    said = [r"[THINK]\boxed{18}[/THINK]17", r"[THINK]\boxed{17}[/THINK]\boxed{18}"]
    by_ids = rewards.ExactMatchReward(tokenizer, extract="boxed")
    assert by_ids.score(tokenizer(said)["input_ids"], ["18"] * 2) == [0, 1]
    assert reward.score([r"\boxed{18}", r"a</think>\boxed{18}"], ["18"] * 2, prompts=["<think>"] * 2) == [
        0,
        1,
    ]
    moved = {"role": "assistant", "reasoning_content": r"\boxed{18}", "content": "17"}
    assert reward.score([moved], ["18"]) == [0]
    with pytest.raises(ValueError, match="choose one of 'boxed'"):
        TextWER(extract="box")


# A teacher-forced pair is known by its values


def test_each_row_of_a_forced_pair_is_known_by_itself(gpt2_tokenizer):
    labels = torch.tensor([gpt2_tokenizer.encode("a</think> b c")])
    logits = torch.nn.functional.one_hot(labels.index_fill(1, torch.tensor(2), 64)).float()
    metric = TextWER(tokenizer=gpt2_tokenizer, reduction="none")

    def pair(logits, labels):
        return teacher_forced(logits, labels, shift=False, tokenizer=gpt2_tokenizer)

    preds, target = pair(logits, labels)
    assert metric(*torch.compile(pair, backend="aot_eager", fullgraph=True)(logits, labels)) == 0
    for copied in (torch.clone, torch.Tensor.tolist, torch.Tensor.numpy, lambda ids: ids.repeat(2, 1)[1:]):
        assert metric(copied(preds), copied(target)) == 0
    assert metric(preds, target, target >= 0, target >= 0) == 0
    generated = [preds[0, :-1].tolist(), target[0, :-1].tolist()]
    alone = metric(*([row] for row in generated)).item()
    assert alone > 0
    mixed = (
        [row, forced_row[0].tolist()] for row, forced_row in zip(generated, (preds, target), strict=True)
    )
    assert metric(*mixed).tolist() == [alone, 0]
    assert metric([[*generated[0], -100]], target) == alone


def test_generated_rows_that_are_padded_on_the_left_are_no_pair(gpt2_tokenizer):
    preds, target = gpt2_tokenizer(["a b</think> c", "a</think> b c"])["input_ids"]
    assert TextWER(tokenizer=gpt2_tokenizer)([[-100, *preds]], [[-100, *target]]) == 0.5


rows = st.lists(
    st.sampled_from(["<think>", "</think>", "<answer>", "a", " ", '"', "<|endoftext|", ">"]), max_size=5
)


@given(st.lists(st.tuples(rows.map("".join), rows.map("".join)), min_size=2, max_size=3))
def test_no_row_is_read_by_its_neighbours(gpt2_tokenizer, pairs):
    metric = TextCER(tokenizer=gpt2_tokenizer, reduction="none")
    spelt = (
        [[token for each in row for token in gpt2_tokenizer.encode(each)] for row in side]
        for side in zip(*pairs, strict=True)
    )
    for preds, target in (map(list, zip(*pairs, strict=True)), spelt):
        alone = [metric([said], [reference]).item() for said, reference in zip(preds, target, strict=True)]
        assert metric(preds, target).tolist() == alone


# Unknown tokens


@pytest.mark.parametrize("copies", [1, 200])
@pytest.mark.parametrize("name", ["google-t5/t5-small", "google-bert/bert-base-uncased"])
def test_an_unknown_token_in_a_reference_matches_nothing(name, copies):
    tokenizer = load_tokenizer(name)
    ids = tokenizer(["we met \N{SNOWMAN}\N{DOVE OF PEACE} there", "\N{DOVE OF PEACE}", "we met"] * copies)[
        "input_ids"
    ]
    metric = TextWER(tokenizer=tokenizer, reduction="none")
    assert metric(ids, ids).tolist() == close([1 / 4, 1, 0] * copies)
    assert ErrorRateReward(tokenizer, tokenize="none").score(ids, ids) == close([3 / 4, 0, 1] * copies)
    assert TextWER(tokenizer=tokenizer, ignore_token_ids=tokenizer.unk_token_id)(ids, ids) == 0
    labels = padded(ids[:3])
    logits = torch.nn.functional.one_hot(labels.clamp(min=0)).float()
    assert metric(*teacher_forced(logits, labels, shift=False, tokenizer=tokenizer))[2] == 0
    assert metric(*teacher_forced(logits, labels, shift=False, tokenizer=tokenizer))[:2].all()


@pytest.mark.parametrize(
    ("name", "markup"), [("boxed", r"so \boxed{{ {} }}"), ("answer-tag", "<answer> {} </answer>")]
)
def test_a_named_extractor_reads_a_forced_pair_after_its_labels_reasoning(gpt2_tokenizer, name, markup):
    turn, metric = f"<think> maybe {markup.format(3)} </think>{markup.format(4)}", text.TextExactMatch
    for wrong, expected in (({" maybe": "think", " 3": " 5"}, 1), ({"think": "cat"}, 1), ({" 4": " 3"}, 0)):
        assert (
            metric(tokenizer=gpt2_tokenizer, extract=name)(*forced(gpt2_tokenizer, [turn], wrong)) == expected
        )


def test_a_large_batch_whose_sides_are_decoded_on_two_threads(t5_tokenizer, two_threads):
    generator = torch.Generator().manual_seed(0)
    preds = torch.randint(3, 300, (1500, 100), generator=generator)
    target = preds.where(torch.rand(preds.shape, generator=generator) < 0.8, 57)
    texts = [t5_tokenizer.batch_decode(side, skip_special_tokens=True) for side in (preds, target)]
    expected = tm.TextWER(reduction="none", tokenize="none")(*texts)
    metric = tm.TextWER(tokenizer=t5_tokenizer, reduction="none", tokenize="none")
    # The first call builds the table that the threads need.
    for _ in range(2):
        assert torch.equal(metric(preds, target), expected)
    assert 0 < expected.mean() < 1
