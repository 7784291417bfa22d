"""Refuses token IDs that hold more of a chat than the answer."""

import torch

from ..kernels.across_rows import stream
from ..kernels.contract import DROP, END
from .batch import Batch
from .reader import Argument
from .rule import TokenRule, roles_by_priority

# The token rules whose first batch on a GPU has been checked for chat transcripts.
_checked_on_a_gpu: set[TokenRule] = set()


def check_every_batch(batch: Batch, reads_target: bool, first: bool = False) -> None:
    """Refuse references that are whole chat transcripts. On a GPU, only a first batch is checked."""
    rule = batch.tokenization.rule
    if rule.turn_gaps is None or not reads_target:
        return
    target = batch.argument("target")
    on_gpu = target.device is not None and target.device.type != "cpu"
    if first or not on_gpu or rule not in _checked_on_a_gpu:
        refuse_transcripts(target, rule)
        _checked_on_a_gpu.update([rule] * on_gpu)


def holds_two_turns(argument: Argument, rule: TokenRule) -> bool:
    """Whether a row of a chat model's IDs has two stretches of text that each end in EOS."""
    if rule.turn_gaps is None or argument.kind != "token IDs" or not (ends := rule.ids_of(END)):
        return False
    dropped = tuple(token for token in rule.ids_of(DROP) + rule.turn_gaps if token not in ends)
    kept = stream(argument.content, roles_by_priority((DROP, dropped)))
    is_end = torch.isin(kept.ids, kept.ids.new_tensor(ends))
    turn_ends = (is_end[1:] & ~is_end[:-1] & (kept.ids[:-1] >= 0)).nonzero()[:, 0]
    owners = torch.searchsorted(kept.spans.cumsum(0), turn_ends, right=True)
    return bool((owners[1:] == owners[:-1]).any())


def refuse_transcripts(target: Argument, rule: TokenRule) -> None:
    if holds_two_turns(target, rule):
        raise ValueError(
            "A row of target holds several turns that each end in EOS, and a row ends at its first EOS, so "
            "only the system prompt would be scored. Pass the answer alone, or set the other turns to -100. "
            "To score every turn, list the EOS in ignore_token_ids. For logits, use teacher_forced."
        )
