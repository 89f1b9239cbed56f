"""Pillow refuses images far smaller than real scans. fastex checks its own limit instead.

Pillow's limit is one setting for the whole process, so it is lifted only for the steps that need it.
"""

import contextlib
import threading
from collections.abc import Iterator

_LOCK = threading.Lock()
_lifters = 0
_saved: int | None = None


@contextlib.contextmanager
def lifted(pixels: int | None = None) -> Iterator[None]:
    """Lift the limit, unless `pixels` is known and within it. The last thread out puts it back."""
    from PIL import Image

    global _lifters, _saved
    with _LOCK:
        limit = _saved if _lifters else Image.MAX_IMAGE_PIXELS
        needed = limit is not None and (pixels is None or pixels > limit)
        if needed:
            _lifters, _saved, Image.MAX_IMAGE_PIXELS = _lifters + 1, limit, None
    try:
        yield
    finally:
        if needed:
            with _LOCK:
                _lifters -= 1
                if not _lifters:
                    Image.MAX_IMAGE_PIXELS = _saved
