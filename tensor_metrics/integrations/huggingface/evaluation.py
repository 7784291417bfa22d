"""Turns the batches of one of a `Trainer`'s evaluations into scores."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import SequentialSampler
from torchmetrics import Metric, MetricCollection

from ...batch.mistakes import without_prompts
from ...scores.teacher_forcing import BLANK, argmax
from ...tokenizer.ctc import model_decides
from .chats import ChatReader
from .examples import NOTHING, PACK_MARKERS, Example, on_host, unpacked
from .generation import Generation, refuse_other_count
from .internals import (
    Kind,
    cannot_know,
    default_shift,
    generating_part,
    groups_by_length,
    is_seq2seq,
    kind_of,
    no_labels,
    predicts_with_generate,
    step_may_generate,
    tokenizer_of,
    truncation_length,
    warn_of_split_examples,
)
from .labels import LabelReader
from .model_outputs import WatchedBatch, logits_in, without_virtual_tokens
from .ranks import Ranks, sampler_of
from .records import RecordFile, as_text, shown
from .scoring import Scores

_CUT = "cut_examples"


@dataclass(eq=False)
class Settings:
    """The arguments of a `TrainerMetrics`, and what its evaluations leave to it."""

    scores: Scores
    generate: Mapping[str, Any] | None
    shift: bool | None
    show: int
    save: bool
    latest: Metric | MetricCollection | None = None
    has_warned_of_cuts: bool = False

    @property
    def needs_order(self) -> bool:
        """Whether the user gets to see single rows."""
        return self.save or self.scores.keeps_rows


class Evaluation:
    """One `TrainerMetrics` in one evaluation. All ranks hold all examples, so they raise together.

    With `scores_in_steps`, batches arrive through `add_step`, and otherwise through `add_passed`.
    """

    def __init__(self, options: Settings, trainer: Any, loader: Any, scores_in_steps: bool = True) -> None:
        self.options, self.scores_in_steps, self.steps = options, scores_in_steps, 0
        self._trainer, self._kind, self._ranks = trainer, kind_of(trainer.model), Ranks(trainer, loader)
        self._is_causal = kind_of(generating_part(trainer.model)) is Kind.CAUSAL
        self._generation = Generation(trainer, self._ranks, options.generate or {})
        # Counts of its own, since a callback may start another evaluation during this one.
        self._scores = options.scores.empty_copy()
        self._counted = self._cut = 0
        self._labels = LabelReader(self._scores, options.shift, default_shift(trainer))
        self._to_show = options.show if trainer.is_world_process_zero() else 0
        saves = options.save and trainer.is_world_process_zero()
        self._file = RecordFile(trainer.args.output_dir) if saves else None
        self._loader = loader
        warn_of_split_examples(trainer.args)
        if not scores_in_steps and options.needs_order and groups_by_length(sampler_of(loader)):
            warnings.warn(
                "Grouping by length has shuffled the rows that compute_metrics gets. To have them in the "
                "data set's order, write TrainerMetrics(metric).attach(trainer).",
                stacklevel=2,
            )

    @cached_property
    def _chats(self) -> ChatReader:
        # The Trainer's template is the one that has laid the examples out.
        return ChatReader([tokenizer_of(self._trainer), self._scores.tokenizer], self._scores.ends)

    def add_passed(self, prediction: Any) -> None:
        """Add what the Trainer has passed to `compute_metrics`, for a model that needs no batch."""
        self.steps += 1
        is_forced = self._kind is Kind.ALIGNED and not predicts_with_generate(self._trainer)
        examples = self._ranks.without_repeats(passed_examples(self._trainer, prediction, is_forced))
        if self._file is not None:
            sources = (_source(self._trainer, self._loader, row) for row in count(self._counted))
            examples = [each._replace(inputs=source) for each, source in zip(examples, sources, strict=False)]
        self._count(examples, bool(self.options.shift) if is_forced else None)

    def add_step(self, step: WatchedBatch, returned: Any) -> None:
        """`returned` is what `prediction_step` gave as its predictions."""
        if getattr(step.labels, "ndim", 0) != 2:
            raise TypeError("TrainerMetrics needs labels that are token IDs of shape (batch, length).")
        part, is_asked = generating_part(self._trainer.model), self.options.generate is not None
        if is_asked and part is None:
            raise TypeError(f"generate= is set, but {type(self._trainer.model).__name__} cannot generate.")
        if is_asked and self._is_causal:
            self._add_answers(step.prepared())
        elif step.generated and not is_asked:
            examples = self._add_whole(step, step.generated)
            self._labels.note_prompts(examples if self._is_causal else [])
        elif is_asked or (self._kind is Kind.CTC and part is not None):
            # Unlike the argmax, a CTC model's `generate` blanks the frames that only pad the audio.
            self._add_whole(step, self._generation.of_batch(step.prepared()))
        elif self._kind is Kind.CTC:
            self._add_whole(step, [(NOTHING, row) for row in on_host(step.argmax())])
        else:
            self._add_forced(step, returned)

    def _add_answers(self, step: WatchedBatch) -> None:
        examples = self._ranks.examples(unpacked(step.batch, step.labels))
        may_be_packed, max_length = bool(PACK_MARKERS & step.batch.keys()), truncation_length(self._trainer)
        questions = self._labels.questions(examples, self._chats, may_be_packed, max_length)
        self._cut += len(examples) - len(questions)
        self._count(self._generation.of_prompts(step, questions), None)

    def _add_whole(self, step: WatchedBatch, outputs: list[tuple[np.ndarray, np.ndarray]]) -> list[Example]:
        refuse_other_count(len(outputs), len(step.labels))
        rows = [[Example(*pair, labels)] for pair, labels in zip(outputs, on_host(step.labels), strict=True)]
        self._count(examples := self._ranks.examples(rows), None)
        return examples

    def _add_forced(self, step: WatchedBatch, returned: Any) -> None:
        if isinstance(returned, Tensor) and not returned.is_floating_point() and self.options.shift is None:
            raise ValueError(
                "prediction_step returns IDs that model.generate did not make. Give TrainerMetrics generate= "
                "for generated scores, or shift= for teacher-forced ones."
            )
        if (ids := step.argmax()).shape != step.labels.shape:
            raise ValueError(
                f"The model has logits for {tuple(ids.shape)} positions and labels for "
                f"{tuple(step.labels.shape)}, so teacher forcing cannot pair them."
            )
        is_aligned = self._kind is Kind.ALIGNED
        rows = unpacked({} if is_aligned else step.batch, step.labels, ids)
        if is_aligned and "input_ids" in step.batch:
            sources = on_host(step.batch["input_ids"])
            rows = [[each._replace(inputs=sources[at]) for each in row] for at, row in enumerate(rows)]
        examples = self._ranks.examples(rows)
        if examples:
            self._count(examples, bool(self.options.shift) if is_aligned else self._labels.shift(examples))

    def _count(self, examples: list[Example], shift: bool | None) -> None:
        if not examples:
            return
        self._counted += len(examples)
        scores, file = self._scores, self._file
        with model_decides(self._kind is Kind.CTC), without_prompts():
            continues_prompts = self._is_causal and shift is None
            rows = scores.update(examples, shift, continues_prompts=continues_prompts, with_rows=bool(file))
            if not (examples := examples if file else examples[: self._to_show]):
                return
            tokenizer = tokenizer_of(self._trainer) if scores.tokenizer is None else scores.tokenizer
            texts = as_text(examples, shift, self._kind is Kind.ALIGNED, tokenizer, scores.rule)
        for text in texts[: self._to_show]:
            self._to_show -= 1
            print(shown(text))
        if file:
            file.add(texts, rows)

    @cached_property
    def result(self) -> dict[str, Any]:
        """What is to be logged. Reading it ends the evaluation."""
        options = self.options
        if not self.steps:
            raise no_labels()
        self._labels.refuse_answers_in_prompts()
        if self._cut and not options.has_warned_of_cuts:
            options.has_warned_of_cuts = True
            warnings.warn(
                f"max_length={truncation_length(self._trainer)} has cut off the answers of {self._cut} of "
                f"{self._cut + self._counted} examples, so TrainerMetrics leaves them out, and logs their "
                f"number as {_CUT}. Row numbers then skip them too. Raise max_length to score them.",
                stacklevel=2,
            )
        if not self._counted and not self._cut:
            warnings.warn(
                "TrainerMetrics has nothing to score: every label is -100. Does max_length cut the answers?",
                stacklevel=2,
            )
        scores = self._scores.compute() if self._counted else {}
        options.latest = self._scores.metric if self._counted else None
        # The next evaluation starts from this one's metric, since `MinMaxMetric` remembers beyond a `reset`.
        options.scores = self._scores.empty_copy()
        return scores | ({_CUT: self._cut} if self._cut else {})

    def save(self, prefix: str) -> None:
        """Write the file, if there is one to write. `prefix` is the evaluation's `metric_key_prefix`."""
        file, self._file = self._file, None
        if file:
            rows = self._scores.kept_rows() if self._counted else {}
            file.finish(prefix, self._trainer.state.global_step, rows)


def _source(trainer: Any, loader: Any, row: int) -> np.ndarray:
    """The input of a row, which `compute_metrics` is not given. Empty unless the data set shows it."""
    takes_ids = getattr(trainer.model, "main_input_name", None) == "input_ids"
    if takes_ids and isinstance(sampler_of(loader), SequentialSampler) and row < len(loader.dataset):
        example = loader.dataset[row]
        return on_host(example.get("input_ids", NOTHING)) if isinstance(example, Mapping) else NOTHING
    return NOTHING


def passed_examples(trainer: Any, prediction: Any, is_forced: bool) -> list[Example]:
    batches = [(prediction.predictions, prediction.label_ids)]
    if isinstance(prediction.label_ids, list):  # With `eval_do_concat_batches=False`.
        batches = list(zip(*batches[0], strict=True))
    return [example for batch in batches for example in _examples(trainer, *batch, is_forced)]


def _examples(trainer: Any, predictions: Any, labels: Any, is_forced: bool) -> list[Example]:
    ids = None if (found := logits_in(predictions)) is None else torch.as_tensor(found)
    if ids is None or ids.ndim != 2 + ids.is_floating_point() or getattr(labels, "ndim", 0) != 2:
        raise cannot_know("they are neither logits nor token IDs, or the labels are not one array of IDs")
    has_hook = trainer.preprocess_logits_for_metrics is not None
    if ids.ndim == 3:
        if is_seq2seq(trainer) and kind_of(trainer.model) is Kind.ALIGNED and not has_hook:
            raise TypeError(
                "Seq2SeqTrainer's predictions are logits, whose score does not compare with that of "
                "generated text. Set predict_with_generate=True. For teacher-forced scores, write "
                "TrainerMetrics(metric).attach(trainer)."
            )
        # The Trainer pads the logits of a short batch with -100.
        ids = argmax(ids.detach()).masked_fill(ids.amax(-1) == BLANK, BLANK)
    elif is_forced and step_may_generate(trainer):
        raise cannot_know("this Trainer's own prediction_step may have generated them")
    if is_forced and (ids := without_virtual_tokens(trainer.model, ids, labels)).shape != labels.shape:
        raise cannot_know(f"they have shape {tuple(ids.shape)}, and their labels {tuple(labels.shape)}")
    refuse_other_count(len(ids), len(labels))
    return [Example(NOTHING, *pair) for pair in zip(on_host(ids), on_host(labels), strict=True)]
