"""A forked child inherits PyTorch's thread pool without its threads, and must not wait for them."""

import multiprocessing
import pickle
import subprocess
import sys

import pytest
import torch

import tensor_metrics as tm
from tensor_metrics import functional, rewards, use_backend
from tensor_metrics.text import TextCHRF, TextCIDEr
from tests.helpers.inputs import ROOT, RULE

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork"),
    pytest.mark.usefixtures("two_threads"),
]

# PyTorch uses its threads from 32,768 elements on.
SHORT, SHORT_TARGET = torch.randint(3, 40, (2, 4000, 10), generator=torch.Generator().manual_seed(0))
LONG, LONG_TARGET = torch.randint(3, 400, (2, 256, 512), generator=torch.Generator().manual_seed(0))
MASK, NARROW = LONG > 9, (LONG.int(), LONG_TARGET.int())
TEXT, TEXT_TARGET = (
    [" ".join(map(str, row)) for row in side[:2000].tolist()] for side in (SHORT, SHORT_TARGET)
)
LOGITS, GROUPS = torch.rand(4000, 10, 5), SHORT.view(1000, 4, 10)


def fed(cls=tm.TensorBLEU, preds=SHORT):
    metric = cls(keep_samples=True, **RULE)
    metric.update(preds, SHORT_TARGET)
    metric.update(preds, SHORT_TARGET)
    return metric


def merged():
    metric = fed()
    metric.merge_state(fed())
    return metric.compute()


def restored():
    saved, loaded = fed(), tm.TensorBLEU(keep_samples=True, **RULE)
    saved.persistent(True)
    loaded.load_state_dict(saved.state_dict())
    return loaded.compute()


BY_ROW = ["sentence_bleu", "corpus_bleu", "sentence_rouge", "sentence_meteor", "sentence_gleu"]
BY_ROW += ["sentence_error_rate", "bleu_token_rewards"]
CALLS = {
    **{name: lambda name=name: getattr(functional, name)(SHORT, SHORT_TARGET, **RULE) for name in BY_ROW},
    "masked": lambda: functional.sentence_bleu(LONG, LONG_TARGET, preds_mask=MASK, **RULE),
    "int32": lambda: functional.sentence_bleu(*NARROW, **RULE),
    "from stats": lambda: functional.bleu_from_stats(functional.bleu_stats(SHORT, SHORT_TARGET, **RULE)),
    "pairwise": lambda: functional.pairwise_bleu(GROUPS, GROUPS, **RULE),
    "self_bleu": lambda: functional.self_bleu(SHORT, **RULE),
    "distinct": lambda: fed(tm.TensorDistinct).compute(),
    "teacher_forced": lambda: functional.teacher_forced(LOGITS, SHORT, shift=True, **RULE),
    "chrf": lambda: TextCHRF()(TEXT, TEXT_TARGET),
    "pool": lambda: tm.TensorPoolBLEU(SHORT_TARGET, **RULE)(SHORT),
    "corpus": lambda: TextCIDEr(TEXT_TARGET)(TEXT, TEXT_TARGET),
    "collection": lambda: tm.MetricCollection([fed(), fed(tm.TensorSelfBLEU)]).compute()["TensorSelfBLEU"],
    "analysis": lambda: (fed().compute_rows(), fed().compute_by([0, 1] * 4000)[1], *fed().compute_stats()),
    "interval": lambda: fed().confidence_interval(resamples=20),
    "compare": lambda: tm.compare(fed(), fed(preds=SHORT_TARGET), resamples=20),
    "paired_test": lambda: tm.paired_test(fed(), fed(preds=SHORT_TARGET), resamples=20),
    "copies": lambda: (fed().clone().compute(), pickle.loads(pickle.dumps(fed())).cpu().compute()),
    "merge_state": merged,
    "state_dict": restored,
    "tally": lambda: fed().tally,
    "reward": lambda: rewards.CIDErReward(corpus=TEXT_TARGET).score(TEXT, TEXT_TARGET),
}


def run(name, backend):
    with use_backend(backend):
        result = CALLS[name]()
    parts = result if isinstance(result, tuple) else [result]
    return [
        each.tolist() if isinstance(each, torch.Tensor) else each for each in parts
    ], torch.get_num_threads()


@pytest.mark.parametrize("backend", ["numba", "torch"])
@pytest.mark.parametrize("name", CALLS)
def test_in_a_forked_pool(name, backend):
    LONG.add(1)  # Starts the threads.
    expected, _ = run(name, backend)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(run, (name, backend)).get(timeout=60) == (
            expected,
            2,
        )


def test_datasets_map():
    datasets = pytest.importorskip("datasets")
    expected = functional.self_bleu(SHORT, **RULE).tolist()
    data = datasets.Dataset.from_dict({"ids": SHORT.tolist() * 2}).map(
        lambda batch: {"score": functional.self_bleu(batch["ids"], **RULE).tolist()},
        batched=True,
        batch_size=len(SHORT),
        num_proc=2,
    )
    assert list(data["score"]) == expected * 2


IMPORTING_AFTER_THE_FORK = """
import os, signal, torch
torch.set_num_threads(2)
ids = torch.arange(2**17).view(256, 512).add(3)
if os.fork():
    raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
signal.alarm(120)
from tensor_metrics import functional, use_backend
with use_backend("torch"):
    print(functional.corpus_bleu(ids, ids, pad_token_id=0, eos_token_id=1).item(), torch.get_num_threads())
"""


def test_a_child_forked_before_the_import():
    printed = subprocess.check_output([sys.executable, "-c", IMPORTING_AFTER_THE_FORK], cwd=ROOT, text=True)
    assert printed.split() == ["1.0", "2"]
