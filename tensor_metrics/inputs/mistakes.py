"""Input that is well formed, yet would give a meaningless score."""

import torch

from ..kernels.across_rows import stream
from ..kernels.contract import DROP, END
from .batch import Batch
from .reader import Argument
from .rule import TokenRule, roles_by_priority
from .text import mostly_unspaced
from .tokenization import FromText

# The token rules whose first batch on a GPU has been checked for chat transcripts.
_checked_on_a_gpu: set[TokenRule] = set()


def check_every_batch(batch: Batch, first: bool = False) -> None:
    """Refuse references that are whole chat transcripts. On a GPU, only a first batch is checked."""
    rule = batch.tokenization.rule
    if rule.turn_gaps is None:
        return
    target = batch.argument("target")
    on_gpu = target.device is not None and target.device.type != "cpu"
    if first or not on_gpu or rule not in _checked_on_a_gpu:
        refuse_transcripts(target, rule)
        _checked_on_a_gpu.update([rule] * on_gpu)


def check_auto_splitter(batch: Batch) -> bool:
    """Refuse data that the splitter behind `tokenize="auto"` does not suit. False if there is no text yet."""
    (preds, target), tokenization = batch.arguments(), batch.tokenization
    assert isinstance(tokenization, FromText)
    if not len(tokenization.texts(target).codes):
        return False
    _refuse_lists_of_words(preds, target, tokenization)
    _refuse_unspaced(target, tokenization)
    return True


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


def _refuse_unspaced(target: Argument, tokenization: FromText) -> None:
    name = tokenization.splitting.tokenize
    if name in ("13a", "none") and mostly_unspaced(tokenization.texts(target)):
        better = (
            "'zh' or 'ja-mecab' (to equal sacreBLEU) or 'multilingual'" if name == "13a" else "'characters'"
        )
        raise ValueError(
            "The references are mostly in a script that is written without spaces, so the default splitter "
            f"would take each sentence for one word. Pass tokenize={better}; or tokenize={name!r} if the "
            "text is already split into words."
        )


def _refuse_lists_of_words(preds: Argument, target: Argument, tokenization: FromText) -> None:
    if target.kind != "text" or target.present_counts().min() < 4:
        return
    if all(len(text.split(None, 1)) < 2 for text in target.content) and all(
        len(text.split(None, 3)) >= 4 for text in tokenization.texts(preds).strings()
    ):
        raise ValueError(
            "Each row of target looks like a list of words, and each word would be taken for a reference. "
            "Join them: [' '.join(words) for words in target]. If they really are references of one word "
            "each, say so by passing tokenize= yourself."
        )
