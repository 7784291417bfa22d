import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchmetrics import MetricCollection

from tensor_metrics import TensorGLEU, TensorMETEOR, TensorROUGE
from tensor_metrics.functional import (
    sentence_meteor,
    sentence_rouge,
)
from tests.helpers import oracles
from tests.helpers.inputs import RULE, batches, close, padded, similar_rows

BREAK = 5
LENGTHS = [61, 62, 63, 64, 65, 127, 128, 129, 192]


def check_rouge(batch, key, device, accumulate="best"):
    separator = BREAK if key == "rougeLsum" else None
    scores = sentence_rouge(
        *(padded(side, device) for side in batch),
        key,
        separator_token_ids=separator,
        accumulate=accumulate,
        **RULE,
    )
    for index, (row, references) in enumerate(zip(*oracles.cleaned(*batch), strict=True)):
        expected = oracles.rouge(row, references, key, separator, accumulate)
        assert [measure[index].item() for measure in scores] == close(expected)


@given(
    batch=batches(max_size=2),
    key=st.sampled_from(["rouge1", "rouge2", "rouge3", "rouge9", "rougeL"]),
    accumulate=st.sampled_from(["best", "avg"]),
)
def test_rouge(device, batch, key, accumulate):
    check_rouge(batch, key, device, accumulate)


@given(
    batch=batches(st.lists(st.sampled_from([2, 3, 3, 4, 4, 6, 7, BREAK]), max_size=20)), average=st.booleans()
)
def test_rouge_lsum(device, batch, average):
    check_rouge(batch, "rougeLsum", device, "avg" if average else "best")


@pytest.mark.parametrize("length", LENGTHS)
def test_around_word_sizes(device, length):
    preds, target = similar_rows(1, length, length, words=2, references=1, exact_length=True)
    preds[0] += [BREAK, 6, 3]
    for key in ("rouge2", "rougeL", "rougeLsum"):
        check_rouge((preds, target), key, device)
    assert sentence_meteor(padded(preds, device), target, **RULE).item() == close(
        oracles.meteor(preds[0], target[0])
    )


def test_lsum_ties_retreat_in_the_reference():
    assert (
        sentence_rouge([[4, 3, 5, 3]], [[3, 4]], "rougeLsum", separator_token_ids=[5], **RULE).recall == 0.5
    )


def test_separators_as_words():
    preds, target = [["c", "d", "\n", "a", "b"]], [["a", "b", "\n", "c", "d"]]
    assert sentence_rouge(preds, target, "rougeLsum", separator_tokens="\n").fmeasure == 1
    assert sentence_rouge(preds, target, "rougeL", separator_tokens="\n").fmeasure == 0.5


def test_separators_through_a_tokenizer(gpt2_tokenizer, t5_tokenizer):
    preds, target = gpt2_tokenizer(["big dogs\nsmall cats\n\n", "small cats\n\n\nbig dogs"])["input_ids"]
    options = {"tokenizer": gpt2_tokenizer, "separator_tokens": "\n"}
    assert sentence_rouge([preds], [target], "rougeLsum", **options).fmeasure == 1
    with pytest.raises(ValueError, match="no token for the separator"):
        TensorROUGE("rougeLsum", tokenizer=t5_tokenizer, separator_tokens="\n")
    with pytest.raises(ValueError, match="in running text"):
        TensorROUGE("rougeLsum", tokenizer=gpt2_tokenizer, separator_tokens="\n\n")


def test_a_special_id_can_be_a_separator():
    assert (
        sentence_rouge([[4, 1, 3, 1]], [[3, 1, 4, 1]], "rougeLsum", separator_token_ids=1, **RULE).fmeasure
        == 1
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TensorROUGE("rouge10"), "'rouge1'.*'rougeLsum'"),
        (lambda: TensorROUGE(measure="f1"), "'precision', 'recall', 'fmeasure'"),
        (lambda: TensorROUGE(accumulate="worst"), "'best', 'avg'"),
        (lambda: TensorROUGE(reduction="corpus"), "'mean', 'none'"),
        (lambda: TensorROUGE("rougeLsum"), "separator_token_ids"),
        (lambda: sentence_rouge([["a"]], [["a"]], "rougeLsum", separator_token_ids=5), "separator_tokens"),
        (lambda: sentence_rouge([[3]], [[3]], "rougeLsum", separator_tokens="\n", **RULE), "tokenizer="),
        (lambda: sentence_rouge([[3]], torch.zeros(1, 65_537, dtype=torch.int8), **RULE), "65,536"),
        (lambda: TensorMETEOR(alpha=1.5), "from 0 to 1"),
        (lambda: TensorMETEOR(stem_table=[0.5]), "vector of integers"),
        (lambda: sentence_meteor([["a"]], [["a"]], stem_table=[0]), "maps token IDs"),
        (lambda: TensorGLEU(min_len=5), "from 1 to 4"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_rouge_l_at_32768_tokens():
    row = torch.arange(3, 3 + 32_768)[None]
    assert sentence_rouge(row, row.roll(8192), **RULE).fmeasure == 0.75


def test_rouge_measures_are_counted_once():
    preds, target = similar_rows(6, 12)
    measures = ["precision", "recall", "fmeasure"]
    metrics = {measure: TensorROUGE("rouge2", measure=measure, **RULE) for measure in measures}
    collection = MetricCollection({**metrics, "rougeL": TensorROUGE(**RULE)})
    collection.update(preds[:2], target[:2])
    collection.update(preds[2:], target[2:])
    assert sorted(map(len, collection.compute_groups.values())) == [1, 3]
    expected = torch.tensor([oracles.rouge(*row, "rouge2") for row in zip(preds, target, strict=True)]).mean(
        0
    )
    assert [collection.compute()[measure].item() for measure in measures] == close(expected.tolist())


@pytest.mark.parametrize("key", ["rouge1", "rougeL", "rougeLsum"])
def test_a_separator_does_not_start_a_row(device, key):
    preds = padded([[7, 1, 5, 6]], device)
    assert sentence_rouge(preds, [[5, 6]], key, separator_token_ids=7, **RULE).fmeasure == 1
