"""Text-like rows for the benchmarks: a seeded imitation by default, or real files."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

PAD, EOS, FIRST_WORD, VOCABULARY = 0, 1, 3, 32_000
OPTIONS = {"pad_token_id": PAD, "eos_token_id": EOS}

Workload = Callable[[int, int], tuple[Tensor, Tensor]]


def zipf_tokens(generator: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    ranks = np.arange(1, 4001)
    frequencies = 1 / (ranks + 2.0) ** 1.07
    words = FIRST_WORD + np.random.default_rng(0).permutation(VOCABULARY - FIRST_WORD)[: len(ranks)]
    return generator.choice(words, size=shape, p=frequencies / frequencies.sum())


def synthetic(batch: int, length: int, seed: int = 0) -> tuple[Tensor, Tensor]:
    """Predictions that copy runs of their references.

    At length 1024 the 1- to 4-gram precisions are near 0.74, 0.45, 0.31 and 0.23, as for a good
    translation system.
    """
    generator = np.random.default_rng(seed)
    target, noise = zipf_tokens(generator, (2, batch, length))
    size = batch * length
    runs = np.stack([generator.geometric(0.25, size), generator.geometric(0.30, size)], axis=1)
    copied = np.repeat(np.arange(2 * size) % 2 == 0, runs.ravel())[:size].reshape(batch, length)
    preds = np.roll(np.where(copied, target, noise), length // 8, axis=1)
    return torch.from_numpy(preds), torch.from_numpy(target)


def from_files(system: Path, reference: Path) -> Workload:
    """Rows of consecutive lines of two aligned files, cut to length in t5-small's tokens."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("google-t5/t5-small")
    sides = [
        tokenizer(path.read_text("utf-8").splitlines(), add_special_tokens=False)["input_ids"]
        for path in (system, reference)
    ]
    segments = list(zip(*sides, strict=True))

    def rows(batch: int, length: int) -> tuple[Tensor, Tensor]:
        pairs, line = [], 0
        for _ in range(batch):
            preds, target = [], []
            while min(len(preds), len(target)) < length:
                preds += segments[line % len(segments)][0]
                target += segments[line % len(segments)][1]
                line += 1
            pairs.append((preds[:length], target[:length]))
        both = torch.tensor(pairs)
        return both[:, 0].contiguous(), both[:, 1].contiguous()

    return rows


def sentences(workload: Workload, count: int, side: int = 0) -> Tensor:
    """Padded rows of 10 to 40 tokens. `side` 0 is the predictions, and 1 their references."""
    lengths = torch.randint(10, 41, (count, 1), generator=torch.Generator().manual_seed(0))
    return workload(count, 40)[side].where(torch.arange(40) < lengths, PAD)
