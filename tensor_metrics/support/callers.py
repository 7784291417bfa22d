"""Every read of the call stack, for the few moments of which another library tells through no hook.

Each function says what happens if that library changes. `tests/project/test_private_names.py` pins the names.
"""

import inspect
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from torchmetrics.wrappers import BootStrapper

_STATE_DICT = "torch.distributed.checkpoint.state_dict"

# The end of a module's name, and a function in it.
GETTING_MODEL_STATE = _STATE_DICT, "_get_model_state_dict"
LISTING_MODEL_STATE = _STATE_DICT, "_iterate_valid_model_state"
HANDING_BACK_A_SPAWNED_MODEL = "strategies.launchers.multiprocessing", "_collect_rank_zero_results"
HANDLING_SLURM_SIGNAL = "trainer.connectors.signal_connector", "_slurm_sigusr_handler_fn"


def _frames() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def _nearest(matches: Callable[[FrameType], bool]) -> FrameType | None:
    return next(filter(matches, _frames()), None)


def _frame_of(place: tuple[str, str]) -> FrameType | None:
    module, function = place
    return _nearest(lambda it: it.f_code.co_name == function and it.f_globals["__name__"].endswith(module))


def model_being_saved() -> Any:
    """The model of the `get_model_state_dict` that has led to the call, or None.

    Unrecognised, that call saves one rank's share of the counts, which `compute` refuses after loading.
    """
    frame = _frame_of(GETTING_MODEL_STATE)
    return frame and frame.f_locals["model"]


def is_listing_model_state() -> bool:
    """Whether `torch.distributed.checkpoint` is listing a model's buffers.

    Unrecognised, loading into a wrapped model reports the counts as an unexpected key.
    """
    return _frame_of(LISTING_MODEL_STATE) is not None


def is_handing_back_a_spawned_model() -> bool:
    """Whether Lightning's `ddp_spawn` is ending. Unrecognised, it hands back one rank's share of counts."""
    return _frame_of(HANDING_BACK_A_SPAWNED_MODEL) is not None


def is_handling_slurm_signal() -> bool:
    """Whether Lightning is saving before a requeue. Unrecognised, saving waits for all ranks."""
    return _frame_of(HANDLING_SLURM_SIGNAL) is not None


def is_in_bootstrapper() -> bool:
    """Whether TorchMetrics' `BootStrapper` is updating one of its copies. This relies on no private name."""
    update = inspect.unwrap(BootStrapper.update).__code__
    return _nearest(lambda frame: frame.f_code is update) is not None


def calling_instance(kind: type) -> Any:
    """The nearest object of this type whose method has led to the call, or None."""
    frame = _nearest(
        lambda it: it.f_code.co_varnames[:1] == ("self",) and isinstance(it.f_locals.get("self"), kind)
    )
    return frame and frame.f_locals["self"]


def held_by_evaluation_loop() -> set[int]:
    """The `id` of all that the calling Trainer's `evaluation_loop` holds. Unrecognised, it gets an error."""
    frame = _frame_of(("", "evaluation_loop"))
    variables = frame.f_locals if frame else {}
    held = set(map(id, variables.values()))
    if isinstance(variables, dict):
        variables.clear()  # Before Python 3.13 this is a copy, which would keep a batch's logits alive.
    return held
