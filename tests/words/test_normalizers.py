"""The named values of `normalize`."""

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


ORACLES = {"no-punctuation": jiwer.RemovePunctuation(), "squad": squad}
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


def test_the_speech_recipe_keeps_hindis_vowel_signs():
    wer = TextWER(normalize="no-punctuation", lowercase=True)
    assert wer(["मेरा दिल है"], ["मेरा दिल है।"]).item() == 0
    assert wer(["मेरी दाल है"], ["मेरा दिल है।"]).item() == close(2 / 3)
