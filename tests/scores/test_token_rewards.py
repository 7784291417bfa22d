import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tensor_metrics.functional import bleu_token_rewards, sentence_bleu
from tensor_metrics.kernels.types import Counts
from tensor_metrics.scores import token_rewards
from tests.helpers import oracles
from tests.helpers.inputs import RULE, batches, close, padded, similar_rows
from tests.helpers.operators import Launches

RECIPES = [{}, {"smoothing": "add-k", "n_gram": 2}, {"convention": "nltk", "smoothing": "method4"}]


@settings(max_examples=30)
@given(
    batch=batches(max_size=2), recipe=st.sampled_from(RECIPES), left=st.integers(0, 3), seed=st.integers(0, 9)
)
def test_equals_differences_of_prefix_scores(device, batch, recipe, left, seed):
    preds = padded([[0] * left + row for row in batch[0]], device)
    mask = (torch.rand(preds.shape, generator=torch.Generator().manual_seed(seed)) < 0.8).to(device)
    rewards = bleu_token_rewards(preds, batch[1], preds_mask=mask, **recipe, **RULE)
    for row, references, earned in zip(preds.where(mask, -100).tolist(), batch[1], rewards, strict=True):
        prefixes = [row[:stop] for stop in range(len(row) + 1)]
        scores = oracles.sentence_bleus(*oracles.cleaned(prefixes, [references] * len(prefixes)), **recipe)
        assert earned.tolist() == close(torch.tensor(scores, dtype=torch.float64).diff().tolist())
    assert not rewards[~mask | (preds < 2)].any()


def test_long_rows_sum_to_their_score(device):
    preds, target = (padded(side, device) for side in similar_rows(1, 140, references=1, exact_length=True))
    assert bleu_token_rewards(preds, target, **RULE).sum().item() == close(
        sentence_bleu(preds, target, **RULE).item()
    )


@pytest.mark.parametrize("shape", [(0, 4), (3, 0), (0, 0)])
def test_empty_shapes(device, shape):
    preds = torch.zeros(shape, dtype=torch.int64, device=device)
    assert bleu_token_rewards(preds, preds, **RULE).shape == shape


def test_few_operators_besides_the_kernels(monkeypatch):
    ids = torch.empty(8, 20, dtype=torch.int64, device="meta")
    counts = Counts(ids.new_empty(8, 4), ids.new_empty(8, 2), ids.int())
    monkeypatch.setattr(token_rewards, "count_ngrams", lambda *args, **kwargs: counts)
    monkeypatch.setattr(token_rewards, "score_counts", lambda *args: ids.new_empty(160, dtype=torch.float64))
    bleu_token_rewards(ids, ids, **RULE)
    with Launches() as launches:
        bleu_token_rewards(ids, ids, **RULE)
    assert len(launches.names) <= 20, launches.names
