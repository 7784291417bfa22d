"""A CUDA graph's rules on the CPU, so that capturing can be tested without a GPU.

As in CUDA: a capture changes no tensor, what it allocates holds junk until a replay, it may not read values,
and a replay runs the same operators on the same memory, and no Python.
"""

from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tensor_metrics import use_backend

JUNK = 0x55


class _AsIfOnAGpu(TorchFunctionMode):
    """Every tensor says that it lies on a GPU, so that none of the CPU's shortcuts is taken."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function in (Tensor.is_cpu.__get__, Tensor.is_cuda.__get__):
            return function == Tensor.is_cuda.__get__
        return function(*args, **kwargs or {})


@contextmanager
def as_if_on_a_gpu():
    with use_backend("torch"), _AsIfOnAGpu():
        yield


class _NoReading(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        assert function not in (Tensor.tolist, Tensor.numpy, Tensor.cpu, torch.tensor), "a capture waited"
        return function(*args, **kwargs or {})


def _memory(tensors):
    storages = (each.untyped_storage() for each in tree_leaves(tensors) if isinstance(each, Tensor))
    return {each.data_ptr(): each for each in storages if each.nbytes()}


class _Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.steps, self.allocated, self.before = [], {}, {}

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        read = _memory((args, kwargs))
        if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operator.tags):
            # A lone number that was there before stands for one that lies on the host.
            is_number = all(at not in self.allocated and each.nbytes() <= 8 for at, each in read.items())
            assert is_number or operator in _SIZE_IS_KNOWN, f"a capture waited for {operator}"
        for address in read.keys() - self.allocated.keys() - self.before.keys():
            self.before[address] = read[address], read[address].clone()
        result = operator(*args, **kwargs)
        if new := {at: each for at, each in _memory(result).items() if at not in read}:
            self.allocated |= new
        if new or not operator.is_view:
            self.steps.append((operator, args, kwargs, result))
        return result


# With integer indices, and with `output_size`.
_SIZE_IS_KNOWN = torch.ops.aten.index.Tensor, torch.ops.aten.repeat_interleave.Tensor


class SimulatedGraph:
    @contextmanager
    def capture(self):
        self._recording = recording = _Recording()
        answers = dict.fromkeys(["is_initialized", "is_current_stream_capturing"], lambda: True)
        try:
            with patch.multiple(torch.cuda, **answers), _NoReading(), recording:
                yield
        finally:
            for storage, before in recording.before.values():
                storage.copy_(before)
            for storage in recording.allocated.values():
                storage.fill_(JUNK)

    @torch.inference_mode()
    def replay(self):
        for operator, args, kwargs, result in self._recording.steps:
            again = operator(*args, **kwargs)
            for held, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                if isinstance(held, Tensor):
                    held.copy_(new)


class CudaGraph:
    def __init__(self):
        self._graph = torch.cuda.CUDAGraph()
        self.replay = self._graph.replay

    def capture(self):
        return torch.cuda.graph(self._graph)
