"""Reads and runs the code in a page of the docs."""

import re
import sys
from types import ModuleType

from tests.helpers.inputs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run_page(page, monkeypatch):
    """The module that a page's examples make, and the lines that they print."""
    # A real module, since the compiler of PyTorch 2.7 imports that of a function which it traces.
    module, printed = ModuleType("example"), []
    module.print = lambda *values: printed.append(" ".join(map(str, values)))
    monkeypatch.setitem(sys.modules, "example", module)
    exec("\n".join(examples(page)), vars(module))
    return module, printed
