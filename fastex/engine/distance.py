"""The chi-square distance between rows of histograms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastex.engine.threads import dispatch, slot_count
from fastex.errors import FastexError
from fastex_kernels.jit.records import zeroed
from fastex_kernels.loops import chi_square as kernel

_GREATEST = 1e30  # The kernel multiplies up to eight values together.


def check_histograms(rows: np.ndarray, names: Sequence[str] | None = None) -> None:
    """Raise unless every value is finite and not negative."""
    if rows.min(initial=0) >= 0 and rows.max(initial=0) < np.inf:
        return
    finite = np.isfinite(rows).all(axis=0)
    columns = np.flatnonzero(~finite if not finite.all() else (rows < 0).any(axis=0))
    shown = ", ".join(str(column if names is None else names[column]) for column in columns[:5])
    shown += f" and {len(columns) - 5} more" if len(columns) > 5 else ""
    if finite.all():
        raise FastexError(
            f"Negative values in data, in columns {shown}: chi-square suits only histograms; "
            "leave those columns out, or standardise them and use an SVM"
        )
    raise FastexError(
        f"NaN or infinite values in columns {shown}: drop the rows that failed or had nothing to count, "
        "or use a descriptor that fits them"
    )


def _as_rows(values: Any) -> np.ndarray:
    rows = np.ascontiguousarray(values, np.float64)
    if rows.ndim != 2:
        raise FastexError(
            f"expected one histogram to a row, not shape {rows.shape}; for a single one, pass [histogram]"
        )
    check_histograms(rows, getattr(values, "columns", None))
    return rows


def _fill(
    queries: np.ndarray, references: np.ndarray, out: np.ndarray, indices: np.ndarray, threads: int | None
) -> None:
    if queries.shape[1] != references.shape[1]:
        raise FastexError(
            f"rows of {queries.shape[1]} and of {references.shape[1]} columns cannot be compared"
        )
    largest = max(queries.max(initial=0), references.max(initial=0))
    if largest > _GREATEST:
        raise FastexError(f"chi-square takes values up to {_GREATEST:g}, not {largest:g}: scale them down")
    if tiny := 0 < largest < 1 / _GREATEST:
        queries, references = queries / largest, references / largest
    groups, cost = -(-len(queries) // kernel.QUERIES), len(queries) * references.size // 8
    slots = slot_count(threads, groups, cost)
    scratch = zeroed(slots, 8 * kernel.scratch_size(*queries.shape)).view(np.float64)
    dispatch(kernel.chi_square, groups, cost, slots, (queries, references, scratch, out, indices))
    if tiny:
        out *= largest


def chi_square(
    A: ArrayLike, B: ArrayLike | None = None, *, threads: int | None = None
) -> NDArray[np.float64]:
    """Give Σ (a − b)²/(a + b) for each row a of `A` and b of `B`, taking 0/0 as 0.

    Each distance is right to about twelve digits, and exactly 0 between equal rows.

    Parameters
    ----------
    A
        Histograms, one to a row: finite and not negative.
    B
        Histograms with as many columns; by default, `A`.
    threads
        How many cores to use; by default, all.

    Returns
    -------
    numpy.ndarray
        float64 of shape (len(A), len(B)).

    Examples
    --------
    >>> fx.chi_square([[1, 0]], [[1, 0], [0, 1]]).tolist()
    [[0.0, 2.0]]
    """
    queries = _as_rows(A)
    references = queries if B is None else _as_rows(B)
    out = np.empty((len(queries), len(references)))
    _fill(queries, references, out, np.empty((0, 0), np.int64), threads)
    return out


def nearest(
    queries: Any, references: Any, k: int, threads: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The distances and indices of each query's `k` nearest references, rising; a tie goes to the first."""
    queries, references = _as_rows(queries), _as_rows(references)
    if not 1 <= k <= len(references):
        raise FastexError(f"cannot find {k} neighbours among {len(references)} references")
    distances, indices = np.full((len(queries), k), np.inf), np.zeros((len(queries), k), np.int64)
    _fill(queries, references, distances, indices, threads)
    return distances, indices
