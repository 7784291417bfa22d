"""The table of systems, against sacreBLEU's paired bootstrap and against the calls that it sums up."""

import pytest
from matplotlib import pyplot

import tensor_metrics as tm
from tests.helpers.inputs import close
from tests.helpers.paired_systems import check_report, scored, systems

REFERENCES, *OUTPUTS = systems()


def collection(output, **more):
    kinds = {"bleu": tm.TextBLEU, "wer": tm.TextWER, "rouge": tm.TextROUGE}
    members = {name: kind(keep_samples=True) for name, kind in kinds.items()}
    members["words"] = tm.TensorLength(tokenize="none", keep_samples=True)
    return scored(tm.MetricCollection(members, **more), output, REFERENCES)


@pytest.fixture(scope="module")
def three():
    return {"first": collection(OUTPUTS[0]), "a|b": collection(OUTPUTS[1]), "same": collection(OUTPUTS[0])}


def test_it_agrees_with_sacrebleu():
    check_report(dict(enumerate(OUTPUTS)), [REFERENCES])


@pytest.mark.parametrize("baseline", [None, "a|b"])
def test_it_holds_the_figures_of_the_other_calls(three, baseline):
    options = {"resamples": 300, "seed": 4}
    rows = tm.report(three, baseline, confidence=0.9, **options).rows
    assert [(row["system"], row["metric"]) for row in rows] == [
        (it, key) for it in three for key in three[it]
    ]
    for row in rows:
        system, key, against = three[row["system"]], row["metric"], three[baseline or "first"]
        interval = system[key].confidence_interval(confidence=0.9, **options)
        assert [row["score"], row["low"], row["high"]] == close(
            list(map(float, [system[key].compute(), *interval])), 1e-5
        )
        p_value = tm.paired_test(against, system, **options)[key]
        assert p_value == tm.compare(against, system, **options)[key].p_value
        assert row["p_value"] == (None if system is against else p_value)


def test_the_table(three):
    table = tm.report(three)
    head, rule, first, second, same, _, size, _, *signatures = str(table).splitlines()
    assert [cell.strip() for cell in head.split("|")[1:-1]] == ["System", "bleu", "rouge", "wer ↓", "words"]
    assert set(rule) == set("|- ")
    bleu, _, wer, words = table.rows[:4]
    for row, scale, digits in ((bleu, 100, 2), (wer, 100, 2), (words, 1, 3)):
        assert f" {scale * row['score']:.{digits}f} [{scale * row['low']:.{digits}f}, " in first
    assert first.startswith("| first (baseline) |") and "p " not in first
    assert second.startswith(r"| a\|b ")
    assert same.count("p = 1.000") == 4
    assert size.startswith("150 rows. 95% intervals")
    assert all(
        f"`{it}`" in line for it, line in zip(three["first"].signature.values(), signatures, strict=True)
    )
    assert table._repr_markdown_() == repr(table) == str(table)


def test_the_plot(three):
    table = tm.report({name: system["bleu"] for name, system in three.items()})
    figure, (panel,) = table.plot()
    assert panel.get_title() == "bleu"
    assert [label.get_text() for label in panel.get_yticklabels()] == list(three)
    ends = [end for line in panel.collections[0].get_segments() for end in line[:, 0]]
    assert ends == close([100 * row[key] for row in table.rows for key in ("low", "high")])
    pyplot.close(figure)


def test_refusals(three):
    bleu = three["first"]["bleu"]
    for call, message in (
        (lambda: tm.report([bleu]), "expected a dict"),
        (lambda: tm.report({"a": bleu}, "b"), r"name one of \['a'\]"),
        (lambda: tm.report({"a": bleu, "b": tm.TextBLEU()}), "system 'b'.*keep_samples=True"),
        (lambda: tm.report({"a": bleu, "b": three["same"]["wer"]}), "differ in their options"),
        (lambda: tm.report({"a": bleu, "b": scored(tm.TextBLEU(keep_samples=True), "a", "a")}), "150 rows"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            call()
