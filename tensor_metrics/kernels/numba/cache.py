"""Keeps compiled kernels on disk, each under a digest of everything that went into it.

Numba's own cache raises on a read-only disk, loads damaged or foreign files, and misses edits to the
functions that a kernel calls.
"""

import hashlib
import os
import pickle
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize

# What comes from these is known by its name and their version.
_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}
_VERSIONS = sys.version, numba.__version__, llvmlite.__version__, np.__version__
_SETTINGS = "OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT", "USING_SVML"


def _names(code: CodeType) -> list[str]:
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))
    return [*code.co_names, *inner]


def _named(scope: dict[str, Any], names: list[str]) -> list[Any]:
    return [scope[name] for name in dict.fromkeys(names) if name in scope]


def _opened(values: list[Any], names: list[str], modules: tuple[ModuleType, ...] = ()) -> list[Any]:
    """The values, with each module replaced by what code that uses these names can read from it."""
    return [
        _opened(_named(vars(value), names), names, (*modules, value))
        if isinstance(value, ModuleType) and value not in modules and not _from_library(value.__name__)
        else value
        for value in values
    ]


def _from_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _describe(value: Any, seen: dict[Any, int]) -> Iterator[Any]:
    """Plain values that change whenever what Numba makes of `value` could.

    This follows the loaded code and constants, since their files may have been edited after the import.
    """
    yield type(value).__name__
    if isinstance(value, FunctionType) and not _from_library(value.__module__):
        new = value not in seen
        yield seen.setdefault(value, len(seen))
        if new:
            names, cells = _names(value.__code__), [cell.cell_contents for cell in value.__closure__ or ()]
            used = _opened(cells + _named(value.__globals__, names), names)
            yield from _describe((value.__code__, value.__defaults__, used), seen)
    elif isinstance(value, CodeType):
        arguments = value.co_varnames[: value.co_argcount]
        yield from _describe((value.co_code, arguments, value.co_names, value.co_consts), seen)
    elif isinstance(value, numba.core.dispatcher.Dispatcher):
        yield from _describe((value.py_func, sorted(value.targetoptions.items())), seen)
    elif isinstance(value, numba.core.extending._Intrinsic):
        yield from _describe(value._defn, seen)
    elif isinstance(value, tuple | list):
        yield len(value), getattr(value, "_fields", None)
        for each in value:
            yield from _describe(each, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, type) and not _from_library(value.__module__) and value not in seen:
        seen[value] = len(seen)
        members = [each for each in vars(value).items() if isinstance(each[1], FunctionType | tuple | dict)]
        yield from _describe((value.__qualname__, members), seen)
    elif isinstance(value, type | FunctionType):
        yield value.__module__, value.__qualname__
    else:
        yield value.__name__ if isinstance(value, ModuleType) else value


class KernelCache(caching.NullCache):
    """Takes the place of a Numba dispatcher's cache."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def _name(self, signature: Any) -> str:
        processor = self._dispatcher.targetctx.codegen().magic_tuple()
        settings = [getattr(numba.config, name, None) for name in _SETTINGS]
        described = _VERSIONS, processor, settings, signature, *_describe(self._dispatcher, {})
        return hashlib.sha256(repr(described).encode()).hexdigest()[:32]

    def load_overload(self, signature: Any, context: Any) -> Any:
        name, function = self._name(signature), self._dispatcher.py_func
        # Numba tells the symbols of closures apart by a counter, which starts again in each process.
        function.__qualname__ = f"{function.__name__}_{name}"
        if content := read(name):
            # An entry may name a module or class that has since moved. Compiling replaces it.
            with suppress(Exception):
                return compiler.CompileResult._rebuild(context, *pickle.loads(content))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Dynamic globals are addresses in this process.
        if not compiled.library.has_dynamic_globals:
            with suppress(Exception):
                write(self._name(signature), serialize.dumps(compiled._reduce()))


def cached_on_disk(dispatcher: Any) -> Any:
    """The dispatcher, with a `KernelCache` in the place of its own."""
    dispatcher._cache = KernelCache(dispatcher)
    return dispatcher


# The entries that were used longest ago make way. One version of the package needs a few dozen.
MAX_ENTRIES = 256
_SUFFIX = ".kernel"
_CHECKSUM_SIZE = hashlib.sha256().digest_size


def _location() -> Path:
    chosen = os.environ.get("TENSOR_METRICS_CACHE_DIR")
    base = Path(chosen or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    # Windows has no owner and mode to check, and without a home folder, "~" stays as it is.
    if chosen == "" or os.name != "posix" or not (chosen or base.is_absolute()):
        raise FileNotFoundError("There is no folder for the cache.")
    # A folder for each user, since several may be given the same base.
    return base / f"tensor_metrics-{os.geteuid()}"


def _require_private(descriptor: int) -> None:
    status = os.fstat(descriptor)
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError("Another user could have written this.")


@contextmanager
def _folder() -> Iterator[int]:
    """The open folder. Files are opened through it, so that it cannot be swapped after its check."""
    location = _location()
    location.mkdir(0o700, parents=True, exist_ok=True)
    folder = os.open(location, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        _require_private(folder)
        yield folder
    finally:
        os.close(folder)


def _open_in(folder: int, name: str, flags: int) -> int:
    return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=folder)


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def read(name: str) -> bytes | None:
    """What `write` stored under the name, if it is intact."""
    with (
        suppress(OSError),
        _folder() as folder,
        open(name + _SUFFIX, "rb", opener=partial(_open_in, folder)) as file,
    ):
        _require_private(file.fileno())
        checksum, content = file.read(_CHECKSUM_SIZE), file.read()
        if checksum == _checksum(name, content):
            with suppress(OSError):
                os.utime(file.fileno())
            return content
    return None


def write(name: str, content: bytes) -> None:
    """Store the content in one step, so that any number of processes may read and write at once."""
    # The suffix lets pruning collect the draft of a process that was killed.
    draft = f"draft-{secrets.token_hex(8)}{_SUFFIX}"
    with suppress(OSError), _folder() as folder:
        try:
            with open(draft, "xb", opener=partial(_open_in, folder)) as file:
                file.write(_checksum(name, content) + content)
            os.replace(draft, name + _SUFFIX, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            os.unlink(draft, dir_fd=folder)
        entries = [entry for entry in os.scandir(folder) if entry.name.endswith(_SUFFIX)]
        entries.sort(key=lambda entry: entry.stat(follow_symlinks=False).st_mtime_ns)
        for entry in entries[:-MAX_ENTRIES]:
            os.unlink(entry.name, dir_fd=folder)
