"""Predictions that are the frames of a CTC model: repeats merge, unless a blank parts them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_model_is_ctc: ContextVar[bool | None] = ContextVar("model_is_ctc", default=None)


@contextmanager
def model_decides(is_ctc: bool) -> Iterator[None]:
    """Inside, a form that was built with `ctc=None` takes predicted IDs as CTC frames only if `is_ctc`."""
    token = _model_is_ctc.set(is_ctc)
    try:
        yield
    finally:
        _model_is_ctc.reset(token)
