import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics.words.short_texts import short_words
from tensor_metrics.words.splitting import Splitting
from tensor_metrics.words.texts import Texts

SCHEMES = ["none", "words", "rouge-score", "unspaced"]
AWKWARD = "aB3 .,'-\n\t\0\x1c\x85\xa0\xadßẞΣσİıǅK\u0301\u0307\u200b\u200d中ก\ud800"


def compiled_words(texts, how):
    ids, bounds, words = how.split(Texts.of(texts))
    listed = words()
    return [[listed[token] for token in ids[bounds[at] : bounds[at + 1]]] for at in range(len(texts))]


@given(
    st.lists(st.text(st.sampled_from(AWKWARD), max_size=6) | st.text(max_size=6), max_size=3),
    st.booleans(),
    st.booleans(),
)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_short_texts_split_as_long_ones_do(scheme, texts, lowercase, sentences):
    how = Splitting(scheme, lowercase=lowercase, sentences=sentences)
    words = short_words(texts, how)
    assert words is None or words == compiled_words(texts, how)


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_letter_with_a_case_splits_as_in_a_long_text(scheme, lowercase):
    how = Splitting(scheme, lowercase=lowercase)
    cased = (each for each in map(chr, range(sys.maxunicode // 8)) if each.lower() != each.upper())
    words = {text: short_words([text], how) for text in (f"a{each} {each}" for each in cased)}
    texts = [text for text in words if words[text] is not None]
    assert len(texts) > 2000
    assert [words[text][0] for text in texts] == compiled_words(texts, how)


def test_other_options_and_long_texts_are_left_to_the_compiled_splitter():
    for how in (Splitting("13a"), Splitting(str.split), Splitting("words", use_stemmer=True)):
        assert short_words(["running cats"], how) is None
    assert short_words(["a " * 1000], Splitting("none")) is None
