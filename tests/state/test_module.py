"""Base-class behaviour that one metric is enough to show."""

import pytest
import torch
from torchmetrics import MetricCollection
from torchmetrics.classification import MulticlassAccuracy
from torchmetrics.wrappers import BootStrapper, MetricTracker, MinMaxMetric, Running

import tensor_metrics
from tensor_metrics import TensorBLEU, __version__
from tensor_metrics.functional import corpus_bleu
from tensor_metrics.text import TextBLEU
from tests.helpers import earlier_indexes, states_of_0_3
from tests.helpers.contract import METRICS
from tests.helpers.inputs import RULE, cases, close, load_tokenizer, padded

BLEU = METRICS["bleu"]


def as_when_saved(name, saved):
    if "class" not in saved:
        return METRICS[name].make()
    options = dict(saved["options"])
    if "tokenizer" in options:
        options["tokenizer"] = load_tokenizer(options["tokenizer"])
    module = tensor_metrics.text if saved["class"].startswith("Text") else tensor_metrics
    return getattr(module, saved["class"])(**options)


@pytest.mark.parametrize(("name", "saved"), cases("saved_state_v1").items())
def test_state_saved_in_format_1_loads(name, saved):
    metric = as_when_saved(name, saved)
    metric.load_state_dict({"tally": torch.tensor(saved["tally"])})
    assert metric.compute().tolist() == close(saved["score"])


@pytest.mark.parametrize("damage", [lambda t: t[:-1], lambda t: t.float(), lambda t: t + 1, lambda t: "text"])
def test_unreadable_state_loads_and_then_raises(damage):
    metric = BLEU.fed()
    metric.persistent(True)
    metric.load_state_dict({"tally": damage(metric.state_dict()["tally"])})
    with pytest.raises(RuntimeError, match="cannot read"):
        metric.compute()


@pytest.mark.parametrize("name", ["bleu", "bleu mean", "rouge2"])
def test_counters_hold_a_billion_sentences(name):
    metric = METRICS[name].make(score_dtype=torch.float64)
    row = torch.arange(3, 1003)[None]
    metric.update(row, row)
    for _ in range(30):
        metric.merge_state(metric.clone())
    assert metric.compute() == 1


def test_kept_samples_stay_in_few_chunks():
    metric = TensorBLEU(reduction="none", **RULE)
    for _ in range(2000):
        metric([[3]], [[3]])
    assert metric.compute().tolist() == [1] * 2000
    assert max(len(state) for state in metric.metric_state.values() if isinstance(state, list)) <= 11


def test_formula_options_share_a_corpus_count():
    recipes = {
        "exp": {},
        "floor": {"smoothing": "floor"},
        "nltk": {"convention": "nltk"},
        "two": {"n_gram": 2},
    }
    collection = MetricCollection({name: TensorBLEU(**each, **RULE) for name, each in recipes.items()})
    collection.update(*BLEU.batch(range(5)))
    collection.update(*BLEU.batch(range(5, 11)))
    assert sorted(collection.compute_groups.values()) == [["exp", "floor", "nltk"], ["two"]]
    assert collection.compute() == {
        name: corpus_bleu(*BLEU.batch(), **each, **RULE) for name, each in recipes.items()
    }


def test_beside_a_torchmetrics_metric():
    collection = MetricCollection([TensorBLEU(n_gram=1, **RULE), MulticlassAccuracy(9, average="micro")])
    scores = collection(torch.tensor([[3, 4, 5, 6]]), torch.tensor([[4, 3, 5, 6]]))
    assert scores == {"TensorBLEU": 1, "MulticlassAccuracy": 0.5}


@pytest.mark.parametrize("keyword", ["pred_mask", "mask", "labels_mask"])
def test_a_collection_does_not_hide_a_misspelt_mask(keyword):
    with pytest.raises(TypeError, match=r"Did you mean '\w+_mask'"):
        MetricCollection([BLEU.make()]).update([[3]], [[3]], **{keyword: [[1]]})


def test_a_subclass_has_its_own_compute_group():
    class FirstTwo(TensorBLEU):
        def update(self, preds, target):
            super().update([row[:2] for row in preds], target)

    collection = MetricCollection([TensorBLEU(**RULE), FirstTwo(**RULE)])
    collection.update([[3, 4]], [[3, 4]])
    assert len(collection.compute_groups) == 2


def test_sample_ids_need_kept_samples():
    with pytest.raises(ValueError, match="keep_samples=True"):
        BLEU.make().update([[3]], [[3]], sample_ids=[0])


@pytest.mark.parametrize("name", ["bleu", "bleu mean", "meteor", "distinct"])
def test_wrappers(name):
    entry, batches = METRICS[name], [range(4), range(4, 7), range(7, 11)]
    running, extremes, tracker = (
        Running(entry.make(), 2),
        MinMaxMetric(entry.make()),
        MetricTracker(entry.make()),
    )
    for rows in batches:
        tracker.increment()
        for wrapper in (running, extremes, tracker):
            wrapper.update(*entry.batch(rows))
            wrapper.compute()
    assert running.compute() == entry.expected(range(4, 11))
    assert extremes.compute()["max"] == max(entry.expected(range(rows.stop)) for rows in batches)
    assert tracker.best_metric() == max(map(entry.expected, batches))


def test_bootstrapper():
    torch.manual_seed(0)
    wrapper = BootStrapper(BLEU.make(), num_bootstraps=50)
    wrapper.update(*BLEU.batch())
    assert 0 < wrapper.compute()["std"] < 0.2
    assert wrapper.compute()["mean"].item() == close(BLEU.expected().item(), 0.05)


def test_forward_follows_a_subclass():
    class Percent(TensorBLEU):
        def update(self, preds, target):
            super().update(preds[:, 1:], target)

        def compute(self):
            return 100 * super().compute()

    assert Percent(**RULE)(padded([[9, 3, 4, 5, 6]]), [[3, 4, 5, 6]]) == 100


def test_inside_a_compiled_function():
    metric = BLEU.make()
    step = torch.compile(
        lambda preds, target: metric(preds + 0, target) + corpus_bleu(preds, target, **RULE), backend="eager"
    )
    assert step(*BLEU.batch()) == 2 * BLEU.expected()
    assert metric.compute() == BLEU.expected()


def test_signature(t5_tokenizer):
    recipe = f"n_gram:4|weights:uniform|convention:sacrebleu|smoothing:exp|effective_order:False|reduction:corpus|version:{__version__}"  # noqa: E501
    assert (
        TensorBLEU(tokenizer=t5_tokenizer).signature
        == f"metric:bleu|tokens:ids|eos:1|unk:2|drop:0,32000-32099|{recipe}"
    )
    assert TextBLEU().signature == f"metric:bleu|tokens:text|tokenize:13a|lowercase:False|{recipe}"


@pytest.mark.parametrize("name", earlier_indexes.NAMES)
def test_a_released_state_loads_though_its_references_have_other_tokens_now(name):
    released, (metric, batch) = cases("earlier_indexes")[name], earlier_indexes.built(name)
    assert metric._fingerprint != released["tally"][1]
    metric.load_state_dict({"tally": torch.tensor(released["tally"])})
    assert metric.compute().item() == released["score"]
    metric.update(*batch)
    assert metric.compute_sums().any()


def test_states_of_0_3_load_though_defaults_and_tokens_have_changed():
    for name, (metric, batch) in states_of_0_3.to_pin().items():
        released = cases("states_of_0_3")[name]
        metric.load_state_dict({"tally": torch.tensor(released["tally"])})
        assert metric.compute().item() == released["score"], name
        metric.update(*batch)
