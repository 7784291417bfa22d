"""`align`: which words of a transcript went wrong, and how."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple, overload

import torch
from torch import Tensor

from ..batch.batch import Batch
from ..forms.function import function_of
from ..score import Score
from .error_rate import ErrorRate, kinds_of_edit

Token = str | int
Pair = tuple[Token | None, Token | None]
"""A reference's token and the predicted one, with None for a gap."""

_LINE_WIDTH = 100


@dataclass(frozen=True)
class Alignment:
    """One prediction against its reference. Printing it shows the two in columns, with the errors marked.

    Attributes:
        pairs: `(reference word, predicted word)` from left to right, with None for a gap.
    """

    pairs: list[Pair]

    def __str__(self) -> str:
        blocks: list[list[_Column]] = [[]]
        used = 0
        for column in map(_column, self.pairs):
            width = _width(column.reference) + 1
            if used and used + width > _LINE_WIDTH:
                blocks.append([])
                used = 0
            blocks[-1].append(column)
            used += width
        return "\n\n".join(map(_lines, blocks))


@dataclass(frozen=True, eq=False, repr=False)
class Alignments(Sequence[Alignment]):
    """The `Alignment` of each row of a batch, and each row's counts as int64 `(batch,)`."""

    _rows: list[Alignment]
    hits: Tensor
    substitutions: Tensor
    deletions: Tensor
    insertions: Tensor

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Alignment: ...

    @overload
    def __getitem__(self, index: slice) -> "Alignments": ...

    def __getitem__(self, index: int | slice) -> "Alignment | Alignments":
        if not isinstance(index, slice):
            return self._rows[index]
        rows, counts = list(range(len(self))[index]), self._counts().values()
        return Alignments(self._rows[index], *(each[rows] for each in counts))

    def confusions(self) -> Counter[Pair]:
        """How often each error `(reference word, predicted word)` occurs, with None for a gap.

        It counts word by word. jiwer's `collect_error_counts` joins neighbouring errors into phrases.
        """
        return Counter(pair for row in self._rows for pair in row.pairs if pair[0] != pair[1])

    def _counts(self) -> dict[str, Tensor]:
        return {name: getattr(self, name) for name in ("hits", "substitutions", "deletions", "insertions")}

    def __repr__(self) -> str:
        totals = ", ".join(f"{int(counts.sum())} {name}" for name, counts in self._counts().items())
        return f"<Alignments of {len(self)} rows: {totals}>"


class _Aligning(Score):
    """`align` has no option of its own."""

    splitter = ErrorRate.splitter


@function_of(_Aligning, takes_dtype=False, positional=("preds", "target", "tokenize"), tokenize="auto")
def align(score: Score, batch: Batch, dtype: torch.dtype) -> Alignments:
    """Align each prediction with its reference, choosing among equal alignments as jiwer does.

    Of several references, a row takes the one with the lowest error rate. Needs RapidFuzz.

    >>> result = align(["we all sail in friday"], ["we sail on friday night"])
    >>> print(result[0])
    REF: we *** sail on friday night
    HYP: we all sail in friday *****
            I        S         D
    >>> result.confusions()["on", "in"], result.hits
    (1, tensor([3]))
    """
    chosen, operations = ErrorRate().edit_operations(batch)
    are_ids = not batch.tokenization.reads_text and "words" not in [each.kind for each in batch.arguments()]
    tokens: Sequence[Any] = batch.rows() if are_ids else batch.words()
    rows = [
        Alignment(_pairs(references[place], said, edits))
        for (said, references), place, edits in zip(tokens, chosen, operations, strict=True)
    ]
    return Alignments(rows, *kinds_of_edit(operations).to(batch.device).T.contiguous())


def _pairs(reference: Sequence[Token], said: Sequence[Token], operations: Any) -> list[Pair]:
    pairs: list[Pair] = []
    for _, start, end, said_start, said_end in operations.as_opcodes().as_list():
        pairs += zip_longest(reference[start:end], said[said_start:said_end])
    return pairs


class _Column(NamedTuple):
    """One pair as three cells of equal width on a terminal."""

    reference: str
    said: str
    mark: str


def _column(pair: Pair) -> _Column:
    reference, said = pair
    mark = "" if reference == said else "I" if reference is None else "D" if said is None else "S"
    cells = [None if token is None else _visible(str(token)) for token in pair]
    width = max(_width(cell or "*") for cell in cells)
    return _Column(*("*" * width if it is None else it + " " * (width - _width(it)) for it in (*cells, mark)))


def _lines(columns: list[_Column]) -> str:
    lines = zip(_Column("REF:", "HYP:", "    "), *columns, strict=True)
    return "\n".join(" ".join(cells).rstrip() for cells in lines).rstrip()


def _visible(token: str) -> str:
    """The token with its spaces and control characters shown, and a base under a leading mark."""
    token = unicodedata.normalize("NFC", token).replace(" ", "␣")
    token = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in token)
    return token if _width(token[:1]) else f"◌{token}"


def _width(text: str) -> int:
    """The columns that a text takes on a terminal: two for a wide character, and none for a mark."""
    spacing = (each for each in text if unicodedata.category(each) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in spacing)
