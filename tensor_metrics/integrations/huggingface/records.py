"""An evaluation's examples as text, which `show=` prints and `save=` writes."""

import json
import re
import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from torch import Tensor

from ...batch.arguments import read
from ...batch.options import TextOptions
from ...tokenizer.padding_and_eos import TokenRule
from .examples import Example, stacked

TEXT_FIELDS = "prompt", "output", "reference"
# JSON allows these in a string, but many readers end a line at them.
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def as_text(
    examples: list[Example], shift: bool | None, has_sources: bool, tokenizer: Any, rule: TokenRule | None
) -> list[dict[str, Any]]:
    """Each example's `TEXT_FIELDS`, which without a tokenizer are lists of IDs.

    With `has_sources` the inputs are all prompt, as an encoder's are, even under teacher forcing.
    """
    if shift is not None:
        examples = [_labelled_part(each, shift, has_sources) for each in examples]
    prompts, outputs, references = ([ids[ids >= 0] for ids in side] for side in zip(*examples, strict=True))
    options = TextOptions(tokenizer=tokenizer)

    def decoded(rows: list[np.ndarray], name: str = "") -> Sequence[Any]:
        """With the `name` of a metric's argument, a row is read as there: up to its end, frames merged."""
        if tokenizer is None:
            return [row.tolist() for row in rows]
        if not name or shift is not None:
            return [options.tokenizer.decode(row.tolist(), skip_special_tokens=True) for row in rows]
        return options.reader(rule or options.rule()).strings(read(stacked(rows), None, name, text=True))

    sides = decoded(prompts), decoded(outputs, "preds"), decoded(references, "target")
    return [dict(zip(TEXT_FIELDS, row, strict=True)) for row in zip(*sides, strict=True)]


def _labelled_part(forced: Example, shift: bool, has_source: bool) -> Example:
    """What comes before the first label, the choice for each label, and the labels."""
    labelled = np.flatnonzero(forced.labels >= 0)
    prompt = forced.inputs if has_source or not len(labelled) else forced.inputs[: labelled[0] + (not shift)]
    return Example(prompt, forced.output[labelled[labelled >= shift] - shift], forced.labels)


def shown(record: Mapping[str, Any]) -> str:
    return "".join(f"{name + ':':11}{record[name]!r}\n" for name in TEXT_FIELDS)


class RecordFile:
    """Keeps one evaluation's records on disk, under no name until the evaluation has ended."""

    def __init__(self, folder: str) -> None:
        self._folder, self._lines = Path(folder), 0

    @cached_property
    def _draft(self) -> IO[str]:
        # The system's folder for temporary files may lie in memory.
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = TemporaryFile("w+", encoding="ascii", dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, draft.close)
        return draft

    def add(self, texts: list[dict[str, Any]], scores: Mapping[str, list[float]]) -> None:
        for row, text in enumerate(texts):
            print(json.dumps([text, {name: each[row] for name, each in scores.items()}]), file=self._draft)
        self._lines += len(texts)

    def finish(self, prefix: str, step: int, more_scores: Mapping[str, Tensor]) -> None:
        """`prefix` is the evaluation's `metric_key_prefix`. `more_scores` has a score for every record."""
        # A user's own `update` may drop or add rows, and then no score is known to be a record's.
        columns = {name: each.tolist() for name, each in more_scores.items() if len(each) == self._lines}
        self._draft.seek(0)
        with self._draft, self._new_file(re.sub(r"[^\w.-]", "_", f"{prefix}-step-{step}")) as file:
            for row, (record, scores) in enumerate(map(json.loads, self._draft)):
                scores |= {name: each[row] for name, each in columns.items()}
                record |= {name.removeprefix("eval_"): score for name, score in scores.items()}
                print(json.dumps(record, ensure_ascii=False).translate(_LINE_ENDS), file=file)

    def _new_file(self, stem: str) -> IO[str]:
        """Another evaluation at the same step gets a number, so that no file is lost."""
        names = (f"{stem}-{number}.jsonl" if number > 1 else f"{stem}.jsonl" for number in count(1))
        path = next(path for name in names if not (path := self._folder / name).exists())
        return path.open("x", encoding="utf-8")
