"""A lock that ends with its process, on file systems that have such locks."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from pathlib import Path

_TAKEN = (errno.EAGAIN, errno.EACCES)  # any other error says that the file system cannot lock


class Taken(Exception):
    """Another process has the lock."""


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the lock file `path`, and remove it afterwards."""
    with open(path, "ab") as file:
        try:
            _lock(file.fileno())
        except OSError as error:
            if error.errno in _TAKEN:
                raise Taken from None
        if not _is_at(file.fileno(), path):  # its last holder removed it meanwhile
            raise Taken
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                if sys.platform == "win32":  # which removes only a file that no one has open
                    file.close()
                    path.unlink()
                elif _is_at(file.fileno(), path):
                    path.unlink()  # while it is held, or the next holder's file might go instead


def _lock(handle: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _is_at(handle: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(handle), path.stat())
    except FileNotFoundError:
        return False
