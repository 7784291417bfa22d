"""Predictions that are the frames of a CTC model: repeats merge, unless a blank parts them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import torch
from torch import Tensor

from ..kernels.per_sample import roles_of
from ..kernels.types import DROP, END, Roles, Rows

_model_is_ctc: ContextVar[bool | None] = ContextVar("model_is_ctc", default=None)


@contextmanager
def model_decides(is_ctc: bool) -> Iterator[None]:
    """Inside, a form that was built with `ctc=None` takes predicted IDs as CTC frames only if `is_ctc`."""
    token = _model_is_ctc.set(is_ctc)
    try:
        yield
    finally:
        _model_is_ctc.reset(token)


class Ctc(NamedTuple):
    """What the options and the tokenizer say about CTC."""

    option: bool | None = None
    by_tokenizer: bool | None = False
    """Whether the tokenizer's models give frames. None if some do and some do not."""
    blanks: Roles = Roles()
    """The pad IDs, with the role DROP."""
    word_delimiter: int | None = None

    def _is_on(self) -> bool | None:
        if self.option is not None:
            return self.option
        by_model = _model_is_ctc.get()
        return self.by_tokenizer if by_model is None else by_model

    def may_change_ids(self) -> bool:
        return self._is_on() is not False or self.word_delimiter is not None

    def has_frames(self) -> bool:
        """Whether the predicted IDs that have just arrived are frames."""
        is_on = self._is_on()
        if is_on is None:
            raise ValueError(
                "preds holds token IDs, and this tokenizer serves both CTC models, whose repeats must merge, "
                "and transducers, whose repeats must stay. Pass ctc=True for a CTC model's frames, or "
                "ctc=False for IDs that are already collapsed, such as a transducer's."
            )
        return is_on

    def describe(self) -> dict[str, bool]:
        return {"ctc": True} if self.option or (self.option is None and self.by_tokenizer) else {}

    def collapsed(self, frames: Rows) -> Rows:
        """The frames, with each blank and each repeat of the frame before it dropped in its place."""
        ids = frames.padded()
        # Masked frames leave no gap, so a frame is compared with the last one that is there.
        last = ((ids >= 0) * torch.arange(frames.width, device=ids.device)).cummax(-1).values
        dropped = roles_of(ids, self.blanks) == DROP
        dropped[..., 1:] |= ids[..., 1:] == ids.gather(-1, last)[..., :-1]
        return _with_ids(frames, ids.masked_fill(dropped, -1))

    def stripped(self, rows: Rows, roles: Roles) -> Rows:
        """Without word delimiters at a row's ends, as in decoding. Wav2Vec2 predicts one after each word."""
        if self.word_delimiter is None:
            return rows
        ids = rows.padded()
        is_delimiter, role = ids == self.word_delimiter, roles_of(ids, roles)
        is_letter = ~is_delimiter & (role != DROP) & (role != END)
        has_ended = ((role == END) & (is_letter.cumsum(-1) > 0)).cumsum(-1) > 0
        so_far = (is_letter & ~has_ended).cumsum(-1)
        at_an_end = (so_far == 0) | (so_far == so_far[..., -1:])
        return _with_ids(rows, ids.masked_fill(is_delimiter & at_an_end, -1))


def _with_ids(rows: Rows, padded: Tensor) -> Rows:
    """`rows` with new IDs, which are shaped like `rows.padded()`."""
    if rows.bounds is None:
        return rows._replace(ids=padded.view(rows.ids.shape), mask=None)
    sizes = torch.from_numpy(rows.bounds).diff()
    inside = (torch.arange(rows.width, device="cpu") < sizes[:, None]).flatten().nonzero()[:, 0]
    ids = padded.flatten()[inside.to(padded.device)]
    return rows._replace(ids=ids, bounds=rows.bounds - rows.bounds[0], mask=None)
