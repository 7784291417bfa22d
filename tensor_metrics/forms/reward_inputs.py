"""From a reward's completions, references and prompts to the rows that are compared."""

from collections.abc import Container, Mapping, Sequence
from itertools import groupby, islice
from numbers import Integral, Number
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from ..batch.answers import AnswerReader
from ..batch.arguments import read
from ..batch.conversations import is_conversation, listed_references, reference_in, text_of
from ..batch.limits import MAX_LENGTH
from ..batch.lists_and_dicts import as_samples, following, plain_nesting, rows_of, value_of_each_row
from ..batch.mistakes import refuse_transcripts
from ..batch.options import TokenOptions
from ..batch.tensors import unwrap
from ..kernels.types import DROP, END
from ..support.checks import missing, plain
from ..tokenizer.chat_template import encoded
from ..tokenizer.padding_and_eos import TokenRule, token_rule
from ..tokenizer.reasoning import THINK, Reasoned, answer_in, markup_in, opening_at_end, opening_in_ids
from ..tokenizer.special_ids import special_ids


class Selection(NamedTuple):
    """Some rows of a batch, and their references."""

    rows: Sequence[int]
    references: Any


def one_entry_a_row(value: Any, name: str, count: int | None = None, needed: bool = True) -> Any:
    """An argument as a sequence, checked to have `count` entries. One that is not `needed` may be None."""
    if value is None:
        if needed:
            raise ValueError(
                f"{name} did not arrive. Text references need completions; IDs and score_eos "
                "need completion_ids."
            )
        return ()
    value = unwrap(value) if type(value) in (Tensor, np.ndarray) else value
    if getattr(value, "ndim", 0) == 1 and str(value.dtype).endswith("float32"):
        # NumPy's scalars keep their precision, so 0.1 is still spelt 0.1.
        value = list(np.array(value.tolist(), np.float32))
    # Making lists of padded IDs would cost twenty times as much as scoring them.
    value = value if _is_padded(value) else plain(value)
    if isinstance(value, str) or not isinstance(value, Sequence | Tensor):
        raise TypeError(f"{name} is {value!r:.40}; expected a list with one entry for each row.")
    if count is not None and len(value) != count:
        raise ValueError(f"{name} has {len(value)} rows but the references have {count}.")
    return value


def as_batch(completions: Any, references: Any, prompts: Any) -> tuple[Any, Any, Any]:
    """A lone text as a batch of one, and dicts by ID as lists, just as a metric reads them."""
    if prompts is not None:
        prompts = following(completions, prompts, None, text=True, paired=False)[0]
        prompts = as_samples(prompts, None, "prompts", text=True, one_row_each=True)[0]
    if type(completions) is list and type(references) is list and completions and type(completions[0]) is str:
        return completions, references, prompts
    if isinstance(completions, list | tuple) and completions and isinstance(completions[0], Integral):
        raise TypeError("completions is one row of token IDs; expected a list of rows. Pass [ids].")
    if references is not None:
        references = following(completions, references, None, text=True, paired=True)[0]
        references = as_samples(references, None, "references", text=True, one_row_each=False)[0]
    return as_samples(completions, None, "completions", text=True, one_row_each=True)[0], references, prompts


def input_column(completions: Any, given: Any, name: str, count: int) -> Any:
    """One of the score's inputs, with an entry for each row. `completions` are as they were passed."""
    if given is None or (isinstance(given, Tensor) and len(given) == count):
        return given
    return value_of_each_row(completions, given, name, count)


def where_complete(references: Sequence[Any], required: list[Any]) -> Sequence[Any]:
    """`references`, but None in each row that lacks a `required` input, so that it is not scored."""
    columns = [column for column in required if isinstance(column, list)]
    lacking = {row for column in columns for row, value in enumerate(column) if value is None}
    return (
        [None if row in lacking else each for row, each in enumerate(references)] if lacking else references
    )


def holds_ids(completions: Any) -> bool:
    """Whether the rows are token IDs, as opposed to texts or conversations."""
    if not isinstance(completions, list | tuple | np.ndarray):
        return isinstance(completions, Tensor)
    if not len(completions) or isinstance(completions[0], str):
        return False
    first: Any = next((row for row in completions if not isinstance(row, list) or row), None)
    is_row = isinstance(first, list | tuple | Tensor | np.ndarray) and len(first := plain(first)) > 0
    return is_row and isinstance(first[0], Integral)


def sorted_by_form(
    references: Sequence[Any], *, has_text: bool, has_ids: bool, scores_silence: bool
) -> tuple[Selection, Selection]:
    """The rows whose references are text, and those whose references are IDs. A row with none is in neither.

    `has_text` and `has_ids` tell in which forms the completions can be scored.
    """
    if _all_ids(references):
        return Selection((), ()), Selection(range(len(references)), references)
    samples = [[sample] if type(sample) is str else _references_of(sample) for sample in references]
    forms = [{isinstance(each, str) for each in listed if len(each)} for listed in samples]
    # An empty reference has the form of the others. An empty list alone is IDs, if those can be scored.
    any_text = any(isinstance(each, str) for listed in samples for each in listed)
    empty_is_text = has_text and (any_text or not ({False} in forms or has_ids))
    in_text: tuple[list[int], list[Any]] = [], []
    in_ids: tuple[list[int], list[Any]] = [], []
    for row, (listed, form) in enumerate(zip(samples, forms, strict=True)):
        if len(form) > 1:
            raise TypeError("A row has references as text and as token IDs; give all of a row's in one form.")
        if True in form or (empty_is_text and not form):
            (rows, target), listed = in_text, [text_of(each) for each in listed if isinstance(each, str)]
            # `[]` counts as the reference "", unless the score would reward matching "".
            listed = listed or [""] * (bool(samples[row]) and not scores_silence)
        else:
            (rows, target), listed = in_ids, [each if len(each) else [] for each in listed]
        if listed:
            rows.append(row)
            target.append(listed)
    return Selection(*in_text), Selection(*in_ids)


def _all_ids(references: Any) -> bool:
    """A quick test that all references are token IDs, which spares inspecting each row."""
    if isinstance(references, Tensor):
        return True
    found = plain_nesting(references, text=True)
    return bool(found and found.rows and type(found.rows[0]) is not str and any(found.rows))


def _references_of(sample: Any) -> list[Any]:
    """A row's references that are not missing, with each conversation replaced by its last reply."""
    if isinstance(sample, Mapping) and (listed := listed_references(sample)) is not sample:
        sample = list(map(_as_text, listed))
    sample = _as_text(sample)
    if isinstance(sample, list | tuple) and sample and not isinstance(plain(sample[0]), Integral):
        sample = list(map(_as_text, sample))
    return [each for each in rows_of(sample, "references", text=True)[0] if each is not None]


def _as_text(value: Any) -> Any:
    """A number or a conversation as its text. A list stays one."""
    if missing(value):
        return None
    if isinstance(value, np.floating):
        value = float(str(value))  # As float64, a float32 would gain digits.
    value = plain(value)
    if isinstance(value, Number) and not isinstance(value, bool):
        return np.format_float_positional(value, trim="0") if isinstance(value, float) else str(value)
    return value if isinstance(value, Sequence) and not is_conversation(value) else reference_in(value)


def _is_padded(value: Any) -> bool:
    return isinstance(value, Tensor) and value.ndim > 1 and value.shape[-1] > 1 and value.numel() > 0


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
    inputs: Mapping[str, Any]
    """The score's own inputs, with None for one that was left out."""

    def selected(self, rows: Sequence[int]) -> "Completions":
        def of(column: Any) -> Any:
            is_whole = column is None or len(column) in (0, len(rows))
            return column if is_whole else [column[row] for row in rows]

        inputs = {name: of(column) for name, column in self.inputs.items()}
        return Completions(of(self.texts), of(self.ids), of(self.prompts), inputs)


def completion_texts(given: Completions, reader: AnswerReader, rule: TokenRule, from_ids: bool) -> list[str]:
    """The text that a reward scores for each completion, before its answer is found.

    With `from_ids`, the references were decoded, so the completions are too.
    """
    texts = ["" if each is None else text_of(each) for each in given.texts] or [""] * len(given.ids)
    # A prompt opens the reasoning of the first turn only, and a function of the user's finds its own answer.
    has_function = callable(reader.extract)
    prompts = () if has_function else given.prompts
    openings = {
        row: opening
        for row, prompt in enumerate(prompts)
        if (opening := _reasoning_opened_by(prompt, reader, rule))
        and not (given.texts and has_turns(given.texts[row]))
    }
    visible = {THINK}
    if len(given.ids) and reader.vocabulary is not None:
        rows = _rows_to_decode(given, rule, from_ids, range(len(texts)) if has_function else openings)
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
    return opening_in_ids(prompt, reader.vocabulary.tokenizer)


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
