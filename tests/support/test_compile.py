"""Calls on tensors trace under `torch.compile(fullgraph=True)`, as one operator that equals eager."""

import copy
import gc
from functools import partial
from itertools import count

import numpy as np
import pytest
import torch
from torch.nn.parallel import DistributedDataParallel

import tensor_metrics as tm
from tensor_metrics import functional
from tensor_metrics.support import compile_operator
from tests.helpers.contract import METRICS
from tests.helpers.gpu import CUDA, needs_cuda
from tests.helpers.inputs import RULE, assert_same, padded, similar_rows
from tests.helpers.subclass import Tracking

DEVICE = "cuda" if CUDA else "cpu"
pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore")]


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def batch(rows, width, device=DEVICE):
    preds, target = similar_rows(rows, width, seed=rows, words=5, references=1)
    return padded(preds, device), padded(target, device)[:, 0]


SHAPES = [(5, 12), (7, 19), (9, 15)]


def compiled(step, backend="aot_eager"):
    """A step that raises if it meets a graph break, or has to be compiled a second time."""
    run, calls = torch.compile(step, backend=backend, fullgraph=True, dynamic=True), count()

    def once(*inputs):
        with torch.compiler.set_stance("fail_on_recompile" if next(calls) else "default"):
            return run(*inputs)

    return once


CALLS = {
    "sentence_bleu": {"n_gram": 3, "smoothing": "floor", "smoothing_value": 0.3, "ignore_token_ids": [4]},
    "corpus_bleu": {"score_dtype": torch.float64},
    "pairwise_bleu": {"weights": (0.5, 0.5)},
    "bleu_stats": {"n_gram": 2},
    "bleu_token_rewards": {},
    "sentence_rouge": {"rouge_key": "rouge2"},
    "sentence_meteor": {"stem_table": torch.tensor([0, 1, 2, 3, 3, 5])},
    "sentence_gleu": {},
    "corpus_error_rate": {},
    "sentence_chrf": {"tokenize": None},
    "pool_bleu": {},
    "self_bleu": {},
    "distinct_ngrams": {},
}


@pytest.mark.parametrize("name", CALLS)
def test_a_function_is_one_graph_for_all_shapes(name):
    function, options = getattr(functional, name), {**CALLS[name], **RULE}
    sides = 1 if name in ("self_bleu", "distinct_ngrams") else 2

    def step(preds, target):
        return function(*(preds + 0, target)[:sides], preds_mask=preds != 5, **options)

    run = compiled(step)
    for shape in SHAPES:
        assert_same(run(*batch(*shape)), step(*batch(*shape)))


@pytest.mark.parametrize(
    "name", [name for name, entry in METRICS.items() if torch.is_tensor(entry.batch()[0])]
)
def test_a_metric_is_one_graph_as_its_state_changes(name):
    def step(metric, preds, target):
        metric.update(preds.flip(0), target=target)
        return metric(preds, target) * 2

    run, ours, expected = compiled(step), *(METRICS[name].make().to(DEVICE) for _ in range(2))
    for shape in SHAPES:
        assert_same(run(ours, *batch(*shape)), step(expected, *batch(*shape)))
        assert_same(ours.compute(), expected.compute())
        if shape == SHAPES[0]:
            ours, expected = ours.clone(), expected.clone()
    assert ours.update_count == 6


def test_tensors_inside_an_argument_are_inputs_too():
    def step(preds, target):
        counted = functional.bleu_from_stats(functional.bleu_stats(preds, target, **RULE), n_gram=2)
        return counted, functional.pool_bleu(preds, [target[0], target[1]], **RULE)

    run = compiled(step)
    for shape in SHAPES:
        assert_same(run(*batch(*shape)), step(*batch(*shape)))


class Cleaner:
    def clean(self, text):
        return text.replace("a", "")


CLEANER = Cleaner()
MADE_IN_THE_STEP = {
    "a bound method": (lambda: {"tokenize": "none", "normalize": CLEANER.clean}, True),
    "a set": (lambda: {"ignore_token_ids": {4, 5}}, True),
    "a range": (lambda: {"ignore_token_ids": range(4, 6)}, True),
    "a lambda": (lambda: {"tokenize": lambda text: list(text)}, False),
    "a partial": (lambda: {"tokenize": partial(str.split, sep="a")}, False),
    "a NumPy number": (lambda: {"unk_token_id": np.int64(4)}, False),
}


@pytest.mark.parametrize("name", MADE_IN_THE_STEP)
def test_an_option_that_the_step_makes(name, t5_tokenizer):
    options, traces = MADE_IN_THE_STEP[name]

    def step(preds, target):
        return functional.sentence_gleu(preds, target, tokenizer=t5_tokenizer, **options())

    inputs = batch(5, 12)
    assert_same(torch.compile(step, backend="aot_eager", fullgraph=traces)(*inputs), step(*inputs))


def test_objects_are_found_in_a_frozen_heap(t5_tokenizer):
    tokenizer = copy.deepcopy(t5_tokenizer)

    def step(preds, target):
        return functional.sentence_gleu(
            preds, target, tokenizer=tokenizer, tokenize="none", normalize=CLEANER.clean
        )

    inputs = batch(5, 12)
    gc.freeze()
    try:
        assert_same(torch.compile(step, backend="aot_eager", fullgraph=True)(*inputs), step(*inputs))
    finally:
        gc.unfreeze()


def test_inference_mode_and_clones_of_a_collection():
    def step(scores, preds, target):
        with torch.inference_mode():
            return scores(preds, target)

    run, scores = (
        compiled(step),
        tm.MetricCollection([tm.TensorBLEU(**RULE), tm.TensorGLEU(**RULE)]).to(DEVICE),
    )
    for shape in SHAPES:
        ours, expected = scores.clone(), scores.clone()
        assert_same(run(ours, *batch(*shape)), step(expected, *batch(*shape)))
        assert_same(ours.compute(), expected.compute())


class Model(torch.nn.Module):
    def __init__(self, tokenizer):
        super().__init__()
        torch.manual_seed(0)
        self.embedding, self.tokenizer = torch.nn.Embedding(10, 10), tokenizer
        members = {"bleu": tm.TensorBLEU(**RULE), "rows": tm.TensorROUGE("rouge1", reduction="none", **RULE)}
        self.scores = tm.MetricCollection(
            members | {"same": tm.TensorBLEU(smoothing="floor", **RULE)}, prefix="a/"
        )
        self.text = tm.text.TextCHRF(tokenizer=tokenizer)

    def forward(self, labels):
        logits = self.embedding(labels.clamp(0, 9))
        preds, target = functional.teacher_forced(logits, labels, shift=True, tokenizer=self.tokenizer)
        self.scores.update(target, target)
        self.text.update(preds, target)
        scores = self.scores(preds, target)
        rewards = functional.bleu_token_rewards(target, target, tokenizer=self.tokenizer)
        return (logits[:, 1:].logsumexp(-1) * rewards[:, :-1]).sum() * (1 + scores["a/rows"].sum()), scores


def trained(model, run, device, shapes=SHAPES):
    """The scores of each step, the gradient, and the scores of all steps."""
    steps = []
    for shape in shapes:
        loss, scores = run(batch(*shape, device)[1])
        loss.backward()
        steps.append(scores)
    return steps, model.embedding.weight.grad, model.scores.compute(), model.text.compute()


def check_trained(actual, expected):
    torch.testing.assert_close(actual[1], expected[1])
    assert_same((actual[0], *actual[2:]), (expected[0], *expected[2:]))


# On a CPU, Inductor would spend most of a minute compiling the model's own C++.
@pytest.mark.parametrize("backend", ["aot_eager", "inductor"] if DEVICE == "cuda" else ["aot_eager"])
def test_a_training_step(t5_tokenizer, backend):
    ours, expected = (Model(t5_tokenizer).to(DEVICE) for _ in range(2))
    run = compiled(ours, backend)
    check_trained(trained(ours, run, DEVICE), trained(expected, expected, DEVICE))


@needs_cuda
def test_cuda_graphs_skip_no_update(t5_tokenizer):
    ours, expected = (Model(t5_tokenizer).cuda() for _ in range(2))
    run = torch.compile(ours, fullgraph=True, mode="reduce-overhead")
    shapes = [SHAPES[0]] * 5
    assert_same(trained(ours, run, "cuda", shapes)[2:], trained(expected, expected, "cuda", shapes)[2:])


def under_ddp(rank, world):
    torch.compiler.reset()
    ours, expected = Model("google-t5/t5-small"), Model("google-t5/t5-small")
    shapes = [(rows + rank, width) for rows, width in SHAPES]
    run = torch.compile(DistributedDataParallel(ours), backend="aot_eager", dynamic=True)
    check_trained(
        trained(ours, run, "cpu", shapes), trained(expected, DistributedDataParallel(expected), "cpu", shapes)
    )


@pytest.mark.xdist_group("ranks")
def test_under_ddp(two_ranks):
    two_ranks.run(under_ddp)


def test_what_cannot_trace_is_a_graph_break():
    metric, own = tm.TensorBLEU(**RULE), Tracking()

    def step(preds):
        return (
            metric(preds + 0, [[3, 4, 5, 6]])
            + own(preds, preds)[0]
            + functional.corpus_bleu([["a"] * 4], [["a"] * 4])
        )

    preds = torch.tensor([[3, 4, 5, 6]])
    assert torch.compile(step, backend="eager")(preds) == step(preds)
    assert (metric.update_count, own.update_count) == (2, 2)


def test_a_refused_batch_raises_as_in_eager_and_loses_nothing():
    metric = tm.TensorBLEU(**RULE)
    run = torch.compile(lambda preds, target: metric(preds, target), backend="aot_eager", fullgraph=True)
    preds, target = batch(5, 12, "cpu")
    score = run(preds, target)
    with pytest.raises(ValueError, match="batch sizes must be equal"):
        run(preds, target[:3].clone())
    assert metric.compute() == score


def test_inductors_disk_cache_never_serves_another_calls_graph(monkeypatch):
    preds, target = batch(5, 12)
    for options in ({"n_gram": 2}, {"n_gram": 3}, {"n_gram": 3, "score_dtype": torch.float64}):
        # As in a new process, which has only the disk in common with the last.
        torch.compiler.reset()
        monkeypatch.setattr(compile_operator, "_calls", {})
        monkeypatch.setattr(compile_operator, "_objects", [])
        step = partial(lambda options: functional.sentence_bleu(preds, target, **options, **RULE), options)
        assert_same(compiled(step, "inductor")(), step())


def test_inductor_keeps_updates_and_their_order():
    def step(metric, preds, target):
        metric.update(preds, target)
        metric.update(target, preds)
        return metric(target, target)

    run = compiled(step, "inductor")
    ours, expected = (tm.TensorBLEU(reduction="none", **RULE).to(DEVICE) for _ in range(2))
    for shape in SHAPES:
        assert_same(run(ours, *batch(*shape)), step(expected, *batch(*shape)))
    assert_same(ours.compute(), expected.compute())
