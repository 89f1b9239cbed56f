"""The normalised autocovariance, averaged around rings."""

import importlib
import math
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any

import numpy as np

from fastex.descriptors.base import Descriptor
from fastex.descriptors.parameters import whole
from fastex.engine import computing
from fastex.engine.batch import Batch
from fastex.engine.threads import share_out, slot_count
from fastex_kernels import autocovariance as kernels
from fastex_kernels.autocovariance import FRAME, ROWS, ROWS_READ, TOP

_TASK_PIXELS = 2**19  # Small images are transformed together, so that threads seldom need the GIL.
_BAND_ROWS = 256
_UNMASKED = np.empty((0, 0, 0), np.float32)

Band = tuple[int, int, int, int]  # A row of the kernels' `bands`.


@cache
def _scipy_fft() -> Any:
    return importlib.import_module("scipy.fft")  # Too slow to import for every descriptor.


def _row_buffer(count: int, length: int) -> np.ndarray:
    return np.ndarray((count, length), np.float32, computing.scratch(_row_buffer, 1, 4 * count * length))


class Autocovariance(Descriptor):
    """How alike pixels are at each distance, averaged over directions.

    With the image's mean removed, FAC(lag) is the mean product over the overlapping pixels, divided
    by the variance. Column r is the mean of FAC, bilinearly interpolated (our reading), at radius r
    and 2·ceil(πr/2) angles over half a turn. A flat image gives zeros.

    Source: Hafiane, Rosenberger and Laurent; see `LRS`.

    Parameters
    ----------
    max_radius
        The greatest distance, in pixels: 1 to 256. Each distance is a column.

    Examples
    --------
    >>> stripes = np.tile(np.array([0, 0, 255, 255], np.uint8), (32, 8))
    >>> fx.Autocovariance(max_radius=2)(stripes).round(2).tolist()
    [0.42, -0.24]
    """

    max_radius: int = 32

    is_histogram = False

    def _checked(self) -> dict[str, Any]:
        return {"max_radius": whole("max_radius", self.max_radius, 1, kernels.MAX_RADIUS)}

    @property
    def min_size(self) -> tuple[int, int]:
        return self.max_radius + 1, self.max_radius + 1

    def _names(self) -> Iterable[str]:
        return (f"radius{radius}" for radius in range(1, self.max_radius + 1))

    @cached_property
    def _rings(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where each ring's terms end, and their cells and weights in the grid of lags."""
        reach, cells, weights = self.max_radius, [], []
        for radius in range(1, reach + 1):
            angles = np.linspace(0, np.pi, 2 * math.ceil(math.pi * radius / 2), endpoint=False)
            down, across = (
                np.round(radius * np.sin(angles), 10),
                np.round(radius * np.cos(angles), 10) + reach,
            )
            corners = [
                (row(down), column(across)) for row in (np.floor, np.ceil) for column in (np.floor, np.ceil)
            ]
            shares = [
                row * column for row in (1 - down % 1, down % 1) for column in (1 - across % 1, across % 1)
            ]
            used, places = np.unique(
                [row * (2 * reach + 1) + column for row, column in corners], return_inverse=True
            )
            cells.append(np.pad(used, (0, len(used) % 2), "edge"))
            weights.append(np.bincount(places.ravel(), np.ravel(shares), len(cells[-1])) / len(angles))
        return (
            np.cumsum([len(ring) for ring in cells]),
            np.concatenate(cells).astype(np.uint32),
            np.concatenate(weights),
        )

    def compute(self, batch: Batch, threads: int | None = None) -> np.ndarray:
        out = np.empty((len(batch), self.max_radius))
        alike: dict[tuple[int, int], list[Band]] = {}
        for index, (_, height, width, masked, _) in enumerate(batch.frames.tolist()):
            if height * width > computing.SPLIT_PIXELS:
                self._finish(batch, [index], self._sums_in_bands(batch, index, threads), out)
            elif height:
                alike.setdefault((width, masked), []).append((index, 0, height, height))
            else:
                out[index] = np.nan
        tasks = [task for (width, _), bands in alike.items() for task in self._cut(bands, width)]

        def describe(bands: list[Band]) -> None:
            self._finish(batch, [band[FRAME] for band in bands], self._lag_sums(batch, bands), out)

        share_out(describe, tasks, slot_count(threads, len(tasks), 8 * len(batch.pixels)))
        return out

    def _cut(self, bands: list[Band], width: int) -> list[list[Band]]:
        """Whole images of one width, in groups that are transformed together."""
        tallest = max([band[ROWS] for band in bands])
        step = _TASK_PIXELS // ((tallest + self.max_radius) * (width + self.max_radius)) or 1
        return [bands[first : first + step] for first in range(0, len(bands), step)]

    def _sums_in_bands(self, batch: Batch, index: int, threads: int | None) -> list[np.ndarray]:
        """`_lag_sums` of a large image, added up over bands that depend only on its shape."""
        _, height, width, *_ = batch.frames[index].tolist()
        reach = self.max_radius
        step = max(_BAND_ROWS, 2 * reach, _TASK_PIXELS // (width + reach))
        wanted = np.r_[: reach + 1, -reach:0]

        bands = [
            (index, top, min(step, height - top), min(step + reach, height - top))
            for top in range(0, height, step)
        ]
        slots = slot_count(threads, len(bands), height * width)

        def count_and_greys(band: Band) -> np.ndarray:
            sums = np.empty(2, np.int64)
            kernels.sum_band.call(0, batch.pixels, batch.masks, batch.frames, np.array(band), sums)
            return sums

        def lags(band: Band) -> np.ndarray:
            return np.array([sums[..., wanted] for sums in self._lag_sums(batch, [band], count, greys)])

        count, greys = np.sum(share_out(count_and_greys, bands, slots), axis=0).tolist()
        parts = share_out(lags, bands, slots)
        return list(np.sum(parts, axis=0, dtype=float).astype(np.float32, order="C"))

    def _lag_sums(self, batch: Batch, bands: list[Band], count: int = 0, greys: int = 0) -> list[np.ndarray]:
        """For each band and lag, the sum of products and, under a mask, the number of pairs."""
        fft, table = _scipy_fft(), np.array(bands)
        _, _, width, masked, _ = batch.frames[bands[0][FRAME]].tolist()
        lags = min(self.max_radius + 1, max([band[TOP] + band[ROWS_READ] for band in bands]))
        length = fft.next_fast_len(max(width + self.max_radius, kernels.LEAST_LENGTH), True)
        rows = _row_buffer(sum([band[ROWS_READ] for band in bands]), length)
        products = np.empty((len(bands), lags, length // 2 * 2 + 2), np.float32)
        works = computing.workspace(kernels.cross_spectra, 1, kernels.STRIP_WORK.itemsize)
        sums = []
        for of_mask in (False, True)[: 1 + masked]:
            kernels.lay_out_rows.call(
                0, batch.pixels, batch.masks, batch.frames, table, count, greys, of_mask, rows
            )
            kernels.cross_spectra.call(
                0, fft.rfft(rows).view(np.float32), table, masked == 1, works, products
            )
            sums.append(fft.irfft(products.view(np.complex64), length))
        return sums

    def _finish(self, batch: Batch, indices: list[int], sums: list[np.ndarray], out: np.ndarray) -> None:
        grid = np.empty((self.max_radius + 1, 2 * self.max_radius + 1))
        pairs = sums[1] if len(sums) > 1 else _UNMASKED
        kernels.ring_means.call(0, sums[0], pairs, batch.frames, np.array(indices), *self._rings, grid, out)
