"""A per-sentence score in the call shape of TRL's `reward_funcs`."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, Protocol

import torch
from torch import Tensor

from ..fingerprint import digest, recipe
from ..kernels.contract import END
from ..options import flag, plain, score_dtype
from ..tokens.rule import TokenRule
from ..tokens.tokenizer import special_ids
from .ends import EndMarker
from .rows import references_of, text_of

_WITHHELD_BY_TRL = ("prompt", "completion", "completion_ids")


class Scorer(Protocol):
    rule: TokenRule

    @property
    def described(self) -> Mapping[str, Any]: ...

    def scores(self, preds: Any, target: Any) -> Tensor: ...


class Reward:
    """A stateless, picklable callable that scores each completion against its row of `column`.

    References given as IDs are compared with the completion's IDs. Text is compared with the
    completion's text, both stripped and encoded alike. A row whose reference is None gets None.
    """

    def __init__(
        self, key: str, scorer: Scorer, column: str, score_eos: bool, options: Mapping[str, Any]
    ) -> None:
        if not isinstance(column, str):
            raise TypeError(f"column={column!r:.40} is not valid; expected the name of the reference column.")
        self.tokenizer, self.column, self.score_eos = (
            options["tokenizer"],
            column,
            flag("score_eos", score_eos),
        )
        self._scorer, self._dtype = scorer, score_dtype({"score_dtype": torch.float64, **options})
        self._end_marker = EndMarker(scorer.rule, options) if score_eos else None
        specials = () if self.tokenizer is None else special_ids(self.tokenizer).skipped
        self._special_ends = set(scorer.rule.ids_of(END)).intersection(specials)
        vocabulary = None if self.tokenizer is None else len(self.tokenizer)
        self._recipe = recipe(
            {
                "metric": key,
                "column": column,
                "score_eos": score_eos,
                "vocabulary": vocabulary,
                **scorer.described,
            }
        )
        # TRL logs rewards with equal names as one curve.
        self.__name__ = f"{key}_{digest(self._recipe)[:6]}"

    def __repr__(self) -> str:
        return f"<{self.__name__} {self._recipe}>"

    def __call__(
        self,
        prompts: Any = None,
        completions: Sequence[Any] | None = None,
        completion_ids: Sequence[Sequence[int]] | None = None,
        **columns: Any,
    ) -> list[float | None]:
        if self.column not in columns:
            fix = "Name the references' column with column=, and keep remove_unused_columns=False"
            if self.column in _WITHHELD_BY_TRL:
                fix = f"TRL withholds that name: use dataset.rename_column({self.column!r}, 'reference')"
            raise ValueError(
                f"The column {self.column!r} did not arrive; these did: {sorted(columns)}. {fix}."
            )
        return self.score(completions, columns[self.column], completion_ids)

    def score(
        self,
        completions: Sequence[Any] | None,
        references: Sequence[Any],
        completion_ids: Sequence[Sequence[int]] | None = None,
    ) -> list[float | None]:
        """The rewards, outside any trainer. Each argument has one entry for each row."""
        found = list(map(references_of, _rows(references, "references")))
        rewards: list[float | None] = [None if each is None else 0.0 for each in found]
        target = {row: each for row, each in enumerate(found) if each}
        as_text = [isinstance(each[0], str) for each in target.values()]
        texts = _rows(completions, "completions", len(found), needed=any(as_text))
        ids = _rows(completion_ids, "completion_ids", len(found), needed=self.score_eos or not all(as_text))

        preds = [text_of(texts[row]) if text else ids[row] for row, text in zip(target, as_text, strict=True)]
        rows, samples = self._as_ids(preds, list(target.values()))
        if self._end_marker:
            rows = self._end_marker.mark_rows(
                rows, [self._end_marker.ended(plain(ids[row])) for row in target]
            )
            samples = self._end_marker.mark_references(samples)
        if all(len(each) == 1 for each in samples):
            # Flat rows are read several times faster than nested ones.
            samples = [each[0] for each in samples]
        for row, score in zip(target, self._scores(rows, samples).to(self._dtype).tolist(), strict=True):
            rewards[row] = score
        return rewards

    def _scores(self, preds: Sequence[Any], target: Sequence[Any]) -> Tensor:
        return self._scorer.scores(preds, target)

    def _as_ids(self, preds: list[Any], target: list[list[Any]]) -> tuple[list[Any], list[Any]]:
        encoded = self._encode(row for row in chain(preds, *target) if isinstance(row, str))
        if not encoded:
            return preds, target

        def as_ids(rows: list[Any]) -> list[Any]:
            return [encoded[row] if isinstance(row, str) else row for row in rows]

        return as_ids(preds), list(map(as_ids, target))

    def _encode(self, texts: Iterable[str]) -> dict[str, list[int]]:
        distinct = list(dict.fromkeys(texts))
        if not distinct:
            return {}
        if self.tokenizer is None:
            raise ValueError("References arrived as text, and there is no tokenizer to encode them.")
        rows = self.tokenizer(distinct, add_special_tokens=False, return_attention_mask=False, verbose=False)
        # Text that spells an EOS ends nothing, or a policy could hide junk behind one.
        ends = self._special_ends
        return {
            text: ids if ends.isdisjoint(ids) else [token for token in ids if token not in ends]
            for text, ids in zip(distinct, rows["input_ids"], strict=True)
        }


def _rows(value: Any, name: str, count: int | None = None, needed: bool = True) -> Sequence[Any]:
    if value is None:
        if needed:
            raise ValueError(
                f"{name} did not arrive. Text references need completions; IDs and score_eos "
                "need completion_ids."
            )
        return ()
    value = plain(value)
    if isinstance(value, str) or not isinstance(value, Sequence):
        raise TypeError(f"{name} is {value!r:.40}; expected a list with one entry for each row.")
    if count is not None and len(value) != count:
        raise ValueError(f"{name} has {len(value)} rows but the references have {count}.")
    return value
