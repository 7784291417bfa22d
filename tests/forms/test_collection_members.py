"""A collection does what its members do, and names them."""

import pytest
import torch
import torchmetrics
from torchmetrics.text import BLEUScore, ROUGEScore, WordErrorRate

import tensor_metrics
from tensor_metrics import MetricCollection, TensorDistinct, TextBLEU, TextCIDEr, TextROUGE, TextWER

PREDS = [f"the number {n} comes {'before' * (n % 3)} {n + n % 2}" for n in range(12)]
TARGET = [f"the number {n} comes before {n + 1}" for n in range(12)]
LABELS = ["odd" if n % 2 else "even" for n in range(12)]


def members():
    measures = {name: TextWER(measure=name, keep_samples=True) for name in ("mer", "wil")}
    return {"bleu": TextBLEU(keep_samples=True), **measures}


@pytest.mark.parametrize("method", ["update", "forward"])
def test_results_are_the_members_own_under_the_keys_of_compute(method):
    scores = MetricCollection({**members(), "other": WordErrorRate()}, prefix="val/").clone(postfix="_x")
    alone = {f"val/{name}_x": metric for name, metric in members().items()}
    for rows in (slice(2), slice(2, 7), slice(7, None)):
        for metric in (scores, *alone.values()):
            getattr(metric, method)(PREDS[rows], TARGET[rows])
        scores["mer"].compute()
    assert (["mer", "wil"] in scores.compute_groups.values()) == (method == "update")
    assert scores.compute().keys() == {*alone, "val/other_x"}
    assert scores.signature == {key: each.signature for key, each in alone.items()}
    options = {"confidence": 0.5, "resamples": 40, "seed": 3}
    for call in (
        lambda metric: metric.compute_rows(),
        lambda metric: metric.compute_by(iter(LABELS)),
        lambda metric: metric.confidence_interval(**options),
    ):
        torch.testing.assert_close(call(scores), {key: call(each) for key, each in alone.items()})


def test_a_member_that_cannot_answer_says_so():
    scores = MetricCollection([TextBLEU(), TensorDistinct(tokenize="words")])
    scores.update(PREDS, TARGET)
    with pytest.raises(ValueError, match=r"TextBLEU\(keep_samples=True\)"):
        scores.compute_rows()


@pytest.mark.parametrize(
    ("listed", "keys"),
    [
        ([TextWER(), TextROUGE("rouge1")], ["TextWER", "TextROUGE"]),
        (
            [TextROUGE("rouge2"), TextWER(), TextROUGE("rouge1")],
            ["TextROUGE_rouge2", "TextWER", "TextROUGE_rouge1"],
        ),
        ([TextBLEU(n_gram=1), TextBLEU()], ["TextBLEU_n_gram_1", "TextBLEU_n_gram_4"]),
        ([TextBLEU(), TextBLEU(lowercase=True)], ["TextBLEU", "TextBLEU_lowercase"]),
        ([TextBLEU(), TextBLEU(tokenize="none")], ["TextBLEU_13a", "TextBLEU_tokenize_none"]),
        ([TextROUGE(), TextROUGE(beta=1.2)], ["TextROUGE_beta_1", "TextROUGE_beta_1_2"]),
        ([TextWER(), TextWER(normalize=str.title)], ["TextWER", "TextWER_title"]),
        ([TextCIDEr(TARGET), TextCIDEr(PREDS)], ["TextCIDEr_1", "TextCIDEr_2"]),
        ([BLEUScore(n_gram=1), BLEUScore(n_gram=2)], ["BLEUScore_n_gram_1", "BLEUScore_n_gram_2"]),
    ],
)
def test_keys_of_a_list(listed, keys):
    assert list(MetricCollection(*listed)) == keys
    scores = MetricCollection(listed)
    assert list(scores.values()) == listed
    assert list(scores(PREDS, TARGET)) == keys


def test_members_that_return_dicts():
    scores = MetricCollection([ROUGEScore(rouge_keys="rouge1", use_stemmer=on) for on in (False, True)])
    assert len(scores(PREDS, TARGET)) == 6


def test_added_members_leave_the_keys_that_are_there():
    scores = MetricCollection([TextROUGE("rouge1"), torchmetrics.MetricCollection({"wer": TextWER()})])
    scores.add_metrics(TextROUGE("rouge2"))
    scores.add_metrics([TextROUGE("rouge2"), TextWER()])
    assert list(scores) == ["TextROUGE", "wer", "TextROUGE_rouge2", "TextROUGE_rouge2_1", "TextWER"]
    with pytest.raises(ValueError, match="listed twice"):
        scores.add_metrics(scores["TextROUGE"])


def test_stated_compute_groups_take_the_new_keys():
    keys = ["TextWER_mer", "TextWER_wil"]
    scores = MetricCollection([TextWER(measure="mer"), TextWER(measure="wil")], compute_groups=[keys])
    scores.update(["a b"], ["a c"])
    assert scores.compute() == dict(zip(keys, [0.5, 0.75], strict=True))


def test_the_text_classes_are_at_the_top_too():
    names = tensor_metrics.text.__all__
    assert set(names) <= set(tensor_metrics.__all__)
    assert all(getattr(tensor_metrics, name) is getattr(tensor_metrics.text, name) for name in names)
