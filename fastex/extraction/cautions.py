"""Signs, gathered during a run, that its settings do not suit its images."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from fastex.errors import FastexWarning
from fastex.inputs.levels import WAY_OUT, Range
from fastex.inputs.sources.source import Unit
from fastex.storing.rows import Rows
from fastex.wording import counted

# Steps of the golden ratio spread evenly, and lock on to no width or pattern.
_SPOTS = np.arange(1, 1025) * 0.6180339887498949 % 1
_UNITS_PER_PARCEL = 16
_LEAST_PIXELS = 50


@dataclass
class GreyTally:
    """What became of a few measured pixels of the images that were mapped to 256 greys."""

    greys: np.ndarray = field(default_factory=lambda: np.zeros(256, np.int64))
    clipped: int = 0
    units: int = 0

    def add(self, unit: Unit, greys: np.ndarray, inside: np.ndarray | None, value_range: Range) -> None:
        mapped = isinstance(value_range, tuple) or unit.images.itemsize > 1
        if not mapped or self.units == _UNITS_PER_PARCEL:
            return
        self.units += 1
        shape = unit.images.shape[:3]
        image, row, column = np.unravel_index((_SPOTS * np.prod(shape)).astype(np.intp), shape)
        plane = image * (len(greys) // shape[0])  # its first channel
        measured = np.ones(len(image), bool) if inside is None else inside[plane, row, column]
        if unit.regions is not None:
            measured &= unit.regions[image, row, column] != 0
        self.greys += np.bincount(greys[plane, row, column][measured], minlength=256)
        if isinstance(value_range, tuple):
            values = unit.images[image, row, column].reshape(len(image), -1)[measured, 0]
            self.clipped += int(np.sum((values < value_range[0]) | (values > value_range[1])))


class Cautions:
    def __init__(self) -> None:
        self.tally = GreyTally()
        self.items = self.empty_items = 0
        self.least_label, self.greatest_label = np.inf, 0

    def add(self, rows: Rows, tally: GreyTally, regions: bool) -> None:
        self.tally.greys += tally.greys
        self.tally.clipped += tally.clipped
        if regions:
            self.items += rows.item_count
            self.empty_items += rows.item_count - len(np.unique(rows.index["item"]))
            if len(labels := rows.index["region"][rows.index["failed"] == 0]):
                self.least_label = min(self.least_label, labels.min())
                self.greatest_label = max(self.greatest_label, labels.max())

    def warn(self) -> None:
        for message in self._messages():
            warnings.warn(message, FastexWarning, stacklevel=3)  # the caller of `extract`

    def _messages(self) -> Iterator[str]:
        if (pixels := self.tally.greys.sum()) >= _LEAST_PIXELS:
            low, high = np.searchsorted(self.tally.greys.cumsum(), (0.02 * pixels, 0.98 * pixels))
            if (share := self.tally.clipped / pixels) > 0.25:
                yield f"about {share:.0%} of the pixels lie outside the range and were clipped: {WAY_OUT}"
            elif high - low < 16:
                yield f"nearly all pixels fall on greys {low} to {high} of 0..255, losing detail: {WAY_OUT}"
        if self.empty_items and self.items > 1:
            yield f"no rows for {counted(self.empty_items, 'image')} whose label image is all zero"
        if self.least_label == self.greatest_label == 255:
            yield (
                "the only label is 255, as in a binary mask, so each image is one region: "
                "for a row per object, number them first, as scipy.ndimage.label does"
            )
