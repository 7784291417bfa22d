"""The disk cache of compiled kernels, in real processes."""

import os
import shutil
import subprocess
import sys

import pytest

from tensor_metrics.functional import sentence_bleu
from tensor_metrics.kernels.numba import cache as store
from tests.helpers.inputs import ROOT, RULE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork")

HELPERS = """
from backend.jit import helper
STEP = 1

@helper
def step(value):
    return value + STEP
"""

# Importing PyTorch would take most of the time, so the back end's modules are loaded without their
# package. Each line of input runs in a new process, forked before any of them is imported.
SERVER = """
import os, sys, types, numba
sys.modules["backend"] = types.ModuleType("backend")
sys.modules["backend"].__path__ = [sys.argv[1]]
sys.dont_write_bytecode = True
numba.njit(lambda: 0)()

def tiny():
    from backend.jit import kernel
    import helpers
    return kernel(lambda value: helpers.step(value))

def adder(amount):
    from backend.jit import kernel
    return kernel(lambda value: value + amount)

def report(compiled, *arguments):
    result = compiled(*arguments)
    os.write(1, f"{result} {'loaded' if compiled.stats.cache_hits else 'compiled'};".encode())

for line in sys.stdin:
    count, program = eval(line)
    for _ in range(count):
        if not os.fork():
            try:
                exec(program)
            except BaseException as error:
                os.write(1, repr(error).replace("\\n", " ").encode())
            os._exit(0)
    print(*{os.wait()[1] for _ in range(count)}, flush=True)
"""
BACKEND = ROOT / "tensor_metrics/kernels/numba"
TINY = "report(tiny(), 1)"


def start_server(**environment):
    return subprocess.Popen(
        [sys.executable, "-c", SERVER, BACKEND],
        env=os.environ | {"OMP_NUM_THREADS": "1"} | environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


@pytest.fixture(scope="module")
def server():
    with start_server() as process:
        yield process


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS)
    return tmp_path / f"tensor_metrics-{os.geteuid()}"


@pytest.fixture
def run(server, folder):
    def run(program=TINY, count=1, server=server):
        base = str(folder.parent)
        prelude = f"os.environ['TENSOR_METRICS_CACHE_DIR'] = {base!r}; sys.path.insert(0, {base!r})\n"
        print((count, prelude + program), file=server.stdin, flush=True)
        *reports, status = server.stdout.readline().strip().split(";")
        assert status == "0"
        return ", ".join(reports)

    return run


def test_a_second_process_loads(run, folder):
    assert [run(), run()] == ["2 compiled", "2 loaded"]
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]
    assert run("report(tiny(), 1.5)") == "2.5 compiled"


def test_closures_from_different_processes_stay_apart(run):
    assert [run("report(adder(1), 1)"), run("report(adder(2), 1)")] == ["2 compiled", "3 compiled"]
    assert run("report(adder(1), 1); report(adder(2), 1)") == "2 loaded, 3 loaded"


@pytest.mark.parametrize(("old", "new", "result"), [("STEP = 1", "STEP = 5", 6), ("value +", "value -", 0)])
def test_an_edited_helper(run, folder, old, new, result):
    """The edit comes after the first process has imported the helper, and before it compiles."""
    edit = f"open({str(folder.parent / 'helpers.py')!r}, 'w').write({HELPERS.replace(old, new)!r})"
    assert run(f"compiled = tiny(); {edit}; report(compiled, 1)") == "2 compiled"
    assert [run(), run()] == [f"{result} compiled", f"{result} loaded"]


@pytest.mark.parametrize(
    "change",
    ["numba.__version__ += '.1'", "import llvmlite; llvmlite.__version__ += '.1'", "sys.version += '+'"],
)
def test_other_versions(run, change):
    assert [run(), run(f"{change}; {TINY}"), run()] == ["2 compiled", "2 compiled", "2 loaded"]


def test_another_cpu(run):
    with start_server(NUMBA_CPU_NAME="generic") as other:
        assert [run(), run(server=other), run(server=other)] == ["2 compiled", "2 compiled", "2 loaded"]


DAMAGE = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "one bit": lambda content: content[:900] + bytes([content[900] ^ 1]) + content[901:],
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_entry_is_replaced(run, folder, damage):
    run()
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [run(), run()] == ["2 compiled", "2 loaded"]


def test_an_entry_under_another_name(run, folder):
    run("report(adder(1), 1)")
    (first,) = folder.iterdir()
    run("report(adder(2), 1)")
    (second,) = set(folder.iterdir()) - {first}
    shutil.copy(first, second)
    assert run("report(adder(2), 1)") == "3 compiled"


def link_to(path):
    path.rename(path.with_name("moved"))
    path.symlink_to("moved")


def give_away(path):
    if os.geteuid():
        pytest.skip("only root can change a file's owner")
    os.chown(path, 12345, -1)


EXPOSURES = {
    "group": lambda path: path.chmod(0o770),
    "others": lambda path: path.chmod(0o707),
    "owner": give_away,
    "link": link_to,
}


@pytest.mark.parametrize("expose", EXPOSURES.values(), ids=EXPOSURES)
@pytest.mark.parametrize("what", ["folder", "entry"])
def test_what_another_user_could_have_written_is_not_loaded(run, folder, what, expose):
    run()
    expose(folder if what == "folder" else next(folder.iterdir()))
    assert run() == "2 compiled"


def test_many_ranks_at_once(run, folder):
    assert [each[:2] for each in run(count=6).split(", ")] == ["2 "] * 6
    assert run() == "2 loaded"
    assert len(list(folder.iterdir())) == 1


def test_a_full_disk(run, folder):
    assert (
        run(f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)); {TINY}") == "2 compiled"
    )
    assert not list(folder.iterdir())


def test_a_read_only_folder(run, folder):
    run()
    folder.chmod(0o500)
    assert run(f"{TINY}; report(adder(2), 1)") == "2 loaded, 3 compiled"
    folder.chmod(0o700)


def test_a_folder_that_cannot_be_made(run, folder):
    folder.touch()
    assert [run(), run()] == ["2 compiled"] * 2


@pytest.mark.parametrize(
    "setting",
    [
        "os.environ['TENSOR_METRICS_CACHE_DIR'] = ''",
        "del os.environ['TENSOR_METRICS_CACHE_DIR']; os.environ.update(XDG_CACHE_HOME='', HOME='nowhere')",
    ],
    ids=["turned off", "no home"],
)
def test_no_cache(run, folder, setting):
    program = f"os.chdir({str(folder.parent)!r}); {setting}; {TINY}"
    assert [run(program), run(program)] == ["2 compiled"] * 2
    assert [path.name for path in folder.parent.iterdir()] == ["helpers.py"]


def test_each_process_has_its_own_secret(run):
    program = "from backend import jit; report(jit.kernel(lambda: jit.secret()))"
    (first, _), (second, how) = run(program).split(), run(program).split()
    assert how == "loaded"
    assert first != second


def test_the_entries_used_longest_ago_make_way(folder, monkeypatch):
    monkeypatch.setenv("TENSOR_METRICS_CACHE_DIR", str(folder.parent))
    for number in range(store.MAX_ENTRIES):
        store.write(str(number), b"code")
        os.utime(folder / f"{number}.kernel", (number, number))
    store.read("0")
    store.write("new", b"code")
    assert len(list(folder.iterdir())) == store.MAX_ENTRIES
    assert [store.read(name) for name in ("0", "1", "2", "new")] == [b"code", None, b"code", b"code"]


def test_a_warm_sentence_bleu_compiles_nothing():
    store.write("probe", b"code")
    if not store.read("probe"):
        pytest.skip("this user has no cache")
    sentence_bleu([[3]], [[3]], **RULE)
    program = f"""
import torch
from numba.core import event
from tensor_metrics.functional import sentence_bleu
ids = torch.arange(3, 203).view(2, 100)
with event.install_recorder("numba:compile") as compilations:
    sentence_bleu(ids.int(), ids.tolist(), preds_mask=ids > 5, **{RULE})
    print(sentence_bleu(ids, ids, **{RULE}).tolist(), compilations.buffer)
"""
    command = [sys.executable, "-W", "error::UserWarning", "-c", program]
    assert subprocess.check_output(command, cwd=ROOT, text=True) == "[1.0, 1.0] []\n"
