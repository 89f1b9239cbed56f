"""A disk cache of machine code that serves nothing stale or damaged.

Numba's cache looks only at the file of the cached function, so it misses a change to what that
calls, and it runs whatever bytes it finds. Here a function's name carries a hash of all kernel
sources and of the target, and its files count only while they match a checksum.
"""

import contextlib
import hashlib
import sys
from collections.abc import Iterable, Iterator
from importlib import resources
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba import config

from fastex_kernels import compile_listeners
from fastex_kernels.jit.target import CPU_FEATURES, CPU_NAME, USES_INTERNALS

if USES_INTERNALS:
    from fastex_kernels.jit import internals


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def _sources(folder: Any) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".pyc")) and entry.is_file():
            yield entry.read_bytes()
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources(entry)


def _hash_sources() -> str:
    """Of the package, be it in a folder or a zip file. Empty where it cannot be read, as when frozen."""
    try:
        sources = list(_sources(resources.files("fastex_kernels")))
    except OSError:
        return ""
    return _digest(sources) if sources else ""


SOURCES = _hash_sources()


class _Entry:
    """The files of one compiled function, in the folder where Numba would cache it."""

    def __init__(self, function: Any, signature: Any) -> None:
        versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
        target = sys.platform, CPU_NAME, CPU_FEATURES, config.BOUNDSCHECK, config.OPT, USES_INTERNALS
        identity = repr((function.__module__, function.__name__, signature, versions, target))
        self.name = function.__qualname__ = f"{function.__name__}_{SOURCES}_{_digest([identity.encode()])}"
        self.folder = Path(numba.njit(cache=True)(function).stats.cache_path)
        self.code = self.folder / f"{self.name}.nbc"
        self._checksum = self.folder / f"{self.name}.nbsum"

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob(f"*{self.name}*.nb[ci]"))

    def read(self) -> list[bytes]:
        """The files' contents if they are as they were sealed, else nothing."""
        with contextlib.suppress(OSError):
            contents = [path.read_bytes() for path in self._files()]
            if self._checksum.read_bytes() == _digest(contents).encode():
                return contents
        return []

    def clear(self) -> None:
        """Remove these files, and all that came from other sources."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for path in self.folder.glob("*.nb*"):
            if self.name in path.name or SOURCES not in path.name:
                path.unlink(missing_ok=True)

    def seal(self, contents: Iterable[bytes] | None = None) -> None:
        """Vouch for `contents`, by default those of the files."""
        if _hash_sources() == SOURCES:  # Kernels are imported late, so after an edit they may be of either.
            checksum = _digest(contents or map(Path.read_bytes, self._files()))
            self._checksum.write_bytes(checksum.encode())


def load_or_compile(dispatcher: Any, signature: Any) -> None:
    """Give an `njit` function its code for `signature`. A cache that fails costs a compile, not the run."""
    entry, contents = None, []
    if SOURCES and dispatcher.py_func.__module__.startswith("fastex_kernels."):
        with contextlib.suppress(RuntimeError, OSError, ValueError):  # No folder is writable.
            found = _Entry(dispatcher.py_func, signature)
            if not (contents := found.read()):
                found.clear()
            entry = found
    if not contents:
        for listener in list(compile_listeners):  # A listener may remove itself.
            listener()
    if entry is None:
        dispatcher.compile(signature)
    elif not USES_INTERNALS:
        _through_numbas_cache(dispatcher, signature, entry)
    elif contents:
        internals.load_code(dispatcher, contents[0])
    else:
        dispatcher.compile(signature)
        code = internals.dump_code(dispatcher)
        with contextlib.suppress(OSError):
            entry.code.write_bytes(code)
            entry.seal([code])


def _through_numbas_cache(dispatcher: Any, signature: Any, entry: _Entry) -> None:
    dispatcher.enable_caching()
    try:
        dispatcher.compile(signature)
        if dispatcher.stats.cache_misses:
            entry.seal()
    except OSError:
        if not dispatcher.signatures:  # Otherwise only saving failed.
            raise
