"""Generates for a `Trainer` that does not, and leaves its training as it would have been."""

import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from itertools import count
from typing import Any

import numpy as np
import torch

from .examples import Example
from .internals import Kind, forward_parameters, generating_part, kind_of, virtual_tokens
from .model_outputs import WatchedBatch, new_tokens
from .ranks import Ranks

# The options of `generate` that take a prompt's padding for part of the prompt.
_SEE_PADDING = "min_length", "no_repeat_ngram_size", "encoder_no_repeat_ngram_size", "penalty_alpha"
# Those that turn on assisted generation, which refuses a batch.
_ASSISTED = "prompt_lookup_num_tokens", "assistant_model", "assistant_early_exit", "use_mtp"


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
        inputs = {name: value for name, value in step.batch.items() if name not in answer}
        if not self._is_set(*_ASSISTED):
            return self._generated(inputs)
        rows = (
            {
                name: value[row : row + 1] if torch.is_tensor(value) else value
                for name, value in inputs.items()
            }
            for row in range(len(step.labels))
        )
        return [pair for row in rows for pair in self._generated(row)]

    def of_prompts(self, step: WatchedBatch, examples: list[Example]) -> list[Example]:
        """A causal model's outputs for all ranks' `examples`, which the ranks share out."""
        for name in step.batch.keys() & forward_parameters(self._trainer.model):
            if torch.is_tensor(step.batch[name]) and step.batch[name].is_floating_point():
                raise ValueError(f"generate= takes prompts of text alone, but the batch holds {name}.")
        is_singly = self._is_set(*_ASSISTED) or self._padding_changes_outputs()
        size = 1 if is_singly else self._trainer.args.per_device_eval_batch_size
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

    def _is_set(self, *names: str) -> bool:
        """Whether a keyword sets one of the options or, without that keyword, any configuration does.

        Which of them fills the gaps in another depends on the version of transformers.
        """
        model = self._trainer.model
        part = generating_part(model)
        configs = self._keywords.get("generation_config"), _config_of(model), _config_of(part), part.config
        return any(
            self._keywords.get(name, getattr(config, name, None)) for name in names for config in configs
        )

    def _padding_changes_outputs(self) -> bool:
        """Whether a prompt's padding would count as length or as n-grams, or move its tokens' positions."""
        model = self._trainer.model
        # Where it is sure to apply, `max_new_tokens` replaces `max_length`.
        config = self._keywords.get("generation_config") or _config_of(model)
        limits_new_tokens = self._keywords.get("max_new_tokens", getattr(config, "max_new_tokens", None))
        return (
            self._is_set(*_SEE_PADDING)
            or (self._is_set("max_length") and not limits_new_tokens)
            or "position_ids" not in forward_parameters(model)
            or virtual_tokens(model) > 0
        )

    def _generated(self, inputs: dict[str, Any]) -> list[tuple[np.ndarray, np.ndarray]]:
        trainer, model = self._trainer, self._trainer.model
        part = generating_part(model)
        keywords = self._keywords if kind_of(part) is Kind.CTC else _with_cache(self._keywords)
        # FSDP 1 gathers its outermost parameters only in `forward`, which `generate` goes around.
        fsdp: Any = getattr(sys.modules.get("torch.distributed.fsdp"), "FullyShardedDataParallel", ())
        whole = nullcontext()
        if isinstance(model, fsdp):
            whole = fsdp.summon_full_params(model, recurse=False, writeback=False)
        # Accelerate puts autocast around `forward` alone, and transformers 4 has its own for the CPU.
        with (
            trainer.accelerator.autocast(),
            trainer.compute_loss_context_manager(),
            keeping_random_state(trainer),
            torch.no_grad(),
            whole,
        ):
            torch.manual_seed(next(self._seeds))
            return new_tokens(part, inputs.get("input_ids"), model.generate(**inputs, **keywords))


def _config_of(model: Any) -> Any:
    return getattr(model, "generation_config", None)


def _with_cache(keywords: Mapping[str, Any]) -> Mapping[str, Any]:
    """Training turns the model's cache off, so it is turned on unless the user has chosen."""
    if (config := deepcopy(keywords.get("generation_config"))) is None:
        return {"use_cache": True, **keywords}
    config.use_cache = config.use_cache is not False
    return {**keywords, "generation_config": config}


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
