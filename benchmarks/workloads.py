"""Text-like rows for the benchmarks: a seeded imitation by default, or real files."""

from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

PAD, EOS, FIRST_WORD, VOCABULARY = 0, 1, 3, 32_000
OPTIONS = {"pad_token_id": PAD, "eos_token_id": EOS}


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


@cache
def t5_tokenizer() -> Any:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained("google-t5/t5-small")


class Workload:
    """Predictions and their references, from the generator."""

    def __call__(self, batch: int, length: int) -> tuple[Tensor, Tensor]:
        return synthetic(batch, length)

    def texts(self, count: int) -> tuple[list[str], list[str]]:
        """Sentences, no two of which are equal: sacreBLEU would remember a repeat."""
        preds, target = (t5_tokenizer().batch_decode(sentences(self, count, side), True) for side in (0, 1))
        return preds, target

    def padded_sentences(self, count: int) -> tuple[Tensor, Tensor]:
        return sentences(self, count, 0), sentences(self, count, 1)


class FromFiles(Workload):
    """The same from two aligned text files, in t5-small's tokens."""

    def __init__(self, system: Path, reference: Path) -> None:
        self._lines = [path.read_text("utf-8").splitlines() for path in (system, reference)]
        sides = (t5_tokenizer()(lines, add_special_tokens=False)["input_ids"] for lines in self._lines)
        self._segments = list(zip(*sides, strict=True))

    def __call__(self, batch: int, length: int) -> tuple[Tensor, Tensor]:
        """Rows of consecutive lines, cut to length."""
        pairs, segments = [], cycle(self._segments)
        for _ in range(batch):
            preds, target = [], []
            while min(len(preds), len(target)) < length:
                more = next(segments)
                preds += more[0]
                target += more[1]
            pairs.append((preds[:length], target[:length]))
        both = torch.tensor(pairs)
        return both[:, 0].contiguous(), both[:, 1].contiguous()

    def texts(self, count: int) -> tuple[list[str], list[str]]:
        """Each pass over the files moves one more word from the start of a line to its end."""

        def line(lines: list[str], row: int) -> str:
            words, moved = lines[row % len(lines)].split(), row // len(lines)
            return " ".join(words[moved:] + words[:moved])

        preds, target = ([line(lines, row) for row in range(count)] for lines in self._lines)
        return preds, target

    def padded_sentences(self, count: int) -> tuple[Tensor, Tensor]:
        preds, target = (
            t5_tokenizer()(side, padding=True, return_tensors="pt") for side in self.texts(count)
        )
        return preds["input_ids"], target["input_ids"]


def sentences(workload: Workload, count: int, side: int = 0) -> Tensor:
    """Padded rows of 10 to 40 tokens. `side` 0 is the predictions, and 1 their references."""
    lengths = torch.randint(10, 41, (count, 1), generator=torch.Generator().manual_seed(0))
    return workload(count, 40)[side].where(torch.arange(40) < lengths, PAD)


def unpadded(rows: Tensor) -> list[list[int]]:
    return [[token for token in row if token not in (PAD, EOS)] for row in rows.tolist()]
