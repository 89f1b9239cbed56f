"""Fingerprints that tell a resumed run which items are still the same."""

import hashlib
import os
from typing import Any

import numpy as np

_WEIGHTS = np.frombuffer(hashlib.shake_128(b"fastex").digest(8 * 4096), "<u8")
_ODD = np.uint64(0x9E3779B97F4A7C15)


def stamp_of(*facts: Any) -> int:
    """Return an int64 digest of plain Python values."""
    return int.from_bytes(
        hashlib.blake2b(repr(facts).encode(), digest_size=8).digest(), "little", signed=True
    )


def file_state(path: str) -> tuple[int, int, int] | None:
    """Archives give many files one size and modification time, but not the time of the last change."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def mix(stamps: np.ndarray, other: np.ndarray | int) -> np.ndarray:
    return stamps * _ODD.view(np.int64) + other


def checksums(stack: np.ndarray) -> np.ndarray:
    """Return an int64 for each image: a random linear hash, since a digest would cost as much as a kernel."""
    data = np.ascontiguousarray(stack).reshape(len(stack), -1).view(np.uint8)
    whole = data.shape[1] // 4 * 4
    sums = np.full(len(stack), stamp_of(stack.shape[1:], stack.dtype.str))
    for words in (data[:, :whole].view("<u4"), data[:, whole:]):
        for start in range(0, words.shape[1], len(_WEIGHTS)):
            block = words[:, start : start + len(_WEIGHTS)]
            sums = mix(sums, np.einsum("ij,j->i", block, _WEIGHTS[: block.shape[1]]).view(np.int64))
    return mix(sums, checksums(np.ma.getmaskarray(stack))) if np.ma.is_masked(stack) else sums


def array_state(array: np.ndarray | None) -> int | None:
    return None if array is None else int(checksums(array[None])[0])
