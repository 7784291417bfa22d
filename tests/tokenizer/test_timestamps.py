"""Whisper's timestamps, with the real tokenizer."""

import pytest
import torch

from tensor_metrics import TensorBLEU
from tensor_metrics.functional import (
    teacher_forced,
)
from tests.helpers.inputs import load_tokenizer
from tests.helpers.transcripts import kept, predicting, scorers

SAVED = [1, 130954096903100252, 1, 1, 15, 0, 0, 0, 1, 4, 3, 2, 1, 5, 4, 3, 2, 0, 0, 0, 0, 5, 5]


def test_whisper_timestamps_are_dropped():
    tokenizer = load_tokenizer("openai/whisper-tiny")
    timed = tokenizer.encode("<|0.00|> The cat sat<|1.20|><|1.20|> on the mat.<|30.00|>")
    plain = tokenizer.encode(" The cat sat on the mat.")
    assert len(timed) == len(plain) + 4
    for score in scorers(tokenizer):
        assert [score(*pair).item() for pair in (([timed], [plain]), ([plain], [timed]))] == pytest.approx(
            [1, 1]
        )
    _, target = teacher_forced(predicting(timed), [timed], shift=True, tokenizer=tokenizer)
    assert tokenizer.decode(kept(target)) == " The cat sat on the mat."


def test_state_saved_when_timestamps_counted_still_loads():
    """`SAVED` is the `state_dict` of version 0.1.0 after this one batch."""
    tokenizer = load_tokenizer("openai/whisper-tiny")
    fresh, loaded = TensorBLEU(tokenizer=tokenizer), TensorBLEU(tokenizer=tokenizer)
    loaded.load_state_dict({"tally": torch.tensor(SAVED)})
    assert loaded.compute() == fresh([[5, 6, 7, 8, 9]], [[5, 6, 7, 8, 10]]) > 0.5
