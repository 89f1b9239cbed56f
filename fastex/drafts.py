"""Writing a file under another name until it is whole."""

import contextlib
import errno
import os
import shutil
import tempfile
import time
from collections.abc import Iterator

from fastex.errors import FastexError

_PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0)  # seconds
_CANNOT_SYNC = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


@contextlib.contextmanager
def drafted(path: str) -> Iterator[str]:
    """Yield a path to write, which replaces `path` only if the writing succeeds."""
    folder, name = os.path.split(os.path.realpath(path))
    try:
        with tempfile.TemporaryDirectory(prefix=".fastex-", dir=folder) as hidden:
            yield os.path.join(hidden, name)
            put_in_place(os.path.join(hidden, name), path)
    except OSError as error:
        raise FastexError(f"cannot write {path}: {error.strerror or error}") from error


def put_in_place(draft: str | os.PathLike[str], path: str | os.PathLike[str]) -> None:
    """Rename a finished draft, so that even after a power cut `path` is the old file or the whole new one."""
    path = os.path.realpath(path)
    _sync(draft, os.O_RDWR)
    with contextlib.suppress(OSError):  # there may be no old file, and some file systems have no modes
        shutil.copymode(path, draft)
    for pause in _PAUSES:
        with contextlib.suppress(
            PermissionError
        ):  # on Windows, while a reader or a virus scanner has it open
            os.replace(draft, path)
            break
        time.sleep(pause)
    else:
        os.replace(draft, path)
    sync_folder(os.path.dirname(path))


def sync_folder(folder: str | os.PathLike[str]) -> None:
    """Make the names in a folder outlast a power cut."""
    with contextlib.suppress(PermissionError):  # Windows cannot open a folder
        _sync(folder, os.O_RDONLY)


def _sync(path: str | os.PathLike[str], flags: int) -> None:
    handle = os.open(path, flags)
    try:
        os.fsync(handle)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise
    finally:
        os.close(handle)
