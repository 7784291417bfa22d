"""Wraps a Hugging Face `Trainer`'s public `evaluation_loop` and `prediction_step`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .trainer_evaluation import Evaluation, Options
from .trainer_generation import keeping_random_state
from .trainer_internals import (
    cannot_know,
    loader_of,
    needs_batch,
    no_labels,
    refuse_unless_trainer,
    step_may_generate,
)
from .trainer_step import Step


class Hooks:
    """The two wrappers of one Trainer, which serve all its `TrainerMetrics`."""

    def __init__(self, trainer: Any) -> None:
        refuse_unless_trainer(trainer)
        self.running: dict[Options, Evaluation] = {}
        self._attached: list[Options] = []
        self._called: dict[tuple[str, ...], tuple[Options, Any]] = {}
        """By its scores' names: each `TrainerMetrics` that has been called, and through which function."""
        self._trainer, self._loop, self._step = trainer, trainer.evaluation_loop, trainer.prediction_step
        trainer.evaluation_loop, trainer.prediction_step = self._wrapped_loop, self._wrapped_step
        trainer._tensor_metrics_hooks = self

    @classmethod
    def of(cls, trainer: Any) -> "Hooks":
        return getattr(trainer, "_tensor_metrics_hooks", None) or cls(trainer)

    def attach(self, options: Options) -> None:
        names = set(options.scores.names)
        self._attached = [*(each for each in self._attached if names.isdisjoint(each.scores.names)), options]

    def note_call(self, options: Options) -> None:
        """Score `options` in the steps of later evaluations, while `compute_metrics` stays the same."""
        self._called[options.scores.names] = options, self._trainer.compute_metrics

    @contextmanager
    def _scoring(self, evaluations: dict[Options, Evaluation]) -> Iterator[None]:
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
        if not evaluations or (step := Step(self._trainer, model, inputs)).labels is None:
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

    def evaluate_again(self, options: Options) -> Evaluation:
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
