import pytest
import torch
from torch.profiler import profile

from tensor_metrics.functional import bleu_stats, teacher_forced
from tests.helpers.inputs import RULE


def logits_for(ids, dtype=torch.float32):
    return torch.nn.functional.one_hot(torch.tensor(ids), 10).to(dtype).requires_grad_()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_junk_at_dropped_labels_is_blanked(dtype):
    preds, target = teacher_forced(
        logits_for([[3, 4, 7, 8, 9]], dtype), [[3, 4, 1, 5, -100]], shift=False, **RULE
    )
    assert preds.tolist() == target.tolist() == [[3, 4, -100, -100, -100]]


def test_an_empty_batch():
    assert teacher_forced(torch.zeros(0, 3, 5), [], shift=True, **RULE)[0].shape == (0, 2)


def test_shift_and_mask():
    labels, mask = torch.tensor([[7, 8, 3, 4], [5, 1, 6, 6]]), [[0, 0, 1, 1], [1, 1, 1, 1]]
    preds, target = teacher_forced(
        logits_for([[9, 3, 4, 9], [1, 6, 6, 6]]), labels, shift=True, mask=mask, **RULE
    )
    assert preds.tolist() == target.tolist() == [[-100, 3, 4], [-100, -100, -100]]


@pytest.mark.parametrize("filler", [0, 1, 2, 9])
def test_predicted_filler_is_one_wrong_token(filler):
    rule = {**RULE, "ignore_token_ids": [9]}
    stats = bleu_stats(
        *teacher_forced(logits_for([[3, filler, 5, 6]]), [[3, 4, 5, 6]], shift=False, **rule), **rule
    )
    assert (stats.preds_length.item(), stats.matches.tolist()) == (4, [[3, 1, 0, 0]])


@pytest.mark.parametrize("columns", [slice(None), slice(1, None)])
def test_logits_are_not_copied(columns):
    logits, labels = torch.rand(4, 9, 20_000)[:, columns], torch.full((4, 9), 3)[:, columns]
    with profile(profile_memory=True) as trace:
        teacher_forced(logits, labels, shift=True, **RULE)
    assert max(event.cpu_memory_usage for event in trace.events()) < 20_000


@pytest.mark.parametrize(
    ("logits", "labels", "message"),
    [
        (torch.ones(2, 3, dtype=torch.int64), [[3] * 3] * 2, "expected floats"),
        (torch.ones(2, 9, 3), [[3] * 3] * 2, "vocabulary last"),
        (torch.ones(1, 1, 3), [["a"]], "holds words"),
    ],
)
def test_refusals(logits, labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        teacher_forced(logits, labels, shift=False, **RULE)
