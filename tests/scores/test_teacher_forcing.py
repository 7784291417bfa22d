import pytest
import torch
from torch.profiler import profile

from tensor_metrics.functional import bleu_stats, teacher_forced
from tensor_metrics.scores import teacher_forcing
from tests.helpers.inputs import RULE


def logits_for(ids, dtype=torch.float32):
    return torch.nn.functional.one_hot(torch.tensor(ids), 10).to(dtype).requires_grad_()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_junk_at_dropped_labels_is_blanked(dtype):
    preds, target = teacher_forced(
        logits_for([[3, 4, 7, 8, 9]], dtype), [[3, 4, 1, 5, -100]], shift=False, **RULE
    )
    assert preds.tolist() == target.tolist() == [[3, 4, -100, -100, -100, -101]]


def test_an_empty_batch():
    assert teacher_forced(torch.zeros(0, 3, 5), [], shift=True, **RULE)[0].shape == (0, 3)


def test_shift_and_mask():
    labels, mask = torch.tensor([[7, 8, 3, 4], [5, 1, 6, 6]]), [[0, 0, 1, 1], [1, 1, 1, 1]]
    preds, target = teacher_forced(
        logits_for([[9, 3, 4, 9], [1, 6, 6, 6]]), labels, shift=True, mask=mask, **RULE
    )
    assert preds.tolist() == target.tolist() == [[-100, 3, 4, -101], [-100, -100, -100, -101]]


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


@pytest.mark.parametrize("shift", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_positions_without_a_label_are_skipped(monkeypatch, dtype, shift):
    generator, read, argmax = torch.Generator().manual_seed(0), [], teacher_forcing.argmax
    logits = torch.rand(3, 40, 20_000, generator=generator).to(dtype)
    labels = torch.full((3, 40), -100)
    labels[0, :3], labels[0, 20:24], labels[2, 35:] = 5, 6, 7
    monkeypatch.setattr(teacher_forcing, "argmax", lambda some: read.append(some.numel()) or argmax(some))
    preds, target = teacher_forced(logits, labels, shift=shift, **RULE)
    labelled = labels[:, int(shift) :] >= 0
    assert torch.equal(preds[target >= 0], logits.argmax(-1)[:, : labelled.shape[1]][labelled])
    assert sum(read) == labelled.sum() * 20_000
