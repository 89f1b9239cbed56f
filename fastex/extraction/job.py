"""What a worker does with one parcel of a source."""

import contextlib
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fastex.descriptors import Descriptor
from fastex.engine.batch import BATCH_PIXELS
from fastex.engine.label_images import find_regions
from fastex.errors import FastexError
from fastex.extraction.spreading import run_parcels
from fastex.inputs.grey import pack
from fastex.inputs.levels import Frames, Range, column_names, extremes, settle, to_grey
from fastex.inputs.sources.source import Failure, Parcel, Source, Unit
from fastex.inputs.sources.stamps import stamp_of
from fastex.storing.rows import ROW, Columns, Rows

_FIELDS = list(ROW.fields or ())
_ITEM, _PAGE, _FAILED, _TOP, _LEFT, _REGION, _PIXELS = map(
    _FIELDS.index, ("item", "page", "failed", "top", "left", "region", "pixels")
)
# Small files decode under the GIL. Threads that take turns, parcel by parcel, beat threads that fight for it.
_DECODING = threading.Lock()
_MANY_FILES = 64


@dataclass(frozen=True)
class Job:
    descriptors: tuple[Descriptor, ...]
    value_range: Range
    channel_count: int
    tile: tuple[int, int] | None
    stride: tuple[int, int] | None
    regions: bool
    decodes: bool
    stamped: bool

    @property
    def columns(self) -> list[Columns]:
        return [
            Columns(repr(d), d.full_spec, d.definition, column_names(d.names, self.channel_count))
            for d in self.descriptors
        ]

    def stamps(self, parcel: Parcel) -> np.ndarray:
        # An "auto" range moves when the data does, and then no earlier row is good.
        return parcel.stamps() ^ stamp_of(self.value_range if isinstance(self.value_range, tuple) else None)

    def rows(self, parcel: Parcel, threads: int | None) -> Rows:
        stamps = (
            self.stamps(parcel) if self.stamped else None
        )  # first, so that a change during reading is seen
        work = _Work(self, threads)
        with _DECODING if self.decodes and len(parcel.items) >= _MANY_FILES else contextlib.nullcontext():
            for unit in parcel.units(self.channel_count == 1 and not isinstance(self.value_range, tuple)):
                work.add(unit)
        index, blocks = work.finish()
        if stamps is not None:
            index["stamp"] = stamps[np.searchsorted(parcel.items, index["item"])]
        return Rows(index, blocks, work.reasons, len(parcel.items))


def settle_source(source: Source, value_range: Any, threads: int | None, client: Any) -> Range:
    count = source.count
    read_all = None if count is None else lambda: run_parcels(survey, source, None, count, threads, client)
    return settle(value_range, source.sample(), read_all)


def plan_job(
    source: Source,
    descriptors: tuple[Descriptor, ...],
    settings: dict[str, Any],
    threads: int | None,
    client: Any,
    stamped: bool,
) -> Job:
    value_range = settle_source(source, settings["value_range"], threads, client)
    channels = source.channel_count if settings["channels"] == "each" else 1
    cutting = settings["tile"], settings["stride"], settings["regions"]
    return Job(descriptors, value_range, channels, *cutting, source.decodes, stamped)


def survey(parcel: Parcel, threads: int | None) -> tuple[float, float]:
    return extremes((unit.images, unit.inside) for unit in parcel.units(False) if isinstance(unit, Unit))


def _row_of(unit: Unit | Failure) -> np.ndarray:
    row = [0] * len(_FIELDS)
    row[_ITEM], row[_PAGE], row[_FAILED] = unit.item, unit.page, isinstance(unit, Failure)
    for name in ("channel", "z", "time", "front"):
        row[_FIELDS.index(name)] = -1
    return np.array([row])


class _Work:
    """Gathers images until they are worth a call to the kernels."""

    def __init__(self, job: Job, threads: int | None) -> None:
        self.job, self.threads = job, threads
        self.least = tuple(map(max, zip(*(each.min_size for each in job.descriptors), strict=True)))
        self.index: list[np.ndarray] = []
        self.reasons: list[str] = []
        self.values: list[list[np.ndarray]] = [[] for _ in job.descriptors]
        self.waiting: list[Frames] = []
        self.waiting_pixels = 0

    def add(self, unit: Unit | Failure) -> None:
        if isinstance(unit, Unit):
            try:
                return self._describe(unit)
            except FastexError as error:
                if not self.job.decodes:
                    raise
                unit = Failure(unit.item, unit.page, str(error))
        self.index.append(_row_of(unit))
        self.reasons.append(unit.reason)

    def finish(self) -> tuple[np.ndarray, list[np.ndarray]]:
        self._flush()
        index = np.concatenate(self.index).astype("<i8", copy=False).view(ROW)[:, 0]
        blocks = []
        for descriptor, parts in zip(self.job.descriptors, self.values, strict=True):
            width = len(descriptor.names) * self.job.channel_count
            values = parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, width)), *parts])
            if self.reasons:
                values, good = np.full((len(index), width), np.nan), values
                values[index["failed"] == 0] = good
            blocks.append(values)
        return index, blocks

    def _describe(self, unit: Unit) -> None:
        """Add a unit's rows. Whatever can be wrong with it is raised before the first is added."""
        job, count = self.job, len(unit.images)
        greys, inside = to_grey(unit.images, unit.inside, job.value_range, job.channel_count)
        index = _row_of(unit)
        if count > 1:
            index = index.repeat(count, axis=0)
            index[:, _ITEM] += np.arange(count)
        if unit.regions is not None:
            for image in range(count):
                channels = slice(image * job.channel_count, (image + 1) * job.channel_count)
                mask = None if inside is None else inside[channels.start]
                self._add_regions(index[image : image + 1], greys[channels], mask, unit.regions[image])
        elif job.regions:
            raise FastexError(f"the label image of item {unit.item} is None: give zeros for no regions")
        elif job.tile and job.stride:
            self._add_tiles(index, greys, inside, job.tile, job.stride)
        else:
            if inside is None and (greys.shape[1] < self.least[0] or greys.shape[2] < self.least[1]):
                for descriptor in job.descriptors:
                    descriptor.check_size(*greys.shape[1:])
            self.index.append(index)
            self._queue(greys, inside)

    def _add_regions(
        self, row: np.ndarray, channels: np.ndarray, mask: np.ndarray | None, labels: np.ndarray
    ) -> None:
        found = find_regions(labels)
        index = row.repeat(len(found.labels), axis=0)
        index[:, _REGION], index[:, _PIXELS] = found.labels, found.pixels
        index[:, _TOP], index[:, _LEFT] = found.top, found.left
        self.index.append(index)
        for batches in zip(*(found.batches(grey, mask) for grey in channels), strict=True):
            for descriptor, parts in zip(self.job.descriptors, self.values, strict=True):
                parts.append(np.hstack([descriptor.compute(batch, self.threads) for batch in batches]))

    def _add_tiles(
        self,
        rows: np.ndarray,
        greys: np.ndarray,
        inside: np.ndarray | None,
        tile: tuple[int, int],
        stride: tuple[int, int],
    ) -> None:
        height, width = greys.shape[1:]
        if height < tile[0] or width < tile[1]:
            raise FastexError(f"a {height}×{width} image holds no whole {tile[0]}×{tile[1]} tile")
        grid = (len(rows), (height - tile[0]) // stride[0] + 1, (width - tile[1]) // stride[1] + 1)
        image, down, across = np.indices(grid).reshape(3, -1)
        index = rows[image]
        index[:, _TOP], index[:, _LEFT] = down * stride[0], across * stride[1]
        self.index.append(index)
        places = image, index[:, _TOP], index[:, _LEFT]
        crops = _crops(greys, len(rows), tile, places)
        masks: Iterable[np.ndarray | None] = (
            (None for _ in image) if inside is None else _crops(inside, len(rows), tile, places)
        )
        for frames in zip(crops, masks, strict=False):
            self._queue(*frames)

    def _queue(self, greys: np.ndarray, inside: np.ndarray | None) -> None:
        if self.waiting_pixels + greys.size > BATCH_PIXELS:
            self._flush()
        self.waiting.append((greys, inside))
        self.waiting_pixels += greys.size

    def _flush(self) -> None:
        if self.waiting:
            batch = pack(self.waiting)
            self.waiting, self.waiting_pixels = [], 0
            for descriptor, parts in zip(self.job.descriptors, self.values, strict=True):
                values = descriptor.compute(batch, self.threads)
                parts.append(values.reshape(len(values) // self.job.channel_count, -1))


def _crops(
    stack: np.ndarray, count: int, tile: tuple[int, int], places: tuple[np.ndarray, ...]
) -> Iterator[np.ndarray]:
    """Yield tiles of `count` images in stacks of bounded size, each tile's channels in a row."""
    planes = stack.reshape(count, -1, *stack.shape[1:])
    windows = np.moveaxis(sliding_window_view(planes, tile, axis=(2, 3)), 1, 3)
    step = max(1, BATCH_PIXELS // windows[0, 0, 0].size)
    for start in range(0, len(places[0]), step):
        yield windows[tuple(place[start : start + step] for place in places)].reshape(-1, *tile)
