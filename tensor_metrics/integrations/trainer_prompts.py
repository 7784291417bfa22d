"""Takes the prompts off what a decoder-only model generated in a Hugging Face `Trainer`."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import torch

from .trainer_loop import Evaluation, Output

Row = tuple[int, ...]


class _Example(NamedTuple):
    """One row's input and labels, without filler, so that no way of padding them matters."""

    prompt: Row
    answer: Row
    gives_answer_away: bool


def without_prompts(
    outputs: list[Output], inputs: Any, evaluation: Evaluation, filler: set[int]
) -> list[Output]:
    """`outputs`, with -100 over each row's input where its prediction begins with that.

    `inputs` is what the Trainer passes with `include_for_metrics=["inputs"]`.
    """
    trainer = evaluation.trainer
    padders = trainer.processing_class, getattr(trainer.model, "config", None)
    filler = filler | {getattr(each, "pad_token_id", -1) for each in padders}
    labels = [row for output in outputs if output.labels is not None for row in output.labels.tolist()]
    batches = inputs if isinstance(inputs, list) else [inputs]
    # The model's main input may be an image, and with `batch_eval_metrics` it is only this rank's.
    if all(isinstance(batch, np.ndarray) and batch.ndim == 2 for batch in batches):
        rows = [row for batch in batches for row in batch.tolist()]
        examples = [_example(*pair, filler) for pair in zip(rows, labels, strict=False)]
    else:
        examples = _as_loaded(evaluation, inputs if isinstance(inputs, Mapping) else evaluation.batch, filler)
    # In a few rows, the prompt may end with the answer by chance.
    if 2 * sum(each.gives_answer_away for each in examples) > sum(bool(each.answer) for each in examples):
        raise ValueError(
            "The input_ids hold the labelled answer, so the model generated what follows the answer. To "
            "evaluate generation, give the prompt alone as input_ids and the answer alone as labels. For "
            "teacher-forced scores on this data, set predict_with_generate=False."
        )
    prompts = _prompts_of([_words(row, filler) for row in labels], examples)
    stripped = []
    for output in outputs:
        starts = torch.tensor([_start(row, next(prompts), filler) for row in output.ids.tolist()])
        in_prompt = torch.arange(output.ids.shape[1]) < starts[:, None]
        stripped.append(output._replace(ids=output.ids.masked_fill(in_prompt, -100)))
    return stripped


def _words(row: list[int], filler: set[int]) -> Row:
    return tuple(token for token in row if token >= 0 and token not in filler)


def _example(inputs: list[int], labels: list[int], filler: set[int]) -> _Example:
    prompt, answer = _words(inputs, filler), _words(labels, filler)
    in_place = _words([label for token, label in zip(inputs, labels, strict=False) if token == label], filler)
    return _Example(prompt, answer, bool(answer) and answer in (in_place, prompt[-len(answer) :]))


def _as_loaded(evaluation: Evaluation, batch: Any, filler: set[int]) -> list[_Example]:
    """All ranks' rows of the current batch or, after the loop, of a second pass over the data."""
    from accelerate.utils import gather_object

    batches = [batch] if evaluation.trainer.args.batch_eval_metrics else evaluation.loader
    examples: list[_Example] = []
    # A loader draws a seed, which must not change the rest of the training. It raises on a spent stream.
    with torch.random.fork_rng(devices=[]), suppress(ValueError):
        for each in () if batches is None else batches:
            if not isinstance(each, Mapping) or "labels" not in each:
                break
            labels = each["labels"].tolist()
            inputs = each["input_ids"].tolist() if "input_ids" in each else [[]] * len(labels)
            examples += gather_object([_example(*pair, filler) for pair in zip(inputs, labels, strict=True)])
    return examples


def _prompts_of(answers: list[Row], examples: list[_Example]) -> Iterator[Row]:
    """The prompt of each answer. If the examples came in another order, the answers must identify them."""
    if answers and answers == [each.answer for each in examples[: len(answers)]]:
        return (each.prompt for each in examples)
    prompts = {each.answer: each.prompt for each in examples}
    if (
        not answers
        or not prompts.keys() >= set(answers)
        or any(prompts[it.answer] != it.prompt for it in examples)
    ):
        raise ValueError(
            "A decoder-only model's predictions begin with their prompts, and TrainerMetrics cannot find "
            "each row's. Pass include_for_metrics=['inputs'] in the training arguments, and hand the "
            "EvalPrediction on with its inputs and labels."
        )
    return (prompts[answer] for answer in answers)


def _start(row: list[int], prompt: Row, filler: set[int]) -> int:
    """Where the continuation begins."""
    if not prompt or _words(row, filler)[: len(prompt)] != prompt:
        return 0
    places = [place for place, token in enumerate(row) if token >= 0 and token not in filler]
    return [*places, len(row)][len(prompt)]
