"""The text options, on every kind of score, against decoding and then the outside tools."""

import random
from collections import deque
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem import PorterStemmer
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import CHRF

import tensor_metrics as tm
from tensor_metrics import functional, rewards, text
from tensor_metrics.text import TextBLEU, TextCHRF, TextMETEOR, TextROUGE, TextWER
from tests.helpers import oracles
from tests.helpers.awkward_texts import corpora
from tests.helpers.decoding import TOKENIZERS, check_against_decoding, cut_and_random_rows
from tests.helpers.inputs import RULE, cases, close, load_tokenizer, padded
from tests.helpers.synonyms import wordnet

PREDS = [
    "The workers painted fences, didn't they?",
    "Größere Häuser kosten 3,5 Mio. € 😀",
    "It rains.\nWe stay in.",
]
TARGET = [
    "The worker is painting fences, isn't he?",
    "Große Häuser kosten 3,5 Mio. € 😀",
    "We stay in.\nIt rains!",
]
WORDS = ["The", "the", "cats", "cat", "running", "runs", "was", "42", "it's", ".", "\n", "\n", "big", "large"]
sentences = st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join)
worded = sentences.filter(lambda row: any(map(str.isalnum, row)))


@pytest.mark.parametrize("case", cases("text"), ids=lambda case: case["fault"])
def test_cases(case):
    name, _, method = case["call"].partition(".")
    scorer = getattr(rewards if method else text, name)(**case["options"])
    if case["expected"] == "raises":
        with pytest.raises(ValueError, match="tokenize="):
            scorer.update(case["preds"], case["target"])
    else:
        result = (scorer.score if method else scorer)(case["preds"], case["target"])
        assert torch.as_tensor(result).tolist() == close(case["expected"])


@pytest.mark.parametrize("name", TOKENIZERS)
def test_ids_score_as_their_text(name):
    tokenizer = load_tokenizer(name)
    preds, target = (tokenizer(side * 6)["input_ids"] for side in (PREDS, TARGET))
    assert check_against_decoding(tokenizer, preds, target) > 0.2
    for rows in cut_and_random_rows(tokenizer, preds):
        check_against_decoding(tokenizer, rows, target)


def test_the_rule_applies_before_decoding(t5_tokenizer):
    row, junk = t5_tokenizer("a small house", add_special_tokens=False)["input_ids"], 100
    preds = torch.tensor([[0, 1, *row, junk, -100, 1, junk]])
    mask = preds != junk
    mask[0, -1] = True
    assert TextWER(tokenizer=t5_tokenizer)(preds, ["a small house"], preds_mask=mask) == 0
    assert TextWER(tokenizer=t5_tokenizer, ignore_token_ids=junk)(preds, [["a small house", None]]) == 0


def test_a_ctc_pad_keeps_double_letters_apart():
    tokenizer = load_tokenizer("facebook/wav2vec2-base-960h")
    labels, metric = tokenizer("HELLO ALL")["input_ids"], TextWER(tokenizer=tokenizer, reduction="none")
    frames = [0] + [frame for token in labels for frame in (token, token, 0)]
    assert tokenizer.decode(frames) == "HELLO ALL"
    assert metric([frames], ["HELLO ALL"]) == 0
    assert metric([frames, labels], [labels, labels]).tolist() == [0, 1]


def test_a_wrong_token_is_one_word_that_matches_nothing(t5_tokenizer):
    labels = t5_tokenizer(["the house is small"], return_tensors="pt")["input_ids"]
    logits = torch.nn.functional.one_hot(labels.index_fill(1, torch.tensor(1), 1)).float()
    preds, target = functional.teacher_forced(logits, labels, shift=False, tokenizer=t5_tokenizer)
    for references in (target, preds):
        stats = functional.bleu_stats(preds, references, tokenizer=t5_tokenizer, tokenize="13a")
        assert (stats.preds_length.item(), stats.matches.tolist()) == (4, [[3, 1, 0, 0]])


@given(
    row=sentences,
    references=st.lists(worded, min_size=1, max_size=3),
    key=st.sampled_from(["rouge1", "rouge2", "rougeL", "rougeLsum"]),
    stem=st.booleans(),
)
def test_rouge(row, references, key, stem):
    expected = RougeScorer([key], use_stemmer=stem).score_multi(references, row)[key].fmeasure
    assert TextROUGE(key, use_stemmer=stem, tokenize="words")([row], [references]).item() == close(expected)


def test_sentences_from_a_function_or_separators(t5_tokenizer):
    preds, target = ["It rains. We stay in."], ["We stay in. It rains."]
    for options in ({"split_sentences": lambda row: row.split(". ")}, {"separator_tokens": "."}):
        metric = TextROUGE("rougeLsum", tokenizer=t5_tokenizer, **options)
        assert metric(t5_tokenizer(preds)["input_ids"], target) == 1
        assert TextROUGE("rougeL", **options)(preds, target).item() == close(0.6)


@given(row=sentences, references=st.lists(worded, min_size=1, max_size=3))
def test_rouge_l_as_coco(row, references):
    coco = pytest.importorskip("pycocoevalcap.rouge.rouge").Rouge()
    row, references = " ".join(row.split()), [" ".join(each.split()) for each in references]
    ours = TextROUGE(beta=1.2, accumulate="max", tokenize="none")([row], [references])
    assert ours.item() == close(coco.calc_score([row], references))


def test_rouge_l_as_paddlenlp():
    target = [["The cat is on the mat", "There is a cat on the mat"]]
    metric = TextROUGE(beta=1.2, accumulate="max", tokenize="none")
    assert metric(["The cat The cat on the mat"], target).item() == close(0.7800511508951408)


@pytest.mark.parametrize("synonyms", [None, "small", "WordNet"])
@given(row=sentences, references=st.lists(worded, min_size=1, max_size=2), stem=st.booleans())
def test_meteor(synonyms, row, references, stem):
    split, reader = RougeScorer([])._tokenizer.tokenize, wordnet(synonyms)
    stages = {
        "stemmer": PorterStemmer() if stem else SimpleNamespace(stem=str),
        "wordnet": reader or SimpleNamespace(synsets=lambda word: []),
    }
    expected = meteor_score(list(map(split, references)), split(row), **stages)
    assert TextMETEOR(reader, use_stemmer=stem)([row], [references]).item() == close(expected)


@given(corpus=corpora(), word_order=st.sampled_from([0, 2]), smoothing=st.booleans())
def test_chrf_functions(corpus, word_order, smoothing):
    options = {"word_order": word_order, "eps_smoothing": smoothing}
    assert functional.corpus_chrf(*corpus, **options).item() == close(
        oracles.on_texts(CHRF(**options), *corpus, str.split)
    )
    expected = [
        oracles.on_texts(CHRF(**options), [row], [rows], str.split) for row, rows in zip(*corpus, strict=True)
    ]
    assert functional.sentence_chrf(*corpus, **options).tolist() == close(expected)


@given(preds=st.lists(sentences, min_size=1, max_size=4), target=st.lists(sentences, min_size=1, max_size=3))
def test_pairwise_chrf(preds, target):
    for others in (target, preds):
        expected = [
            close([CHRF(word_order=1).sentence_score(row, [each]).score / 100 for each in others])
            for row in preds
        ]
        assert functional.pairwise_chrf(preds, others, word_order=1).tolist() == expected


def test_pairwise_chrf_on_groups_of_ids(gpt2_tokenizer):
    groups = [PREDS, TARGET]
    expected = torch.stack([functional.pairwise_chrf(group, group) for group in groups])
    ids = padded([gpt2_tokenizer(group)["input_ids"] for group in groups])
    assert torch.equal(functional.pairwise_chrf(groups, groups), expected)
    assert torch.equal(functional.pairwise_chrf(ids, groups, tokenizer=gpt2_tokenizer), expected)
    assert torch.equal(functional.pairwise_chrf(ids, ids, tokenizer=gpt2_tokenizer), expected)


def test_chrf_with_tokens_for_characters():
    as_letters = functional.sentence_chrf(["abcab"], ["abdab"])
    assert functional.sentence_chrf([[3, 4, 5, 3, 4]], [[3, 4, 6, 3, 4]], tokenize=None, **RULE) == as_letters


@given(preds=st.lists(sentences, min_size=2, max_size=4), seed=st.integers(0, 9))
def test_every_score_on_text_equals_its_score_on_those_words(preds, seed):
    target = [f"the {row}" for row in random.Random(seed).sample(preds, len(preds))]
    changes = {"lowercase": True, "use_stemmer": True}
    on_text = {"tokenize": "none", "normalize": lambda row: row.replace("42", "big cats"), **changes}
    raw = [[row.replace("42", "big cats").split() for row in side] for side in (preds, target)]
    stemmer = PorterStemmer()
    words = [
        [[stemmer.stem(word) if len(word) > 3 else word.lower() for word in row] for row in side]
        for side in raw
    ]
    two_sided = (
        "sentence_bleu",
        "corpus_gleu",
        "sentence_rouge",
        "pairwise_bleu",
        "pool_bleu",
        "corpus_error_rate",
    )
    for name, sides in [*((name, 2) for name in two_sided), ("self_bleu", 1), ("distinct_ngrams", 1)]:
        score = getattr(functional, name)
        torch.testing.assert_close(score(*(preds, target)[:sides], **on_text), score(*words[:sides]))
        torch.testing.assert_close(score(*raw[:sides], **changes), score(*words[:sides]))
    for metric, expected in (
        (tm.TensorSelfBLEU(reduction="none", **on_text), functional.self_bleu(words[0])),
        (tm.TensorDistinct(**on_text), functional.distinct_ngrams(words[0])),
        (tm.TensorPoolBLEU(target, reduction="none", **on_text), functional.pool_bleu(*words)),
    ):
        for row in preds:
            metric.update([row])
        torch.testing.assert_close(metric.compute(), expected)


def test_dureader_on_text():
    on_text = tm.TensorDuReaderBLEU(n_gram=1, tokenize="characters")(
        ["北京人"], ["北京市"], entity_ref=[["北京"]]
    )
    assert on_text.item() == close(4 / 5)


def test_gleu_reward():
    expected = oracles.gleu([["a", "cat", "sat", "."]], [[["the", "cat", "sat", "."]]])
    assert rewards.GLEUReward().score(["a cat sat."], ["the cat sat."]) == close([expected])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t5: TextROUGE("rougeLsum", tokenizer=t5), "split_sentences="),
        (lambda t5: tm.TensorROUGE("rougeLsum", tokenizer=t5, separator_tokens="\n"), r"such as '\.'"),
        (lambda t5: TextBLEU(tokenize=t5), "belongs in tokenizer="),
        (lambda t5: TextBLEU(tokenizer="13a"), "pass tokenize='13a'"),
        (lambda t5: tm.TensorBLEU(tokenizer=t5, lowercase=True), "Pass tokenize="),
        (lambda t5: tm.TensorMETEOR(tokenizer=t5, use_stemmer=True), "Pass tokenize='words'"),
        (lambda t5: tm.TensorBLEU(normalize=str.strip), "Pass tokenize="),
        (lambda t5: TextMETEOR(stem_table=[0]), "use_stemmer=True"),
        (lambda t5: TextMETEOR("wordnet"), "nltk.corpus.wordnet"),
        (lambda t5: TextROUGE(separator_token_ids=5), "split_sentences="),
        (lambda t5: TextBLEU()([[3, 4]], ["a"]), "Pass tokenizer="),
        (lambda t5: TextBLEU()([["a", "b"]], ["a b"]), "Join words"),
        (lambda t5: TextBLEU(tokenizer=t5)(["a", [3]], ["a", "b"]), "one form"),
        (lambda t5: TextBLEU()(["a"], ["a"], preds_mask=[[1]]), "no padding to mask"),
        (lambda t5: TextWER()(["今天下雨"], ["今天下雪"]), "tokenize='characters'"),
        (lambda t5: TextCHRF()(["a b c d"], [["a", "b", "c", "d"]]), "list of words"),
    ],
)
def test_refusals(t5_tokenizer, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(t5_tokenizer)


def test_only_the_first_batch_is_judged_and_only_under_the_default():
    chinese, listed = (["他买了书"], ["他买了书"]), (["a b c d"], [["a", "b", "c", "d"]])
    for suspect in (chinese, listed):
        judged, chosen = TextBLEU(), TextBLEU(tokenize="13a")
        assert judged.signature == chosen.signature
        chosen.update(*suspect)
        judged.update([], []), judged.update(["a"], [None])
        for _ in range(2):
            with pytest.raises(ValueError, match="tokenize="):
                judged.update(*suspect)
        judged.update(["a b"], ["a b"])
        judged.update(*suspect)
        assert judged.update_count == 4


def test_text_in_any_container():
    class Sentence(str): ...

    column = pytest.importorskip("datasets").Dataset.from_dict({"text": PREDS})["text"]
    for rows in (column, deque(PREDS), list(map(Sentence, PREDS))):
        assert TextBLEU()(rows, rows) == 1


def test_separators_are_not_scored_beside_a_sentence_splitter():
    options = {"separator_tokens": "<n>", "split_sentences": lambda row: row.split(".")}
    assert TextROUGE("rougeLsum", **options)(["a b<n>c"], ["x y<n>z"]) == 0
    assert TextROUGE("rougeLsum", **options)(["a<n>b.c"], ["c b a"]) == 1


def test_an_empty_row_of_ids_is_silence(t5_tokenizer):
    assert TextWER(tokenizer=t5_tokenizer)([[37]], [[]]) == 1
