"""Refuses rows that hold more of a chat than the answer."""

import torch

from ..kernels.across_rows import stream
from ..kernels.contract import DROP, END
from .batch import Batch
from .ctc import is_in_a_trainer
from .forced_pairs import is_forced
from .reader import Argument
from .rule import TokenRule, roles_by_priority

# The token rules whose first batch on a GPU has been checked, with the name of the argument.
_checked_on_a_gpu: set[tuple[TokenRule, str]] = set()


def check_every_batch(batch: Batch, reads_target: bool, first: bool = False, prompts: bool = True) -> None:
    """Refuses references that are whole chats and, with `prompts`, predictions that still hold their prompt.

    On a GPU, only a first batch is checked.
    """
    rule = batch.tokenization.rule
    if rule.chat is None:
        return

    def holds_prompt(argument: Argument) -> bool:
        # Teacher forcing scores whatever was labelled, prompts included.
        is_paired = reads_target and type(batch) is Batch
        return _holds_prompt(argument, rule) and not (is_paired and is_forced(*batch.arguments()))

    if reads_target and _is_due(target := batch.argument("target"), rule, first):
        if _holds_two_turns(target, rule) or holds_prompt(target):
            raise _whole_chat()
        _note_checked(target, rule)
    # `TrainerMetrics` has cut off the prompt, so there a turn at the start is what the model wrote.
    if prompts and not is_in_a_trainer() and _is_due(preds := batch.argument("preds"), rule, first):
        if holds_prompt(preds):
            raise ValueError(
                "A row of preds starts with a system or user turn, so it still holds its prompt, which would "
                "be scored in place of the answer. Slice it off: output[:, inputs['input_ids'].shape[1]:]. "
                "To score every turn, list the EOS in ignore_token_ids."
            )
        _note_checked(preds, rule)


def _is_on_a_gpu(argument: Argument) -> bool:
    return argument.device is not None and argument.device.type != "cpu"


def _is_due(argument: Argument, rule: TokenRule, first: bool) -> bool:
    return first or not _is_on_a_gpu(argument) or (rule, argument.name) not in _checked_on_a_gpu


def _note_checked(argument: Argument, rule: TokenRule) -> None:
    if _is_on_a_gpu(argument):
        _checked_on_a_gpu.add((rule, argument.name))


def _holds_prompt(argument: Argument, rule: TokenRule) -> bool:
    chat = rule.chat
    if chat is None or not chat.openings or rule.scores_every_turn:
        return False
    if argument.kind == "text":
        return chat.decoded_prompt is not None and any(map(chat.decoded_prompt.match, argument.content))
    if argument.kind != "token IDs":
        return False
    firsts = {opening[0] for opening in chat.openings}
    if not any((argument.content.ids == first).any() for first in firsts):
        return False
    # Padding and a BOS may come before the opening.
    filler = set(rule.decoding.ids).difference(*chat.openings)
    kept = stream(argument.content, roles_by_priority((DROP, tuple(filler))))
    ahead = torch.arange(max(map(len, chat.openings)), device=kept.ids.device)
    heads = kept.ids[((kept.spans.cumsum(0) - kept.spans)[:, None] + ahead).clamp(max=len(kept.ids) - 1)]
    return any((heads[:, : len(each)] == heads.new_tensor(each)).all(1).any() for each in chat.openings)


def _holds_two_turns(argument: Argument, rule: TokenRule) -> bool:
    """Whether a row of a chat model's IDs has two stretches of text that each end in EOS."""
    if rule.chat is None or argument.kind != "token IDs" or not (ends := rule.ids_of(END)):
        return False
    dropped = tuple(token for token in rule.ids_of(DROP) + rule.chat.gaps if token not in ends)
    kept = stream(argument.content, roles_by_priority((DROP, dropped)))
    is_end = torch.isin(kept.ids, kept.ids.new_tensor(ends))
    turn_ends = (is_end[1:] & ~is_end[:-1] & (kept.ids[:-1] >= 0)).nonzero()[:, 0]
    owners = torch.searchsorted(kept.spans.cumsum(0), turn_ends, right=True)
    return bool((owners[1:] == owners[:-1]).any())


def refuse_transcripts(target: Argument, rule: TokenRule) -> None:
    if _holds_two_turns(target, rule) or _holds_prompt(target, rule):
        raise _whole_chat()


def _whole_chat() -> ValueError:
    return ValueError(
        "A row of target holds a prompt or several turns, so the prompt would be scored in place of the "
        "answer. Pass the answer alone, or set the other turns to -100. To score every turn, list the EOS "
        "in ignore_token_ids. For logits, use teacher_forced."
    )
