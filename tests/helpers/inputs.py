"""Inputs for the tests: 0 is padding, 1 the EOS and 2 the unknown ID."""

import json
import random
from pathlib import Path

import pytest
import torch
from hypothesis import strategies as st

RULE = {"pad_token_id": 0, "eos_token_id": 1, "unk_token_id": 2}
NO_RULE = {"pad_token_id": None, "eos_token_id": None}
ROOT = Path(__file__).parents[2]
# Options for Lightning's Trainer.
QUIET = {"accelerator": "cpu", "logger": False, "enable_progress_bar": False, "enable_model_summary": False}

# Few words, so that n-grams repeat. Some differ only in their high bits, or share the pad's low ones.
WORDS = [3, 4, 5, 6, 3 + 2**32, 2**16, 2**63 - 1]
tokens = st.sampled_from([3, 4] * 6 + WORDS * 2 + [0, 1, 2, -100])
rows = st.lists(tokens, max_size=14)


@st.composite
def batches(draw, rows=rows, max_size=4):
    preds = draw(st.lists(rows, min_size=1, max_size=max_size))
    return preds, [draw(st.lists(rows | st.just(row), min_size=1, max_size=3)) for row in preds]


def padded(rows, device="cpu", fill=-100):
    """A tensor from lists of rows, or from lists of lists of rows."""
    if rows and rows[0] and isinstance(rows[0][0], list):
        count = max(map(len, rows))
        flat = [row for sample in rows for row in sample + [[]] * (count - len(sample))]
        return padded(flat, device, fill).unflatten(0, (len(rows), count))
    width = max([2, *map(len, rows)])
    filled = [row + [fill] * (width - len(row)) for row in rows]
    return torch.tensor(filled, dtype=torch.int64, device=device).view(len(rows), width)


def similar_rows(count, length, seed=0, words=8, references=2, exact_length=False):
    """Predictions, and references that are noisy copies of them."""
    generator = random.Random(seed)

    def row():
        size = length if exact_length else generator.randint(1, length)
        return [generator.randrange(3, 3 + words) for _ in range(size)]

    def edited(tokens):
        changed = [
            token if generator.random() < 0.8 else generator.randrange(3, 3 + words) for token in tokens
        ]
        return changed[generator.randrange(3) :] + row()[: generator.randint(1, 2)]

    preds = [row() for _ in range(count)]
    return preds, [[edited(tokens) for _ in range(references)] for tokens in preds]


def cases(name):
    return json.loads((ROOT / "tests/cases" / f"{name}.json").read_text())


def close(expected, tolerance=1e-6):
    return pytest.approx(expected, abs=tolerance, rel=0)


def load_tokenizer(name):
    return pytest.importorskip("transformers").AutoTokenizer.from_pretrained(name)


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
