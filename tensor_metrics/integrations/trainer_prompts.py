"""Takes the prompts off what a decoder-only model generated in a Hugging Face `Trainer`."""

from collections.abc import Mapping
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
    if labels and len(labels) != (generated := sum(len(output.ids) for output in outputs)):
        raise ValueError(
            f"The model generated {generated} outputs for {len(labels)} rows of labels; expected one for "
            "each. Evaluate with num_return_sequences=1."
        )
    batches = inputs if isinstance(inputs, list) else [inputs]
    # The model's main input may be an image, and with `batch_eval_metrics` it is only this rank's.
    if all(isinstance(batch, np.ndarray) and batch.ndim == 2 for batch in batches):
        rows = [row for batch in batches for row in batch.tolist()]
        examples = [_example(*pair, filler) for pair in zip(rows, labels, strict=False)]
    else:
        evaluation = evaluation._replace(batch=inputs) if isinstance(inputs, Mapping) else evaluation
        examples = evaluation.loaded_rows(lambda batch: _examples(batch, filler))
    # In a few rows, the prompt may end with the answer by chance.
    if 2 * sum(each.gives_answer_away for each in examples) > sum(bool(each.answer) for each in examples):
        raise ValueError(
            "The input_ids hold the labelled answer, so the model generated what follows the answer. To "
            "evaluate generation, give the prompt alone as input_ids and the answer alone as labels. The "
            "Trainer still computes a loss, so pad both to one width: set tokenizer.padding_side='left', use "
            "DataCollatorForSeq2Seq(tokenizer, padding='max_length', max_length=width), and add that width "
            "to generation_max_length. For teacher-forced scores on this data, set "
            "predict_with_generate=False."
        )
    found = matched([words(row, filler) for row in labels], [(it.answer, it.prompt) for it in examples])
    if not found:
        raise ValueError(
            "A decoder-only model's predictions begin with their prompts, and TrainerMetrics cannot find "
            "each row's. Pass include_for_metrics=['inputs'] in the training arguments, and hand the "
            "EvalPrediction on with its inputs and labels."
        )
    prompts = iter(found)
    stripped = []
    for output in outputs:
        starts = torch.tensor([_start(row, next(prompts), filler) for row in output.ids.tolist()])
        in_prompt = torch.arange(output.ids.shape[1]) < starts[:, None]
        stripped.append(output._replace(ids=output.ids.masked_fill(in_prompt, -100)))
    return stripped


def word_places(row: list[int], filler: set[int]) -> list[int]:
    return [place for place, token in enumerate(row) if token >= 0 and token not in filler]


def words(row: list[int], filler: set[int]) -> Row:
    return tuple(row[place] for place in word_places(row, filler))


def _example(inputs: list[int], labels: list[int], filler: set[int]) -> _Example:
    prompt, answer = words(inputs, filler), words(labels, filler)
    in_place = words([label for token, label in zip(inputs, labels, strict=False) if token == label], filler)
    return _Example(prompt, answer, bool(answer) and answer in (in_place, prompt[-len(answer) :]))


def _examples(batch: Any, filler: set[int]) -> list[_Example]:
    labels = batch["labels"].tolist()
    inputs = batch["input_ids"].tolist() if "input_ids" in batch else [[]] * len(labels)
    return [_example(*pair, filler) for pair in zip(inputs, labels, strict=True)]


def matched(answers: list[Row], loaded: list[tuple[Row, Any]]) -> list[Any]:
    """What was loaded with each answer, or nothing. In another order, the answers must identify it."""
    if answers == [answer for answer, _ in loaded[: len(answers)]]:
        return [value for _, value in loaded[: len(answers)]]
    values = dict(loaded)
    if not values.keys() >= set(answers) or any(values[answer] != value for answer, value in loaded):
        return []
    return [values[answer] for answer in answers]


def _start(row: list[int], prompt: Row, filler: set[int]) -> int:
    """Where the continuation begins."""
    if not prompt or words(row, filler)[: len(prompt)] != prompt:
        return 0
    return [*word_places(row, filler), len(row)][len(prompt)]
