"""Stacks, lists and iterators of arrays as sources."""

import functools
import itertools
import math
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastex.engine.batch import BATCH_PIXELS
from fastex.errors import FastexError
from fastex.inputs.arrays import (
    Series,
    Stack,
    as_array,
    check_fits,
    is_plane,
    one_each,
    paired,
    read_slice,
    spread,
)
from fastex.inputs.sources.matching import LABELS
from fastex.inputs.sources.source import NO_PAGE, Catalogue, Failure, Source, Unit
from fastex.inputs.sources.stack_files import FileStack, by_path, is_locked
from fastex.inputs.sources.stamps import array_state, checksums, mix, stamp_of

_LARGEST_CHUNK = 2**27  # bytes


class _Slice:
    """Part of a stack, read when it is first needed."""

    def __init__(self, stack: Any, start: int, stop: int) -> None:
        self.stack, self.start, self.stop = stack, start, stop

    @functools.cached_property
    def array(self) -> np.ndarray:
        return read_slice(self.stack, self.start, self.stop)


def _loaded(layer: Any) -> Any:
    if isinstance(layer, _Slice):
        return layer.array
    return None if layer is None else as_array(layer)


@dataclass  # Dask looks inside a dataclass, and computes its own arrays there before the task starts
class StackParcel:
    items: np.ndarray
    layers: list[Any]  # images, masks and label images
    file_stamps: list[int | None]

    def stamps(self) -> np.ndarray:
        stamps = self.items
        for layer, known in zip(self.layers, self.file_stamps, strict=True):
            if layer is not None:
                stamps = mix(stamps, checksums(_loaded(layer)) if known is None else known)
        return stamps

    def units(self, luma: bool) -> Iterator[Unit]:
        images, masks, regions = map(_loaded, self.layers)
        inside = None if masks is None else masks.astype(bool, copy=False)
        yield Unit(int(self.items[0]), NO_PAGE, images, inside, regions)


class StackSource:
    decodes = False

    def __init__(self, stack: Stack, regions: Any, named: FileStack | None) -> None:
        self.stack, self.sample, self.named = stack, stack.sample, named
        self.count: int | None = stack.count
        self.channel_count, self.masked = stack.channel_count, stack.masks is not None
        self.pixels = math.prod(stack.shape) * stack.itemsize
        self.layers = [stack.stack, stack.masks, stack.spread_over(regions, LABELS)]
        self.catalogue = Catalogue()
        self.description = f"a stack of shape {(stack.count, *stack.shape)}"
        if named:
            self.description = named.path + (f":{named.dataset}" if named.dataset else "")
        self.paths = [
            layer.path for layer in map(by_path, [named, *self.layers]) if isinstance(layer, FileStack)
        ]

    def identity(self) -> Any:
        if self.named:
            return self.description
        return _sampled_identity(self, self.stack.count)

    def parcels(self, wanted: np.ndarray | None, size: int, remote: bool) -> Iterator[StackParcel]:
        afar = [remote and not is_locked(layer) for layer in self.layers]  # read by the workers
        layers = [by_path(layer) if far else layer for layer, far in zip(self.layers, afar, strict=True)]
        file_stamps = [layer.stamp if isinstance(layer, FileStack) else None for layer in layers]
        size = self._in_whole_chunks(size)
        items = np.arange(self.stack.count) if wanted is None else wanted
        breaks = np.flatnonzero((np.diff(items) != 1) | (items[1:] % size == 0)) + 1
        for run in np.split(items, breaks) if len(items) else ():
            start, stop = int(run[0]), int(run[-1]) + 1
            parts = [_part(layer, start, stop, far) for layer, far in zip(layers, afar, strict=True)]
            yield StackParcel(run, parts, file_stamps)

    def _in_whole_chunks(self, size: int) -> int:
        """A stored chunk that parcels share would be unpacked once for each."""
        chunks = getattr(self.stack.stack, "chunksize", None) or getattr(self.stack.stack, "chunks", None)
        if not chunks or not isinstance(chunks[0], int):
            return size
        return max(size // chunks[0] * chunks[0], min(chunks[0], _LARGEST_CHUNK // self.pixels), 1)


def _sampled_identity(source: Source, count: int) -> tuple[str, int]:
    """Arrays have no name, so a few of their images stand for them."""
    parcels = source.parcels(np.array(spread(count, 8)), 1, False)
    return source.description, stamp_of([parcel.stamps().tolist() for parcel in parcels])


def _part(stack: Any, start: int, stop: int, remote: bool) -> Any:
    if stack is None:
        return None
    if remote and hasattr(stack, "__dask_graph__"):
        return stack[start:stop]
    if isinstance(stack, FileStack) or (remote and not isinstance(stack, np.ndarray)):
        return _Slice(stack, start, stop)
    return read_slice(stack, start, stop)  # at once, since the caller's object may not be safe under threads


class SeriesParcel:
    def __init__(self, entries: list[tuple[int, np.ndarray, Any, Any]]) -> None:
        self.entries, self.items = entries, np.array([entry[0] for entry in entries])

    def stamps(self) -> np.ndarray:
        return np.array([stamp_of(item, *map(array_state, arrays)) for item, *arrays in self.entries])

    def units(self, luma: bool) -> Iterator[Unit | Failure]:
        for item, image, mask, regions in self.entries:
            try:
                if regions is not None:
                    check_fits(regions.shape, image.shape, LABELS)
                yield Unit(item, NO_PAGE, *paired(image, mask), None if regions is None else regions[None])
            except FastexError as error:
                yield Failure(item, NO_PAGE, str(error))


class SeriesSource:
    decodes = False

    def __init__(self, series: Series, masked: bool, regions: Any) -> None:
        self.series, self.sample, self.masked = series, series.sample, masked
        self.count, self.channel_count = series.count, series.channel_count
        self.pixels = max(1, sum(image.size for image, _ in series.head) // len(series.head))
        self.regions = regions
        if regions is not None and is_plane(regions):
            self.regions = as_array(regions)
        elif regions is not None and self.count is not None:
            self.regions = [labels for _, labels in one_each(series.head, regions, LABELS)]
        self.catalogue = Catalogue()
        self.paths: list[str] = []
        self.description = "an iterator" if self.count is None else f"a list of {self.count} arrays"

    def identity(self) -> Any:
        if self.count is None:
            return uuid.uuid4().hex  # nothing shows that two iterators are the same
        return _sampled_identity(self, self.count)

    def parcels(self, wanted: np.ndarray | None, size: int, remote: bool) -> Iterator[SeriesParcel]:
        numbered: Iterator[Any] = enumerate(one_each(self.series.pairs(), self.regions, LABELS))
        if wanted is not None:
            numbered = itertools.compress(numbered, np.isin(np.arange(len(self.series.head)), wanted))
        entries, pixels = [], 0
        for item, ((image, mask), regions) in numbered:
            entries.append((item, image, mask, self.series.keep(regions)))
            pixels += image.size
            if len(entries) == size or pixels >= BATCH_PIXELS:
                yield SeriesParcel(entries)
                entries, pixels = [], 0
        if entries:
            yield SeriesParcel(entries)
