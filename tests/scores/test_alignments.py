"""The kinds of edit, several references, and alignments, against jiwer."""

import pickle
import sys
from collections import Counter
from fractions import Fraction

import jiwer
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tensor_metrics import MetricCollection, TensorErrorRate, TextCER, TextWER
from tensor_metrics.functional import align, corpus_error_rate, sentence_error_rate
from tensor_metrics.rewards import ErrorRateReward
from tests.helpers import oracles
from tests.helpers.inputs import RULE, close, padded, rows

KINDS = ["hits", "substitutions", "deletions", "insertions"]
MEASURES = ["error_rate", *KINDS[1:], "mer", "wil"]
speech = st.lists(st.sampled_from(["a", "b", "c", "ab", "Ä."]), max_size=9).map(" ".join)
pairs = st.lists(st.tuples(speech, speech), min_size=1, max_size=4)


def by_jiwer(preds, target, measure):
    output = jiwer.process_words(target, preds)
    if measure in KINDS:
        return getattr(output, measure) / max(1, sum(map(len, output.references)))
    return getattr(output, "wer" if measure == "error_rate" else measure)


def pairs_by_jiwer(output):
    for reference, said, chunks in zip(output.references, output.hypotheses, output.alignments, strict=True):
        left, right = [], []
        for chunk in chunks:
            size = max(chunk.ref_end_idx - chunk.ref_start_idx, chunk.hyp_end_idx - chunk.hyp_start_idx)
            left += reference[chunk.ref_start_idx : chunk.ref_end_idx] or [None] * size
            right += said[chunk.hyp_start_idx : chunk.hyp_end_idx] or [None] * size
        yield list(zip(left, right, strict=True))


@pytest.mark.parametrize("measure", MEASURES)
@settings(max_examples=30)
@given(pairs=pairs)
def test_each_form_equals_jiwer(measure, pairs):
    preds, target = map(list, zip(*pairs, strict=True))
    each = [by_jiwer([said], [reference], measure) for said, reference in pairs]
    options = {"measure": measure, "tokenize": "none"}
    assert TextWER(measure=measure)(preds, target).item() == close(by_jiwer(preds, target, measure))
    assert corpus_error_rate(preds, target, **options).item() == close(by_jiwer(preds, target, measure))
    assert sentence_error_rate(preds, target, **options).tolist() == close(each)
    assert ErrorRateReward(measure=measure).score(preds, target) == close([1 - min(it, 1) for it in each])


@pytest.mark.parametrize(
    ("tokenize", "process"), [("none", jiwer.process_words), ("characters", jiwer.process_characters)]
)
@given(pairs=pairs)
def test_alignments_equal_jiwers(tokenize, process, pairs):
    preds, target = map(list, zip(*pairs, strict=True))
    result, expected = align(preds, target, tokenize), list(pairs_by_jiwer(process(target, preds)))
    assert [row.pairs for row in result] == expected
    assert result.confusions() == Counter(pair for row in expected for pair in row if pair[0] != pair[1])
    for kind in KINDS:
        counts = [getattr(process([reference], [said]), kind) for said, reference in pairs]
        torch.testing.assert_close(getattr(result, kind), torch.tensor(counts))


@settings(max_examples=10)
@given(pairs=st.lists(st.tuples(rows, rows), min_size=1, max_size=2))
def test_kinds_on_ids(device, pairs):
    preds, target = map(list, zip(*pairs, strict=True))
    said = [oracles.text(oracles.clean(row)) for row in preds]
    truth = [oracles.text(oracles.clean(row, oracles.UNKNOWN_TARGET)) for row in target]
    metric = TensorErrorRate(measure="mer", **RULE).to(device)
    metric.update(padded(preds, device), padded(target, device))
    assert metric.compute_sums().tolist() == [getattr(jiwer.process_words(truth, said), it) for it in KINDS]


def test_ids_with_equal_hashes_differ():
    result = align([[5, 7]], [[5 + sys.hash_info.modulus, 7]], tokenize=None, **RULE)
    assert result.confusions() == {(5 + sys.hash_info.modulus, 5): 1}


@given(samples=st.lists(st.tuples(speech, st.lists(speech, min_size=1, max_size=3)), min_size=1, max_size=3))
def test_the_first_reference_with_the_lowest_rate_counts(samples):
    def closest(said, references):
        def rate(reference):
            output = jiwer.process_words(reference, said)
            return Fraction(sum(getattr(output, kind) for kind in KINDS[1:]), len(reference.split()))

        return min(filter(None, references), key=rate, default="")

    preds, chosen = [said for said, _ in samples], [closest(*sample) for sample in samples]
    words = [said.split() for said in preds], [[it.split() for it in each] for _, each in samples]
    for measure in ("error_rate", "deletions", "wil"):
        assert corpus_error_rate(*words, measure=measure).item() == close(by_jiwer(preds, chosen, measure))
    assert list(align(*words, tokenize=None)) == list(align(preds, chosen))


def test_rows_with_very_different_numbers_of_references():
    preds, target = ["a b c"] * 300, [["a b"]] * 299 + [["x y"] * 99 + ["a b c d"]]
    assert TextWER(measure="deletions", reduction="none")(preds, target).tolist() == [0] * 299 + [0.25]


@pytest.mark.parametrize("score", [TextWER(), TextWER(measure="mer"), TextCER(), sentence_error_rate, align])
def test_a_list_of_words_does_not_pass_for_references(score):
    with pytest.raises(ValueError, match="looks like a list of words"):
        score(["it is so grey."], [["it", "is", "so", "grey."]])
    score(
        ["grey", "it is grey", "天气 很好"], [["gray", "grey"], ["it is gray", "grey"], ["天气 好", "很 好"]]
    )


def test_unspaced_sentences_are_not_words():
    assert TextCER()(["天气 很好"], [["天气真好", "天气很好"]]) == 0.25


def test_a_reward_takes_any_references_and_splits_unspaced_scripts():
    reward = ErrorRateReward()
    assert reward.score(["grey", "so grey"], [["gray", "grey"]] * 2) == [1, 0]
    assert reward.score(["今天天气很好", "It is, I think."], ["今天天气真好", "It is I think."]) == close(
        [5 / 6, 0.75]
    )


def test_measures_share_counts_and_keep_their_names():
    scores = MetricCollection({measure: TextWER(measure=measure) for measure in MEASURES})
    scores.update(["we all sail in friday"], ["we sail on friday night"])
    assert sorted(map(len, scores.compute_groups.values())) == [1, 5]
    expected = dict(zip(MEASURES, [0.6, 0.2, 0.2, 0.2, 0.5, 0.64], strict=True))
    assert scores.compute() == close(expected)
    assert len(set(scores.signature.values())) == len({each.log_name for each in scores.values()}) == 6
    assert "measure" not in TextWER().signature
    assert (TextWER().log_name, TextCER(measure="mer").log_name) == ("wer", "cer_mer")


def test_without_rapidfuzz(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidfuzz.distance", None)
    assert TextWER()(["a b"], [["a c", "c d"]]) == 0.5
    for call in (lambda: TextWER(measure="mer"), lambda: align(["a"], ["a"])):
        with pytest.raises(ImportError, match="pip install rapidfuzz"):
            call()


def test_align_takes_the_text_options(t5_tokenizer):
    ids = t5_tokenizer(["Well, a door."])["input_ids"]
    result = align(ids, ["well the door"], tokenizer=t5_tokenizer, normalize="no-punctuation", lowercase=True)
    assert result.confusions() == {("the", "a"): 1}


def test_alignments_are_a_sequence():
    result = pickle.loads(pickle.dumps(align(["a", "b c", ""], ["a", "d", ""])))
    assert result[result.insertions.argmax()] is result[-2]
    assert result[::-2].hits.tolist() == [0, 1]
    assert repr(result) == "<Alignments of 3 rows: 1 hits, 1 substitutions, 0 deletions, 1 insertions>"
    assert str(result[2]) == "REF:\nHYP:"
    assert align([], []).hits.shape == (0,)
    assert TextWER(measure="wil")([], []).isnan()


def test_columns_line_up_on_a_terminal():
    assert str(align(["天 q\u0301q x"], ["a 天气 x y"])[0]).split("\n") == [
        "REF: a  天气 x y",
        "HYP: 天 q\u0301q   x *",
        "     S  S      D",
    ]
    assert str(align(["q\u0301 b\tc"], ["q bc"], tokenize="characters")[0]).split("\n") == [
        "REF: q * ␣ b ** c",
        "HYP: q ◌\u0301 ␣ b \\t c",
        "       I     I",
    ]
    long = str(align(["word " * 50], ["word " * 49 + "last"])[0])
    assert long.count("REF:") == 3
    assert max(map(len, long.split("\n"))) <= 105
