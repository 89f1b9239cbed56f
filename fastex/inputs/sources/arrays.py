"""Stacks, lists and iterators of arrays as sources."""

import functools
import itertools
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastex.engine.batch import BATCH_PIXELS
from fastex.errors import FastexError
from fastex.inputs.arrays import Series, Stack, as_array, is_plane, one_each, one_image, read_slice
from fastex.inputs.formats.decoder import Place
from fastex.inputs.images import Axes, Failure, Images, spread
from fastex.inputs.layouts import Layout
from fastex.inputs.ranges import name_of
from fastex.inputs.sources.matching import LABELS
from fastex.inputs.sources.source import Catalogue, Source
from fastex.inputs.sources.stack_files import FileStack, by_path, is_locked, stores_of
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
    layout: Layout

    def stamps(self) -> np.ndarray:
        stamps = self.items
        for layer, known in zip(self.layers, self.file_stamps, strict=True):
            if layer is not None:
                stamps = mix(stamps, checksums(_loaded(layer)) if known is None else known)
        return stamps

    def images(self, threads: int, in_windows: bool) -> Iterator[Images]:
        images, masks, regions = map(_loaded, self.layers)
        step = len(images) if regions is None else 1  # Each label image is searched by itself.
        for start in range(0, len(images), step):
            mask, labels = (None if one is None else one[start : start + step] for one in (masks, regions))
            yield self.layout.images(images[start : start + step], mask, labels, int(self.items[start]))


class StackSource:
    decodes = fails_rows = False
    planes = 1

    def __init__(self, stack: Stack, regions: Any, named: FileStack | None, axes: Axes) -> None:
        self.stack, self.named, self.axes, self.channels = stack, named, axes, stack.channels
        self.count: int | None = stack.count
        self.masked, self.has_regions, self.pixels = (
            stack.masks is not None,
            regions is not None,
            stack.image_bytes,
        )
        dtype = getattr(stack.stack, "dtype", None)
        self.types: tuple[str, ...] = (name_of(dtype),) if isinstance(dtype, np.dtype) else ()
        self.layers = [stack.stack, stack.masks, stack.spread_over(regions, LABELS)]
        self.catalogue = Catalogue()
        self.description = f"a stack of shape {tuple(map(int, stack.stack.shape))}"
        if named:
            self.description = named.path + (f":{named.dataset}" if named.dataset else "")
        self.stores = stores_of(named, *self.layers)
        self.paths = [store.path for store in self.stores if isinstance(store, FileStack)]

    def identity(self) -> Any:
        if self.named:
            return self.description
        return _sampled_identity(self, self.stack.count)

    def check_unchanged(self) -> None:
        for store in self.stores:
            store.check_unchanged()

    def parcels(self, wanted: np.ndarray | None, size: int, remote: bool) -> Iterator[StackParcel]:
        afar = [remote and not is_locked(layer) for layer in self.layers]  # read by the workers
        layers = [by_path(layer) if far else layer for layer, far in zip(self.layers, afar, strict=True)]
        file_stamps = [layer.stamp if isinstance(layer, FileStack) else None for layer in layers]
        size = self._in_whole_chunks(size)
        items = np.arange(self.stack.count) if wanted is None else wanted
        breaks = (
            ((items[1:] != items[:-1] + 1) | (items[1:] % size == 0)).nonzero()[0] + 1
            if len(items) > 1
            else ()
        )
        for first, last in itertools.pairwise((0, *breaks, len(items)) if len(items) else ()):
            start, stop = int(items[first]), int(items[last - 1]) + 1
            parts = [_part(layer, start, stop, far) for layer, far in zip(layers, afar, strict=True)]
            yield StackParcel(items[first:last], parts, file_stamps, self.stack.layout)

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
    def __init__(self, entries: list[tuple[int, Layout | FastexError, Any, Any, Any]]) -> None:
        self.entries, self.items = entries, np.array([entry[0] for entry in entries])

    def stamps(self) -> np.ndarray:
        return np.array([stamp_of(item, *map(array_state, arrays)) for item, _, *arrays in self.entries])

    def images(self, threads: int, in_windows: bool) -> Iterator[Images | Failure]:
        for item, layout, image, mask, regions in self.entries:
            try:
                if isinstance(layout, FastexError):
                    raise layout
                yield one_image(image, layout, mask, regions, item)
            except FastexError as error:
                yield Failure(item, Place(), error)


class SeriesSource:
    decodes = False
    planes = 1

    def __init__(self, series: Series, masked: bool, regions: Any) -> None:
        self.series, self.masked, self.has_regions = series, masked, regions is not None
        self.count, self.axes, self.channels = series.count, series.axes, series.channels
        self.fails_rows = series.count is None
        self.pixels = max(1, sum(np.size(image) for image, *_ in series.head) // len(series.head))
        self.types = tuple(
            sorted(
                name_of(dtype) for dtype in {image.dtype for image, *_ in series.head if image is not None}
            )
        )
        self.regions = regions
        if regions is not None and is_plane(regions, self.axes.ndim):
            self.regions = as_array(regions)
        elif regions is not None and self.count is not None:
            self.regions = [labels for _, labels in one_each(series.head, regions, LABELS, self.axes.ndim)]
        self.catalogue = Catalogue()
        self.paths: list[str] = []
        self.description = "an iterator" if self.count is None else f"a list of {self.count} arrays"

    def identity(self) -> Any:
        if self.count is None:
            return uuid.uuid4().hex  # nothing shows that two iterators are the same
        return _sampled_identity(self, self.count)

    def check_unchanged(self) -> None:
        """Arrays in memory are their caller's to keep."""

    def parcels(self, wanted: np.ndarray | None, size: int, remote: bool) -> Iterator[SeriesParcel]:
        numbered: Iterator[Any] = enumerate(
            one_each(self.series.entries(), self.regions, LABELS, self.axes.ndim)
        )
        if wanted is not None:
            numbered = itertools.compress(numbered, np.isin(np.arange(len(self.series.head)), wanted))
        entries, pixels = [], 0
        for item, ((image, layout, mask), regions) in numbered:
            entries.append((item, layout, image, mask, self.series.keep(regions)))
            pixels += np.size(image)
            if len(entries) == size or pixels >= BATCH_PIXELS:
                yield SeriesParcel(entries)
                entries, pixels = [], 0
        if entries:
            yield SeriesParcel(entries)
