"""Metrics for the Hugging Face `Trainer`."""

from collections.abc import Mapping
from typing import Any

from torchmetrics import Metric, MetricCollection

from ..support.checks import whole_number
from ..support.eager import eager
from .trainer_evaluation import Evaluation, Options
from .trainer_internals import calling_trainer, cannot_know, loader_of, needs_batch
from .trainer_loop import Hooks
from .trainer_scores import Scores


class TrainerMetrics:
    """Scores a Trainer's evaluations. `attach` it to the Trainer, or pass it as `compute_metrics`.

    Generated output is scored without its prompt. Where nothing is generated, the argmax of the logits is
    scored as `teacher_forced` pairs it. A packed row counts as its examples.

    Args:
        metric: A metric or a collection, which is copied.
        generate: Keywords for `model.generate`, to score generated output beside the Trainer's own loss. A
            causal model's reference is an example's last labelled turn, and its prompt is all before that.
        shift: Whether position i predicts label i + 1. By default, comparing the labels with `input_ids`
            says, or else the model's configuration.
        show: How many examples to print at each evaluation.
    """

    def __init__(
        self,
        metric: Metric | MetricCollection,
        *,
        generate: Mapping[str, Any] | None = None,
        shift: bool | None = None,
        show: int = 0,
    ) -> None:
        if not isinstance(generate, Mapping | None):
            raise TypeError(f"generate={generate!r:.60}; expected keywords, as in {{'max_new_tokens': 128}}.")
        if not isinstance(shift, bool | None):
            raise TypeError(f"shift={shift!r:.60}; expected True, False or None.")
        self._options = Options(Scores(metric), generate, shift, whole_number("show", show, 0))

    def attach(self, trainer: Any) -> None:
        """Add the scores to each `evaluate` and `predict`, in place of any that share a name with them."""
        Hooks.of(trainer).attach(self._options)

    @eager
    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, Any]:
        trainer, options = calling_trainer(self, prediction), self._options
        hooks = Hooks.of(trainer)
        hooks.note_call(options)
        if (evaluation := hooks.running.get(options)) is None:
            if needs_batch(trainer.model):  # The batches went by before this first call found the Trainer.
                return hooks.evaluate_again(options).result() if compute_result else {}
            if options.generate is not None:
                raise cannot_know("generate= has no effect on the predictions that compute_metrics gets")
            evaluation = Evaluation(options, trainer, loader_of(trainer), scores_in_steps=False)
            hooks.running[options] = evaluation
        if not evaluation.scores_in_steps:
            evaluation.add_passed(prediction)
        return hooks.running.pop(options).result() if compute_result else {}
