"""The one way in which kernels are compiled and launched."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl
from triton.runtime import driver

# A multiprocessor has 65,536 registers, and should hold two programs.
_REGISTERS_PER_PROGRAM = 32_768


class Kernel:
    """A Triton kernel whose parameters are tensors, then integers annotated with their type, then constants.

    Its code depends on the tensors' dtypes and on the constants alone. So other sizes and strides compile
    nothing new, and a launch can skip Triton's look at each argument, which takes as long as a kernel runs.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        parameters = inspect.signature(function).parameters.values()
        variables = [each.name for each in parameters if each.annotation is not tl.constexpr]
        self.jit = triton.jit(function, do_not_specialize=variables)
        self._compiled: dict[tuple[Any, ...], Any] = {}

    def launch(
        self,
        programs: int,
        tensors: tuple[Any, ...],
        integers: tuple[int, ...],
        constants: tuple[int, ...],
        warps: int,
    ) -> None:
        """Any of `tensors` but the first may be None."""
        if not programs:
            return
        device, arguments = tensors[0].get_device(), (*tensors, *integers, *constants)
        if not tensors[0].is_cuda:
            # Triton's interpreter has no compiled code to keep.
            self.jit[(programs,)](*arguments, **_options(warps))
            return
        key = device, warps, constants, *[None if each is None else each.dtype for each in tensors]
        # Triton launches on the current device, which need not be the tensors'.
        with torch.cuda.device(device):
            if (compiled := self._compiled.get(key)) is None:
                compiled = self._compiled[key] = self.jit.warmup(*arguments, grid=(1,), **_options(warps))
            # This is `compiled[programs, 1, 1](*arguments)` without the hooks of Triton's profiler, which
            # are a tenth of a small call. If a later Triton refuses it, the kernel's self-check fails.
            compiled.run(
                programs, 1, 1, driver.active.get_current_stream(device),
                compiled.function, compiled.packed_metadata, None, None, None, *arguments,
            )  # fmt: skip


def _options(warps: int) -> dict[str, int]:
    # Triton's default for fusing a multiply with an add varies by version, and 3.9 warns of that.
    options = {"num_warps": warps, "enable_fp_fusion": False}
    if not torch.version.hip:
        # Given no limit, NVIDIA's assembler picks a lower one and spills registers to meet it.
        options["maxnreg"] = min(128, _REGISTERS_PER_PROGRAM // (32 * warps))
    return options
