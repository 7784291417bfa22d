"""Nothing is lost, doubled or wrapped: not by threads, interrupts, wrong IDs, damage or large scores."""

import ast
import copy
import gc
import inspect
import pickle
import random
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
import torch
import torchmetrics
from hypothesis import given
from hypothesis import strategies as st
from torchmetrics.aggregation import CatMetric

import tensor_metrics as tm
from tensor_metrics.state import fixed_point, module, ranks, undo
from tensor_metrics.state.metric_state import BatchStatistics
from tensor_metrics.state.module import stop_syncing
from tests.helpers import oracles
from tests.helpers.checkpoints import loaded, saved
from tests.helpers.contract import BLEU, METRICS, PREDS, TARGET
from tests.helpers.inputs import ROOT, RULE, assert_same, cases, close
from tests.helpers.subclass import Tracking, tracked


class Rows(torchmetrics.Metric):
    """Another library's metric, which changes its states in place."""

    full_state_update = False

    def __init__(self, refuses=None):
        super().__init__()
        self.refuses = refuses
        self.add_state("rows", torch.tensor(0), "sum")
        self.add_state("sizes", [], "cat")

    def update(self, preds, target):
        self.rows += len(preds)
        self.sizes.append(torch.tensor(len(preds)))
        if len(preds) == self.refuses:
            raise ValueError("refused")

    def compute(self):
        return torch.stack([self.rows, sum(self.sizes)])


def mixed(**options):
    members = {"a": BLEU.make(), "b": BLEU.make(), "kept": BLEU.make(reduction="none"), "own": Tracking()}
    return tm.MetricCollection({**members, "x": Rows(), "y": Rows(), "z": Rows(**options)})


KINDS = {"sums": BLEU.make, "kept": METRICS["self none"].make, "subclass": Tracking, "collection": mixed}


def after(make, *batches):
    metric = make()
    for rows in batches:
        metric.update(*BLEU.batch(rows))
    return metric


# Threads and interrupts


@pytest.mark.parametrize("kind", KINDS)
def test_threads_share_a_metric(kind):
    metric, batch, alone = KINDS[kind](), BLEU.batch(range(3)), after(KINDS[kind], range(3)).compute()

    def work(thread):
        for _ in range(10):
            metric.update(*batch)
            assert_same(metric(*batch), alone)
            metric.compute()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert_same(metric.compute(), after(KINDS[kind], *[range(3)] * 80).compute())


# Files are named by what they define, so that a move cannot take one out of this test.
CHANGE_STATE = tuple({inspect.getfile(each) for each in (module, undo, tm.ScoreMetric, tm.MetricCollection)})


def interrupted_at(line, call):
    """Whether the call ran this many lines of the state layer, at which point Ctrl-C came."""
    lines = count()

    def trace(frame, event, _):
        if not frame.f_code.co_filename.endswith(CHANGE_STATE):
            return None
        if event == "line" and "tensor_metrics" in frame.f_globals["__name__"] and next(lines) == line:
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        with torch.enable_grad():
            call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


@pytest.mark.parametrize("method", ["update", "forward"])
@pytest.mark.parametrize("kind", KINDS)
def test_an_interrupt_at_any_line(kind, method):
    first, second, third = range(3), range(3, 5), range(5, 7)
    start, make = after(KINDS[kind], first), KINDS[kind]
    allowed = [str(after(make, *each).compute()) for each in ([first, third], [first, second, third])]
    for line in count(0, 13 if kind == "collection" else 1):
        metric = start.clone()
        if not interrupted_at(line, lambda metric=metric: getattr(metric, method)(*BLEU.batch(second))):
            break
        metric.update(*BLEU.batch(third))
        assert str(metric.compute()) in allowed, line
    assert line > 20


@pytest.mark.skipif(sys.platform == "win32", reason="needs a timer signal")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_real_interrupt_leaves_no_lock_held():
    collection = tm.MetricCollection({str(at): BLEU.make() for at in range(20)})
    batch, delays, interrupts = BLEU.batch([0]), random.Random(0), 0
    collection.update(*batch)
    # Python reports an interrupt inside a finalizer as unraisable, so other tests' garbage goes first.
    gc.collect()
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    timer = signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        for _ in range(1000):
            try:
                signal.setitimer(signal.ITIMER_REAL, delays.uniform(1e-5, 5e-4))
                for _ in range(100):
                    collection.update(*batch)
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                interrupts += 1
    finally:
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, *timer)
    assert interrupts > 100
    assert not any(each._state_lock._is_owned() for each in collection.children())


@pytest.mark.parametrize("method", ["update", "forward"])
@pytest.mark.parametrize("earlier", [[], [range(3)], [range(3), range(3, 6)]])
def test_a_batch_that_one_member_refuses_is_counted_by_none(earlier, method):
    collection = mixed(refuses=2)
    collection = tm.MetricCollection(
        dict(collection), compute_groups=[["a", "b"], *[[n] for n in ("kept", "own")], ["x", "y"], ["z"]]
    )
    for rows in earlier:
        collection.update(*BLEU.batch(rows))
    with pytest.raises(ValueError, match="refused"):
        getattr(collection, method)(*BLEU.batch([9, 10]))
    collection.update(*BLEU.batch([6]))
    assert_same(collection.compute(), after(mixed, *earlier, [6]).compute())
    assert_same(pickle.loads(pickle.dumps(collection)).compute(), collection.compute())


# Sample IDs


@pytest.mark.parametrize(
    "name", [name for name in METRICS if METRICS[name].options.get("reduction") == "none"]
)
def test_forward_keeps_the_batchs_order(name):
    entry, rows = METRICS[name], [9, 3, 5, 3]
    metric = entry.make()
    assert_same(metric(*entry.batch(rows), sample_ids=rows), entry.expected(rows))
    assert_same(metric.compute(), entry.expected([3, 5, 9]))


@pytest.mark.parametrize("name", ["bleu", "rougeL none", "text bleu"])
@pytest.mark.parametrize("method", ["update", "forward"])
def test_one_id_for_two_rows_is_refused(name, method):
    entry = METRICS[name]
    metric = entry.make(keep_samples=True)
    metric.update(*entry.batch([0, 1]), sample_ids=[0, 1])
    for ids in ([5, 1], [7, 7]):
        with pytest.raises(ValueError, match=f"the ID {ids[1]} to rows with different references"):
            getattr(metric, method)(*entry.batch([3, 2]), sample_ids=ids)
    # A true repeat may have another prediction, and the refused batches' IDs are still free.
    getattr(metric, method)(entry.batch([9, 5, 7])[0], entry.batch([1, 5, 7])[1], sample_ids=[1, 5, 7])
    other = entry.make(keep_samples=True)
    other.update(*entry.batch([0, 1, 5, 7]))
    assert_same(metric.compute(), other.compute())


def test_one_id_for_two_rows_after_loading_or_merging():
    first, second = BLEU.make(keep_samples=True), BLEU.make(keep_samples=True)
    first.update(*BLEU.batch([0, 1]), sample_ids=[0, 1])
    second.update(*BLEU.batch([2, 3]), sample_ids=[0, 1])
    resumed = loaded(BLEU.make(keep_samples=True), saved(first))
    with pytest.raises(ValueError, match="different references"):
        resumed.update(*BLEU.batch([2, 3]), sample_ids=[0, 1])
    with pytest.raises(ValueError, match="different references"):
        first.merge_state(second)
    assert first.compute() == resumed.compute() == BLEU.expected([0, 1])


def test_rows_without_a_hash_are_exempt():
    name, old = next((name, each) for name, each in cases("saved_state_v1").items() if "sample_ids" in name)
    metric = getattr(tm, old["class"])(**old["options"])
    metric.load_state_dict({"tally": torch.tensor(old["tally"])})
    ids, hashes = metric._total().row_identities()
    metric.update([[3]], [[4, 4]], sample_ids=ids[:1])
    assert hashes is None
    assert metric.compute().tolist() == close(old["score"]), name
    length = tm.TensorLength(keep_samples=True, **RULE)
    length.update([[3], [3, 4, 5]], sample_ids=[0, 0])
    assert length.compute() == 1


def test_compare_sees_other_references():
    baseline = loaded(BLEU.make(keep_samples=True), saved(BLEU.fed([0, 1], keep_samples=True)))
    assert tm.compare(baseline, BLEU.fed([0], [1], keep_samples=True)).difference == 0
    with pytest.raises(ValueError, match="different references"):
        tm.compare(baseline, BLEU.fed([1, 0], keep_samples=True))


# A subclass's own states


def test_own_states_are_merged_saved_and_reset():
    metric = Tracking()
    assert_same(metric(*BLEU.batch(range(4))), tracked(range(4), 4))
    assert_same(metric(*BLEU.batch(range(4, 6))), tracked(range(4, 6), 2))
    metric.merge_state(after(Tracking, range(6, 9)))
    assert_same(metric.compute(), tracked(range(9), 4))
    state = saved(metric)
    assert state.keys() == {f"metric.{name}" for name in ("tally", "rows", "largest", "sizes")}
    for resumed in (loaded(Tracking(), state), loaded(Tracking(), state)):
        resumed.update(*BLEU.batch(range(9, 11)))
        assert_same(resumed.compute(), tracked(range(11), 4))
    with pytest.raises(ValueError, match="batch sizes"):
        metric.update([[3]] * 20, [[3]])
    assert_same(metric.compute(), tracked(range(9), 4))
    assert metric.update_count == 3
    metric.reset()
    metric.update(*BLEU.batch([0]))
    assert_same(metric.compute(), tracked([0], 1))


def test_a_subclass_may_ask_for_the_full_state():
    class Doubling(Tracking):
        full_state_update = True

        def update(self, preds, target):
            self.rows *= 2
            super().update(preds, target)

    metric = Doubling()
    assert [metric(*BLEU.batch([row]))[1] for row in range(3)] == [1, 1, 1]
    assert metric.compute().tolist() == [BLEU.expected(range(3)), 7, 1, 3]


# Large sums


def floored(value, **options):
    """A metric under which each row of `large` scores `value`."""
    options = {"reduction": "mean", "score_dtype": torch.float64, **options}
    return tm.TensorBLEU(n_gram=2, smoothing="floor", smoothing_value=2 * value**2, **RULE, **options)


def large(rows):
    return [[3, 5]] * rows, [[3, 4]] * rows


@pytest.mark.parametrize("method", ["update", "forward"])
@pytest.mark.parametrize(("score", "rows"), [(1e30, 1), (1e9, 5), (1e9, 9), (65536, 70_000)])
def test_a_batch_of_large_scores_is_refused(score, rows, method):
    metric = floored(score)
    metric.update([[3, 4]], [[3, 4]])
    with pytest.raises(OverflowError, match="too large"):
        getattr(metric, method)(*map(torch.tensor, large(rows)))
    assert metric.compute() == 1


def test_large_scores_add_up_exactly_or_are_refused():
    metric = floored(1e9, keep_samples=True)
    metric.update(*large(2))
    for more in (lambda: metric.update(*large(1)), lambda: metric.merge_state(metric.clone())):
        with pytest.raises(OverflowError, match="too large"):
            more()
    assert metric.compute().item() == pytest.approx(1e9, rel=1e-14)
    vector = floored(1e9, reduction="none")
    vector.update(*large(9))
    diverse = tm.TensorSelfBLEU(n_gram=2, smoothing="floor", smoothing_value=1e60, **RULE)
    diverse.update([[3, 5], [3, 4]])
    for call in (vector.confidence_interval, diverse.compute):
        with pytest.raises(OverflowError, match="too large"):
            call()


def test_counts_cannot_wrap_by_merging():
    metric = BLEU.fed()
    with pytest.raises(OverflowError):
        for _ in range(64):
            metric.merge_state(metric.clone())
    assert metric.compute() == BLEU.expected()


@pytest.mark.parametrize(("score", "batches"), [(1e300**0.5, [1, 1]), (1e9, [9, 1]), (1e9, [2] * 20)])
def test_where_nothing_is_read_back_compute_refuses(monkeypatch, score, batches):
    monkeypatch.setattr(fixed_point, "_free_to_read", lambda values: False)
    metric = floored(score)
    for rows in batches:
        value = metric(*large(rows))
        assert value.isnan() if score * rows > 2**31 else value.item() == pytest.approx(score)
    with pytest.raises(OverflowError, match="too large"):
        metric.compute()


# Devices


@pytest.mark.parametrize("keep_samples", [False, True])
def test_state_on_the_host_follows_the_batches(keep_samples):
    """The meta device stands for a GPU: it cannot be read or copied from."""
    metric = BLEU.fed(keep_samples=keep_samples)
    stats = torch.ones(2, 14, dtype=torch.int64, device="meta")
    for ids in (None, torch.tensor([0, 1]) if keep_samples else None):
        metric._add(BatchStatistics(stats, sample_ids=ids))
    assert metric.device.type == "cpu"
    assert metric._state.own.sums.is_meta
    metric.reset()
    metric.update(*BLEU.batch())
    assert metric.compute() == BLEU.expected()


class OnAppleGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    device, is_cpu = torch.device("mps"), False


class WithAppleGpu(torch.overrides.TorchFunctionMode):
    """Tensors that are moved to "mps" only say that they are there."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.Tensor.to and args[1:2] == (OnAppleGpu.device,):
            assert args[0].dtype is not torch.float64
            return args[0].as_subclass(OnAppleGpu)
        return function(*args, **(kwargs or {}))


def test_state_of_a_metric_on_an_apple_gpu_stays_on_the_host():
    metric = BLEU.fed(range(5), keep_samples=True)
    with WithAppleGpu():
        metric.to("mps")
        results = [metric(*BLEU.batch(range(5, 11))), metric.compute(), metric.compute_rows()]
    assert {each.device.type for each in (metric, *results)} == {"mps"}
    assert all(each.is_cpu for each in (metric._state.own.sums, *metric._state.own.samples))
    assert results[1].item() == close(oracles.bleu(PREDS, TARGET, corpus=True))


@pytest.mark.parametrize(
    ("backends", "held", "bound", "expected"),
    [
        ("cuda:nccl", "cpu", None, "cuda"),
        ("cuda:nccl", "cpu", "cuda:3", "cuda:3"),
        ("cuda:nccl", "cuda:1", None, "cuda:1"),
        ("cpu:gloo,cuda:nccl", "cuda:1", None, "cpu"),
    ],
)
def test_a_sync_uses_a_device_of_the_group(monkeypatch, backends, held, bound, expected):
    monkeypatch.setattr(torch.distributed, "get_backend_config", lambda group: backends)
    group = type("Group", (), {"bound_device_id": bound and torch.device(bound)})
    assert ranks.sync_device(torch.device(held), group) == torch.device(expected)


# Saved state


def test_loading_with_keywords_as_deepspeed_does():
    metric, lists = BLEU.make(), {"missing_keys": [], "unexpected_keys": [], "error_msgs": []}
    metric._load_from_state_dict(
        state_dict=saved(BLEU.fed()), prefix="metric.", local_metadata={}, strict=True, **lists
    )
    assert metric.compute() == BLEU.expected()
    assert not any(lists.values())


@given(name=st.sampled_from(["bleu", "bleu none", "self"]), data=st.data())
def test_damaged_state_loads_and_compute_says_so(name, data):
    entry = METRICS[name]
    values = saved(entry.fed())["metric.tally"].tolist()
    first, second = data.draw(st.permutations(range(4, 8)))[:2]
    shift = data.draw(st.integers(1, 40) | st.sampled_from([values[first] or 1, 2**62]))
    damage = data.draw(st.sampled_from(["sizes", "rows", "cut", "sum"]))
    if damage == "sizes":
        values[first], values[second] = values[first] - shift, values[second] + shift
    elif damage == "rows":
        values[8] = data.draw(st.sampled_from([0, -1] + [10, 12] * (name != "bleu")))
    elif damage == "cut":
        del values[data.draw(st.integers(0, len(values) - 1)) :]
    else:
        values[9] = -shift
    metric = loaded(entry.make(), {"metric.tally": torch.tensor(values, dtype=torch.int64)})
    metric(*entry.batch())
    with pytest.raises(RuntimeError, match=r"damaged.*reset\(\)"):
        metric.compute()


@pytest.mark.parametrize("name", ["bleu", "rouge2", "self"])
def test_a_change_to_any_one_entry_of_saved_state_shows(name):
    entry = METRICS[name]
    metric, vector = entry.make(), saved(entry.fed(range(2)))["metric.tally"]
    for at, value in enumerate(vector.tolist()):
        for other in (value ^ 1, value ^ 3, value ^ 2**40, ~value):
            damaged = vector.clone()
            damaged[at] = other
            metric.load_state_dict({"tally": damaged})
            with pytest.raises(RuntimeError, match="damaged"):
                metric.compute()


@pytest.mark.parametrize("name", METRICS)
def test_state_saved_in_format_2_loads(name):
    for options, old in zip(({}, {"keep_samples": True}), cases("saved_state_v2")[name], strict=True):
        metric = METRICS[name].make(**options)
        metric.load_state_dict({"tally": torch.tensor(old["tally"])})
        assert metric.compute().tolist() == close(old["score"])
    # The hashes of references are still those that were saved.
    metric.update(*METRICS[name].batch([1]), sample_ids=[1])
    assert metric.compute().tolist() == close(old["score"])


def test_kept_rows_are_saved_as_a_plain_tensor():
    assert type(saved(BLEU.fed(keep_samples=True))["metric.tally"]) is torch.Tensor


@pytest.mark.filterwarnings("ignore:torch.distributed is")
@pytest.mark.parametrize("save", ["save", "async_save"])
def test_kept_rows_in_a_distributed_checkpoint(tmp_path, save):
    from torch.distributed import checkpoint

    if save == "async_save" and torch.__version__ < "2.13":
        pytest.skip("older versions stage a copy that is a plain tensor, whose length is fixed")
    metric, resumed = BLEU.fed(keep_samples=True), BLEU.make(keep_samples=True)
    for each in (metric, resumed):
        each.persistent(True)
    written = getattr(checkpoint, save)(copy.deepcopy(metric.state_dict()), checkpoint_id=tmp_path)
    if save == "async_save":
        written.result()
    state = resumed.state_dict()
    checkpoint.load(state, checkpoint_id=tmp_path)
    resumed.load_state_dict(state)
    assert resumed.compute() == BLEU.expected()


# TorchMetrics


def test_stop_syncing():
    doubled = {"distributed_available_fn": lambda: True, "dist_sync_fn": lambda values, group: [values] * 2}
    ours, theirs = BLEU.fed([0], reduction="none", **doubled), CatMetric(compute_with_cache=False, **doubled)
    theirs.update(torch.ones(2))
    assert (len(ours.compute()), len(theirs.compute())) == (2, 4)
    assigned = ours.clone()
    assigned.sync_on_compute = False
    stop_syncing(torchmetrics.MetricCollection([ours, theirs]))
    assert (len(assigned.compute()), len(ours.compute()), len(theirs.compute())) == (1, 1, 2)


PRIVATE = {
    "_apply", "_compute_groups_create_state_ref", "_computed", "_defaults", "_device",
    "_enable_compute_groups", "_filter_kwargs", "_forward_cache", "_groups", "_groups_checked", "_is_synced",
    "_load_from_state_dict", "_persistent", "_plot", "_reduce_states", "_reductions", "_state_is_copy",
    "_sync_dist", "_to_sync", "_update_count", "_wrap_compute", "_wrap_update",
}  # fmt: skip


def private_names_in(path):
    names = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        names.update(getattr(node, field, None) for field in ("attr", "name", "arg"))
        if isinstance(node, ast.Constant):
            names.add(node.value)
    theirs = {*dir(Rows()), *dir(torchmetrics.MetricCollection([Rows()]))} - set(dir(torch.nn.Module()))
    return {name for name in names & (theirs | PRIVATE) if name.startswith("_") and not name.endswith("__")}


def test_the_private_names_of_torchmetrics_exist_and_are_in_one_file():
    assert {*dir(Rows()), *dir(torchmetrics.MetricCollection([Rows()]))} >= PRIVATE
    # The layers below the state know no metric, and may use the same names for things of their own.
    paths = [
        each
        for each in (ROOT / "tensor_metrics").rglob("*.py")
        if not {"kernels", "words", "tokenizer", "batch"} & {*each.relative_to(ROOT).parts}
    ]
    used = {path: private_names_in(path) for path in paths}
    assert {str(path): names for path, names in used.items() if names} == {module.__file__: PRIVATE}
