"""Generates for a `Trainer` that does not, and leaves its training as it would have been."""

import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import count
from typing import Any

import numpy as np
import torch

from .examples import Example
from .internals import Kind, forward_parameters, generating_part, kind_of, virtual_tokens
from .model_outputs import WatchedBatch, new_tokens
from .ranks import Ranks


@contextmanager
def keeping_random_state(trainer: Any) -> Iterator[None]:
    device, states = trainer.args.device, (random.getstate(), np.random.get_state())
    devices = [] if device.type == "cpu" else [device]
    if devices and trainer.args.world_size == 1:  # One process may use several GPUs.
        devices = list(range(torch.get_device_module(device).device_count()))
    try:
        with torch.random.fork_rng(devices, device_type=device.type):
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


class Generation:
    """One evaluation's calls of `model.generate`. Sampling starts from the same seeds at each evaluation."""

    def __init__(self, trainer: Any, ranks: Ranks, keywords: Mapping[str, Any]) -> None:
        self._trainer, self._ranks, self._keywords = trainer, ranks, keywords
        self._seeds = count(trainer.args.seed + ranks.own, ranks.count)

    def of_batch(self, step: WatchedBatch) -> list[tuple[np.ndarray, np.ndarray]]:
        """For a model whose input holds no part of the answer."""
        answer = (*step.label_names, "decoder_input_ids", "decoder_attention_mask")
        return self._generated({name: value for name, value in step.batch.items() if name not in answer})

    def of_prompts(self, step: WatchedBatch, examples: list[Example]) -> list[Example]:
        """A causal model's outputs for all ranks' `examples`, which the ranks share out."""
        for name in step.batch.keys() & forward_parameters(self._trainer.model):
            if torch.is_tensor(step.batch[name]) and step.batch[name].is_floating_point():
                raise ValueError(f"generate= takes prompts of text alone, but the batch holds {name}.")
        size = 1 if self._padding_changes_outputs() else self._trainer.args.per_device_eval_batch_size
        ranks, done = self._ranks, list[Example]()
        while todo := examples[len(done) : len(done) + size * ranks.count]:
            share = -(-len(todo) // ranks.count)
            own = todo[ranks.own * share : (ranks.own + 1) * share]
            # A sharded model needs every rank in every call, so an idle rank generates too.
            prompts = [each.inputs for each in own or todo[:1]]
            rows = self._generated(_left_padded(prompts, self._trainer.args.device))
            outputs = ranks.gathered([output for _, output in rows] if own else [])
            refuse_other_count(len(outputs), len(todo))
            done += [each._replace(output=output) for each, output in zip(todo, outputs, strict=True)]
        return done

    def _padding_changes_outputs(self) -> bool:
        """Whether a prompt's padding would count as length or as n-grams, or move its tokens' positions."""
        model = self._trainer.model
        config = self._keywords.get("generation_config") or generating_part(model).generation_config

        def is_set(name: str) -> bool:
            return bool(self._keywords.get(name, getattr(config, name)))

        return (
            is_set("min_length")
            or is_set("no_repeat_ngram_size")
            or (is_set("max_length") and not is_set("max_new_tokens"))
            or "position_ids" not in forward_parameters(model)
            or virtual_tokens(model) > 0
        )

    def _generated(self, inputs: dict[str, Any]) -> list[tuple[np.ndarray, np.ndarray]]:
        model, keywords = self._trainer.model, self._keywords
        part = generating_part(model)
        if "generation_config" not in keywords and kind_of(part) is not Kind.CTC:
            keywords = {"use_cache": True, **keywords}  # Training turns the cache off.
        # FSDP 1 gathers its outermost parameters only in `forward`, which `generate` goes around.
        fsdp: Any = getattr(sys.modules.get("torch.distributed.fsdp"), "FullyShardedDataParallel", ())
        whole = nullcontext()
        if isinstance(model, fsdp):
            whole = fsdp.summon_full_params(model, recurse=False, writeback=False)
        with keeping_random_state(self._trainer), torch.no_grad(), whole:
            torch.manual_seed(next(self._seeds))
            return new_tokens(part, inputs.get("input_ids"), model.generate(**inputs, **keywords))


def _left_padded(prompts: list[np.ndarray], device: torch.device) -> dict[str, torch.Tensor]:
    """Pads a row with its first token, since `repetition_penalty` sees the padding in transformers 4."""
    width = max(map(len, prompts))
    ids = [np.pad(row, (width - len(row), 0), "edge") for row in prompts]
    mask = [np.arange(width) >= width - len(row) for row in prompts]
    return {
        "input_ids": torch.tensor(np.stack(ids), dtype=torch.int64, device=device),
        "attention_mask": torch.tensor(np.stack(mask), dtype=torch.int64, device=device),
    }


def refuse_other_count(outputs: int, rows: int) -> None:
    if outputs != rows:
        raise ValueError(
            f"The model generated {outputs} outputs for {rows} rows of labels; expected one for each. "
            "Evaluate with num_return_sequences=1."
        )
