"""Chat transcripts and Whisper's timestamps, with the real tokenizers."""

import pytest
import torch

from tensor_metrics import TensorBLEU, TensorLength
from tensor_metrics.functional import (
    corpus_error_rate,
    sentence_bleu,
    teacher_forced,
)
from tensor_metrics.rewards import BLEUReward
from tensor_metrics.text import TextBLEU, TextROUGE
from tests.helpers.inputs import RULE, load_tokenizer, padded
from tests.helpers.transcripts import kept, predicting, scorers

ANSWERS = ["The capital of France is Paris.", "It has about two million people."]
TURNS = [
    ("user", "Capital of France?"),
    ("assistant", ANSWERS[0]),
    ("user", "Size?"),
    ("assistant", ANSWERS[1]),
]


@pytest.fixture(scope="module", params=["<|im_end|>", "<|endoftext|>"], ids=["pad is EOS", "own pad"])
def chat(request):
    tokenizer = load_tokenizer("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer.pad_token = request.param
    return tokenizer


def transcript(tokenizer, turns=TURNS):
    messages = [{"role": role, "content": content} for role, content in turns]
    return tokenizer.encode(tokenizer.apply_chat_template(messages, tokenize=False))


@pytest.mark.parametrize("ending", [0, 1, 2], ids=["no EOS", "EOS", "EOS and line break"])
def test_every_labelled_turn_counts(chat, ending):
    ids = transcript(chat)
    labels, answers = [-100] * len(ids), [chat.encode(answer) for answer in ANSWERS]
    for answer in answers:
        start = next(at for at in range(len(ids)) if ids[at : at + len(answer)] == answer)
        labels[start : start + len(answer) + ending] = ids[start : start + len(answer) + ending]
    wrong = [*ids[:-4], 77, *ids[-3:]]
    for said, errors in ((ids, 0), (wrong, 1)):
        pair = teacher_forced(predicting(said), [labels], shift=True, tokenizer=chat)
        assert kept(pair[1]) == answers[0] + answers[1]
        rate = corpus_error_rate(*pair, tokenizer=chat).item()
        assert rate == pytest.approx(errors / len(kept(pair[1])))
        for metric in (TensorBLEU, TextBLEU, TextROUGE):
            assert (metric(tokenizer=chat)(*pair) == 1) == (not errors)


def test_a_whole_labelled_transcript_counts_without_its_padding(chat):
    ids = transcript(chat) + [chat.pad_token_id] * 3
    preds, target = teacher_forced(predicting(ids), [ids], shift=True, tokenizer=chat)
    text = chat.decode(kept(target))
    assert all(content in text for _, content in TURNS)
    assert text.endswith(ANSWERS[1])
    assert "<|" not in text
    assert sentence_bleu(preds, target, tokenizer=chat) == 1


@pytest.mark.parametrize(
    ("labels", "scored"),
    [
        ([-100, 3, 4, 1, -100, -100, 5, 6, 1], [3, 4, 5, 6]),
        ([3, 4, 1, 5, 6, 1, 0, 0], [3, 4, 5, 6]),
        ([1, 1, 3, 1, 7, -100, 5, 6], [3, 5, 6]),
        ([3, -100, 4, 1, 1, 1], [3, 4]),
    ],
)
def test_turns_without_a_chat_template(labels, scored):
    logits = torch.zeros(1, len(labels), 9)
    assert kept(teacher_forced(logits, [labels], shift=False, **RULE)[1]) == scored


@pytest.mark.parametrize("form", [list, padded])
def test_transcripts_as_target_are_refused(chat, form):
    answer, whole = chat.encode(ANSWERS[0]), transcript(chat, TURNS[:2])
    for score in scorers(chat):
        assert score(form([answer]), form([answer])).item() == pytest.approx(1)
        for target in ([answer, whole], [[answer, answer], [answer, whole]]):
            with pytest.raises(ValueError, match="ignore_token_ids"):
                score(form([answer, whole]), form(target))
    with pytest.raises(ValueError, match="ignore_token_ids"):
        BLEUReward(chat).score(None, [whole], [answer])


def test_transcripts_are_scored_whole_when_the_eos_is_ignored(chat):
    right, wrong = transcript(chat, TURNS[:2]), transcript(chat, [TURNS[0], ("assistant", "No idea.")])
    for score in scorers(chat, ignore_token_ids=chat.eos_token_id):
        assert 0.3 < score([wrong], [right]).item() < 0.95 < score([right], [right]).item()


def test_one_turn_is_ordinary(chat):
    answer, eos, pad = chat.encode(ANSWERS[0]), chat.eos_token_id, chat.pad_token_id
    line_break, whole = chat.encode("\n"), transcript(chat, TURNS[:2])
    rows = [[*answer, eos, *line_break], [*answer, eos, *line_break, pad, pad], [pad, pad, *answer, eos, eos]]
    rows.append([-100] * (len(whole) - len(rows[0])) + whole[-len(rows[0]) :])
    for score in scorers(chat):
        for row in rows:
            assert score([answer], [row]).item() == pytest.approx(1)
    mask = [[label >= 0 for label in rows[-1]]]
    assert sentence_bleu([answer], [whole], target_mask=mask, tokenizer=chat) == 1
    assert TensorLength(tokenizer=chat)([answer], [whole]) == len(answer)
