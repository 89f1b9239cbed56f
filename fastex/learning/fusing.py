"""Nearest rows under the fused distance, on BLAS. It needs no scikit-learn, which takes a second to load.

In each block, a row is scaled to sum to 1, rooted, and whitened as if the covariance were
I + S/(0.002·trace S), where S is the references' scatter about their class means. From a query q to a
reference x of class mean m, the block's distance is 0.6·|q − x|² + 0.4·|q − m|², and at least 10⁻⁶.
The fused distance is the geometric mean of the blocks', in which full-size LETRIST counts twice.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fastex.engine.threads import thread_count
from fastex.storing.blocks import Block
from fastex.storing.stores import parts_of

LEAST_DISTANCE = 1e-6
_RIDGE = 0.002
_OWN_SHARE = 0.6
_COUNTS_TWICE = "LETRIST()"

# A wider block's scatter is found from a sample of rows, and never held as columns × columns.
WIDE_COLUMNS = 2048
SAMPLED_ROWS = 1024

_ROWS_AT_ONCE = 1024
_VALUES_AT_ONCE = 2**24


class FusedIndex:
    """References, ready to be searched. Their values must be finite and not negative."""

    def __init__(self, values: np.ndarray, labels: np.ndarray, blocks: Sequence[Block], threads: int | None):
        _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
        with _blas_threads(threads):
            self._spaces = [_Space(values, block.columns, codes, members) for block in blocks]
        weights = [2 if block.spec == _COUNTS_TWICE else 1 for block in blocks]
        self._shares = [weight / sum(weights) for weight in weights]
        self._count = len(values)

    def nearest(self, queries: np.ndarray, k: int, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The distances and indices of each query's `k` nearest references, rising."""
        logs, indices = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        with _blas_threads(threads):
            for rows in _slices(*queries.shape):
                logs[rows], indices[rows] = self._search(queries[rows], k)
        return np.exp(logs), indices

    def _search(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        placed = [space.place(queries) for space in self._spaces]
        best, indices = np.empty((len(queries), 0), np.float32), np.empty((len(queries), 0), np.int64)
        for rows in _slices(self._count, 1):
            logs = self._log_distances(placed, rows)
            if k == 1:
                found = logs.argmin(axis=1, keepdims=True)
            else:
                found = np.argpartition(logs, min(k, logs.shape[1]) - 1, axis=1)[:, :k]
            best = np.hstack([best, np.take_along_axis(logs, found, 1)])
            indices = np.hstack([indices, found + rows.start])
            order = np.lexsort((indices, best))[:, :k]
            best, indices = np.take_along_axis(best, order, 1), np.take_along_axis(indices, order, 1)
        return best, indices

    def _log_distances(self, placed: Sequence[np.ndarray], rows: slice) -> np.ndarray:
        """Logarithms, since the product over many channels would underflow."""
        total = np.zeros((len(placed[0]), rows.stop - rows.start), np.float32)
        part = np.empty_like(total)
        for queries, space, share in zip(placed, self._spaces, self._shares, strict=True):
            np.matmul(queries, space.references[rows].T, out=part)
            np.log(np.maximum(part, LEAST_DISTANCE, out=part), out=part)
            part *= share
            total += part
        return total


class _Space:
    """One block, whitened, in float32. Rows are centred, so that their products keep enough digits.

    With y = 0.6·x + 0.4·m, the distance is |q − y|² + 0.24·|x − m|². That is the product of
    (q, |q|², 1) with (−2y, 1, |y|² + 0.24·|x − m|²), which is a row of `references`.
    """

    def __init__(self, values: np.ndarray, columns: slice, codes: np.ndarray, members: Sequence[np.ndarray]):
        count, width = values[:, columns].shape
        self._columns = columns
        self.references = np.ones((count, width + 2), np.float32)
        residuals = self.references[:, :width]
        for rows in _slices(count, width):
            residuals[rows] = _roots(values[rows, columns])
        means = np.array([residuals[rows].mean(axis=0, dtype=np.float64) for rows in members], np.float32)
        for rows in _slices(count, width):
            residuals[rows] -= means[codes[rows]]

        self._centre = means.mean(axis=0)
        self._is_wide = width > WIDE_COLUMNS
        self._matrix = (_directions_to_shrink if self._is_wide else _whitening)(residuals)
        means = self._whiten(means - self._centre)
        for rows in _slices(count, width):
            offsets = self._whiten(residuals[rows])
            blends = means[codes[rows]] + _OWN_SHARE * offsets
            spreads = _OWN_SHARE * (1 - _OWN_SHARE) * np.vecdot(offsets, offsets)
            self.references[rows, -1] = np.vecdot(blends, blends) + spreads
            np.multiply(blends, -2, out=residuals[rows])

    def place(self, values: np.ndarray) -> np.ndarray:
        points = self._whiten(_roots(values[:, self._columns]) - self._centre)
        return np.column_stack([points, np.vecdot(points, points), np.ones(len(points), np.float32)])

    def _whiten(self, rows: np.ndarray) -> np.ndarray:
        return rows - rows @ self._matrix @ self._matrix.T if self._is_wide else rows @ self._matrix


def _roots(histograms: np.ndarray) -> np.ndarray:
    sums = histograms.sum(axis=1, keepdims=True)
    roots = np.divide(histograms, np.where(sums > 0, sums, 1), out=np.empty(histograms.shape, np.float32))
    return np.sqrt(roots, out=roots)


def _whitening(residuals: np.ndarray) -> np.ndarray:
    """W, such that W·Wᵀ is the inverse of the covariance."""
    scatter = np.zeros((residuals.shape[1],) * 2)
    for rows in _slices(*residuals.shape):
        scatter += residuals[rows].T @ residuals[rows]
    covariance = np.eye(len(scatter)) + scatter * _scale(scatter, len(residuals))
    return np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)


def _directions_to_shrink(residuals: np.ndarray) -> np.ndarray:
    """B, such that I − B·Bᵀ whitens: each eigenvector of the covariance shrinks by the root of its value."""
    sample = residuals[np.sort(np.random.default_rng(0).permutation(len(residuals))[:SAMPLED_ROWS])]
    products = (sample @ sample.T).astype(np.float64)  # These have the eigenvalues of the scatter.
    scale = _scale(products, len(sample))
    variances, vectors = np.linalg.eigh(products * scale)
    deviations = np.sqrt(1 + variances)
    return sample.T @ (vectors * np.sqrt(scale / (deviations * (1 + deviations)))).astype(np.float32)


def _scale(scatter: np.ndarray, count: int) -> float:
    """1/(0.002·trace), or 0 where the rows of each class differ by no more than rounding."""
    trace = float(np.trace(scatter))
    return 1 / (_RIDGE * trace) if trace > 1e-13 * count else 0


def _slices(count: int, width: int) -> Iterator[slice]:
    return parts_of(count, max(1, min(_ROWS_AT_ONCE, _VALUES_AT_ONCE // width)))


def _blas_threads(threads: int | None) -> contextlib.AbstractContextManager[Any]:
    """BLAS has one setting for the whole process, so it is left alone unless a number is given."""
    return contextlib.nullcontext() if threads is None else threadpool_limits(thread_count(threads), "blas")
