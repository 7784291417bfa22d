"""The README, the docs, the demo and the notebooks all run."""

import inspect
import json
import re
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

import tensor_metrics
from tests.helpers.inputs import ROOT
from tests.helpers.pages import PAGES, examples, run_page
from tools import make_pictures, make_reference


def path_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=path_of)
def test_page(page, tmp_path, monkeypatch):
    """A page's examples run in order. A line `print(x)  # y` must print y."""
    monkeypatch.chdir(tmp_path)
    program = "\n".join(examples(page))
    if "from trl " in program:
        pytest.importorskip("trl")
    _, printed = run_page(page, monkeypatch)
    assert printed == re.findall(r"^print\(.*\)  # (.*)$", program, re.MULTILINE)
    assert printed


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=path_of)
def test_links(page):
    """The site's strict build checks the anchors."""
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=path_of)
def test_the_source_files_that_a_page_names_exist(page):
    names = re.findall(r"`([\w/]+(?:\.py|/))`", page.read_text("utf-8"))
    homes = ROOT, ROOT / "tensor_metrics", ROOT / "tensor_metrics/kernels"
    assert [name for name in {*names} - {"site/"} if not any((home / name).exists() for home in homes)] == []


def test_the_reference_is_current():
    stale = [
        path.name for path, text in make_reference.reference().items() if path.read_text("utf-8") != text
    ]
    assert stale == [], "run python -m tools.make_reference"


def test_the_reference_has_every_public_name_and_option():
    text = "\n".join(path.read_text("utf-8") for path in make_reference.FOLDER.glob("*.md"))
    entries = dict(re.findall(r"^## (\w+)\n(.*?)(?=^##? |\Z)", text, re.DOTALL | re.MULTILINE))
    shared = (make_reference.FOLDER / "options.md").read_text("utf-8")
    for module in (tensor_metrics, tensor_metrics.functional, tensor_metrics.text, tensor_metrics.rewards):
        for name in module.__all__:
            value = getattr(module, name)
            assert name in entries if callable(value) else name in text
            if hasattr(value, "score_type") or hasattr(value, "__signature__"):
                for option in inspect.signature(value).parameters:
                    assert f"| `{option}` |" in entries[name] + shared, (name, option)
    assert text.count("| `pad_token_id` |") == text.count("| `sync_on_compute` |") == 1


def test_the_pictures_are_drawn_from_committed_figures(tmp_path):
    make_pictures.draw(tmp_path)
    shown = {name for page in PAGES for name in re.findall(r"pictures/(.*?\.png)", page.read_text("utf-8"))}
    assert {path.name for path in tmp_path.iterdir()} == shown
    page = make_pictures.REPORTING.read_text("utf-8")
    assert make_pictures.with_table(page) == page


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=path_of)
def test_a_notebook_is_saved_with_clean_output(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert any("image/png" in output.get("data", {}) for output in cells[-1].outputs)
    for output in (output for cell in cells for output in cell.outputs):
        assert output.get("name", "stdout") == "stdout"
        assert not re.search(
            r"Warning|it/s|site-packages|widget", json.dumps(output.get("text") or [*output.data])
        )


def numbers(text):
    return [float(number) for number in re.findall(r"\d\.\d{3}", text)]


def test_demo_shows_bleu_rising(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    scores = numbers(subprocess.check_output([sys.executable, ROOT / "notebooks/demo.py"], text=True))
    assert scores[-1] > scores[0] + 0.3


def run_notebook(name, monkeypatch):
    """What the notebook prints, and then its tables. Its last cell must draw."""
    monkeypatch.setenv("QUICK", "1")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.delenv("MPLBACKEND")
    notebook = NotebookClient(nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4), timeout=600).execute()
    assert any("image/png" in output.get("data", {}) for output in notebook.cells[-1].outputs)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    return printed + "".join(output.get("data", {}).get("text/markdown", "") for output in outputs)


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
    table = run_notebook("comparing_systems", monkeypatch).split("| System")[1]
    same, better, worse = (numbers(line)[0] for line in table.splitlines()[3:6])
    assert same > 0.05 > max(better, worse)
