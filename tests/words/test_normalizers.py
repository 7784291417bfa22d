"""The named values of `normalize`."""

import re
import string
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from torchmetrics.functional.text.squad import _normalize_text as squad

from tensor_metrics import use_backend
from tensor_metrics.text import TextWER
from tensor_metrics.words.normalizers import NORMALIZERS
from tensor_metrics.words.texts import Texts
from tests.helpers.inputs import close

jiwer = pytest.importorskip("jiwer")
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)


def answer_word(word):
    digits = [at for at, character in enumerate(word) if unicodedata.category(character)[0] == "N"]
    if not digits:
        return word.translate(WITHOUT_PUNCTUATION)
    first, end = digits[0], digits[-1] + 1
    before, number = (
        re.sub("[\u2010-\u2013\u2212\ufe63\uff0d]", "-", part) for part in (word[:first], word[first:end])
    )
    signs = re.sub(
        r"((?<![a-z])-|[<>]|(?<![a-z.])\.$)|.",
        lambda found: found[1] or found[0].translate(WITHOUT_PUNCTUATION),
        before,
    )
    digit = "[" + "".join(word[at] for at in digits) + "]"
    number = re.sub(f"(?<={digit}),(?={digit}{{3}}(?!{digit}))", "", number)
    return signs + number + word[end:].translate(WITHOUT_PUNCTUATION)


def answer(text):
    words = text.lower().split()
    kept = re.sub(r"\b(a|an|the)\b", " ", " ".join(map(answer_word, words)))
    return " ".join(kept.split() or words)


ORACLES = {"no-punctuation": jiwer.RemovePunctuation(), "squad": squad, "answer": answer}
PIECES = [*"aAnx15   ..,,--−–+$_<>/'\t\n\xa0\x1c“।Σİ\u0301½字\ud800", "the", "The", "an", "000", "1,", "-."]
batches = st.lists(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=10).map("".join), max_size=6)


def normalized(name, batch):
    return NORMALIZERS[name](Texts.of(batch)).strings()


@pytest.mark.parametrize("name", ORACLES)
@given(batch=batches)
def test_each_equals_its_oracle(name, batch):
    for backend in ("numba", "torch"):
        with use_backend(backend):
            assert normalized(name, batch) == list(map(ORACLES[name], batch))


@pytest.mark.parametrize("name", ORACLES)
def test_on_every_character_of_the_first_two_planes(name):
    batch = [" ".join(f"a{chr(code)}" for code in range(at, at + 4096)) for at in range(0, 0x20000, 4096)]
    assert normalized(name, batch) == list(map(ORACLES[name], batch))


def test_answer_keeps_wrong_answers_apart():
    answers = [
        *[
            "5",
            "-5",
            ".5",
            "-.5",
            "<5",
            ">5",
            "15",
            "1.5",
            "1,5",
            "1 5",
            "12",
            "1/2",
            "1:2",
            "35",
            "3-5",
            "3+5",
        ],
        *[
            "1e5",
            "1e-5",
            "2^3",
            "23",
            "1000",
            "1.000",
            "1,00",
            "100",
            "是5",
            "是-5",
            "x=5",
            "x=-5",
            "½",
            "-½",
        ],
        *[r"\frac{1}{2}", r"-\frac{1}{2}", r"\frac{12}{}", "", "A", "an", "the", "a the", ".", "?", "..."],
    ]
    assert len(set(normalized("answer", answers))) == len(answers)


@pytest.mark.parametrize(
    "spellings",
    [
        ["-5", "−5", "–5", "(-5).", "-$5", "$-5", "**-5**"],
        ["5", "+5", "5.", "$5", "5%", "...5", "the 5"],
        ["1000000.5", "1,000,000.5"],
        ["3-5", "3–5"],
        ["covid19", "COVID-19"],
        ["no5", "No.5"],
        ["us navy", "The U.S. Navy."],
        ["a", " A\n"],
    ],
)
def test_answer_joins_spellings_of_one_answer(spellings):
    assert normalized("answer", spellings) == spellings[:1] * len(spellings)


def test_the_speech_recipe_keeps_hindis_vowel_signs():
    wer = TextWER(normalize="no-punctuation", lowercase=True)
    assert wer(["मेरा दिल है"], ["मेरा दिल है।"]).item() == 0
    assert wer(["मेरी दाल है"], ["मेरा दिल है।"]).item() == close(2 / 3)
