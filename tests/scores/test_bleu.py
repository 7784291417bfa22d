import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics import TensorBLEU, functional
from tensor_metrics.functional import bleu_from_stats, bleu_stats, corpus_bleu, sentence_bleu
from tests.helpers import oracles
from tests.helpers.inputs import NO_RULE, RULE, batches, cases, close, padded, similar_rows

SMOOTHINGS = [
    *({"smoothing": name} for name in ("auto", "none", "floor", "add-k", "exp")),
    {"smoothing": "floor", "smoothing_value": 0.3},
    {"smoothing": "floor", "smoothing_value": 0},
]
RECIPES = [
    *({"convention": convention, **each} for convention in ("sacrebleu", "nltk") for each in SMOOTHINGS),
    {"smoothing": "add-k", "smoothing_value": 2.5},
    {"smoothing": "add-k", "smoothing_value": 0},
    {"convention": "nltk", "smoothing": "method4"},
]
# Empty and short rows, rows without a match, and ties in length.
EDGES = (
    [[], [3], [3], [3, 4], [3, 4, 5], [3, 4, 5], [9, 9], [3, 4, 9, 5, 6], [3, 4, 5, 6, 7], [3, 3, 3, 3]],
    [
        [[3]],
        [[3]],
        [[3, 4]],
        [[3, 4]],
        [[3, 4, 5]],
        [[5, 4, 3, 6], [4, 3]],
        [[3]],
        [[3, 4, 7, 5, 6]],
        [[]],
        [[3, 3]],
    ],
)


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
@given(
    batch=batches(), n_gram=st.sampled_from([4, 4, 1, 2, 6]), effective=st.sampled_from([None, True, False])
)
def test_equals_the_oracles(recipe, batch, n_gram, effective):
    options = {**recipe, "n_gram": n_gram, "effective_order": effective}
    preds, target = oracles.cleaned(*batch)
    assert sentence_bleu(*batch, **RULE, **options).tolist() == close(
        oracles.sentence_bleus(preds, target, **options)
    )
    assert corpus_bleu(*batch, **RULE, **options).item() == close(
        oracles.bleu(preds, target, corpus=True, **options)
    )


@pytest.mark.parametrize("effective", [True, False])
@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_each_back_ends_formula(device, recipe, effective):
    options = {**recipe, "effective_order": effective}
    exact = {**options, "score_dtype": torch.float64}
    stats = edge_stats(device)
    assert bleu_from_stats(stats, **exact).tolist() == close(oracles.sentence_bleus(*EDGES, **options), 1e-12)
    corpus = bleu_from_stats(stats, reduction="corpus", **exact).item()
    assert corpus == close(oracles.bleu(*EDGES, corpus=True, **options), 1e-12)
    fused = sentence_bleu(*(padded(side[2:6], device) for side in EDGES), **RULE, **exact)
    assert fused.tolist() == close(bleu_from_stats(stats, **exact)[2:6].tolist(), 1e-12)


def edge_stats(device):
    stats = []
    for row, references in zip(*EDGES, strict=True):
        totals = [len(oracles.ngrams(row, n)) for n in (1, 2, 3, 4)]
        matches = [sum(oracles.match_flags(row, references, n)) for n in (1, 2, 3, 4)]
        closest = min(map(len, references), key=lambda length: (abs(length - len(row)), length))
        stats.append((matches, totals, [int(not total) for total in totals], len(row), closest))
    return functional.BleuStats(*(torch.tensor(field, device=device) for field in zip(*stats, strict=True)))


def test_stats(device):
    stats = bleu_stats(*(padded(side, device) for side in EDGES), **RULE)
    torch.testing.assert_close(stats, edge_stats(device))


@given(
    batch=batches(),
    weights=st.lists(st.sampled_from([0, 0.001, 0.25, 0.5, 2]), min_size=1, max_size=5).filter(any),
    smoothing=st.sampled_from(["none", "floor", "add-k", "exp", "method4"]),
    effective=st.booleans(),
)
def test_weights_equal_nltk(batch, weights, smoothing, effective):
    options = {"convention": "nltk", "weights": weights, "smoothing": smoothing, "effective_order": effective}
    expected = oracles.sentence_bleus(*oracles.cleaned(*batch), **options)
    assert sentence_bleu(*batch, **RULE, **options).tolist() == close(expected)


def test_effective_order_rescales_custom_weights(device):
    def score(weights):
        return sentence_bleu(padded([[3, 4]], device), [[4, 3]], weights=weights, **RULE).item()

    assert score([0.1, 0.3, 0.2, 0.2]) == close(math.exp(0.6 * math.log(0.5)))
    assert score([0, 0, 0.5, 0.5]) == 0


def test_a_zero_weight_removes_an_unmatched_order(device):
    assert sentence_bleu(padded([[3, 4]], device), [[4, 3]], weights=[1, 0], smoothing="none", **RULE) == 1


@pytest.mark.parametrize("case", cases("reports"), ids=lambda case: case["fault"])
def test_reported_faults(device, case):
    sides = [padded(side, device) for side in (case["preds"], case["target"]) if side]
    options = case["options"]
    result = getattr(functional, case["function"])(*sides, **options)
    assert getattr(result, "fmeasure", result).tolist() == close(case["expected"])


@pytest.mark.parametrize("convention", ["sacrebleu", "nltk"])
def test_class_reductions_and_stats(convention):
    options = {"convention": convention, "smoothing": "exp"}
    sentences, corpus = (
        oracles.sentence_bleus(*EDGES, **options),
        oracles.bleu(*EDGES, corpus=True, **options),
    )
    for reduction, expected in (("corpus", corpus), ("mean", sum(sentences) / 10), ("none", sentences)):
        metric = TensorBLEU(reduction=reduction, **RULE, **options)
        metric.update(EDGES[0][:3], EDGES[1][:3])
        metric.update(EDGES[0][3:], EDGES[1][3:])
        assert metric.compute().tolist() == close(expected)
        assert bleu_from_stats(metric.compute_stats(), reduction="corpus", **options).item() == close(corpus)


def test_one_count_serves_lower_orders():
    preds, target = similar_rows(6, 12)
    stats = bleu_stats(preds, target, n_gram=5, **RULE)
    assert torch.equal(bleu_from_stats(stats), sentence_bleu(preds, target, n_gram=5, **RULE))
    assert torch.equal(bleu_from_stats(stats, n_gram=2), sentence_bleu(preds, target, n_gram=2, **RULE))
    with pytest.raises(ValueError, match="n_gram=6"):
        bleu_from_stats(stats, n_gram=6)


def test_the_stated_sizes_work():
    row = torch.arange(131_072)[None]
    assert sentence_bleu(row, row, n_gram=16, **NO_RULE) == 1
    assert sentence_bleu(row[:, 8:16], row[:, :512].view(1, 64, 8), **NO_RULE) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ngram": 2}, "Did you mean n_gram"),
        ({"n_gram": 0}, "from 1 to 16"),
        ({"n_gram": 10**9}, "from 1 to 16"),
        ({"n_gram": 4.0}, "an integer"),
        ({"n_gram": [1, 2]}, "an integer"),
        ({"n_gram": 3, "weights": [0.5, 0.5]}, "2 entries"),
        ({"weights": [0.5, -0.5]}, "-0.5"),
        ({"weights": [math.nan]}, "finite"),
        ({"weights": [math.inf]}, "finite"),
        ({"weights": [10**400]}, "finite"),
        ({"weights": [0, 0]}, "positive"),
        ({"weights": []}, "from 1 to 16"),
        ({"weights": [[1], [0.5, 0.5]]}, "a number"),
        ({"smoothing": None}, "'none'"),
        ({"smoothing": "method4"}, "convention='nltk'"),
        ({"smoothing_value": 0.5}, "no effect"),
        ({"smoothing": "floor", "smoothing_value": -1}, "0 or more"),
        ({"convention": "paddle"}, "'sacrebleu', 'nltk'"),
        ({"effective_order": "no"}, "True or False"),
        ({"score_dtype": torch.int64}, "torch.float64"),
        ({"eos_token_id": "</s>"}, "an integer"),
        ({"tokenizer": len}, "Hugging Face tokenizer"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sentence_bleu([[3]], [[3]], **{**RULE, **options})
    with pytest.raises((ValueError, TypeError), match=message):
        TensorBLEU(**{**RULE, **options})


@pytest.mark.parametrize("weight", [0, 0.5, 2])
def test_brevity_weight_is_the_exponent_of_the_penalty(device, weight):
    preds, target = padded([[3, 4], [3, 4, 9, 9]], device), [[3, 4, 5, 6, 7], [3, 4]]
    options = {"n_gram": 1, "brevity_weight": weight, **RULE}
    assert sentence_bleu(preds, target, **options).tolist() == close([math.exp(1 - 5 / 2) ** weight, 0.5])
    assert corpus_bleu(preds, target, **options).item() == close(4 / 6 * math.exp(1 - 7 / 6) ** weight)
