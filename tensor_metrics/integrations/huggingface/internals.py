"""What a `Trainer` and its model are. All the inner names of transformers, TRL and PEFT are read here."""

import warnings
from collections.abc import Callable, Mapping
from enum import Enum, auto
from inspect import signature
from typing import Any

from ...support.callers import calling_instance, held_by_evaluation_loop
from ...tokenizer.loading import is_processor


class Kind(Enum):
    """What a position of a model's logits predicts."""

    CAUSAL = auto()
    """The next token."""
    ALIGNED = auto()
    """The label at that position, as in an encoder-decoder or a masked language model."""
    CTC = auto()
    """A frame of audio."""
    UNKNOWN = auto()


def kind_of(model: Any) -> Kind:
    # The wrappers of PEFT, FSDP and `torch.compile` hand on the attributes of the model inside them.
    config = getattr(model, "config", None)
    if hasattr(config, "ctc_loss_reduction"):
        return Kind.CTC
    if getattr(config, "is_encoder_decoder", False):
        return Kind.ALIGNED
    if not hasattr(model, "can_generate"):
        return Kind.UNKNOWN
    inner = next((each for each in model.modules() if hasattr(type(each), "can_generate")), model)
    if any(cls.__name__.endswith(("ForMaskedLM", "ForTokenClassification")) for cls in type(inner).__mro__):
        return Kind.ALIGNED
    return Kind.CAUSAL if model.can_generate() else Kind.UNKNOWN


def needs_batch(model: Any) -> bool:
    """Whether only the batch explains the predictions, which may hold prompts, packs, a shift or padding."""
    kind = kind_of(model)
    return generating_part(model) is not None if kind is Kind.CTC else kind is not Kind.ALIGNED


def generating_part(model: Any) -> Any:
    """The transformers model that does the generating, inside any wrappers; or None."""
    return next(
        (it for it in model.modules() if hasattr(type(it), "can_generate") and it.can_generate()), None
    )


def forward_parameters(model: Any) -> set[str]:
    # The class has the true signature, since TRL replaces the instance's `forward`.
    return set(signature(type(generating_part(model)).forward).parameters)


def virtual_tokens(model: Any) -> int:
    """How many positions PEFT's prompt learning may put before the input."""
    return getattr(getattr(model, "active_peft_config", None), "num_virtual_tokens", 0)


def _is_overridden(trainer: Any, method: str) -> bool:
    return getattr(type(trainer), method).__module__.partition(".")[0] not in ("transformers", "trl")


def default_shift(trainer: Any) -> bool | None:
    """True under a causal model's own loss, which pairs position i with label i + 1. Otherwise None."""
    is_custom = trainer.compute_loss_func is not None or _is_overridden(trainer, "compute_loss")
    # The decoder of an encoder-decoder, such as BartForCausalLM, expects labels that are shifted already.
    is_decoder_half = hasattr(getattr(trainer.model, "config", None), "decoder_layers")
    return None if is_custom or is_decoder_half or kind_of(trainer.model) is not Kind.CAUSAL else True


def is_seq2seq(trainer: Any) -> bool:
    from transformers import Seq2SeqTrainer

    return isinstance(trainer, Seq2SeqTrainer)


def predicts_with_generate(trainer: Any) -> bool:
    return is_seq2seq(trainer) and trainer.args.predict_with_generate


def step_may_generate(trainer: Any) -> bool:
    return predicts_with_generate(trainer) or _is_overridden(trainer, "prediction_step")


def tokenizer_of(trainer: Any) -> Any:
    """The Trainer's tokenizer, or its processor that holds one; or None."""
    from transformers import PreTrainedTokenizerBase

    given = trainer.processing_class
    return given if isinstance(given, PreTrainedTokenizerBase) or is_processor(given) else None


def prepared_inputs(trainer: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """A batch as the Trainer hands it to the model: on its device and, under DeepSpeed, in its dtype."""
    return dict(trainer._prepare_inputs(dict(inputs)))


def truncation_length(trainer: Any) -> int | None:
    """The length to which TRL cuts examples."""
    return getattr(trainer.args, "max_length", None)


def groups_by_length(sampler: Any) -> bool:
    from transformers.trainer_pt_utils import LengthGroupedSampler

    return isinstance(sampler, LengthGroupedSampler)


def warn_of_split_examples(args: Any) -> None:
    packs = (
        getattr(args, "packing", False) if getattr(args, "eval_packing", None) is None else args.eval_packing
    )
    scored = {"wrapped": "each packed row", "bfd_split": "each part of a long example"}
    if packs and (strategy := getattr(args, "packing_strategy", None)) in scored:
        warnings.warn(
            f"packing_strategy={strategy!r} cuts examples apart, so TrainerMetrics scores {scored[strategy]} "
            "as one. Set eval_packing=False.",
            stacklevel=2,
        )


def prefer_lower(trainer: Any, names: list[str], prefix: str = "eval") -> None:
    """Unless its name ends in "loss", the Trainer assumes of a score that higher is better."""
    args, data = trainer.args, trainer.eval_dataset
    prefixes = {prefix, "eval", *(f"eval_{name}" for name in (data if isinstance(data, dict) else ()))}
    best = args.metric_for_best_model
    if args.greater_is_better and any(
        logged_name("eval", best) == logged_name(each, name) for each in prefixes for name in names
    ):
        args.greater_is_better = False
        warnings.warn(
            f"Lower is better for metric_for_best_model={best!r}, so TrainerMetrics has set "
            "greater_is_better=False. Set it yourself to hide this message.",
            stacklevel=2,
        )


def logged_name(prefix: str, name: str) -> str:
    return f"{prefix}_{name.removeprefix(prefix + '_')}"


def after_evaluation(trainer: Any, call: Callable[[str], None]) -> None:
    """Make one call with the `metric_key_prefix` of the running evaluation, which only its logs show."""
    from transformers import TrainerCallback

    handler = trainer.callback_handler

    class Once(TrainerCallback):
        def on_evaluate(self, args: Any, state: Any, control: Any, metrics: Any, **unused: Any) -> None:
            # A new list, since the handler is going through the old one.
            handler.callbacks = [each for each in handler.callbacks if each is not self]
            call([name for name in metrics if name.endswith("_runtime")][-1].removesuffix("_runtime"))

        on_predict = on_evaluate

    # It goes first, since another callback may start an evaluation of its own.
    handler.callbacks = [Once(), *handler.callbacks]


def refuse_unless_trainer(trainer: Any) -> None:
    from transformers import Trainer

    if not isinstance(trainer, Trainer):
        raise TypeError(f"attach got {trainer!r:.60}; expected a Hugging Face Trainer.")
    if getattr(trainer.args, "use_legacy_prediction_loop", False):
        raise ValueError("TrainerMetrics needs use_legacy_prediction_loop=False.")


def no_labels() -> ValueError:
    return ValueError(
        "TrainerMetrics saw no batch with labels in this Trainer's prediction_step. Give the evaluation data "
        "labels. Trainers for preferences or reinforcement learning have none: give GRPOTrainer a reward of "
        "tensor_metrics.rewards, and after DPO, call the metric itself on the output of model.generate."
    )


def cannot_know(why: str) -> ValueError:
    return ValueError(
        f"TrainerMetrics cannot score these predictions: {why}. Write "
        "TrainerMetrics(metric).attach(trainer), and read trainer.evaluate() or "
        "trainer.predict(...).metrics; a compute_metrics of your own can stay beside it. To score IDs as "
        "they are, call the metric itself: metric(predictions, label_ids)."
    )


def calling_trainer(compute_metrics: Any, prediction: Any) -> Any:
    """The Trainer whose loop has passed `prediction` to `compute_metrics`, unaltered."""
    from transformers import Trainer

    trainer, held = calling_instance(Trainer), held_by_evaluation_loop()
    if trainer is None or not held:
        raise cannot_know("no Trainer's evaluation loop is calling, to say what they are")
    is_unaltered = {id(prediction.predictions), id(prediction.label_ids)} <= held
    if trainer.compute_metrics is not compute_metrics and not is_unaltered:
        raise cannot_know("a compute_metrics around it has altered them or their labels")
    return trainer


def loader_of(trainer: Any) -> Any:
    """The data loader of the evaluation in progress."""
    if (loader := trainer.callback_handler.eval_dataloader) is None:
        raise cannot_know("this Trainer's evaluation_loop does not show its data")
    return loader
