"""The README, the docs, the demo and the notebooks all run."""

import re
import subprocess
import sys
from types import ModuleType

import nbformat
import pytest
from nbclient import NotebookClient

from tests.helpers.inputs import ROOT
from tests.helpers.pages import examples

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    """A page's examples run in order. A line `print(x)  # y` must print y."""
    monkeypatch.chdir(tmp_path)
    program, printed = "\n".join(examples(page)), []
    # A real module, since the compiler of PyTorch 2.7 imports that of a function which it traces.
    module = ModuleType("example")
    module.print = lambda *values: printed.append(" ".join(map(str, values)))
    monkeypatch.setitem(sys.modules, "example", module)
    exec(program, vars(module))
    assert printed == re.findall(r"^print\(.*\)  # (.*)$", program, re.MULTILINE)
    assert printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def numbers(text):
    return [float(number) for number in re.findall(r"\d\.\d{3}", text)]


def test_demo_shows_bleu_rising(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    scores = numbers(subprocess.check_output([sys.executable, ROOT / "notebooks/demo.py"], text=True))
    assert scores[-1] > scores[0] + 0.3


def run_notebook(name, monkeypatch):
    """What the notebook prints. Its last cell must draw."""
    monkeypatch.setenv("QUICK", "1")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.delenv("MPLBACKEND")
    notebook = NotebookClient(nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4), timeout=600).execute()
    assert any("image/png" in output.get("data", {}) for output in notebook.cells[-1].outputs)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return "".join(output.text for output in outputs if output.get("name") == "stdout")


def test_lightning_notebook(monkeypatch):
    scores = numbers(run_notebook("lightning_fine_tuning", monkeypatch).split("validation BLEU")[1])
    assert len(scores) == 2
    assert scores[-1] > 0


def test_grpo_notebook(monkeypatch):
    pytest.importorskip("trl")
    first, last = numbers(run_notebook("grpo_reward", monkeypatch).split("mean reward")[1])
    assert last > 1.5 * first


def test_sft_notebook(monkeypatch):
    pytest.importorskip("trl")
    printed = run_notebook("sft_generated_rouge", monkeypatch)
    samples, scores, ending = re.split(r"ROUGE-L at the start|The worst rows", printed)
    _, logged, by_plain_loop = map(float, re.findall(r"\d\.\d+", scores))
    assert logged == pytest.approx(by_plain_loop, abs=2e-6)
    assert logged > 0
    assert samples.count("reference: 'The government of Japan") == 2
    *rows, score, low, high = numbers(ending)
    assert rows == sorted(rows)
    assert sum(rows) / 3 == pytest.approx(logged, abs=1e-3)
    assert rows[0] <= low <= score <= high <= rows[-1]


def test_comparison_notebook(monkeypatch):
    baseline, same, better, worse = numbers(run_notebook("comparing_systems", monkeypatch))[:4]
    assert baseline == 1 > same > 0.05 > max(better, worse)
