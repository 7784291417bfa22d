"""All that is read of Lightning's private names. If one goes, the result is an error or a warning."""

from collections.abc import Iterator
from typing import Any

from torch.utils.data import DistributedSampler


def current_hook(trainer: Any) -> str | None:
    """The hook that is running. A callback would learn of one only after the user's callbacks had run it."""
    return trainer.lightning_module._current_fx_name


def check_current_hook(trainer: Any) -> None:
    """Call this from an `on_*_batch_start`. Hooks that went unrecognised would count repeated rows twice."""
    if not str(current_hook(trainer)).endswith("_batch_start"):
        raise RuntimeError(
            "This version of Lightning no longer tells tensor_metrics which hook is running. Upgrade "
            "tensor_metrics, or use Lightning 2.6."
        )


def current_loaders(trainer: Any) -> tuple[list[Any], bool]:
    """The running loop's data loaders, and whether it goes through them one after the other."""
    combined = trainer._active_loop._combined_loader
    return combined.flattened, combined._mode == "sequential"


def batch_sampler_of(loader: Any) -> Any:
    """The user's batch sampler, which the predict loop wraps."""
    batches = getattr(loader, "batch_sampler", None)
    return getattr(batches, "_batch_sampler", batches)


def shares_out_plainly(sampler: DistributedSampler[Any]) -> bool:
    """Whether it deals out rows as PyTorch's does. Lightning's wrappers of a user's sampler do."""
    walk = type(sampler).__iter__
    return (
        walk is DistributedSampler.__iter__
        or walk.__qualname__ == "DistributedSamplerWrapper.__iter__"
        or (walk.__qualname__ == "UnrepeatedDistributedSamplerWrapper.__iter__" and not sampler.shuffle)
    )


def logged_and_not_yet_reset(loop: Any) -> Iterator[Any]:
    """The metric objects that were logged in a loop, and that Lightning will reset when the loop ends."""
    for logged in loop._results.values():
        if not logged.is_tensor and not logged.has_reset:
            yield logged.value
