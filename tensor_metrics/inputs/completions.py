"""From a reward's completions and references to the rows that are compared."""

from collections.abc import Container, Mapping, Sequence
from itertools import groupby, islice
from typing import Any, NamedTuple

from ..kernels.contract import DROP, END
from ..support.checks import plain
from .answers import AnswerReader
from .chat_checks import refuse_transcripts
from .chat_template import encoded
from .conversations import is_conversation, text_of
from .limits import MAX_LENGTH
from .options import TokenOptions
from .reader import read
from .reasoning import THINK, Reasoned, answer_in, markup_in, opening_at_end
from .reward_rows import holds_ids
from .rule import TokenRule, token_rule
from .tokenizer import special_ids

# Enough tokens to hold any family's opening of its reasoning.
_PROMPT_TAIL = 64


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


class Completions(NamedTuple):
    """What a reward was given about the generated rows. An argument that did not arrive is empty."""

    texts: Sequence[Any]
    """Strings or conversations."""
    ids: Any
    prompts: Sequence[Any]

    def selected(self, rows: Sequence[int]) -> "Completions":
        return Completions(*(it if len(it) in (0, len(rows)) else [it[row] for row in rows] for it in self))


def completion_texts(given: Completions, reader: AnswerReader, rule: TokenRule, from_ids: bool) -> list[str]:
    """The text that a reward scores for each completion, before its answer is found.

    With `from_ids`, the references were decoded, so the completions are too.
    """
    texts = ["" if each is None else text_of(each) for each in given.texts] or [""] * len(given.ids)
    # A prompt opens the reasoning of the first turn only, and a function of the user's finds its own answer.
    prompts = () if reader.extract else given.prompts
    openings = {
        row: opening
        for row, prompt in enumerate(prompts)
        if (opening := _reasoning_opened_by(prompt, reader, rule))
        and not (given.texts and has_turns(given.texts[row]))
    }
    visible = {THINK}
    if len(given.ids) and reader.vocabulary is not None:
        rows = _rows_to_decode(given, rule, from_ids, range(len(texts)) if reader.extract else openings)
        for row, text in zip(rows, _decoded(given.ids, rows, reader), strict=True):
            texts[row] = text_of(text)
        visible.update(text for _, text in rule.markers)
    for row, opening in openings.items():
        whole = opening + texts[row]
        # If the closing marker may have been dropped by decoding, its absence shows nothing.
        can_tell = markup_in(opening) <= visible or answer_in(whole) is not None
        if can_tell and not isinstance(texts[row], Reasoned):
            texts[row] = whole
    return texts


def _rows_to_decode(
    given: Completions, rule: TokenRule, from_ids: bool, needs_tags: Container[int]
) -> Sequence[int]:
    """The completions whose IDs show more than their text. The rows in `needs_tags` need it as written.

    A trainer's decoding drops special markers and ends of turns, and its parser drops `<think>` tags. But
    only messages show where the last of several turns begins.
    """
    if not given.texts or (from_ids and rule.scores_every_turn):
        return range(len(given.ids))
    markers = {token for token, _ in rule.markers}
    watched = markers.union(rule.ids_of(END) if rule.chat else ())

    def shows_more(row: int, text: Any) -> bool:
        if from_ids or text is None or (row in needs_tags and not isinstance(text, str)):
            return True
        if not watched:
            return False
        ids = plain(given.ids[row])
        return not watched.isdisjoint(ids[:-1]) or not markers.isdisjoint(ids[-1:])

    return [row for row, text in enumerate(given.texts) if shows_more(row, text) and not has_turns(text)]


def _decoded(ids: Any, rows: Sequence[int], reader: AnswerReader) -> Sequence[str]:
    """A completion longer than `MAX_LENGTH` becomes empty."""
    if not rows:
        return []
    listed = plain(ids)
    within_limit: list[Any] = [listed[row] if len(listed[row]) <= MAX_LENGTH else [] for row in rows]
    return reader.strings(read(within_limit, None, "preds", text=True))


def _reasoning_opened_by(prompt: Any, reader: AnswerReader, rule: TokenRule) -> str:
    """The marker with which a prompt ends, if that leaves the model in its reasoning. Otherwise ""."""
    if isinstance(prompt, str):
        return opening_at_end(prompt)
    prompt = plain(prompt)
    if is_conversation(prompt):
        last = prompt if isinstance(prompt, Mapping) else prompt[-1]
        if last.get("role") == "assistant":
            return opening_at_end(text_of(last))
        return rule.chat.opens_reasoning if rule.chat else ""
    if not prompt:
        return ""
    if not holds_ids([prompt]) or reader.vocabulary is None:
        raise TypeError(
            f"A prompt is {prompt!r:.40}; expected text, a conversation or, with tokenizer=, token IDs."
        )
    tokenizer = reader.vocabulary.tokenizer
    ids = [token for token in prompt if token >= 0 and token != tokenizer.pad_token_id]
    return opening_at_end(tokenizer.decode(ids[-_PROMPT_TAIL:]))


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
    decoded = map(text_of, reader.strings(references))
    return [list(islice(decoded, count)) for count in references.row_counts().tolist()]


def last_turn_ids(given: Completions, tokenizer: Any, rule: TokenRule) -> Any:
    """The completions' IDs. Of one that has several turns, such as tool calls, only the last turn's."""
    ids = given.ids
    rows = [row for row, completion in enumerate(given.texts) if has_turns(completion)]
    if not rows or rule.scores_every_turn or not (ends := set(rule.ids_of(END))):
        return ids
    ids = list(plain(ids))
    for row in rows:
        if tokenizer is not None:
            # The IDs do not show where the turn's header ends.
            ids[row] = as_ids([text_of(given.texts[row])], [], tokenizer, rule)[0][0]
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
