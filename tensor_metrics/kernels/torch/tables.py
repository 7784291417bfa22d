"""Small tables of options, copied to a device once."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

import torch
from torch import Tensor

from ...support.cuda_graphs import is_capturing

Options = TypeVar("Options")

# A CUDA graph holds only the address of a table, so one that a graph has read must never be freed.
_read_by_graphs: set[Tensor] = set()


def constant_table(
    make: Callable[[Options, torch.device], Tensor],
) -> Callable[[Options, torch.device], Tensor]:
    remembered = lru_cache(maxsize=64)(make)

    @wraps(make)
    def table(options: Options, device: torch.device) -> Tensor:
        found = remembered(options, device)
        if found.is_cuda and is_capturing():
            _read_by_graphs.add(found)
        return found

    return table
