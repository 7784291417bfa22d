"""The Porter stemmer against NLTK's."""

import inspect
import re
from itertools import product
from pydoc_data.topics import topics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics import use_backend
from tensor_metrics.words.stemming import stems_of

porter = pytest.importorskip("nltk.stem.porter")
STEM = porter.PorterStemmer().stem
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# Every suffix, replacement and irregular word that NLTK's source names.
ENDINGS = sorted(set(re.findall(r'"([a-z*]{1,8})"', inspect.getsource(porter.PorterStemmer))))
STARTS = ["", "b", "a", "y", "é", "ab", "by", "ay", "yy", "hop", "row", "hopp", "fall", "aéé", "aéè", "relat"]


def test_english_words():
    words = sorted(set(re.findall(r"\w+", " ".join(topics.values()))))
    assert len(words) > 3000
    assert stems_of(words) == list(map(STEM, words))


def test_every_suffix_on_every_kind_of_stem():
    assert {"ational", "*d", "cannings"} <= set(ENDINGS)
    last = ["", "s", "ed", "ing", "ly", "ally", "e"]
    words = list(map("".join, product(STARTS, ENDINGS, last)))
    assert stems_of(words) == list(map(STEM, words))


@given(
    st.lists(
        st.lists(
            st.sampled_from([*ENDINGS, *STARTS, *"YİΣ\0\x7f ", "y" * 23]) | st.characters(), max_size=5
        ).map("".join)
    ),
    st.sampled_from([0, 4]),
)
def test_any_string_with_and_without_numba(words, shortest):
    expected = [STEM(word) if len(word) >= shortest else word for word in words]
    for backend in ("numba", "torch"):
        with use_backend(backend):
            assert stems_of(words, shortest) == expected
