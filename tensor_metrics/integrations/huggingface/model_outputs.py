"""What the model computed in one of a `Trainer`'s evaluation steps."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...scores.teacher_forcing import argmax
from ...support.public_calls import eager
from .examples import NOTHING, on_host
from .internals import Kind, generating_part, kind_of, prepared_inputs, virtual_tokens


def logits_in(outputs: Any) -> Any:
    if isinstance(outputs, tuple | list):
        # Losses come before the logits, and hidden states after them.
        return next((each for each in outputs if getattr(each, "ndim", 0) > 1), None)
    return outputs.get("logits") if isinstance(outputs, Mapping) else getattr(outputs, "logits", outputs)


def without_virtual_tokens(model: Any, ids: Any, labels: Any) -> Any:
    extra = virtual_tokens(model)
    return ids[:, extra:] if ids.shape[1] == extra + labels.shape[1] else ids


class WatchedBatch:
    """One batch. `generated` has a prompt and a new output for each row that the step generated."""

    def __init__(self, trainer: Any, model: Any, inputs: Mapping[str, Any]) -> None:
        # A copy, since Trainers add and remove entries.
        self.batch, self.generated = dict(inputs), list[tuple[np.ndarray, np.ndarray]]()
        self.label_names = ["shift_labels", "labels", *trainer.label_names]
        self.labels: Any = next((inputs[it] for it in self.label_names if inputs.get(it) is not None), None)
        self._trainer, self._model, self._argmaxes = trainer, model, list[Tensor]()

    def prepared(self) -> "WatchedBatch":
        """The batch as the model gets it, for a call of the model that the Trainer does not make."""
        return WatchedBatch(self._trainer, self._model, prepared_inputs(self._trainer, self.batch))

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Note what the model's `forward` and `generate` return, whatever the Trainer makes of that."""
        part = generating_part(self._trainer.model)
        attributes = {} if part is None else vars(part)
        earlier = attributes.get("generate")
        if part is not None:
            attributes["generate"] = self._watched_generate(part)
        try:
            with self._model.register_forward_hook(self._note_forward, with_kwargs=True):
                yield
        finally:
            attributes.pop("generate", None)
            attributes.update({"generate": earlier} if earlier else {})

    @eager
    def _note_forward(self, model: Any, args: Any, kwargs: Any, outputs: Any) -> None:
        main = self.batch.get(getattr(self._trainer.model, "main_input_name", "input_ids"))
        is_this_batch = main is None or any(each is main for each in (*args, *kwargs.values()))
        if is_this_batch and getattr(logits := logits_in(outputs), "ndim", 0) == 3:
            self._argmaxes.append(argmax(logits.detach()))

    def _watched_generate(self, part: Any) -> Any:
        generate = part.generate

        @wraps(generate)
        def watched(*args: Any, **kwargs: Any) -> Any:
            output = generate(*args, **kwargs)
            prompts = kwargs.get("input_ids", kwargs.get("inputs", args[0] if args else None))
            self.generated += new_tokens(part, prompts, output)
            return output

        return watched

    def argmax(self) -> Tensor:
        """The model's choice at each position. A step that built no logits costs one more forward pass."""
        if len(self._argmaxes) != 1:
            kind, inputs = kind_of(self._trainer.model), self.prepared().batch
            if kind is not Kind.ALIGNED:  # Given labels, a fused loss builds no logits.
                inputs = {name: value for name, value in inputs.items() if name not in self.label_names}
            with torch.no_grad(), self._trainer.compute_loss_context_manager():
                # With a cache, transformers lets packed examples attend to each other.
                logits = logits_in(
                    self._model(**inputs, **{"use_cache": False} if kind is Kind.CAUSAL else {})
                )
            if getattr(logits, "ndim", 0) != 3:
                raise TypeError(
                    "TrainerMetrics needs a model with logits of shape (batch, length, vocabulary)."
                )
            self._argmaxes = [argmax(logits)]
        return without_virtual_tokens(self._trainer.model, self._argmaxes[0], self.labels)


def new_tokens(model: Any, prompts: Any, output: Any) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each prompt and its output, from what `generate` took and returned. Audio and images are no prompt."""
    ids = on_host(output["sequences"] if isinstance(output, Mapping) else output)
    if not isinstance(prompts, Tensor) or prompts.is_floating_point():
        return [(NOTHING, row) for row in ids]
    prompts = on_host(prompts).repeat(len(ids) // len(prompts), 0)
    if kind_of(model) is Kind.CAUSAL:
        if not np.array_equal(ids[:, : prompts.shape[1]], prompts):
            raise ValueError(f"The output of {type(model).__name__}.generate does not begin with its prompt.")
        ids = ids[:, prompts.shape[1] :]
    return list(zip(prompts, ids, strict=True))
