"""From a reward's completions and references to the rows that are compared."""

from collections.abc import Mapping, Sequence
from itertools import groupby, islice
from typing import Any

from ..kernels.contract import DROP, END
from ..support.checks import plain
from .answers import AnswerReader
from .chat_checks import refuse_transcripts
from .chat_template import encoded
from .conversations import Reasoned, is_conversation, text_of
from .limits import MAX_LENGTH
from .options import TokenOptions
from .reader import read
from .reasoning import END_THINK, THINK, closes_reasoning, ends_by_opening
from .rule import TokenRule, token_rule
from .tokenizer import special_ids


class Endings:
    """Tells from a completion's IDs whether it came to its end, or was cut off."""

    def __init__(self, options: TokenOptions) -> None:
        # An EOS that the caller ignores, to score several turns, still shows that a completion ended.
        rule = token_rule(options.tokenizer, eos_token_id=options.eos_token_id, processor=options._processor)
        self._ends = set(rule.ids_of(END))
        self._filler = set(options.rule().ids_of(DROP)) - self._ends
        if not self._ends:
            raise ValueError("score_eos=True needs an EOS. Pass a tokenizer that has one, or eos_token_id=.")

    def has_ended(self, ids: Sequence[int]) -> bool:
        last = next((token for token in reversed(plain(ids)) if token >= 0 and token not in self._filler), -1)
        return last in self._ends


def completion_texts(
    completions: Sequence[Any], ids: Any, prompts: Sequence[Any], reader: AnswerReader, rule: TokenRule
) -> list[str]:
    """The text of each completion's last turn, with all that is known of where its reasoning lies.

    An argument that did not arrive is empty. The text of a completion that is None comes from its IDs.
    """
    can_decode = len(ids) > 0 and reader.vocabulary is not None
    # Without IDs, the end of reasoning that special tokens mark is gone from the text.
    visible = {THINK, *(text for _, text in rule.markers if can_decode)}
    opened = [row for row, prompt in enumerate(prompts) if _opens_reasoning(prompt, visible, rule)]
    completions = completions or [None] * len(ids)
    texts, lacks_text = list(map(_last_turn, completions)), type(None) in map(type, completions)
    decoded = _decoded(ids, reader) if can_decode and (rule.markers or opened or lacks_text) else []
    for row, text in enumerate(decoded):
        shows_reasoning = rule.markers and (THINK in text or END_THINK in text)
        if completions[row] is None or (shows_reasoning and not has_turns(completions[row])):
            texts[row] = text.strip()
    for row in opened:
        if reader.extract is None:
            # A parser leaves no trace of reasoning that was empty.
            is_closed = closes_reasoning(texts[row]) or (decoded and closes_reasoning(decoded[row]))
            texts[row] = texts[row] if is_closed else THINK + texts[row]
        elif isinstance(texts[row], Reasoned):
            texts[row] = texts[row].removeprefix(THINK)
    return texts


def _last_turn(completion: Any) -> str:
    try:
        return "" if completion is None else text_of(completion)
    except ValueError:  # No turn is the assistant's.
        return ""


def _decoded(ids: Any, reader: AnswerReader) -> list[str]:
    """A completion longer than `MAX_LENGTH` becomes empty."""
    within_limit: list[Any] = [row if len(row) <= MAX_LENGTH else [] for row in plain(ids)]
    return reader.decoded(read(within_limit, None, "preds", text=True)).strings()


def _opens_reasoning(prompt: Any, markers: set[str], rule: TokenRule) -> bool:
    if isinstance(prompt, str):
        return ends_by_opening(prompt, markers)
    if not is_conversation(prompt):
        return False
    last = prompt if isinstance(prompt, Mapping) else prompt[-1]
    if last.get("role") == "assistant":
        return ends_by_opening(text_of(last), markers)
    return rule.chat is not None and ends_by_opening(rule.chat.reasoning_prompt, markers)


def as_ids(preds: Sequence[str], target: list[list[str]], tokenizer: Any, rule: TokenRule) -> tuple[Any, Any]:
    """Predictions and references as the tokenizer's IDs. Each distinct text is encoded once."""
    if tokenizer is None:
        raise ValueError("References arrived as text, and there is no tokenizer to encode them.")
    texts = {*preds, *(text for each in target for text in each)}
    # An EOS spelled out in the text must not end the row, or a policy could hide junk after it.
    ends = set(rule.ids_of(END)).intersection(
        special_ids(tokenizer).flagged + (rule.chat.end if rule.chat else ())
    )
    # Tokenizers refuse a lone surrogate.
    rows = encoded(tokenizer, [text.encode("utf-8", "replace").decode() for text in texts])
    ids_of = {
        text: ids if ends.isdisjoint(ids) else [token for token in ids if token not in ends]
        for text, ids in zip(texts, rows, strict=True)
    }
    return [ids_of[text] for text in preds], [[ids_of[text] for text in each] for each in target]


def reference_texts(target: Any, reader: AnswerReader, rule: TokenRule) -> list[list[str]]:
    """References in token IDs, decoded."""
    references = read(target, None, "target", "references", text=True)
    refuse_transcripts(references, rule)
    decoded = map(str.strip, reader.decoded(references).strings())
    return [list(islice(decoded, count)) for count in references.row_counts().tolist()]


def last_turn_ids(completions: Sequence[Any], ids: Any, tokenizer: Any, rule: TokenRule) -> Any:
    """The completions' IDs. Of one that has several turns, such as tool calls, only the last turn's."""
    rows = [row for row, completion in enumerate(completions) if has_turns(completion)]
    if not rows or rule.scores_every_turn or not (ends := set(rule.ids_of(END))):
        return ids
    ids = list(plain(ids))
    for row in rows:
        if tokenizer is not None:
            # The IDs do not show where the turn's header ends.
            ids[row] = as_ids([_last_turn(completions[row])], [], tokenizer, rule)[0][0]
        else:
            ids[row] = _last_stretch(plain(ids[row]), ends, set(rule.ids_of(DROP)))
    return ids


def _last_stretch(ids: list[int], ends: set[int], dropped: set[int]) -> list[int]:
    """The last tokens of a row that no EOS parts."""
    stretches = groupby((token for token in ids if token >= 0 and token not in dropped), ends.__contains__)
    return [[], *(list(stretch) for is_end, stretch in stretches if not is_end)][-1]


def has_turns(completion: Any) -> bool:
    is_list = type(completion) is not str and isinstance(completion, Sequence)
    return is_list and len(completion) > 1 and is_conversation(completion)
