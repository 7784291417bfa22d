"""Generates for a `Trainer` that does not, and leaves its training as it would have been."""

import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from inspect import signature
from itertools import count
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from .trainer_examples import Example
from .trainer_internals import generating_part
from .trainer_ranks import Ranks
from .trainer_step import Step, new_tokens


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

    def of_batch(self, step: Step) -> list[tuple[np.ndarray, np.ndarray]]:
        """For a model whose input holds no part of the answer."""
        answer = (*step.label_names, "decoder_input_ids", "decoder_attention_mask")
        return self._generated({name: value for name, value in step.batch.items() if name not in answer})

    def of_prompts(self, step: Step, examples: list[Example]) -> list[Example]:
        """A causal model's outputs for all ranks' `examples`, which the ranks share out."""
        ranks, part = self._ranks, generating_part(self._trainer.model)
        for name in step.batch.keys() & signature(part.forward).parameters.keys():
            if torch.is_tensor(step.batch[name]) and step.batch[name].is_floating_point():
                raise ValueError(f"generate= takes prompts of text alone, but the batch holds {name}.")
        size, done = self._trainer.args.per_device_eval_batch_size, list[Example]()
        pad = max(part.generation_config.pad_token_id or 0, 0)
        while todo := examples[len(done) : len(done) + size * ranks.count]:
            share = -(-len(todo) // ranks.count)
            own = todo[ranks.own * share : (ranks.own + 1) * share]
            # A sharded model needs every rank in every call, so an idle rank generates too.
            prompts = [torch.tensor(each.inputs).long() for each in own or todo[:1]]
            ids = pad_sequence(prompts, True, -1, "left").to(self._trainer.args.device)
            rows = self._generated(
                {"input_ids": ids.masked_fill(ids < 0, pad), "attention_mask": (ids >= 0).long()}
            )
            outputs = ranks.gathered([output for _, output in rows] if own else [])
            refuse_other_count(len(outputs), len(todo))
            done += [each._replace(output=output) for each, output in zip(todo, outputs, strict=True)]
        return done

    def _generated(self, inputs: dict[str, Any]) -> list[tuple[np.ndarray, np.ndarray]]:
        model, keywords = self._trainer.model, self._keywords
        part = generating_part(model)
        if "generation_config" not in keywords and not hasattr(part.config, "ctc_loss_reduction"):
            keywords = {"use_cache": True, **keywords}  # Training turns the cache off.
        # FSDP 1 gathers its outermost parameters only in `forward`, which `generate` goes around.
        fsdp: Any = getattr(sys.modules.get("torch.distributed.fsdp"), "FullyShardedDataParallel", ())
        whole = fsdp.summon_full_params(model, False, False) if isinstance(model, fsdp) else nullcontext()
        with keeping_random_state(self._trainer), torch.no_grad(), whole:
            torch.manual_seed(next(self._seeds))
            return new_tokens(part, inputs.get("input_ids"), model.generate(**inputs, **keywords))


def refuse_other_count(outputs: int, rows: int) -> None:
    if outputs != rows:
        raise ValueError(
            f"The model generated {outputs} outputs for {rows} rows of labels; expected one for each. "
            "Evaluate with num_return_sequences=1."
        )
