"""Tells what a Hugging Face `Trainer`'s predictions are, or refuses them."""

from contextlib import suppress
from enum import Enum, auto
from typing import Any

import torch
from torch import Tensor

from .trainer_loop import Evaluation, Output, outputs_of, trainers_behind

Pairs = list[tuple[Tensor, Tensor]]

_CHANCE_MATCHES = 4


class Kind(Enum):
    GENERATED = auto()
    """Whole outputs, to be scored as they are."""
    CONTINUED = auto()
    """Outputs of a decoder-only model, which may begin with their prompts."""
    ALIGNED = auto()
    """Each position predicts the label at that position."""
    NEXT_TOKEN = auto()
    """Each position predicts the label after it. The last column may have been cut off."""
    SHIFTED_BY_USER = auto()
    """A causal model's, moved right to lie under their labels. Nothing predicts the first label."""


def _cannot_tell(why: str) -> ValueError:
    return ValueError(
        f"TrainerMetrics cannot tell what the predictions are: {why}. For teacher-forced scores, let "
        "preprocess_logits_for_metrics return logits.argmax(-1), or logits[:, :-1].argmax(-1) for a causal "
        "model. To score generated text, use Seq2SeqTrainer with predict_with_generate=True. If you pair "
        "predictions and labels yourself, call the metric itself in your compute_metrics."
    )


def _of_model(model: Any) -> Kind | None:
    """What the argmax of this model's logits is."""
    config, loss = getattr(model, "config", None), getattr(model, "loss_type", None)
    if getattr(config, "is_encoder_decoder", False) or loss in ("ForMaskedLM", "ForTokenClassification"):
        return Kind.ALIGNED
    if loss == "ForCausalLM" or (hasattr(model, "can_generate") and model.can_generate()):
        return Kind.NEXT_TOKEN
    # A CTC model predicts frames of audio, which its tokenizer collapses into text.
    return Kind.GENERATED if hasattr(config, "ctc_loss_reduction") else None


def _of_generation(model: Any) -> Kind:
    """A module of the user's own generates as the Hugging Face model inside it does."""
    inner = next((each for each in model.modules() if hasattr(each, "can_generate")), None)
    return Kind.CONTINUED if _of_model(inner) is Kind.NEXT_TOKEN else Kind.GENERATED


def kind_outside_a_trainer(outputs: list[Output], prediction: Any) -> Kind:
    """They are scored as they are, unless something shows that a causal model made them."""
    if outputs[0].from_logits:
        raise TypeError(
            "The predictions are logits, and no Trainer is calling to say of what model. Pass "
            "teacher_forced(logits, labels, shift=...) to the metric, or use Seq2SeqTrainer with "
            "predict_with_generate=True."
        )
    trainers = trainers_behind(prediction, sum(len(output.ids) for output in outputs))
    if any(_of_generation(each.model) is Kind.CONTINUED for each in trainers) or any(
        map(_predicts_a_masked_prompt, outputs)
    ):
        raise ValueError(
            "The predictions seem to be a causal model's, which hold the prompts or lie one position off "
            "the labels, and no Trainer is calling to say which. Give the Trainer "
            "compute_metrics=TrainerMetrics(...), and read trainer.predict(...).metrics. To score them as "
            "they are, call the metric itself."
        )
    return Kind.GENERATED


def _predicts_a_masked_prompt(output: Output) -> bool:
    ids, labels, _ = output
    if labels is None or labels.ndim != 2 or labels.shape[1] - ids.shape[1] not in (0, 1):
        return False
    return bool((labels[:, :1] < 0).all()) and _has_holes(labels) and not _cover([(ids, labels)])


def kind_of(outputs: list[Output], evaluation: Evaluation, as_passed: bool, so_far: Kind | None) -> Kind:
    """`as_passed` says that no wrapper has replaced the loop's arrays. `so_far` is the last batch's kind."""
    from_logits = outputs[0].from_logits
    trainer = evaluation.trainer
    model, has_hook = _of_model(trainer.model), trainer.preprocess_logits_for_metrics is not None
    if model is Kind.GENERATED:
        return model
    if so_far in (Kind.GENERATED, Kind.CONTINUED):
        return so_far
    if evaluation.is_seq2seq() and not from_logits and getattr(trainer.args, "predict_with_generate", False):
        return _of_generation(trainer.model)
    if evaluation.is_seq2seq() and from_logits and model is Kind.ALIGNED and not has_hook:
        raise TypeError(
            "Seq2SeqTrainer's predictions are logits, whose score does not compare with that of generated "
            "text. Set predict_with_generate=True. For teacher-forced scores, pass a "
            "preprocess_logits_for_metrics that returns their argmax."
        )

    passed = outputs if as_passed or evaluation.passed is None else outputs_of(*evaluation.passed)
    pairs, own = _pairs(outputs), _pairs(passed)
    # Otherwise the IDs come from a subclass or from the model itself, which may have generated them.
    is_argmax = has_hook or from_logits or passed[0].from_logits
    missing = {labels.shape[1] - ids.shape[1] for ids, labels in pairs}
    if missing == {1} and model is not Kind.ALIGNED:
        return Kind.NEXT_TOKEN
    if missing != {0}:
        if is_argmax or so_far:
            raise _cannot_tell(f"they have {pairs[0][0].shape[1]} columns for {pairs[0][1].shape[1]} labels")
        return _of_generation(trainer.model)
    if pairs[0][1].shape[1] == own[0][1].shape[1] - 1:
        return Kind.ALIGNED  # A wrapper has cut off the first label.

    batch_size = getattr(evaluation.loader, "batch_size", None) or trainer.args.eval_batch_size
    if so_far is Kind.SHIFTED_BY_USER or _blanked(pairs, batch_size) or _blanked(own, batch_size):
        return Kind.SHIFTED_BY_USER if model is Kind.NEXT_TOKEN else Kind.ALIGNED
    if not is_argmax:
        raise _cannot_tell("they are as wide as the labels, and may be generated or an argmax")
    if model is None:
        raise _cannot_tell(f"{type(trainer.model).__name__} does not show whether it predicts the next token")
    if model is Kind.ALIGNED:
        return model
    if not all(map(_same_tokens, pairs[0], own[0])):
        raise _cannot_tell("a compute_metrics around it has changed them or their labels")
    if any(_has_holes(ids) for ids, _ in pairs):
        raise _cannot_tell("they hold -100, but not wherever the labels do, so they may be shifted or not")
    return _of_hook(trainer, own) if has_hook and so_far is None else model


def _of_hook(trainer: Any, pairs: Pairs) -> Kind:
    """Whether a hook has moved a causal model's predictions under their labels, when no -100 shows it.

    Matching the label at the same position proves nothing, since an untrained model may copy its input.
    A trial call does, but the hook may have side effects, so it is spared where the matches leave no doubt.
    """
    same = sum(int(((ids == labels) & (labels >= 0))[:, 1:].sum()) for ids, labels in pairs)
    following = sum(
        int(((ids[:, :-1] == labels[:, 1:]) & (labels[:, 1:] >= 0)).sum()) for ids, labels in pairs
    )
    if following > 2 * same + _CHANCE_MATCHES:
        return Kind.NEXT_TOKEN
    kind = _by_trial(trainer)
    if kind is None and same > 2 * following + _CHANCE_MATCHES:
        raise _cannot_tell("they match the labels at their own positions, so they may be shifted already")
    return kind or Kind.NEXT_TOKEN


def _by_trial(trainer: Any) -> Kind | None:
    """What the hook makes of one made-up row of logits, alone or in a tuple as some models give them."""
    for in_tuple in (False, True):
        with suppress(Exception):  # The hook was written for real input, and may fail in any way.
            size = trainer.model.config.get_text_config().vocab_size
            said = torch.arange(4)[None] + size // 2
            logits = torch.nn.functional.one_hot(said, size).float().to(trainer.args.device)
            labels = said.flip(1).to(logits.device)
            result = trainer.preprocess_logits_for_metrics((logits,) if in_tuple else logits, labels)
            ids = outputs_of(result, labels)[0].ids
            if torch.equal(ids[:, :-1], said[:, :-1]):
                return Kind.NEXT_TOKEN
            if torch.equal(ids[:, 1:], said[:, :-1]):
                return Kind.SHIFTED_BY_USER
    return None


def _pairs(outputs: list[Output]) -> Pairs:
    pairs = [(ids, labels) for ids, labels, _ in outputs if labels is not None and labels.ndim == 2]
    if len(pairs) < len(outputs):
        raise _cannot_tell("the labels are not token IDs of shape (batch, length)")
    return pairs


def _cover(pairs: Pairs) -> bool:
    """Whether the predictions are -100 wherever the labels are."""
    return all(ids.shape == labels.shape and (ids[labels < 0] < 0).all() for ids, labels in pairs)


def _blanked(pairs: Pairs, batch_size: int) -> bool:
    """Whether the user made them so. The Trainer appends -100s too, as many to each row of a batch."""
    return _cover(pairs) and any(
        _has_holes(batch) or len((batch < 0).sum(1).unique()) > 1
        for ids, _ in pairs
        for batch in ids.split(batch_size)
    )


def _has_holes(ids: Tensor) -> bool:
    """Whether a -100 precedes a token."""
    return bool(((ids[:, :-1] < 0) & (ids[:, 1:] >= 0)).any())


def _same_tokens(changed: Tensor, original: Tensor) -> bool:
    """But for -100, which is often replaced by the pad. Of a selection of rows, only the width can tell."""
    if changed.shape != original.shape:
        return changed.shape[1] == original.shape[1]
    return bool(((changed == original) | (changed < 0) | (original < 0)).all())
