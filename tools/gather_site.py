"""Gathers the site's sources in `build/docs`: `docs/`, the README, the changelog, notebooks and benchmarks.

Pages link to files by their paths in the repository, so that they read well as plain Markdown too. Here
those links are pointed at the files' places in the site.
"""

import base64
import json
import posixpath
import re
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RESULTS = "benchmarks/results"
# From a path in the repository to that of its page.
ADDED = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    RESULTS: "benchmarks.md",
    **{f"notebooks/{path.name}": f"notebooks/{path.stem}.md" for path in ROOT.glob("notebooks/*.ipynb")},
}
_LINK = r"(?<=\]\()(?!https?:)[\w./-]+(?=[#)])"


def notebook_files(path):
    """A notebook's page and its pictures, by their paths in the site."""
    parts, pictures = [], {}
    for cell in json.loads(path.read_text("utf-8"))["cells"]:
        source = "".join(cell["source"])
        parts.append(f"```python\n{source}\n```" if cell["cell_type"] == "code" else source)
        for output in cell.get("outputs", []):
            data = output.get("data") or {"text/plain": output["text"]}
            if "image/png" in data:
                name = f"{path.stem}-{len(pictures)}.png"
                pictures[f"notebooks/{name}"] = base64.b64decode("".join(data["image/png"]))
                parts.append(f"![The cell's plot]({name})")
            elif "text/markdown" in data:
                parts.append("".join(data["text/markdown"]))
            else:
                parts.append(f"```text\n{''.join(data['text/plain']).rstrip()}\n```")
    parts.insert(1, f"This page shows `notebooks/{path.name}`, with the output of a real run.")
    return {f"notebooks/{path.stem}.md": "\n\n".join(parts), **pictures}


def benchmark_files():
    data = {f"{RESULTS}/{path.name}": path.read_bytes() for path in sorted((ROOT / RESULTS).glob("*.json"))}
    links = "".join(f"- [{posixpath.basename(name)}]({name})\n" for name in data)
    return {ADDED[RESULTS]: f"# The benchmarks' data\n\n{links}", **data}


def relinked(path):
    """A Markdown file's path in the site, and its text with the links that it needs there."""

    def in_site(name):
        return ADDED.get(name, name.removeprefix("docs/"))

    def link_in_site(link):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), link[0]))
        return posixpath.relpath(in_site(target), posixpath.dirname(in_site(name)) or ".")

    name = path.relative_to(ROOT).as_posix()
    # GitHub needs a backslash before a bar in a table's code, and the site would show that backslash.
    text = path.read_text("utf-8").replace("\\|", "|")
    return {in_site(name): re.sub(_LINK, link_in_site, text)}


def gather(folder):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "docs", folder, ignore=shutil.ignore_patterns("*.json"))
    files = benchmark_files()
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")):
        files |= relinked(path)
    for path in ROOT.glob("notebooks/*.ipynb"):
        files |= notebook_files(path)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


if __name__ == "__main__":
    gather(ROOT / "build/docs")
