"""The guards behind `tokenize="auto"`, and whether their advice gives a sensible score."""

import re
from functools import partial
from importlib.util import find_spec

import pytest
import regex
import torch
from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics import TensorGLEU, functional, rewards, text

# A prediction with one small mistake, and its reference.
PAIRS = {
    "Chinese": ("他昨天在书店买了三本很好的书。", "他昨天在书店买了两本很好的书。"),
    "Japanese": ("私は昨日東京で新しい本を買いました。", "私は昨日京都で新しい本を買いました。"),
    "Thai": ("วันนี้อากาศดีมากและเราจะไปทะเล", "วันนี้อากาศดีมากและเขาจะไปทะเล"),
    "Lao": ("ມື້ນີ້ອາກາດດີຫຼາຍແລະເຮົາຈະໄປຕະຫຼາດ", "ມື້ນີ້ອາກາດດີຫຼາຍແລະເຂົາຈະໄປຕະຫຼາດ"),
    "Khmer": ("ថ្ងៃនេះអាកាសធាតុល្អណាស់ហើយយើងទៅផ្សារ", "ថ្ងៃនេះអាកាសធាតុល្អណាស់ហើយយើងទៅសាលា"),
    "Myanmar": ("ဒီနေ့ရာသီဥတုအရမ်းကောင်းပြီးဈေးသွားမယ်", "ဒီနေ့ရာသီဥတုအရမ်းကောင်းပြီးဈေးသွားတယ်"),
    "mixed": ("我想定一个 conference room 明天下午用", "我想订一个 conference room 明天下午用"),
}
FOR_BLEU = {"Chinese": ["zh"], "Japanese": ["ja-mecab"], "mixed": ["zh"]}


def advised(score, preds, target):
    with pytest.raises(ValueError, match="without spaces") as raised:
        score(preds, target)
    return re.findall(r"tokenize='(.+?)'", str(raised.value))


@pytest.mark.parametrize("language", PAIRS)
def test_the_advice_for_bleu_works(language):
    names = advised(text.TextBLEU(), *PAIRS[language])
    assert names == ["multilingual", *FOR_BLEU.get(language, [])]
    for name in names:
        if name != "ja-mecab" or find_spec("MeCab"):
            assert 0.5 < text.TextBLEU(tokenize=name)(*PAIRS[language]) < 1


@pytest.mark.parametrize("language", PAIRS)
def test_the_advice_for_an_error_rate_works(language):
    names = advised(text.TextWER(), *PAIRS[language])
    assert names == (["multilingual", "characters"] if language == "mixed" else ["characters", "unspaced"])
    for name in names:
        assert 0 < text.TextWER(tokenize=name)(*PAIRS[language]) < 0.2


def test_text_that_is_already_split_is_told_to_say_so():
    pair = "他 昨天 买 了 三 本 书", "他 昨天 买 了 两 本 书"
    assert advised(text.TextBLEU(), *pair)[-1] == "13a"
    assert advised(text.TextWER(), *pair)[-1] == "none"
    assert text.TextWER(tokenize="none")(*pair) == pytest.approx(1 / 7)
    assert advised(text.TextWER(normalize=" ".join), *PAIRS["Chinese"])[-1] == "none"


def test_the_references_are_judged_as_they_are_scored(t5_tokenizer):
    assert text.TextWER(normalize=lambda row: row.replace("北京", "beijing"))("beijing", "北京") == 0
    assert advised(text.TextWER(), "a", [[{"role": "assistant", "content": PAIRS["Thai"][1]}]])
    assert text.TextWER()(PAIRS["Chinese"][0], "a book") == 1


PIECES = ["他", "买了", "の", "กั", "ab", "Zé", "мы", "12", "3.5", "!", " ", " ", "\n"]
UNSPACED_TOKEN = r"[\p{Han}\p{Hiragana}\p{Thai}]\p{M}*"


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), min_size=1, max_size=3))
def test_it_trips_when_over_half_of_the_tokens_are_unspaced(target):
    split = pytest.importorskip("sacrebleu.tokenizers.tokenizer_13a").Tokenizer13a()
    tokens = [word for row in target for word in split(regex.sub(UNSPACED_TOKEN, r" \g<0> ", row)).split()]
    if 2 * sum(bool(regex.fullmatch(UNSPACED_TOKEN, word)) for word in tokens) > len(tokens):
        assert advised(text.TextBLEU(), target, target)
    else:
        assert text.TextWER()(target, target) == 0


def test_half_is_not_over_half():
    assert text.TextWER()("a", "他买 ab cd") == 1
    assert advised(text.TextWER(), "a", "他买了 conference rooms")


@pytest.mark.parametrize("reward", [rewards.BLEUReward, rewards.ErrorRateReward, rewards.ROUGEReward])
def test_a_reward_has_no_guard(reward):
    for _, reference in PAIRS.values():
        assert reward().score([reference], [reference]) == [1]
    assert reward().score(["a b c d"], [["a", "b", "c", "d"]])[0] < 1


def test_one_short_row_does_not_hide_lists_of_words():
    preds = ["we all went home", "the red boat sank", "yes"]
    with pytest.raises(ValueError, match="list of words"):
        functional.corpus_bleu(preds, list(map(str.split, preds)), tokenize="auto")


@pytest.mark.parametrize("language", PAIRS)
def test_the_advice_for_ter_works(language):
    for name in advised(text.TextTER(), *PAIRS[language]):
        assert 0 < text.TextTER(tokenize=name)(*PAIRS[language]) < 0.2


def test_reasoning_in_another_script_is_not_judged():
    assert text.TextWER()("a book", f"<think>{PAIRS['Chinese'][1]}</think>a book") == 0


TIBETAN = "ང་ཁྲོམ་ལ་འགྲོ་གི་ཡིན།", "ང་གྲྭ་ལ་འགྲོ་གི་ཡིན།"


def test_tibetans_syllables_are_its_words():
    assert advised(text.TextBLEU(), *TIBETAN) == ["multilingual"]
    assert "unspaced" in advised(text.TextWER(), *TIBETAN)
    for name in ("multilingual", "unspaced"):
        (row,) = functional.align(*TIBETAN, tokenize=name)
        assert [said for _, said in row.pairs] == ["ང", "ཁྲོམ", "ལ", "འགྲོ", "གི", "ཡིན", "།"]
    assert text.TextF1()(*TIBETAN) == pytest.approx(5 / 6)


CLASSES_AND_FUNCTIONS = [
    (text.TextBLEU, functional.corpus_bleu),
    (text.TextCHRF, functional.corpus_chrf),
    (text.TextTER, functional.corpus_ter),
    (text.TextWER, functional.corpus_error_rate),
    (text.TextROUGE, lambda *sides: functional.sentence_rouge(*sides).fmeasure.mean()),
    (partial(text.TextMETEOR, use_stemmer=False), lambda *sides: functional.sentence_meteor(*sides).mean()),
    (partial(TensorGLEU, tokenize="auto"), functional.corpus_gleu),
    (text.TextF1, lambda *sides: functional.sentence_f1(*sides).mean()),
]
WORDS = [["we", "all", "went", "home"], ["the", "red", "boat", "sank"], ["yes"]]


def outcome(score, *sides):
    try:
        return round(score(*sides).item(), 6)
    except ValueError as error:
        return re.search("list of words|without spaces", str(error))[0]


@pytest.mark.parametrize(("kind", "function"), CLASSES_AND_FUNCTIONS)
@pytest.mark.parametrize(
    "sides",
    [
        (["We met at the old mill.", "It rained"], ["We met at a mill.", ["It rained.", "It poured"]]),
        ({"a": "We met at the mill."}, {"a": [{"role": "assistant", "content": "We met at a mill."}]}),
        (["a", "b", "c"], WORDS),
        (["a b"] * 2, [["we", "all", "went", "home"], ["we all went"]]),
        *(([said] * 2, [reference] * 2) for said, reference in (PAIRS["Chinese"], TIBETAN)),
        ([PAIRS["Chinese"][0]], [[PAIRS["Chinese"][1]] * 5]),
    ],
)
def test_a_function_does_on_strings_what_its_class_does(kind, function, sides):
    assert outcome(function, *sides) == outcome(kind(), *sides)


@pytest.mark.parametrize("preds", [["we all went home"] * 3, ["we", "", "the boat"]])
def test_the_check_for_lists_of_words_reads_only_the_references(preds):
    for kind in (text.TextBLEU, text.TextWER, text.TextCER, text.TextROUGE, text.TextCHRF, text.TextTER):
        assert outcome(kind(), preds, WORDS) == "list of words"
        assert outcome(kind(tokenize="none"), preds, WORDS) != "list of words"
        assert outcome(kind(), preds, [row[:3] for row in WORDS]) != "list of words"
    for kind in (text.TextExactMatch, text.TextF1):
        assert (
            outcome(kind(tokenize="auto"), preds, WORDS) == outcome(kind(), preds, WORDS) != "list of words"
        )


@pytest.mark.parametrize("target", [["the", "cat"], [["the", "cat"], ["a", "cat"]], [["the", "cat"]]])
def test_nltks_call_on_one_sentence_raises(target):
    with pytest.raises(TypeError, match="bare string"):
        functional.sentence_bleu(["the", "cat"], target)
    assert functional.sentence_bleu(["cat"], ["cat"]) == 1


def test_functions_across_rows_take_strings_too():
    rows, chinese = ["a red bus came", "a red bus went", "it rained"], list(PAIRS["Chinese"])
    calls = [
        functional.self_bleu,
        functional.distinct_ngrams,
        lambda rows, **options: functional.pairwise_bleu(rows, rows, **options),
        lambda rows, **options: functional.pool_bleu(rows, rows[:2], **options),
        lambda rows, **options: functional.sentence_cider(rows, rows, rows, **options),
    ]
    for call in calls:
        assert torch.equal(call(rows), call(rows, tokenize="13a"))
    assert advised(functional.pairwise_bleu, chinese, chinese)
    assert advised(lambda rows, _: functional.self_bleu(rows), chinese, None)


@pytest.mark.parametrize("words", [["我们", "喜欢", "猫", "和", "狗"], ["I", "love", "北京", "very", "much"]])
def test_words_of_any_script_are_words(words):
    assert outcome(text.TextROUGE(), [" ".join(words)], [words]) == "list of words"
    with pytest.raises(TypeError, match="bare string"):
        functional.sentence_rouge(words, words)
