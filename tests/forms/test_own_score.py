"""A user's `Score` gets every form. The contract suite and the distributed tests cover its metric class."""

import pickle
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import pytest
import torch
import torchmetrics
from hypothesis import given
from hypothesis import strategies as st
from nltk import ngrams

import tensor_metrics as tm
from tensor_metrics.rewards import Reward
from tensor_metrics.scores.gleu import Gleu
from tests.helpers.checkpoints import loaded, saved
from tests.helpers.inputs import RULE
from tests.helpers.own_scores import Novelty, NoveltyReward, TensorNovelty

row = st.lists(st.sampled_from("abc"), min_size=1, max_size=8)
samples = st.lists(st.tuples(row, st.lists(row, min_size=1, max_size=3)), min_size=1, max_size=5)
sentence_novelty = tm.sentence_function(Novelty)


def novel_and_total(pred, references, n):
    most = Counter()
    for reference in references:
        most |= Counter(ngrams(reference, n))
    counted = Counter(ngrams(pred, n))
    return (counted - most).total(), counted.total()


@given(samples=samples, n=st.integers(1, 3))
def test_every_form_equals_a_loop(samples, n):
    preds, target = map(list, zip(*samples, strict=True))
    counts = [novel_and_total(*sample, n) for sample in samples]
    each = pytest.approx([novel / max(total, 1) for novel, total in counts])
    together = pytest.approx(sum(novel for novel, _ in counts) / max(1, sum(total for _, total in counts)))
    texts = list(map(" ".join, preds)), [list(map(" ".join, references)) for references in target]
    assert sentence_novelty(preds, target, n_gram=n).tolist() == each
    assert sentence_novelty(*texts, n_gram=n, tokenize="auto").tolist() == each
    assert pickle.loads(pickle.dumps(NoveltyReward(n_gram=n))).score(*texts) == each
    assert tm.corpus_function(Novelty)(preds, target, n_gram=n).item() == together
    assert TensorNovelty(n_gram=n)(preds, target).item() == together


def metric_of(score_type):
    return type("Mine", (tm.ScoreMetric,), {"score_type": score_type})


@dataclass(frozen=True, kw_only=True)
class Anything(Novelty):
    option: object = None

    def count(self, batch):
        return super().count(batch)


@dataclass(frozen=True, kw_only=True)
class WiderGleu(Gleu):
    option: object = None


class Opaque:
    pass


def constant(value):
    return lambda: value


LASTING = [
    (1, 2),
    (1, "1"),
    ({1, 2}, {1, 3}),
    (torch.zeros(5000), torch.zeros(5000).index_fill(0, torch.tensor(2500), 1)),
    (partial(max, 1), partial(max, 2)),
    (re.compile("a" * 250), re.compile("a" * 251)),
    (constant(0.1), constant(0.9)),
    (min, max),
]
NAMELESS = [(lambda: 1, lambda: 2), (Opaque(), Opaque()), ((lambda: 1,), (lambda: 2,))]


@pytest.mark.parametrize("collection", [tm.MetricCollection, torchmetrics.MetricCollection])
@pytest.mark.parametrize("score_type", [Anything, WiderGleu])
@pytest.mark.parametrize("values", LASTING + NAMELESS)
def test_instances_that_differ_never_share_counts(collection, score_type, values):
    mine = metric_of(score_type)
    first, second, twin = (mine(option=value, **RULE) for value in (*values, values[0]))
    metrics = collection({"first": first, "second": second, "twin": twin})
    metrics.update([[3, 4]], [[3, 4]])
    assert sorted(metrics.compute_groups.values()) == [["first", "twin"], ["second"]]


@pytest.mark.parametrize("values", LASTING)
def test_nor_do_they_load_or_merge_each_others(values):
    first, second = (metric_of(Anything)(option=value, **RULE) for value in values)
    first.update([[3, 4]], [[3, 5]])
    assert first.signature != second.signature
    with pytest.raises(ValueError, match="Cannot merge"):
        second.merge_state(first)
    with pytest.raises(ValueError, match="other options"):
        loaded(second, saved(first)).compute()


def test_subclasses_with_an_update_of_their_own_never_share_counts():
    class Truncated(tm.TensorBLEU):
        def __init__(self, width):
            super().__init__(n_gram=1, **RULE)
            self.width = width

        def update(self, preds, target):
            super().update([row[: self.width] for row in preds], target)

    metrics = tm.MetricCollection({"short": Truncated(2), "long": Truncated(9)})
    metrics.update([[3, 4]], [[3, 4]])
    metrics.update([[3, 4, 9]], [[3, 4]])
    assert {name: score.item() for name, score in metrics.compute().items()} == pytest.approx(
        {"short": 1, "long": 0.8}
    )


def test_options_of_the_formula_alone_share_counts():
    @dataclass(frozen=True, kw_only=True)
    class Scaled(Novelty):
        scale: float = 1.0
        formula_fields = ("scale",)

        def score(self, statistics):
            return self.scale * super().score(statistics)

    mine = metric_of(Scaled)
    metrics = tm.MetricCollection(
        {"a": mine(**RULE), "b": mine(scale=3, **RULE), "c": mine(n_gram=1, **RULE)}
    )
    metrics.update([[3, 4]], [[3, 5]])
    assert sorted(metrics.compute_groups.values()) == [["a", "b"], ["c"]]
    assert list(metrics.compute().values()) == [1, 3, 0.5]


def test_a_set_score():
    class LongestRow(tm.SetScore):
        reductions = ("corpus",)

        def set_score(self, rows):
            return rows.lengths.max().double()

    metric = metric_of(LongestRow)(tokenize="words")
    metric.update(["a b c"])
    metric.update(["a"])
    assert metric.compute() == tm.corpus_function(LongestRow)(["a b c", "a"], tokenize="words") == 3


def test_rows_as_lists_with_uneven_references():
    class Found(tm.MeanScore):
        def sentence_scores(self, batch):
            return [row[0] == "x" and row in references for row, references in batch.words()]

    # One row with many references makes the batch be measured in parts.
    target = [["x y"]] * 50 + [["x"] * 999 + ["x y"]] + [["y"]]
    assert tm.sentence_function(Found)(["x y"] * 52, target, tokenize="words").tolist() == [1] * 51 + [0]


def test_a_reward_is_flipped_where_lower_is_better():
    class Copying(Novelty):
        higher_is_better = False

    reward = type("CopyingReward", (tm.rewards.Reward,), {"score_type": Copying})(n_gram=1)
    assert reward.score(["a b c d"], ["a b c"]) == [0.75]


class NoDataclass(Novelty):
    extra: int = 1


class OwnInit(Novelty):
    def __init__(self, extra=1): ...


class Floats(Novelty):
    def count(self, batch):
        return super().count(batch).float()


class Summed(Novelty):
    def count(self, batch):
        return super().count(batch).sum(0)


class Transposed(Novelty):
    def score(self, statistics):
        return statistics[0] / statistics[0]


class NoWidth(tm.Score): ...


@dataclass(frozen=True, kw_only=True)
class Clashing(Novelty):
    device: str = field(default="cpu")


@pytest.mark.parametrize(
    ("score_type", "message"),
    [
        (NoDataclass, "not a dataclass"),
        (OwnInit, "not a dataclass"),
        (Floats, r"float32; expected int64 of shape \(1, 2\).*MeanScore"),
        (Summed, r"shape \(2,\).*a row for each sample"),
        (Transposed, r"statistics\[:, i\]"),
        (NoWidth, "must set num_statistics"),
        (Clashing, "'device' is a name that ScoreMetric uses"),
        (Novelty(), "expected a subclass of Score"),
    ],
)
def test_mistakes_name_their_fix(score_type, message):
    with pytest.raises((TypeError, NotImplementedError), match=message):
        metric_of(score_type)(**RULE)([[3]], [[3]])


def test_an_annotated_setting_and_a_misspelt_default_raise():
    with pytest.raises(TypeError, match="Remove the annotation"):
        type("Mine", (tm.Score,), {"__annotations__": {"num_statistics": int}})
    with pytest.raises(TypeError, match="Unknown option 'tokenise'"):
        tm.sentence_function(Novelty, tokenise="words")


def test_annotations_as_strings_are_checked():
    @dataclass(frozen=True, kw_only=True)
    class Strict(Novelty):
        strict: "bool" = False

    with pytest.raises(TypeError, match="True or False"):
        metric_of(Strict)(strict="no")


def test_an_option_is_not_changed_by_its_caller():
    words = {"cat"}
    metric = metric_of(Anything)(option=words, **RULE)
    words.add("dog")
    assert metric.option == {"cat"}


def test_counts_that_are_changed_in_place_reach_no_other_member():
    class Careless(Novelty):
        def count(self, batch):
            batch.ngrams(4).values.zero_()
            return super().count(batch)

    metrics = tm.MetricCollection({"a": metric_of(Careless)(**RULE), "b": tm.TensorGLEU(**RULE)})
    assert metrics([[3, 4]], [[3, 4]])["b"] == 1


class Ends(tm.MeanScore):
    reads_target = False

    def sentence_scores(self, batch):
        return [row[-1:] == ["<end>"] or row[-1:] == ["z"] for row, _ in batch.words()]


def test_a_score_of_words_without_references():
    function, reward = tm.sentence_function(Ends), type("R", (tm.rewards.Reward,), {"score_type": Ends})
    assert function(["a z", "az"], tokenize="words").tolist() == [1, 0]
    assert function(["az", "za"], tokenize="characters").tolist() == [1, 0]
    assert reward()(completions=["a z", "a"]) == [1, 0]
    assert reward(score_eos=True, **RULE)(completions=["a", "a"], completion_ids=[[3, 1], [3]]) == [1, 0]
    with pytest.raises(TypeError, match="reads words"):
        function([[3]], **RULE)


class Errors(tm.MeanScore):
    """The share of predicted words that the references lack, which is NaN without any."""

    higher_is_better = False

    def sentence_scores(self, batch):
        matches, lengths, _ = batch.ngrams(1)
        return 1 - matches[:, 0] / lengths[:, 0]


def forms(score_type, **attributes):
    attributes["score_type"] = score_type
    return type("Metric", (tm.ScoreMetric,), attributes), type("Rewarding", (Reward,), attributes)


def test_an_empty_completion_earns_0_also_where_lower_is_better():
    class Repeats(tm.MeanScore):
        higher_is_better, reads_target = False, False

        def sentence_scores(self, batch):
            return [len(row) - len(set(row)) for row, _ in batch.rows()]

    said = ["a b", "", " ", "<think>a</think>", "..."]
    for kind in (Errors, Repeats):
        assert forms(kind)[1]().score(said, ["a b"] * 5) == [1, 0, 0, 0, 0]
    assert forms(Errors)[1](**RULE).score([[3, 1], [1], []], [[3]] * 3) == [1, 0, 0]


@pytest.mark.parametrize("attributes", [{}, {"signed": False}])
def test_a_score_that_is_nan_says_so_and_loses_nothing(attributes):
    metric = forms(type("Unsigned", (Errors,), attributes))[0](tokenize="words")
    metric.update(["a b"], ["a c"])
    with pytest.raises(ValueError, match="is NaN"):
        metric.update(["a", "", ""], ["a"] * 3)
    assert metric.compute() == 0.5


@pytest.mark.parametrize("splitter", ["none", str.split, lambda text: text.split()])
def test_a_scores_default_splitter_is_its_rewards_too(splitter):
    metric, reward = forms(type("Exact", (Errors,), {"defaults": {"tokenize": splitter}}))
    assert metric()(["A b"], ["a b"]) == 0.5
    assert reward().score(["A b"], ["a b"]) == [0.5]
    assert reward(**RULE).score([[3, 4]], [[3, 5]]) == [0.5]
