"""Writing a file under another name until it is whole."""

import contextlib
import os
import tempfile
from collections.abc import Iterator

from fastex.errors import FastexError


@contextlib.contextmanager
def drafted(path: str) -> Iterator[str]:
    """Yield a path to write, which replaces `path` only if the writing succeeds."""
    folder, name = os.path.split(os.path.realpath(path))
    try:
        with tempfile.TemporaryDirectory(prefix=".fastex-", dir=folder) as hidden:
            yield os.path.join(hidden, name)
            os.replace(os.path.join(hidden, name), os.path.join(folder, name))
    except OSError as error:
        raise FastexError(f"cannot write {path}: {error.strerror or error}") from error
