"""The normalised autocovariance, averaged around rings."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from fastex import computing
from fastex.batch import Batch
from fastex.descriptors.base import Descriptor
from fastex.descriptors.parameters import whole
from fastex.running import share_out, slot_count
from fastex_kernels import autocovariance as kernels
from fastex_kernels.autocovariance import FRAME
from fastex_kernels.counting import MOMENTS
from fastex_kernels.driver import HEIGHT, MASKED, WIDTH

_TASK_PIXELS = 2**17  # Small images are transformed together, as many as stay in the cache.
_BAND_ROWS = 256
_UNMASKED = np.empty((0, 0, 0), np.float32)


class Autocovariance(Descriptor):
    """How alike pixels are at each distance, averaged over directions.

    With the image's mean removed, FAC(lag) is the mean product over the overlapping pixels, divided
    by the variance. Column r is the mean of FAC, bilinearly interpolated (our reading), at radius r
    and 2·ceil(πr/2) angles over half a turn. A flat image gives zeros.

    Source: Hafiane, Rosenberger and Laurent; see `LRS`.

    >>> stripes = np.tile(np.array([0, 0, 255, 255], np.uint8), (32, 8))
    >>> Autocovariance(max_radius=2)(stripes).round(2).tolist()
    [0.42, -0.24]
    """

    max_radius: int = 32

    is_histogram = False
    _kernel = kernels.MEANS

    def _checked(self) -> dict[str, Any]:
        return {"max_radius": whole("max_radius", self.max_radius, 1, kernels.MAX_RADIUS)}

    @property
    def min_size(self) -> tuple[int, int]:
        return self.max_radius + 1, self.max_radius + 1

    def _names(self) -> Iterable[str]:
        return (f"radius{radius}" for radius in range(1, self.max_radius + 1))

    def _plan_fields(self) -> dict[str, Any]:
        return {"totals": MOMENTS}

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
        means = computing.compute(self._kernel, self._plan, self._totals, 2, batch, threads)
        out = np.full((len(batch), self.max_radius), np.nan)
        frames = batch.frames.tolist()
        large = [
            index
            for index, frame in enumerate(frames)
            if frame[HEIGHT] * frame[WIDTH] > computing.SPLIT_PIXELS
        ]

        def describe_whole(bands: np.ndarray) -> None:
            self._finish(batch, bands[:, FRAME].copy(), self._lag_sums(batch, means, bands), out)

        tasks = list(self._whole_image_tasks(frames))
        share_out(describe_whole, tasks, slot_count(threads, len(tasks), 8 * len(batch.pixels)))
        for index in large:
            self._describe_in_bands(batch, means, index, threads, out)
        return out

    def _whole_image_tasks(self, frames: list[list[int]]) -> Iterator[np.ndarray]:
        """Bands of one whole image each, in groups of one width, and all masked or all not."""
        groups: dict[tuple[int, int], list[tuple[int, ...]]] = {}
        for index, frame in enumerate(frames):
            if 0 < frame[HEIGHT] * frame[WIDTH] <= computing.SPLIT_PIXELS:
                groups.setdefault((frame[WIDTH], frame[MASKED]), []).append(
                    (index, 0, frame[HEIGHT], frame[HEIGHT])
                )
        for (width, _), bands in groups.items():
            tallest = max(band[-1] for band in bands) + self.max_radius
            step = max(1, _TASK_PIXELS // (tallest * (width + self.max_radius)))
            yield from (np.array(bands[first : first + step]) for first in range(0, len(bands), step))

    def _describe_in_bands(
        self, batch: Batch, means: np.ndarray, index: int, threads: int | None, out: np.ndarray
    ) -> None:
        height, width = batch.frames[index, [HEIGHT, WIDTH]].tolist()
        reach = self.max_radius
        step = max(_BAND_ROWS, 2 * reach, _TASK_PIXELS // width)

        def wanted_lags(top: int) -> np.ndarray:
            band = np.array([(index, top, min(step, height - top), min(step + reach, height - top))])
            return np.array(
                [sums[..., np.r_[: reach + 1, -reach:0]] for sums in self._lag_sums(batch, means, band)]
            )

        tops = range(0, height, step)
        parts = share_out(wanted_lags, tops, slot_count(threads, len(tops), height * width))
        self._finish(
            batch,
            np.array([index]),
            list(np.sum(parts, axis=0, dtype=float).astype(np.float32, order="C")),
            out,
        )

    def _lag_sums(self, batch: Batch, means: np.ndarray, bands: np.ndarray) -> list[np.ndarray]:
        """For each band and lag, the sum of products and, under a mask, the number of pairs."""
        from scipy import fft

        _, _, width, masked = batch.frames[bands[0, FRAME]].tolist()
        length = fft.next_fast_len(max(width + self.max_radius, kernels.LEAST_LENGTH), real=True)
        rows = np.empty((bands[:, kernels.ROWS_READ].sum(), length), np.float32)
        products = np.empty((len(bands), self.max_radius + 1, length // 2 + 1), np.complex64)
        works = computing.workspace(kernels.cross_spectra, 1, kernels.STRIP_WORK.itemsize)
        sums = []
        for of_mask in (False, True)[: 1 + masked]:
            kernels.lay_out_rows.call(0, batch.pixels, batch.masks, batch.frames, bands, means, of_mask, rows)
            kernels.cross_spectra.call(
                0, fft.rfft(rows).view(np.float32), bands, bool(masked), works, products.view(np.float32)
            )
            sums.append(fft.irfft(products, length))
        return sums

    def _finish(self, batch: Batch, indices: np.ndarray, sums: list[np.ndarray], out: np.ndarray) -> None:
        grid = np.empty((self.max_radius + 1, 2 * self.max_radius + 1))
        pairs = sums[1] if len(sums) > 1 else _UNMASKED
        kernels.ring_means.call(0, sums[0], pairs, batch.frames, indices, *self._rings, grid, out)
