"""For tests of what runs on a GPU, on a machine with one or without."""

import zlib
from functools import wraps

import pytest
import torch

from tensor_metrics.kernels.backend import select

CUDA = torch.cuda.is_available()
GPU_ONLY = [pytest.mark.gpu, pytest.mark.skipif(not CUDA, reason="needs CUDA")]


def needs_cuda(test):
    return GPU_ONLY[0](GPU_ONLY[1](test))


def is_interpreted():
    """Whether the `device` fixture has chosen Triton's interpreter, which takes 10 ms or more for a row."""
    return not CUDA and select(torch.device("cpu"), "map_on_threads").__name__.endswith("triton")


def fewer_if_interpreted(test):
    """Goes below `given`. The interpreter gets a fourth of the examples, and always the same ones."""

    @wraps(test)
    def thinned(*args, **example):
        if not (is_interpreted() and zlib.crc32(repr(example).encode()) % 4):
            test(*args, **example)

    return thinned
