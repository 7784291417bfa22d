"""TER against sacreBLEU. With TENSOR_METRICS_WMT24 set, also on every row of five real systems."""

import itertools
import math
import os
import random
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import TER, lib_ter
from sacrebleu.tokenizers.tokenizer_ter import TercomTokenizer

from tensor_metrics import use_backend
from tensor_metrics.batch.limits import MAX_SHIFTED
from tensor_metrics.scores.ter import TextTER, corpus_ter, sentence_ter
from tests.helpers import oracles
from tests.helpers.inputs import RULE, batches, close, padded

EXACT = {"score_dtype": torch.float64}
IDS = {"tokenize": None, "lowercase": False, **EXACT}
FOLDER = os.environ.get("TENSOR_METRICS_WMT24")


def expected(preds, target, **options):
    """sacreBLEU's score of each row, and of the corpus. Each row has a list of references."""
    ter = TER(**options)
    rows = [ter.sentence_score(*pair) for pair in zip(preds, target, strict=True)]
    edits, length = sum(row.num_edits for row in rows), sum(row.ref_length for row in rows)
    return [row.score / 100 for row in rows], edits / length if length else float(edits > 0)


def check(preds, target, backends=("numba",)):
    rows, corpus = expected(preds, target)
    for backend in backends:
        with use_backend(backend):
            assert sentence_ter(preds, target, **EXACT).tolist() == close(rows, 1e-12)
    assert corpus_ter(preds, target, **EXACT).item() == close(corpus, 1e-12)


def text(words):
    return " ".join(map(str, words))


def reordered(generator, words, moves, longest=12, reach=60):
    """The words with some phrases moved, and as many words replaced."""
    words = list(words)
    for _ in range(moves):
        start = generator.randrange(len(words))
        phrase = words[start : start + generator.randint(1, longest)]
        del words[start : start + len(phrase)]
        to = max(0, start + generator.randint(-reach, reach))
        words[to:to] = phrase
        words[generator.randrange(len(words))] = "other"
    return words


sentences = st.lists(st.sampled_from("aaabbcdA"), max_size=12).map(text)
references = st.lists(sentences.filter(len), min_size=1, max_size=3)


@given(st.lists(st.tuples(sentences, references), min_size=1, max_size=3))
def test_short_rows_with_many_ties(pairs):
    check(*zip(*pairs, strict=True), backends=("numba", "torch"))


@given(batches())
def test_token_ids(batch):
    preds, target = oracles.cleaned(*batch)
    rows, _ = expected(map(text, preds), [list(map(text, each)) for each in target])
    assert sentence_ter(*batch, **RULE, **IDS).tolist() == close(rows, 1e-12)
    assert sentence_ter(*map(padded, batch), **RULE, **IDS).tolist() == close(rows, 1e-12)


def long_pair(seed):
    """Rows of up to 130 words. Some lack a long start or end, which leads the alignment out of the beam."""
    generator = random.Random(seed)
    reference = generator.choices(range(generator.choice([40, 1000])), k=generator.randint(60, 130))
    words, cut = reordered(generator, reference, generator.randint(1, 3)), generator.randint(20, 45)
    pair = text(generator.choice([words, words[cut:], words[:-cut]])), text(reference)
    return pair[:: generator.choice([1, -1])]


@pytest.mark.parametrize("seed", range(12))
def test_long_rows(seed):
    words, reference = long_pair(seed)
    check([words], [[reference]], backends=("numba", "torch")[: 1 + (seed < 2)])


def moved(length, distance):
    return [*range(length, length + distance), *range(length)], range(length + distance)


@pytest.mark.parametrize(
    ("limit", "words", "reference"),
    [
        ("_BEAM_WIDTH", [*range(100, 152), *range(60)], [*range(60), *range(200, 252)]),
        ("_MAX_SHIFT_SIZE", *moved(11, 12)),
        ("_MAX_SHIFT_DIST", *moved(1, 51)),
        ("_MAX_SHIFT_CANDIDATES", "a" * 8 + "b" * 8, "b" * 8 + "a" * 8),
    ],
)
def test_each_limit_of_the_search_decides_a_score(monkeypatch, limit, words, reference):
    pair = [text(words)], [[text(reference)]]
    check(*pair, backends=("numba", "torch"))
    monkeypatch.setattr(lib_ter, limit, 5 * getattr(lib_ter, limit))
    assert expected(*pair)[1] < corpus_ter(*pair) - 1e-3


def test_rows_at_the_limits_of_a_shift():
    pairs = [moved(10, 12), moved(1, 50), moved(1, 50)[::-1], moved(1, 51)[::-1]]
    check([text(words) for words, _ in pairs], [[text(reference)] for _, reference in pairs])


@pytest.mark.parametrize("seed", range(4))
def test_candidates_run_out_in_a_later_round(seed):
    generator = random.Random(seed)
    check([text(generator.choices("abc", k=36))], [[text(generator.choices("abc", k=36))]])


@pytest.mark.parametrize("sizes", [(1, 50), (1, 51), (2, 101), (3, 400), (7, 351), (200, 1), (150, 3)])
def test_very_unequal_lengths_widen_the_beam(sizes):
    generator = random.Random(0)
    preds, target = ([text(generator.choices(range(30), k=size)) for _ in range(3)] for size in sizes)
    check(preds, [[each] for each in target], backends=("numba", "torch"))


def test_empty_sides():
    for words, reference in itertools.product(["", " ", "a b c"], repeat=2):
        check([words], [[reference]])
    check(["a b c", "", "a"], [[""], ["a b"], ["a"]])
    assert sentence_ter([], []).shape == (0,)
    assert math.isnan(corpus_ter([], []))


def test_an_empty_reference_beside_others_is_absent():
    target = [["a b c d", ""], [None, "a b c d"], ["a b c d"]]
    assert sentence_ter(["x"] * 3, target).tolist() == [1] * 3


@pytest.mark.parametrize("target", [["a", None], [["a"], []], [["a"], [None]], [[], []]])
def test_a_row_without_a_reference_is_refused(target):
    with pytest.raises(ValueError, match="has no reference"):
        sentence_ter(["a", "b"], target)


def test_batches_merge_exactly_with_mean_lengths_in_thirds():
    generator = random.Random(0)
    preds, *streams = (
        [text(generator.choices("abcd", k=generator.randint(1, 9))) for _ in range(30)] for _ in range(4)
    )
    target, metric = list(zip(*streams, strict=True)), TextTER(**EXACT)
    for start in (20, 0, 10):
        metric.update(preds[start : start + 10], target[start : start + 10])
    assert metric.compute() == corpus_ter(preds, target, **EXACT)
    assert metric.compute().item() == close(TER().corpus_score(preds, streams).score / 100, 1e-12)


def test_threads_share_the_rows(two_threads):
    preds, target = zip(*map(long_pair, range(100)), strict=True)
    alone = [sentence_ter([words], [each]).item() for words, each in zip(preds, target, strict=True)]
    assert sentence_ter(preds, target).tolist() == alone


@pytest.mark.parametrize("flags", list(itertools.product([False, True], repeat=4)))
def test_sacrebleus_other_settings(flags):
    options = dict(zip(("normalized", "no_punct", "asian_support", "case_sensitive"), flags, strict=True))
    preds = [
        "On Monday, we met (at 3.30pm).",
        "It's Tom's &quot;DOG&quot;\u00a0İ ",
        "今天天气很好。 ok",
        "?!",
    ]
    target = ["We met on Monday at 3.30pm!", 'it is the "dog" of Tom\'s.', "天气今天好，ok", "..."]
    tercom = TercomTokenizer(**options)
    metric = TextTER(normalize=tercom, lowercase=False, reduction="none")
    rows, _ = expected(preds, [[each] for each in target], **options)
    assert metric(preds[::2], target[::2]).tolist() == close(rows[::2])
    # sacreBLEU tokenizes references twice. With `normalized`, only the second pass splits "Tom's.".
    assert metric(preds, list(map(tercom, target)) if options["normalized"] else target).tolist() == close(
        rows
    )


def test_unspaced_text_is_refused_by_default():
    asian = {"normalize": TercomTokenizer(normalized=True, asian_support=True), "lowercase": False}
    assert TextTER(tokenize="none", **asian)(["今天天气很好"], ["今天天气不错"]).item() == close(2 / 6)
    with pytest.raises(ValueError, match="without spaces"):
        TextTER().update(["今天天气很好"], ["今天天气不错"])


def test_the_longest_row():
    reference = list(range(MAX_SHIFTED))
    words = [*reference[:9000], *reference[9005:9020], *reference[9000:9005], *reference[9020:]]
    assert sentence_ter([text(words)], [text(reference)], **EXACT).item() == 1 / MAX_SHIFTED
    for name, pair in (("preds", ([*words, 0], [0])), ("target", ([0], [*words, 0]))):
        with pytest.raises(ValueError, match=f"{name} has rows of 16,385 tokens.*for TER is 16,384"):
            sentence_ter(*([text(side)] for side in pair))


@pytest.mark.skipif(not FOLDER, reason="TENSOR_METRICS_WMT24 is not set")
@pytest.mark.parametrize("system", ["ONLINE-B", "Aya23", "Occiglot", "TSU-HITs", "CycleL"])
def test_every_row_of_wmt24(system):
    preds, *streams = (
        (Path(FOLDER) / f"{name}.txt").read_text("utf-8").removesuffix("\n").split("\n")
        for name in (f"systems/{system}", "reference-a", "reference-b")
    )
    check(preds, list(zip(*streams, strict=True)))
