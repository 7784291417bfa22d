"""Our collection: one reading, shared counts, and all or nothing."""

from collections import Counter

import pytest
import torch
import torchmetrics

from tensor_metrics import MetricCollection, TensorBLEU, TensorGLEU, TensorLength, TensorROUGE
from tensor_metrics.batch import batch as batch_module
from tensor_metrics.kernels import per_sample
from tensor_metrics.text import TextBLEU, TextCHRF, TextROUGE
from tensor_metrics.tokenizer.decoding import Vocabulary
from tensor_metrics.words.splitting import Splitting
from tests.helpers.inputs import RULE, similar_rows


@pytest.fixture
def calls(monkeypatch):
    """Counts the calls of the costly steps, which still run."""
    counts = Counter()
    steps = [
        (batch_module, "read"),
        (per_sample, "count_ngrams"),
        (Vocabulary, "decode"),
        (Splitting, "split"),
    ]
    for owner, name in steps:

        def counted(*args, name=name, step=getattr(owner, name), **kwargs):  # noqa: B008
            counts[name] += 1
            return step(*args, **kwargs)

        monkeypatch.setattr(owner, name, counted)
    return counts


def members():
    rouges = {key: TensorROUGE(key, **RULE) for key in ("rouge1", "rouge2", "rougeL")}
    return {"bleu": TensorBLEU(**RULE), "gleu": TensorGLEU(**RULE), "length": TensorLength(**RULE), **rouges}


@pytest.mark.parametrize("method", ["update", "forward"])
@pytest.mark.parametrize(("references", "counts"), [(1, 1), (2, 2)])
def test_a_batch_is_read_and_counted_once(calls, method, references, counts):
    sides = similar_rows(9, 12, references=references)
    ours, stock = MetricCollection(members()).clone(), torchmetrics.MetricCollection(members())
    getattr(ours, method)(*sides)
    assert calls == {"read": 2, "count_ngrams": counts}
    stock.update(*sides)
    assert ours.compute() == stock.compute()


def test_ids_are_decoded_once_and_split_once_for_each_splitter(calls, gpt2_tokenizer):
    options = {"tokenizer": gpt2_tokenizer}
    rouges = {key: TextROUGE(key, **options) for key in ("rouge1", "rougeL", "rougeLsum")}
    scores = MetricCollection({"bleu": TextBLEU(**options), "length": TensorLength(**options), **rouges})
    values = scores(gpt2_tokenizer(["Big dogs\nsmall cats"])["input_ids"], ["small cats\nbig dogs"])
    assert (calls["read"], calls["decode"], calls["split"]) == (2, 1, 2)
    assert [values[name] for name in ("length", "rouge1", "rougeL", "rougeLsum")] == [5, 1, 0.5, 1]


def test_a_list_that_changes_between_calls_is_read_again():
    scores, preds = MetricCollection([TensorBLEU(**RULE, n_gram=1)]), [[3, 4]]
    assert scores(preds, [[3, 4]])["TensorBLEU"] == 1
    preds[0][0] = 5
    assert scores(preds, [[3, 4]])["TensorBLEU"] == 0.5


@pytest.mark.parametrize("method", ["update", "forward"])
@pytest.mark.parametrize("earlier", [0, 2])
def test_a_refused_batch_is_counted_by_none(method, earlier):
    def build():
        accuracy = torchmetrics.classification.MulticlassAccuracy(9, average="micro")
        return MetricCollection({"accuracy": accuracy, "again": TensorBLEU(**RULE), **members()})

    scores, untouched = build(), build()
    good, too_long = (torch.tensor([[3, 4, 5]]), torch.tensor([[3, 4, 6]])), [torch.full((1, 70_000), 3)] * 2
    for _ in range(earlier):
        scores.update(*good), untouched.update(*good)
    with pytest.raises(ValueError, match="limit for rougeL"):
        getattr(scores, method)(*too_long)
    scores.update(*good), untouched.update(*good)
    assert scores.compute() == untouched.compute()


@pytest.mark.parametrize("kind", [MetricCollection, torchmetrics.MetricCollection])
def test_different_callables_and_tokenizers_never_share_a_group(kind, t5_tokenizer, gpt2_tokenizer):
    def same(text):
        return text

    variants = {
        "a": {"normalize": lambda text: text},
        "b": {"normalize": lambda text: text.lower()},
        "c": {"normalize": same},
        "d": {"normalize": same},
        "e": {"tokenize": lambda text: text.split()},
        "f": {"tokenize": lambda text: text.split(" ")},
        "g": {"tokenizer": t5_tokenizer},
        "h": {"tokenizer": gpt2_tokenizer},
    }
    scores = kind({name: TextBLEU(n_gram=1, **each) for name, each in variants.items()}).clone()
    scores.update(["a b"], ["a b"])
    assert sorted(map("".join, scores.compute_groups.values())) == ["a", "b", "cd", "e", "f", "g", "h"]


def test_length(t5_tokenizer):
    output = torch.tensor([[0, 7, 2, 9, 1, 1], [0, 7, 1, 0, 0, 0]])
    assert TensorLength(tokenizer=t5_tokenizer)(output, ["ignored"]) == 2
    assert TensorLength(reduction="none", **RULE)(output).tolist() == [3, 1]
    assert TensorLength(tokenize="13a")(["Two words.", ""]) == 1.5


@pytest.mark.parametrize("kind", [MetricCollection, torchmetrics.MetricCollection])
@pytest.mark.parametrize("option", [{"lowercase": True}, {"word_order": 2}, {"ignore_token_ids": [5]}])
def test_an_option_is_no_keyword_of_a_call(kind, option):
    scores = kind([TextBLEU(), TextCHRF()])
    for call in (scores, scores.update):
        with pytest.raises(TypeError, match=f"{next(iter(option))} is an option of"):
            call(["a"], ["a"], **option)
    scores.update(["a"], ["a"], epoch=3)


def test_another_member_may_take_a_keyword_of_that_name():
    class Weighted(torchmetrics.SumMetric):
        def update(self, preds, target, weights):
            super().update(sum(weights))

    scores = MetricCollection({"bleu": TextBLEU(), "sum": Weighted()})
    assert scores(["a"], ["a"], weights=[3.0])["sum"] == 3
