"""What only a GPU can show: graphs, streams, autocast and NCCL."""

from functools import cache, partial

import pytest
import torch
import torch.distributed as dist

from tensor_metrics import TensorCIDEr, functional
from tensor_metrics.kernels import backend
from tests.helpers.contract import METRICS
from tests.helpers.gpu import GPU_ONLY
from tests.helpers.inputs import RULE, padded, similar_rows

pytestmark = GPU_ONLY

CALLS = {
    "sentence_bleu": partial(functional.sentence_bleu, **RULE),
    "corpus_bleu": partial(functional.corpus_bleu, **RULE),
    "rougeL": partial(functional.sentence_rouge, rouge_key="rougeL", **RULE),
    "sentence_meteor": partial(functional.sentence_meteor, **RULE),
    "bleu_token_rewards": partial(functional.bleu_token_rewards, **RULE),
    "self_bleu": lambda preds, target: functional.self_bleu(preds, **RULE),
    "distinct_ngrams": lambda preds, target: functional.distinct_ngrams(preds, **RULE),
}
INDEXING = {
    "pool_bleu": lambda preds, target: functional.pool_bleu(preds, target[:, 0], **RULE),
    "sentence_cider": lambda preds, target: functional.sentence_cider(preds, target, target, **RULE),
}


@cache
def batch(seed, rows=40, length=90):
    """Of the same shape for every seed."""
    sides = map(padded, similar_rows(rows, length, seed, words=50))
    return [torch.nn.functional.pad(side, (0, length + 2 - side.shape[-1])) for side in sides]


def on_cuda(tensors):
    return [tensor.cuda() for tensor in tensors]


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, check_device=False)


@pytest.mark.parametrize("length", [700, 4094, 12_288])
@pytest.mark.parametrize("name", CALLS)
def test_long_rows(name, length):
    preds, target = batch(0, length=length)
    assert_same(CALLS[name](preds.cuda(), target), CALLS[name](preds, target))


@pytest.mark.parametrize(("rows", "length"), [(3000, 100), (700, 600), (300, 1100)])
@pytest.mark.parametrize("name", [*CALLS, *INDEXING])
def test_a_full_gpu_gives_the_same_bits_each_time(name, rows, length):
    sides, call = batch(0, rows, length), (CALLS | INDEXING)[name]
    score = partial(call, *on_cuda(sides))
    first = score()
    assert_same(first, call(*sides))
    for _ in range(30):
        torch.testing.assert_close(score(), first, atol=0, rtol=0)


@pytest.mark.parametrize("name", [*CALLS, *INDEXING])
def test_all_threads_on_one_token(name):
    sides, call = [torch.full((256, 1024), 7), torch.full((256, 1, 1024), 7)], (CALLS | INDEXING)[name]
    # CIDEr-D gives no weight to what every image has.
    sides[1][0] = 8
    assert_same(call(*on_cuda(sides)), call(*sides))


@pytest.mark.parametrize("rows", [8, 300], ids=["on the host", "on the GPU"])
@pytest.mark.parametrize("function", [functional.pairwise_bleu, functional.pairwise_rouge])
def test_pairwise_scores_end_on_the_gpu(function, rows):
    preds, target = batch(0, rows, 30)
    scores = function(preds.cuda(), target[:, 0].cuda(), **RULE)
    torch.testing.assert_close(scores, function(preds, target[:, 0], **RULE).cuda())


@pytest.mark.parametrize("name", CALLS)
def test_a_graph_scores_new_input(name):
    inputs, graph = on_cuda(batch(0)), torch.cuda.CUDAGraph()
    CALLS[name](*inputs)
    with torch.cuda.graph(graph):
        scores = CALLS[name](*inputs)
    # The graph must outlast many calls with other options, which bring their own tables to the GPU.
    for other in range(1, 100):
        functional.sentence_bleu(*inputs, pad_token_id=other + 2, eos_token_id=None, weights=(other, 1, 1, 1))
    for seed in (1, 2):
        for held, new in zip(inputs, batch(seed), strict=True):
            held.copy_(new)
        graph.replay()
        assert_same(scores, CALLS[name](*batch(seed)))


@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty")
def test_a_first_use_inside_a_graph_is_refused_and_disables_nothing(monkeypatch):
    monkeypatch.setattr(backend, "_started", {})
    inputs = on_cuda(batch(0))
    with pytest.raises(RuntimeError, match="once before capturing"), torch.cuda.graph(torch.cuda.CUDAGraph()):
        CALLS["sentence_bleu"](*inputs)
    assert backend.select(inputs[0].device, "count_ngrams") is not backend.PLAIN


def test_cider_gives_the_same_bits_in_any_batch():
    preds, target = on_cuda(batch(0, 300, 200))
    metric = TensorCIDEr(target, reduction="none", score_dtype=torch.float64, **RULE).cuda()
    scores = metric(preds, target)
    assert torch.equal(metric(preds, target), scores)
    assert torch.equal(metric(preds.flip(0), target.flip(0)), scores.flip(0))
    wider = torch.nn.functional.pad(preds, (3, 40))
    assert torch.equal(torch.cat(list(map(metric, wider.split(37), target.split(37)))), scores)


@pytest.mark.parametrize("name", CALLS)
def test_work_stays_on_a_side_stream(name):
    """The input is written late on that stream, so a kernel on any other would read the old one."""
    inputs, late, stream = on_cuda(batch(0)), on_cuda(batch(1)), torch.cuda.Stream()
    CALLS[name](*inputs)
    busy = torch.rand(4096, 4096, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(10):
            busy @ busy
        scores = CALLS[name](*(held.copy_(new) for held, new in zip(inputs, late, strict=True)))
    stream.synchronize()
    assert_same(scores, CALLS[name](*batch(1)))


def computed_on_cuda(entry):
    metric = entry.make().cuda()
    metric(*entry.batch(device="cuda"))
    return metric.compute()


@pytest.mark.parametrize("name", METRICS)
def test_autocast_changes_no_bit(name):
    expected = computed_on_cuda(METRICS[name])
    with torch.autocast("cuda", torch.bfloat16):
        torch.testing.assert_close(computed_on_cuda(METRICS[name]), expected, atol=0, rtol=0)


def test_sync_over_nccl(tmp_path, monkeypatch):
    """One rank, since NCCL refuses two on a GPU. A metric left on the CPU has to sync too."""
    expected = {name: entry.expected() for name, entry in METRICS.items()}
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    dist.init_process_group("nccl", f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        assert_same({name: computed_on_cuda(entry) for name, entry in METRICS.items()}, expected)
        assert_same({name: entry.expected() for name, entry in METRICS.items()}, expected)
    finally:
        dist.destroy_process_group()
