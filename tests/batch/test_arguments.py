"""Input forms, the token rule and the refusals, which all metrics share."""

import copy
import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given

from tensor_metrics import functional
from tensor_metrics.functional import bleu_stats, corpus_bleu, sentence_bleu
from tensor_metrics.rewards import BLEUReward
from tensor_metrics.text import TextCHRF
from tests.helpers import oracles
from tests.helpers.inputs import NO_RULE, RULE, batches, close, padded, similar_rows

PREDS, TARGET = similar_rows(5, 12)
EXPECTED = oracles.sentence_bleus(PREDS, TARGET)


def on_rows(convert):
    return lambda rows: [on_rows(convert)(row) if isinstance(row[0], list) else convert(row) for row in rows]


def read_only(rows):
    array = padded(rows).numpy()
    array.flags.writeable = False
    return array


FORMS = {
    "lists": copy.deepcopy,
    "tuples": on_rows(tuple),
    "list of tensors": on_rows(torch.tensor),
    "list of arrays": on_rows(np.array),
    "lists of 0-d tensors": on_rows(lambda row: list(torch.tensor(row))),
    "lists of NumPy integers": on_rows(lambda row: list(np.array(row, dtype=np.uint16))),
    "words": on_rows(lambda row: [f"w{token}" for token in row]),
    "array": lambda rows: padded(rows).numpy(),
    "long long array": lambda rows: padded(rows, fill=0).numpy().astype(np.ulonglong),
    "read-only array": read_only,
    "reversed big-endian array": lambda rows: padded(rows).flip(-1).numpy().astype(">i4")[..., ::-1],
    "masked array": lambda rows: np.ma.masked_equal(padded(rows, fill=99).numpy().astype(np.uint8), 99),
    "array of lists": lambda rows: np.array([*rows, None], dtype=object)[:-1],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.filterwarnings("error")
def test_forms(form):
    assert sentence_bleu(FORMS[form](PREDS), FORMS[form](TARGET), **RULE).tolist() == close(EXPECTED)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32", "uint64"])
def test_dtypes_and_strides(device, dtype):
    preds, target = (padded(side, device, fill=0).to(getattr(torch, dtype)) for side in (PREDS, TARGET))
    preds, target = preds.T.contiguous().T, target.permute(2, 0, 1).contiguous().permute(1, 2, 0)
    scores = sentence_bleu(preds, target, **RULE)
    assert (scores.tolist(), scores.device.type, scores.dtype) == (close(EXPECTED), device, torch.float32)


def test_ragged_target_and_inputs_unchanged(device):
    preds = padded(PREDS, device)
    mask, before = preds > 0, preds.clone()
    assert sentence_bleu(preds, TARGET, preds_mask=mask, **RULE).tolist() == close(EXPECTED)
    assert torch.equal(preds, before)


@pytest.mark.parametrize("convert", [torch.clone, torch.Tensor.long, torch.Tensor.float, torch.Tensor.tolist])
def test_masks(device, convert):
    preds, target = padded(PREDS, device, fill=5), padded(TARGET, device, fill=5)
    masks = {"preds_mask": convert(padded(PREDS) > 0), "target_mask": convert(padded(TARGET) > 0)}
    assert sentence_bleu(preds, target, **masks, **NO_RULE).tolist() == close(EXPECTED)
    assert sentence_bleu(list(preds), target.tolist(), **masks, **NO_RULE).tolist() == close(EXPECTED)


def test_a_masked_eos_ends_nothing(device):
    preds = padded([[3, 1, 4, 9, 5]], device)
    assert sentence_bleu(preds, [[3, 4, 5]], preds_mask=[[1, 0, 1, 0, 1]], **RULE) == 1


def test_ragged_masks_and_reference_counts():
    target, mask = [[[3, 9, 4], None, [7]], [5], []], [[[1, 0, 1], None, [1]], [1], []]
    assert sentence_bleu([[3, 4], [5], [6]], target, target_mask=mask, **RULE).tolist() == [1, 1, 0]


@given(batch=batches())
def test_lists_equal_tensors(batch):
    assert torch.equal(sentence_bleu(*batch, **RULE), sentence_bleu(*map(padded, batch), **RULE))


def kept(row, **options):
    return bleu_stats([row], [row], **options).preds_length.item()


def test_an_id_takes_its_first_role():
    row = [7, 3, 7, 4, 7]
    assert kept(row, pad_token_id=7, eos_token_id=7, unk_token_id=7, ignore_token_ids=[7]) == 2
    assert kept(row, pad_token_id=7, eos_token_id=7, unk_token_id=7) == 1
    assert kept(row, pad_token_id=7, eos_token_id=None, unk_token_id=7) == 2
    assert kept(row, unk_token_id=7, **NO_RULE) == 5
    assert kept([447, 251, 198, 13, 13], pad_token_id=0, eos_token_id=torch.tensor([13, 198])) == 2


def test_many_special_ids(device):
    preds = torch.arange(300, device=device)[None]
    stats = bleu_stats(preds, [[4, 5, 7]], ignore_token_ids=range(0, 9000, 3), **NO_RULE)
    assert (stats.preds_length.item(), stats.matches.tolist()) == (200, [[3, 2, 1, 0]])


@pytest.mark.parametrize(
    "name", ["google-t5/t5-small", "facebook/bart-large-cnn", "google-bert/bert-base-uncased"]
)
def test_tokenizer_keeps_what_decode_keeps(name):
    tokenizer = pytest.importorskip("transformers").AutoTokenizer.from_pretrained(name)
    words = tokenizer("the cat sat", add_special_tokens=False)["input_ids"]
    tokenizer.add_tokens(["<turn>"], special_tokens=True)
    specials = [token for token in tokenizer.added_tokens_decoder if token != tokenizer.unk_token_id]
    assert tokenizer.decode(specials, skip_special_tokens=True) == ""
    assert sentence_bleu([specials + words + specials], [words], tokenizer=tokenizer) == 1
    assert sentence_bleu([[tokenizer.unk_token_id]], [[tokenizer.unk_token_id]], tokenizer=tokenizer) == 0


def test_explicit_options_add_to_the_tokenizer(gpt2_tokenizer):
    row = [50256, 0, 198, 11, 50256, 12]
    assert kept(row, tokenizer=gpt2_tokenizer) == 3
    assert kept(row, tokenizer=gpt2_tokenizer, eos_token_id=198) == 1
    assert kept(row, tokenizer=gpt2_tokenizer, ignore_token_ids=[50256]) == 4


@pytest.mark.parametrize("name", ["sentence_bleu", "sentence_rouge", "sentence_meteor", "sentence_gleu"])
@pytest.mark.parametrize(
    ("preds", "target"),
    [
        ((0, 5), (0, 5)),
        ((0, 0), (0, 2, 3)),
        ((2, 0), (2, 3)),
        ((2, 3), (2, 0)),
        ((2, 3), (2, 0, 4)),
        ((2, 3), (2, 3)),
    ],
)
def test_emptiness_scores_zero(device, name, preds, target):
    sides = (torch.zeros(shape, dtype=torch.int64, device=device) for shape in (preds, target))
    result = getattr(functional, name)(*sides, **RULE)
    assert getattr(result, "fmeasure", result).tolist() == [0] * preds[0]


def test_empty_lists():
    assert sentence_bleu([], []).shape == (0,)
    assert corpus_bleu([], []) == 0
    assert sentence_bleu([[], ["a"]], [[], []]).tolist() == [0, 0]
    assert sentence_bleu([torch.tensor([]), torch.tensor([3])], [[3], [3]], **RULE).tolist() == [0, 1]


def test_one_long_row_does_not_widen_the_others():
    rows = [[3, 4]] * 20_000 + [list(range(3, 100_000))]
    sentence_bleu([[3]], [[3]], **RULE)
    tracemalloc.start()
    scores = sentence_bleu(rows, rows, **RULE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores.min() == 1
    assert peak < 30e6


def test_one_sample_with_many_references_does_not_pad_the_others():
    preds, target = similar_rows(5000, 6, references=1)
    target[7] = [[3, 4]] * 999 + [preds[7]]
    preds, texts = padded(preds), [list(map(oracles.text, rows)) for rows in target]
    calls = [
        lambda rows: sentence_bleu(preds[rows], target[rows], preds_mask=preds[rows] != 5, **RULE),
        lambda rows: functional.sentence_rouge(preds[rows], target[rows], accumulate="avg", **RULE).recall,
        lambda rows: functional.sentence_meteor(preds[rows], target[rows], **RULE),
        lambda rows: functional.sentence_gleu(preds[rows], target[rows], **RULE),
        lambda rows: TextCHRF(reduction="none")(["3 4"] * len(texts[rows]), texts[rows]),
    ]
    for call in calls:
        expected = torch.cat([call(slice(10)), call(slice(10, None))])
        tracemalloc.start()
        scores = call(slice(None))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert torch.equal(scores, expected)
        assert peak < 10e6


IDS = torch.full((2, 3), 5)


@pytest.mark.parametrize(
    ("preds", "target", "options", "message"),
    [
        (IDS.float(), IDS, {}, r"\(2, 3\) and dtype float32.*teacher_forced"),
        (torch.zeros(2, 3, 9), IDS, {}, "teacher_forced"),
        (IDS.bool(), IDS, {}, "dtype bool"),
        ([[1.5, 2]], [[3]], {}, "1.5 where a token belongs"),
        ([[True]], [[3]], {}, "True where a token belongs"),
        ([[3, None]], [[3]], {}, "None where a token belongs"),
        ([[3, "4"]], [[3]], {}, "'4' where a token belongs"),
        ([["a", 3]], [["a"]], {}, "mixes words with 3"),
        ([[2**63]], [[3]], {}, r"2\*\*63 - 1"),
        (np.array([[2**63]], dtype=np.uint64), [[3]], {}, r"2\*\*63 - 1"),
        ([torch.ones(2)], [[3]], {}, "dtype float32"),
        (IDS[0], IDS[0], {}, r"unsqueeze\(0\)"),
        ([3, 4], [3, 4], {}, r"\[sentence\]"),
        (IDS[None], IDS, {}, r"\(batch, length\)"),
        ([[[3], [4]]], [[3]], {}, "swapped"),
        (IDS, IDS[None, None], {}, "references, length"),
        (IDS, IDS[:1], {}, "2 rows but target has 1.*repeat_interleave"),
        (IDS, IDS[..., None], {}, r"squeeze\(-1\)"),
        (IDS, [IDS, IDS], {}, r"torch.stack\(references, dim=1\)"),
        (IDS, None, {}, "target is None"),
        ({"sequences": IDS}, IDS, {}, "'sequences'"),
        ("the cat", "the cat", {"tokenize": None}, "bare string"),
        (["the cat"], [["the", "cat"]], {}, "bare string"),
        ([["the", "cat"]], [["the cat", "a cat"]], {}, "bare string"),
        ([["the"]], [[["the"], "a cat"]], {}, "bare string"),
        ([["the"]], [[3]], {}, "holds words but target holds token IDs"),
        (IDS, IDS, {"preds_mask": torch.ones(2, 2)}, r"\(2, 2\).*\(2, 3\)"),
        (IDS, IDS, {"target_mask": torch.ones(3, 2)}, "shaped like its input"),
        ([[3, 4], [5]], IDS, {"preds_mask": [[1], [1, 1]]}, "shaped like its input"),
        (IDS, IDS, {"preds_mask": [[1, None, 1]] * 2}, "only booleans"),
        (IDS, IDS, {"preds_mask": IDS}, "other than 0 and 1"),
        (IDS[:1, :1].expand(1, 10**10), IDS[:1], {}, "limit for a row is 1,048,576"),
        (IDS, IDS[:, None].expand(2, 10**9, 3), {}, "limit is 1,024"),
        ([[3]], [[[3]] * 1025], {}, "limit is 1,024"),
    ],
)
def test_refusals(preds, target, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sentence_bleu(preds, target, **options, **RULE)


@pytest.mark.parametrize("options", [{}, {"pad_token_id": 0}, {"eos_token_id": 1}, {"tokenizer": None}])
def test_filler_is_never_guessed(options):
    with pytest.raises(ValueError, match=r"tokenizer=.*pad_token_id.*eos_token_id.*ignore_token_ids"):
        sentence_bleu(IDS, IDS, **options)
    assert sentence_bleu([["New York", "is"]], [["New York", "is"]], **options) == 1


def test_every_missing_value_is_an_absent_reference():
    pandas = pytest.importorskip("pandas")
    for nothing in (None, float("nan"), np.float32("nan"), pandas.NA, pandas.NaT, np.ma.masked):
        assert sentence_bleu([[3], [3]], [nothing, [nothing, [3]]], **RULE).tolist() == [0, 1]
        assert sentence_bleu([["a"], ["a"]], [nothing, [nothing, ["a"]]]).tolist() == [0, 1]
        assert TextCHRF(reduction="none")(["a", "a"], [nothing, [nothing, "a"]]).tolist() == [0, 1]
        assert BLEUReward().score(["a"] * 3, [nothing, [nothing], [nothing, "a"]]) == [None, None, 1]
    for column in (pandas.Series([None, "a"], dtype="string"), pandas.Series([np.nan] * 2)):
        assert TextCHRF(reduction="none")(["a", "b"], column).tolist() == [0, 0]


def test_a_large_uneven_batch_is_read_as_a_whole():
    rows = [["a", "b"]] * 3000 + [["a"] * 1025]
    assert sentence_bleu(rows, rows).min() == 1
    with pytest.raises(TypeError, match="mixes words with 3"):
        sentence_bleu([["a"]] * 3000 + [[3]], [["a"]] * 3000 + [[[3]] * 999], **RULE)


def test_token_rewards_cost_little_beyond_their_result():
    preds, target = similar_rows(600, 8, references=1)
    functional.bleu_token_rewards(preds, target, **RULE)
    preds[3], target[5] = list(range(3, 4003)), [[3, 4]] * 500
    tracemalloc.start()
    rewards = functional.bleu_token_rewards(preds, target, **RULE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rewards.shape == (600, 4000)
    assert rewards.sum(1).tolist() == close(sentence_bleu(preds, target, **RULE).tolist(), 1e-5)
    assert peak < 8e6
