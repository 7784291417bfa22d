"""Tensors on an Apple GPU are counted on the host. A stand-in for such a tensor shows what reaches it."""

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from tensor_metrics import functional, rewards
from tensor_metrics.text import TextBLEU
from tests.helpers.contract import METRICS, PREDS, TARGET
from tests.helpers.inputs import RULE, padded

MPS = torch.device("mps", 0)
# What describes, views or copies a tensor, and operators that every release has for this device.
AVAILABLE = {
    *("__get__", "__len__", "__getitem__", "__iter__", "dim", "numel", "size", "is_floating_point"),
    *(
        "is_contiguous",
        "contiguous",
        "detach",
        "reshape",
        "view",
        "unbind",
        "long",
        "clone",
        "tolist",
        "argmax",
        "cat",
    ),
}


class OnMps(torch.Tensor):
    """Lies on the host, and reports otherwise."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    device, is_cpu, is_mps = MPS, False, True


def on_mps(tensor):
    assert tensor.dtype is not torch.float64, "an Apple GPU has no float64"
    return tensor.as_subclass(OnMps)


def on_host(value):
    return tree_map_only(OnMps, lambda tensor: tensor.as_subclass(torch.Tensor), value)


class AppleGpu(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        given = tree_leaves((args, kwargs))
        stays = any(isinstance(each, OnMps) for each in given)
        devices = [each for each in given if isinstance(each, torch.device)]
        if devices or name == "cpu":
            stays = MPS in devices
            args, kwargs = tree_map_only(torch.device, lambda _: torch.device("cpu"), (args, kwargs))
        elif stays:
            assert name in AVAILABLE, f"{name} ran on the device"
            assert all(isinstance(it, OnMps) for it in given if isinstance(it, torch.Tensor)), "mixed devices"
        result = function(*on_host(args), **on_host(kwargs))
        return tree_map_only(torch.Tensor, on_mps, result) if stays and name != "__get__" else result


IDS, REFERENCES = padded(PREDS), padded(TARGET)
ONE, MASK, LOGITS = REFERENCES[:, 0], IDS != 4, torch.rand(*IDS.shape, 9)
PAIRED = ["bleu_stats", "bleu_token_rewards", "corpus_bleu", "corpus_gleu"]
PAIRED += ["sentence_bleu", "sentence_gleu", "sentence_meteor", "sentence_rouge"]
ON_TEXT = ["sentence_ter", "corpus_ter", "sentence_exact_match", "sentence_f1"]
INPUTS = {
    **dict.fromkeys(PAIRED, (IDS, REFERENCES)),
    **dict.fromkeys(["corpus_error_rate", "sentence_error_rate", "pairwise_bleu", "pool_bleu"], (IDS, ONE)),
    **dict.fromkeys(["corpus_chrf", "sentence_chrf", "pairwise_chrf", "pairwise_rouge"], (IDS, ONE)),
    **dict.fromkeys(ON_TEXT, (IDS, ONE)),
    **dict.fromkeys(["self_bleu", "distinct_ngrams"], (IDS,)),
    "sentence_cider": (IDS, REFERENCES, REFERENCES),
}


def assert_same_on_the_device(call, *inputs, comes_back=True):
    expected = tree_leaves(call(*inputs))
    inputs = tree_map_only(torch.Tensor, on_mps, inputs)
    with AppleGpu():
        results = tree_leaves(call(*inputs))
    assert not comes_back or all(isinstance(each, OnMps) for each in results)
    torch.testing.assert_close(on_host(results), expected, rtol=0, atol=0)


def test_every_function_is_covered():
    others = {"bleu_from_stats", "teacher_forced", "build_stem_table", "BleuStats", "RougeScore"}
    others |= {"align", "Alignment", "Alignments"}
    assert {*INPUTS, *others} == set(functional.__all__)


@pytest.mark.parametrize("name", INPUTS)
def test_functions(name, t5_tokenizer):
    options = {"tokenizer": t5_tokenizer} if "chrf" in name or name in ON_TEXT else RULE
    assert_same_on_the_device(
        lambda mask, *inputs: getattr(functional, name)(*inputs, preds_mask=mask, **options),
        MASK,
        *INPUTS[name],
    )


def test_logits_and_statistics():
    assert_same_on_the_device(
        lambda logits, labels, mask: functional.teacher_forced(logits, labels, mask=mask, shift=True, **RULE),
        *(LOGITS, IDS, MASK),
    )
    assert_same_on_the_device(
        lambda *pair: functional.align(*pair, None, **RULE).hits, IDS, ONE, comes_back=False
    )
    assert_same_on_the_device(functional.bleu_from_stats, functional.bleu_stats(IDS, ONE, **RULE))


def test_lists_of_rows():
    rows = [row[row >= 0] for row in IDS]
    assert_same_on_the_device(lambda *pair: functional.sentence_bleu(*pair, **RULE), rows, rows[::-1])


def test_a_stem_table():
    assert_same_on_the_device(
        lambda preds, target, table: functional.sentence_meteor(preds, target, stem_table=table, **RULE),
        *(IDS, ONE, torch.tensor([0, 1, 2, 3, 3])),
    )


@pytest.mark.parametrize("name", [name for name, entry in METRICS.items() if "pad_token_id" in entry.options])
def test_classes(name):
    entry = METRICS[name]
    assert_same_on_the_device(
        lambda ids, *pair: entry.make(keep_samples=True)(*pair, sample_ids=ids),
        *(torch.arange(len(IDS)), *entry.batch()),
        comes_back=False,
    )


def test_text_and_rewards(t5_tokenizer):
    def score(preds, target):
        return (
            TextBLEU(tokenizer=t5_tokenizer)(preds, target),
            rewards.BLEUReward(**RULE).score(None, target, preds),
        )

    assert_same_on_the_device(score, IDS, ONE, comes_back=False)
