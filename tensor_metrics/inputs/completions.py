"""From a reward's completions and references to the rows that are compared."""

import warnings
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from ..kernels.contract import DROP, END
from ..support.checks import plain
from .chat_checks import holds_two_turns, refuse_transcripts
from .conversations import after_reasoning, is_conversation
from .limits import MAX_LENGTH
from .options import TokenOptions
from .reader import read
from .rule import TokenRule, token_rule
from .tokenization import FromText
from .tokenizer import encoded, special_ids

Extract = Callable[[str], str | None] | None


class Endings:
    """Tells from a completion's IDs whether it came to its end, or was cut off."""

    def __init__(self, options: TokenOptions) -> None:
        # An EOS that the caller ignores, to score several turns, still shows that a completion ended.
        self._ends = set(token_rule(options.tokenizer, eos_token_id=options.eos_token_id).ids_of(END))
        self._filler = set(options.rule().ids_of(DROP)) - self._ends
        if not self._ends:
            raise ValueError("score_eos=True needs an EOS. Pass a tokenizer that has one, or eos_token_id=.")

    def has_ended(self, ids: Sequence[int]) -> bool:
        last = next((token for token in reversed(plain(ids)) if token >= 0 and token not in self._filler), -1)
        return last in self._ends


def answer_of(text: str, extract: Extract) -> str | None:
    """None if the completion has no answer, and so earns 0."""
    if extract is None:
        return after_reasoning(text)
    try:
        answer = extract(text)
    except Exception as error:  # A model may write anything, and the other rows must still be scored.
        warnings.warn(f"extract raised {type(error).__name__} on a completion, which earns 0.", stacklevel=2)
        return None
    if answer is not None and not isinstance(answer, str):
        raise TypeError(f"extract returned {answer!r:.40}; expected the answer as a string, or None.")
    return answer and answer.strip()


def answer_or_whole(reference: str) -> str:
    answer = after_reasoning(reference)
    return reference if answer is None else answer


def as_ids(preds: list[str], target: list[list[str]], tokenizer: Any, rule: TokenRule) -> tuple[Any, Any]:
    """Predictions and references as the tokenizer's IDs. Each distinct text is encoded once."""
    if tokenizer is None:
        raise ValueError("References arrived as text, and there is no tokenizer to encode them.")
    texts = {*preds, *(text for each in target for text in each)}
    # An EOS spelled out in the text must not end the row, or a policy could hide junk after it.
    ends = set(rule.ids_of(END)).intersection(special_ids(tokenizer).flagged)
    # Tokenizers refuse a lone surrogate.
    rows = encoded(tokenizer, [text.encode("utf-8", "replace").decode() for text in texts])
    ids_of = {
        text: ids if ends.isdisjoint(ids) else [token for token in ids if token not in ends]
        for text, ids in zip(texts, rows, strict=True)
    }
    return [ids_of[text] for text in preds], [[ids_of[text] for text in each] for each in target]


def as_texts(preds: Any, target: Any, tokenization: FromText) -> tuple[list[str], list[list[str]]]:
    """Predictions and references, decoded. A completion longer than `MAX_LENGTH` becomes empty."""
    references = read(target, None, "target", "references", text=True)
    refuse_transcripts(references, tokenization.rule)
    decoded = iter(tokenization.texts(references).strings())
    within_limit: list[Any] = [row if len(row) <= MAX_LENGTH else [] for row in plain(preds)]
    said = tokenization.texts(read(within_limit, None, "preds", text=True)).strings()
    return said, [list(islice(decoded, count)) for count in references.row_counts().tolist()]


def refuse_several_turns(completions: Sequence[Any], ids: Any, rule: TokenRule) -> None:
    """Turns are counted in the completions' messages or, if none were passed, in their IDs."""
    if completions:
        found = bool(rule.ids_of(END)) and any(map(_has_turns, completions))
    else:
        found = rule.turn_gaps is not None and holds_two_turns(read(ids, None, "preds"), rule)
    if found:
        raise ValueError(
            "A completion has several turns, and its token IDs do not show where the last one begins. "
            "Give the references as text. To score every turn, list the EOS in ignore_token_ids."
        )


def _has_turns(completion: Any) -> bool:
    is_list = type(completion) is not str and isinstance(completion, Sequence)
    return is_list and len(completion) > 1 and is_conversation(completion)
