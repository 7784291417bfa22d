"""`TrainerMetrics`, and how it wraps a Trainer's public `evaluation_loop` and `prediction_step`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from torchmetrics import Metric, MetricCollection

from ...support.checks import flag, whole_number
from ...support.public_calls import eager
from .evaluation import Evaluation, Settings
from .generation import keeping_random_state
from .internals import (
    after_evaluation,
    calling_trainer,
    cannot_know,
    loader_of,
    logged_name,
    needs_batch,
    no_labels,
    prefer_lower,
    refuse_unless_trainer,
    step_may_generate,
)
from .model_outputs import WatchedBatch
from .ranks import in_data_set_order
from .records import TEXT_FIELDS
from .scoring import Scores


class TrainerMetrics:
    """Scores a Trainer's evaluations. `attach` it to the Trainer, or pass it as `compute_metrics`.

    Generated output is scored without its prompt. Where nothing is generated, the argmax of the logits is
    scored as `teacher_forced` pairs it. A packed row counts as its examples.

    Args:
        metric: A metric or a collection, which is copied.
        generate: Keywords for `model.generate`, to score generated output beside the Trainer's own loss. A
            causal model's reference is an example's last labelled turn or, where the labels cover a whole
            chat, its last assistant turn. The prompt is all before that.
        shift: Whether position i predicts label i + 1. By default, comparing the labels with `input_ids`
            says, or else the model's configuration.
        show: How many examples to print at each evaluation.
        save: Whether each evaluation writes a JSON Lines file in the Trainer's `output_dir`, with the prompt,
            the output, the reference and the scores of each example.
    """

    def __init__(
        self,
        metric: Metric | MetricCollection,
        *,
        generate: Mapping[str, Any] | None = None,
        shift: bool | None = None,
        show: int = 0,
        save: bool = False,
    ) -> None:
        if not isinstance(generate, Mapping | None):
            raise TypeError(f"generate={generate!r:.60}; expected keywords, as in {{'max_new_tokens': 128}}.")
        if not isinstance(shift, bool | None):
            raise TypeError(f"shift={shift!r:.60}; expected True, False or None.")
        scores, show = Scores(metric), whole_number("show", show, 0)
        flag("save", save)
        for name in scores.names if save else ():
            if name.removeprefix("eval_") in TEXT_FIELDS:
                raise ValueError(f"save=True writes a text under {name!r}. Give that score another name.")
        self._options = Settings(scores, generate, shift, show, save)

    @property
    def latest(self) -> Any:
        """A copy of the metric or collection with the last evaluation's counts, or None if there are none.

        Each evaluation makes a new one. It holds the rows of all ranks, so one rank can use it alone.
        """
        return self._options.latest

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
                return hooks.finish_call(hooks.evaluate_again(options)) if compute_result else {}
            if options.generate is not None:
                raise cannot_know("generate= has no effect on the predictions that compute_metrics gets")
            evaluation = Evaluation(options, trainer, loader_of(trainer), scores_in_steps=False)
            hooks.running[options] = evaluation
        if not evaluation.scores_in_steps:
            evaluation.add_passed(prediction)
        return hooks.finish_call(hooks.running.pop(options)) if compute_result else {}


class Hooks:
    """The two wrappers of one Trainer, which serve all its `TrainerMetrics`."""

    def __init__(self, trainer: Any) -> None:
        refuse_unless_trainer(trainer)
        self.running: dict[Settings, Evaluation] = {}
        self._prefix: str | None = None
        """The `metric_key_prefix` of the running evaluation, if it began after these wrappers."""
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
        prefer_lower(self._trainer, options.scores.lower_is_better())

    def note_call(self, options: Settings) -> None:
        """Score `options` in the steps of later evaluations, while `compute_metrics` stays the same."""
        self._called[options.scores.names] = options, self._trainer.compute_metrics

    def finish_call(self, evaluation: Evaluation) -> dict[str, Any]:
        """What `compute_metrics` returns."""
        result = evaluation.result
        if self._prefix is None:
            after_evaluation(self._trainer, partial(self._finish, evaluation))
        else:
            self._finish(evaluation, self._prefix)
        return result

    def _finish(self, evaluation: Evaluation, prefix: str) -> None:
        prefer_lower(self._trainer, evaluation.options.scores.lower_is_better(), prefix)
        evaluation.save(prefix)

    @contextmanager
    def _scoring(
        self, evaluations: dict[Settings, Evaluation], loader: Any, prefix: str | None
    ) -> Iterator[None]:
        outer, (self.running, self._prefix) = (self.running, self._prefix), (evaluations, prefix)
        try:
            with (
                in_data_set_order(loader) if any(each.needs_order for each in evaluations) else nullcontext()
            ):
                yield
        finally:
            self.running, self._prefix = outer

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
        prefix = given.get("metric_key_prefix", "eval")
        with self._scoring(called | attached, dataloader, prefix):
            output = self._loop(dataloader, *args, **kwargs)
        for evaluation in attached.values():
            # `predict` may run on data without labels.
            if evaluation.steps or given.get("description") != "Prediction":
                for name, value in evaluation.result.items():
                    _add_new(output.metrics, logged_name(prefix, name), value)
                self._finish(evaluation, prefix)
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
            with self._scoring({options: evaluation}, loader, None), keeping_random_state(self._trainer):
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
