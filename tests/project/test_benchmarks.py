"""The benchmark's own logic. Nothing here asserts a time."""

import json

import pytest

from benchmarks import bleu, devices, workloads
from benchmarks.inputs import as_numbers
from benchmarks.measure import Contender, race
from benchmarks.plot import plot
from tensor_metrics import functional
from tensor_metrics.functional import bleu_stats
from tests.helpers.inputs import close


def test_the_synthetic_rows_are_like_text():
    stats = bleu_stats(*workloads.synthetic(64, 1024), **workloads.OPTIONS)
    assert (stats.matches.sum(0) / stats.totals.sum(0)).tolist() == close([0.74, 0.45, 0.31, 0.23], 0.02)


def test_the_devices_suite_has_every_function_that_counts_token_ids():
    calls = devices.other_calls(*workloads.synthetic(8, 64))
    missing = {name for name in functional.__all__ if name.islower()} - {name.split(",")[0] for name in calls}
    of_text = {name for name in missing if name.endswith(("_chrf", "_ter", "_f1", "_exact_match", "align"))}
    assert missing - of_text == {"sentence_bleu", "teacher_forced", "build_stem_table"}
    assert calls.keys() >= devices.IN_A_GRAPH
    assert all(len(as_numbers(call())) for call in calls.values())


def test_a_wrong_score_is_never_timed():
    with pytest.raises(AssertionError, match="wrong disagrees"):
        race("case", [Contender("right", lambda: 0.5), Contender("wrong", lambda: 0.6)])
    with pytest.raises(AssertionError, match="corpus disagrees"):
        race("case", [Contender("corpus", lambda: 0.5, expected=0.6)])


def test_a_lone_contender_is_not_its_own_check():
    rows = race("case", [Contender("peer", int, skipped="not installed"), Contender("ours", lambda: 0.5)])
    assert rows[1]["skipped"] == "no peer is there to check its result"


def test_a_small_run_is_plotted(tmp_path):
    sides = workloads.synthetic(2, 16)
    rows = race(
        "2×16", [*bleu.peers(*sides), *bleu.ours(*sides, "cpu"), Contender("slow", int, skipped="too slow")]
    )
    assert (rows[0]["speedup"], rows[-1]["skipped"]) == (1, "too slow")
    (tmp_path / "bleu.json").write_text(json.dumps({"rows": rows}))
    plot(tmp_path / "bleu.json")
    assert (tmp_path / "bleu.png").stat().st_size > 1000
