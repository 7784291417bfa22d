"""Runs notebooks in full, and saves them with their output.

`python -m tools.run_notebooks` runs them all. Name some, as in `grpo_reward`, to run only those.
"""

import json
import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parent.parent
CURVES = ROOT / "docs/pictures/training.json"
# One more cell, which is not saved. It prints the figures of the guide's picture.
_PRINT_CURVES = "import json; print(json.dumps({'training': curves.train, 'validation': curves.val}))"


def run(path):
    notebook, has_curves = nbformat.read(path, 4), path.stem == "lightning_fine_tuning"
    if has_curves:
        notebook.cells.append(nbformat.v4.new_code_cell(_PRINT_CURVES))
    NotebookClient(notebook, timeout=3600, record_timing=False, coalesce_streams=True).execute()
    if has_curves:
        curves = json.loads(notebook.cells.pop().outputs[0].text, parse_float=lambda it: round(float(it), 4))
        CURVES.write_text(json.dumps(curves) + "\n", "utf-8")
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}
    nbformat.write(notebook, path)


if __name__ == "__main__":
    # tqdm warns wherever Jupyter's widgets are not installed, and no notebook shows a progress bar.
    os.environ["PYTHONWARNINGS"] = "ignore:IProgress not found"
    for name in sys.argv[1:] or sorted(path.stem for path in ROOT.glob("notebooks/*.ipynb")):
        run(ROOT / "notebooks" / f"{name}.ipynb")
