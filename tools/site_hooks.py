"""MkDocs hooks that add the README, the changelog, the notebooks and the benchmarks' data to the site.

Pages link to files by their paths in the repository, so that they read well as plain Markdown too. Here
those links are pointed at the files' places in the site.
"""

import base64
import json
import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parent.parent
RESULTS = "benchmarks/results"
# From a path in the repository to that of its page.
ADDED = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    RESULTS: "benchmarks.md",
    **{f"notebooks/{path.name}": f"notebooks/{path.stem}.md" for path in ROOT.glob("notebooks/*.ipynb")},
}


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


def on_files(files, config):
    added = {ADDED[name]: (ROOT / name).read_text("utf-8") for name in ("README.md", "CHANGELOG.md")}
    added |= benchmark_files()
    for path in ROOT.glob("notebooks/*.ipynb"):
        added |= notebook_files(path)
    for name, content in added.items():
        files.append(File.generated(config, name, content=content))


def on_page_markdown(markdown, page, **unused):
    home = posixpath.dirname(page.file.src_uri)
    folder = home if page.file.src_uri in ADDED.values() else f"docs/{home}"

    def in_site(link):
        target = posixpath.normpath(posixpath.join(folder, link[0]))
        return posixpath.relpath(ADDED.get(target, target.removeprefix("docs/")), home or ".")

    return re.sub(r"(?<=\]\()(?!https?:)[\w./-]+(?=[#)])", in_site, markdown)
