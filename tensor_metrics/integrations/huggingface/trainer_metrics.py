"""`TrainerMetrics`, and how it wraps a Trainer's public `evaluation_loop` and `prediction_step`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from torchmetrics import Metric, MetricCollection

from ...support.checks import whole_number
from ...support.public_calls import eager
from .evaluation import Evaluation, Settings
from .generation import keeping_random_state
from .internals import (
    calling_trainer,
    cannot_know,
    loader_of,
    needs_batch,
    no_labels,
    refuse_unless_trainer,
    step_may_generate,
)
from .model_outputs import WatchedBatch
from .scoring import Scores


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
        self._options = Settings(Scores(metric), generate, shift, whole_number("show", show, 0))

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


class Hooks:
    """The two wrappers of one Trainer, which serve all its `TrainerMetrics`."""

    def __init__(self, trainer: Any) -> None:
        refuse_unless_trainer(trainer)
        self.running: dict[Settings, Evaluation] = {}
        self._attached: list[Settings] = []
        self._called: dict[tuple[str, ...], tuple[Settings, Any]] = {}
        """By its scores' names: each `TrainerMetrics` that has been called, and through which function."""
        self._trainer, self._loop, self._step = trainer, trainer.evaluation_loop, trainer.prediction_step
        trainer.evaluation_loop, trainer.prediction_step = self._wrapped_loop, self._wrapped_step
        trainer._tensor_metrics_hooks = self

    @classmethod
    def of(cls, trainer: Any) -> "Hooks":
        return getattr(trainer, "_tensor_metrics_hooks", None) or cls(trainer)

    def attach(self, options: Settings) -> None:
        names = set(options.scores.names)
        self._attached = [*(each for each in self._attached if names.isdisjoint(each.scores.names)), options]

    def note_call(self, options: Settings) -> None:
        """Score `options` in the steps of later evaluations, while `compute_metrics` stays the same."""
        self._called[options.scores.names] = options, self._trainer.compute_metrics

    @contextmanager
    def _scoring(self, evaluations: dict[Settings, Evaluation]) -> Iterator[None]:
        outer, self.running = self.running, evaluations
        try:
            yield
        finally:
            self.running = outer

    def _wrapped_loop(self, dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        trainer = self._trainer
        names = ("description", "prediction_loss_only", "ignore_keys", "metric_key_prefix")
        given = dict(zip(names, args, strict=False)) | kwargs
        attached = {each: Evaluation(each, trainer, dataloader) for each in self._attached}
        called = {
            options: Evaluation(options, trainer, dataloader)
            for options, through in self._called.values()
            if through is trainer.compute_metrics and needs_batch(trainer.model)
        }
        with self._scoring(called | attached):
            output = self._loop(dataloader, *args, **kwargs)
        prefix = given.get("metric_key_prefix", "eval") + "_"
        for evaluation in attached.values():
            # `predict` may run on data without labels.
            if evaluation.steps or given.get("description") != "Prediction":
                for name, value in evaluation.result().items():
                    _add_new(output.metrics, prefix + name.removeprefix(prefix), value)
        return output

    def _wrapped_step(
        self, model: Any, inputs: Any, prediction_loss_only: bool, *args: Any, **kwargs: Any
    ) -> Any:
        evaluations = [each for each in self.running.values() if each.scores_in_steps]
        if evaluations and not isinstance(inputs, Mapping):
            raise no_labels()
        if not evaluations or (step := WatchedBatch(self._trainer, model, inputs)).labels is None:
            return self._step(model, inputs, prediction_loss_only, *args, **kwargs)
        for evaluation in evaluations:
            evaluation.steps += 1
        if all(each.options.generate is not None for each in evaluations):
            result = self._step(model, inputs, prediction_loss_only, *args, **kwargs)
        else:
            # A step that generates does so only when it is asked for more than the loss.
            loss_only = prediction_loss_only and not step_may_generate(self._trainer)
            with step.watching():
                result = self._step(model, inputs, loss_only, *args, **kwargs)
        for evaluation in evaluations:
            evaluation.add_step(step, result[1])
        return (result[0], None, None) if prediction_loss_only else result

    def evaluate_again(self, options: Settings) -> Evaluation:
        """Repeat the evaluation that is ending, whose steps ran before these wrappers were in place."""
        loader = loader_of(self._trainer)
        evaluation = Evaluation(options, self._trainer, loader)
        try:
            with self._scoring({options: evaluation}), keeping_random_state(self._trainer):
                self._loop(loader, description="Evaluation", prediction_loss_only=True)
        except (TypeError, ValueError):
            if evaluation.steps:  # Otherwise it is Accelerate's error for a stream that is spent.
                raise
        if not evaluation.steps:
            raise cannot_know("the first evaluation must run twice, and its second pass had no batch")
        return evaluation


def _add_new(metrics: dict[str, Any], name: str, value: Any) -> None:
    # Comparing the text lets NaN equal itself.
    if repr(metrics.setdefault(name, value)) != repr(value):
        raise ValueError(
            f"This Trainer already reports another {name}. Give TrainerMetrics its scores under other names, "
            "as in MetricCollection(..., prefix='generated_')."
        )
