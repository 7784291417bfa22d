"""A folder of named byte strings that only this user can write. Any failure is just a miss."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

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
