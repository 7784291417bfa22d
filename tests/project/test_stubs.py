"""Editors and type checkers show each public call's own options first, and a text that explains them."""

import inspect
import json
import shutil
import subprocess
import sys

import pytest

from tests.helpers.inputs import ROOT
from tools.make_stubs import MODULES, stubs

CALLS = {
    f"{module.__name__}.{name}": value
    for module in MODULES
    for name in module.__all__
    if hasattr(value := getattr(module, name), "__signature__") or hasattr(value, "score_type")
}
SOURCE = "import tensor_metrics\n" + "".join(f"{call}()\n" for call in CALLS)


def test_the_stubs_are_current():
    stale = [path.name for path, content in stubs().items() if path.read_text("utf-8") != content]
    assert stale == [], "Run python -m tools.make_stubs"


@pytest.mark.parametrize("call", CALLS)
def test_own_options_come_first(call):
    parameters = inspect.signature(CALLS[call]).parameters.values()
    names = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    own = {"n_gram", "accumulate", "char_order", "alpha", "min_len", "shift"}.intersection(names)
    assert all(names.index(name) < names.index("pad_token_id") for name in own if "pad_token_id" in names)


def check_shown(call, names, text):
    expected = list(inspect.signature(CALLS[call]).parameters)
    assert names == expected, call
    assert CALLS[call].__doc__.splitlines()[0] in text, call
    assert [name for name in expected if f"{name}: " not in text] == [], call


def test_jedi():
    jedi = pytest.importorskip("jedi")
    script = jedi.Script(SOURCE, project=jedi.Project(ROOT), environment=jedi.InterpreterEnvironment())
    for line, call in enumerate(CALLS, 2):
        (signature,) = script.get_signatures(line, len(call) + 1)
        check_shown(call, [each.name for each in signature.params], signature.docstring(raw=True))


class LanguageServer:
    def __init__(self, process):
        self.process, self.requests = process, 0

    def notify(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def ask(self, method, params):
        self.requests += 1
        self.notify(method, params, id=self.requests)
        while True:
            size = int(self.process.stdout.readline().split()[1])
            self.process.stdout.readline()
            message = json.loads(self.process.stdout.read(size))
            if message.get("id") == self.requests and "method" not in message:
                return message["result"]


@pytest.mark.skipif(not shutil.which("pyright-langserver"), reason="needs Pyright")
def test_pyright():
    command, uri = ["pyright-langserver", "--stdio"], (ROOT / "unsaved.py").as_uri()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT) as process:
        server = LanguageServer(process)
        server.ask("initialize", {"processId": None, "rootUri": ROOT.as_uri(), "capabilities": {}})
        server.notify("initialized", {})
        document = {"uri": uri, "languageId": "python", "version": 1, "text": SOURCE}
        server.notify("textDocument/didOpen", {"textDocument": document})
        for line, call in enumerate(CALLS, 1):
            place = {"textDocument": {"uri": uri}, "position": {"line": line, "character": len(call) + 1}}
            (signature,) = server.ask("textDocument/signatureHelp", place)["signatures"]
            names = [
                each["label"].partition(":")[0] for each in signature["parameters"] if each["label"] != "*"
            ]
            check_shown(call, names, signature["documentation"]["value"])


def test_mypy_sees_the_options(tmp_path):
    pytest.importorskip("mypy")
    lines = [
        "from tensor_metrics import TensorBLEU, functional, rewards, text",
        "TensorBLEU(n_gram=2, pad_token_id=None, sync_on_compute=False)",
        "text.TextROUGE('rouge1', use_stemmer=True).beta + 1",
        "functional.sentence_rouge([[1]], [[1]], 'rouge1', preds_mask=[[1]]).recall.sum()",
        "rewards.BLEUReward(None, 'answer', smoothing='floor')",
        "functional.corpus_bleu([[1]], [[1]], ngram=2)",
        "functional.sentence_bleu([[1]], [[1]], smoothing='strong')",
        "rewards.GLEUReward(max_len='4')",
    ]
    # Reading PyTorch's types would take most of a minute.
    skipped = "[mypy-torch.*,torchmetrics.*,numpy.*,numba.*,triton.*,transformers.*]\nfollow_imports = skip\n"
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nfollow_imports = silent\n{skipped}follow_imports_for_stubs = True"
    )
    options = ["--config-file", tmp_path / "mypy.ini", "--cache-dir", tmp_path, "-c", "\n".join(lines)]
    report = subprocess.run(
        [sys.executable, "-m", "mypy", *options], cwd=ROOT, capture_output=True, text=True
    )
    errors = [line.split(":")[1] for line in report.stdout.splitlines() if ": error:" in line]
    assert errors == ["6", "7", "8"], report.stdout
