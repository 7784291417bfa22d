"""The user's input, read once, and counted once for each tokenization."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ..kernels import per_sample
from ..kernels.across_rows import stream
from ..kernels.backend import HOST
from ..kernels.rouge_lsum import lcs_union
from ..kernels.types import MAX_ORDER, Counts, Roles, Rows, Sides, Stream
from ..support.ragged import Ints, bounds_from, runs
from .arguments import Argument, Form, plain_rows, ragged_rows, read
from .forced_pairs import link_if_forced
from .limits import MAX_COMPARED, MAX_COMPARED_BY_SENTENCE, MAX_LENGTH, check_width, ngram_order
from .lists_and_dicts import following, has_one_row_for_each_id, is_by_id, value_of_each_row
from .tokenization import END_ID, AsGiven, Tokenization, Tokenized

_NOT_WORDS = {-1: "<unknown prediction>", -2: "<unknown reference>", END_ID: "<end>"}
_NO_INPUTS: Mapping[str, Any] = MappingProxyType({})
_shared: ContextVar[dict[tuple[int, ...], "Batch"] | None] = ContextVar("shared_batches", default=None)


class sharing_batches:
    """In this context, `Batch.of` reads the same objects only once, so a collection's members share work.

    Not a `@contextmanager`: after an interrupt, its generator could be closed in another context.
    """

    def __enter__(self) -> None:
        self._token = _shared.set({})

    def __exit__(self, *unused: object) -> None:
        _shared.reset(self._token)


class Batch:
    """Predictions and their references, under one tokenization. `Score.count` is given one.

    `ngrams`, `lcs` and `edits` count on the tensors' own device. `rows` and `words` give Python lists.
    """

    forms: ClassVar[dict[str, Form]] = {"preds": "rows", "target": "references"}
    _target_name = "target"
    """What messages call the references."""

    def __init__(
        self,
        tokenization: Tokenization,
        preds: Any,
        target: Any = None,
        preds_mask: Any = None,
        target_mask: Any = None,
        inputs: Mapping[str, Any] = _NO_INPUTS,
    ) -> None:
        self.tokenization = tokenization
        self._inputs = inputs
        self._given = {"preds": (preds, preds_mask), "target": (target, target_mask)}
        # Keyed by name and by whether strings were read as text. Batches of one input share this dict.
        self._arguments: dict[tuple[str, bool], Argument] = {}
        # A cache of the tokens and counts under this tokenization.
        self._known: dict[Any, Any] = {}
        # Two plain matrices go straight to the kernels, which spares a small call a fifth of its time.
        self._plain = plain_sides(tokenization, preds, target) if preds_mask is target_mask is None else None

    # What a score can ask for

    @property
    def size(self) -> int:
        """The number of predictions."""
        return (self._plain.preds if self._plain else self.argument("preds")).samples

    def ngrams(self, order: int, *, each_reference: bool = False) -> Counts:
        """`values` has the clipped matches of orders 1 to `order`, `(size, order)`.

        With `each_reference` it has them for each reference alone, `(size, references, order)`.
        """
        sides = self._plain or self.sides()
        apart = each_reference and sides.target.per_sample > 1
        if type(order) is not int or not 0 < order <= MAX_ORDER:
            order = ngram_order(order, "order")
        counted_order, counts = self._known.get(("ngrams", apart), (0, None))
        if order > counted_order:
            counts = per_sample.count_ngrams(sides, order, each_reference=apart)
            self._known["ngrams", apart] = order, counts
        elif order < counted_order:
            counts = Counts(counts.values[..., :order], counts.lengths)
        return counts if apart == each_reference else Counts(counts.values[:, None], counts.lengths)

    def lcs(self) -> Counts:
        """`values` has the length of the longest common subsequence, `(size, references, 1)`."""
        return self._compared(per_sample.lcs, MAX_COMPARED, "rougeL")

    def edits(self) -> Counts:
        """`values` has the edit distance, `(size, references, 1)`."""
        limit = MAX_LENGTH if self.sides().preds.ids.is_cpu else MAX_COMPARED
        return self._compared(per_sample.edits, limit, "edit distance on a GPU")

    def rows(self) -> list[tuple[list[int], list[list[int]]]]:
        """Each prediction's tokens and those of its references, as lists of IDs.

        An absent reference is empty, and without a target there are none. An unknown token is negative,
        and differs between the two sides.
        """
        if self.given("target") is None:
            return [(row, []) for row in _listed(self.preds_stream(), unknown=-1)]
        preds, target, roles = self.sides()
        references, count = _listed(stream(target, roles), unknown=-2), target.per_sample
        listed = _listed(stream(preds, roles), unknown=-1)
        return [(row, references[at * count : (at + 1) * count]) for at, row in enumerate(listed)]

    def words(self) -> list[tuple[list[str], list[list[str]]]]:
        """The same as `rows`, with each token as its string. It needs text or lists of words."""
        alone = self.given("target") is None
        tokens = self.tokenization.tokenized(self.argument("preds")) if alone else self.tokens()
        if tokens.words is None and not self.tokenization.reads_text and self.argument("preds").kind:
            raise TypeError("This score reads words, but token IDs arrived. Pass tokenizer= and tokenize=.")
        # Without a list of words, the IDs are code points.
        word_of = tokens.words().__getitem__ if tokens.words else chr

        def spelt(row: list[int]) -> list[str]:
            return [_NOT_WORDS[token] if token in _NOT_WORDS else word_of(token) for token in row]

        return [(spelt(row), list(map(spelt, references))) for row, references in self.rows()]

    def unanswered(self) -> Tensor:
        """Whether each prediction lacks an answer, as when its reasoning never closes: `(size,)`, on the CPU.

        Such a row has no tokens. This tells it from a row whose answer is empty.
        """
        return torch.from_numpy(self.tokenization.unanswered(self.argument("preds")).copy())

    def against(self, name: str) -> "Batch":
        """The same predictions, with one of the score's `inputs` in the place of the references.

        The input has any form that `target` takes. If it was left out, no row has a reference. The two
        batches number their words apart, so compare their `words`, and not their `rows`.
        """
        if ("against", name) not in self._known:
            self._known["against", name] = self._against(name)
        return self._known["against", name]

    def _against(self, name: str) -> "Batch":
        (preds, preds_mask), given = self._given["preds"], self._input(name)
        if is_by_id(preds):
            given = dict(zip(preds, self.values(name), strict=True))
        elif given is None:
            given = [None] * self.size
        other = Batch(self.tokenization, preds, given, preds_mask, inputs=self._inputs)
        other._target_name = name
        other._arguments["preds", self.tokenization.reads_text] = self.argument("preds")
        other.arguments()  # Refuses an input that has another number of rows.
        return other

    def values(self, name: str) -> list[Any]:
        """One of the score's `inputs` as a Python value for each row. A missing one is None."""
        if (given := self._input(name)) is None:
            return [None] * self.size
        if ("values", name) not in self._known:
            self._known["values", name] = value_of_each_row(self.given("preds"), given, name, self.size)
        return list(self._known["values", name])

    def _input(self, name: str) -> Any:
        if name not in self._inputs:
            raise ValueError(f"The score reads the input {name!r}, so it must list that name in its inputs.")
        return self._inputs[name]

    # For the built-in scores

    def has_input(self, name: str) -> bool:
        return self._input(name) is not None

    def own_share(self, of_all_samples: Ints) -> Ints:
        """From an entry for each sample of the arguments, those of this batch."""
        return of_all_samples

    def lcs_union(self) -> Counts:
        """`values` has ROUGE-Lsum's hits, `(size, references, 1)`."""
        return self._compared(lcs_union, MAX_COMPARED_BY_SENTENCE, "rougeLsum")

    def _compared(self, kernel: Callable[[Sides], Counts], limit: int, metric: str) -> Counts:
        if kernel not in self._known:
            sides = self.sides()
            check_width(sides.target.width, "target", limit, metric)
            check_width(sides.preds.width, "preds", limit, metric)
            self._known[kernel] = kernel(sides)
        return self._known[kernel]

    def preds_stream(self) -> Stream:
        """The kept tokens of the predictions alone, for a score that needs no target."""
        (rows,), roles, _ = self.tokenization.tokenized(self.argument("preds"))
        return stream(rows.never_empty(at_least=0), roles)

    # Sharing one input between scores

    @staticmethod
    def of(tokenization: Tokenization, *inputs: Any) -> "Batch":
        """A new batch or, inside `sharing_batches`, the one that was made of these same objects."""
        shared = _shared.get()
        if shared is None:
            return Batch(tokenization, *inputs)
        # A batch holds its inputs, so their `id`s cannot be reused while it is cached.
        key = tuple(map(id, inputs))
        if key not in shared:
            shared[key] = Batch(tokenization, *inputs)
        return shared[key].under(tokenization)

    def under(self, tokenization: Tokenization) -> "Batch":
        """The same input under another tokenization."""
        if tokenization is self.tokenization or tokenization == self.tokenization:
            return self
        return self._known.get(tokenization) or self._known.setdefault(tokenization, self._like(tokenization))

    def unshared(self, inputs: Mapping[str, Any]) -> "Batch":
        """The same rows with counts of their own, for a score that has inputs or might change the counts."""
        other = self._like(self.tokenization)
        other._inputs = inputs
        return other

    def _like(self, tokenization: Tokenization) -> "Batch":
        (preds, preds_mask), (target, target_mask) = self._given.values()
        other = type(self)(tokenization, preds, target, preds_mask, target_mask, self._inputs)
        other._arguments, other._target_name = self._arguments, self._target_name
        return other

    # From the input to the kernels

    def argument(self, name: str) -> Argument:
        """The "preds" or the "target" as it was read, before tokenizing."""
        text = self.tokenization.reads_text
        argument = self._arguments.get((name, text))
        if argument is None:
            argument = self._arguments[name, text] = self._read(name, text)
            if argument.kind == "token IDs":
                self._arguments[name, not text] = argument
        if text and argument.kind == "token IDs" and "linked" not in self._known:
            self._known["linked"] = True
            if self.forms["target"] == "references" and self.given("target") is not None:
                link_if_forced(self.argument("preds"), self.argument("target"))
        return argument

    def _read(self, name: str, text: bool) -> Argument:
        (value, mask), form = self._given[name], self.forms[name]
        if name == "target":
            name = self._target_name
            value, mask = following(self.given("preds"), value, mask, text, form == "references", name)
        elif form == "groups" and self.given("target") is None and has_one_row_for_each_id(value, text):
            form = "rows"
        return read(value, mask, name, form, text)

    def given(self, name: str) -> Any:
        """The "preds" or the "target" as the user passed it."""
        return self._given[name][0]

    def arguments(self) -> tuple[Argument, Argument]:
        preds, target = self.argument("preds"), self.argument("target")
        if preds.samples != target.samples:
            raise _unequal_sizes(preds, target)
        return preds, target

    @property
    def is_plain(self) -> bool:
        """Whether the input is two matrices of IDs that go straight to the kernels."""
        return self._plain is not None

    @property
    def device(self) -> torch.device:
        """Where the user's predictions lie."""
        return self._plain.preds.ids.device if self._plain else self.argument("preds").device or HOST

    def tokens(self) -> Tokenized:
        """The tokens of both arguments, and what their IDs stand for."""
        tokens = self._known.get("tokens")
        if tokens is None:
            tokens = self._known["tokens"] = self.tokenization.tokenized(*self.arguments())
        return tokens

    def sides(self) -> Sides:
        """The rows as the kernels take them."""
        sides = self._plain or self._known.get("sides")
        if sides is None:
            sides = self._known["sides"] = self._paired_up()
        return sides

    def _paired_up(self) -> Sides:
        (preds, target), roles, _ = self.tokens()
        return pair_up(
            preds, target if target.bounds is None else arranged(target, self.argument("target")), roles
        )

    def by_row(self, measure: Callable[["Batch"], Tensor]) -> Tensor:
        """`measure(batch)`, which must give a result for each row.

        Kernels give every sample as many references as any sample has. Where that would cost much,
        samples with similar numbers of references are measured apart.
        """
        counts = None if self._plain else self.argument("target").counts
        if counts is None:
            return measure(self)
        if "parts" not in self._known:
            self._known["parts"] = [Part(self, samples) for samples in similar_sizes(counts)]
        if not (parts := self._known["parts"]):
            return measure(self)
        results = torch.cat([measure(part) for part in parts])
        order = np.concatenate([part.samples for part in parts]).argsort()
        return results[torch.from_numpy(order).to(results.device)]


class Part(Batch):
    """Some samples of a batch. The arguments are still the whole batch's, read and tokenized at once."""

    def __init__(self, whole: Batch, samples: Ints) -> None:
        super().__init__(whole.tokenization, None, inputs=whole._inputs)
        self._given, self._arguments = whole._given, whole._arguments
        self._whole, self.samples = whole, samples

    def _like(self, tokenization: Tokenization) -> "Part":
        return Part(self._whole.under(tokenization), self.samples)

    @property
    def size(self) -> int:
        return len(self.samples)

    def _against(self, name: str) -> "Part":
        return Part(self._whole.against(name), self.samples)

    def values(self, name: str) -> list[Any]:
        values = self._whole.values(name)
        return [values[sample] for sample in self.samples.tolist()]

    def own_share(self, of_all_samples: Ints) -> Ints:
        return of_all_samples[self.samples]

    def unanswered(self) -> Tensor:
        return self._whole.unanswered()[torch.from_numpy(self.samples)]

    def tokens(self) -> Tokenized:
        return self._whole.tokens()

    def preds_stream(self) -> Stream:
        preds, _, roles = self.sides()
        return stream(preds, roles)

    def _paired_up(self) -> Sides:
        (preds, target), roles, _ = self.tokens()
        if target.bounds is None:
            return pair_up(taken(preds, self.samples), taken(target, self.samples), roles)
        counts = self.argument("target").row_counts()
        references = taken(target, runs((counts.cumsum() - counts)[self.samples], counts[self.samples]))
        return pair_up(taken(preds, self.samples), with_empty_rows(references, counts[self.samples]), roles)


def plain_sides(tokenization: Tokenization, preds: Any, target: Any) -> Sides | None:
    """The sides of two matrices that need no conversion and no further check. None for any other input."""
    if type(tokenization) is not AsGiven or tokenization.marks_ends or tokenization.rule.ctc.may_change_ids():
        return None
    left, right = plain_rows(preds), plain_rows(target)
    if left and right and 0 < left.samples == right.samples and preds.device == target.device:
        return Sides(left, right, tokenization.rule.for_ids())
    return None


def pair_up(preds: Rows, target: Rows, roles: Roles) -> Sides:
    """Both sides on the device of the predictions."""
    if not (preds.ids.is_cpu and target.ids.is_cpu) and target.ids.device != preds.ids.device:
        target = target.to(preds.ids.device)
    return Sides(preds.never_empty(), target.never_empty(), roles)


def _listed(rows: Stream, unknown: int) -> list[list[int]]:
    ids, lengths, spans = rows
    tokens, starts = ids.masked_fill(ids < 0, unknown).tolist(), (spans.cumsum(0) - spans).tolist()
    return [tokens[start : start + length] for start, length in zip(starts, lengths.tolist(), strict=True)]


def _unequal_sizes(preds: Argument, target: Argument) -> ValueError:
    fix = (
        "For k predictions of each prompt, use target.repeat_interleave(k, dim=0). Several references "
        "go inside each sample: (batch, references, length)."
    )
    if target.kind == "text":
        fix = "Pass one string, or one list of references, for each prediction."
        if target.grouped and target.counts is None and target.per_sample == preds.samples:
            fix = (
                "It looks like one list for each reference, as sacreBLEU takes and PyTorch's default "
                "collator makes. Pass [list(row) for row in zip(*references)]."
            )
    return ValueError(
        f"preds has {preds.samples} rows but {target.name} has {target.samples}; batch sizes must be equal. "
        + fix
    )


# Below this many entries of padding, or this many times the real entries, splitting is not worth it.
_SPARE_ENTRIES = 20_000
_SPARE_FACTOR = 4


def arranged(rows: Rows, argument: Argument) -> Rows:
    if rows.bounds is None or argument.per_sample == 1:
        return rows
    if argument.counts is None:
        return rows._replace(samples=argument.samples, per_sample=argument.per_sample)
    return with_empty_rows(rows, argument.counts)


def with_empty_rows(rows: Rows, counts: Ints) -> Rows:
    """Sample `i` has `counts[i]` rows. Add empty rows until every sample has as many as the largest."""
    bounds, most = rows.row_bounds(), int(counts.max())
    starts = (counts.cumsum() - counts)[:, None] + np.minimum(np.arange(most), counts[:, None])
    return rows._replace(samples=len(counts), per_sample=most, bounds=np.append(bounds[starts], bounds[-1]))


def similar_sizes(*sizes: Ints) -> list[Ints]:
    """Indices, grouped so that each kind of size varies by at most a factor of two.

    There are no groups if padding all to the largest costs little.
    """
    if all(
        each.max(initial=0) * len(each) < max(_SPARE_ENTRIES, _SPARE_FACTOR * each.sum()) for each in sizes
    ):
        return []
    classes = sum(np.frexp(each)[1] * 64**kind for kind, each in enumerate(sizes))
    return [np.flatnonzero(classes == each) for each in np.unique(classes)]


def taken(rows: Rows, samples: Ints) -> Rows:
    """The rows of `samples` only. Ragged `rows` must not yet be grouped by `arranged`."""
    if rows.bounds is None:
        index, shape = samples, rows._replace(samples=len(samples))
    else:
        sizes = rows.bounds[samples + 1] - rows.bounds[samples]
        index, shape = (
            runs(rows.bounds[samples], sizes),
            ragged_rows(rows.ids, bounds_from(sizes), ""),
        )
    where = torch.from_numpy(index).to(rows.ids.device)
    return shape._replace(ids=rows.ids[where], mask=None if rows.mask is None else rows.mask[where])
