"""Image files as a source."""

import collections
import contextlib
import functools
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.channels import numbered, place_of
from fastex.inputs.formats import open_image, side_files
from fastex.inputs.formats.decoder import GREY, RGB, Decoder, Place, Properties, Window
from fastex.inputs.images import Axes, Failure, Images, Scene, spread
from fastex.inputs.sources.listing import Listing
from fastex.inputs.sources.matching import LABELS, MASK, Overlay, match_overlays
from fastex.inputs.sources.overlays import OverlayReader, overlay_state
from fastex.inputs.sources.planes import (
    Subject,
    as_images,
    channel_names,
    joined_subjects,
    read_subject,
    subjects_of,
)
from fastex.inputs.sources.source import Catalogue, encode
from fastex.inputs.sources.stamps import file_state, stamp_of

_GLANCES = 8
_SCENE_PIXELS = 2**24  # A larger image is read by windows where it can be.


class Entry(NamedTuple):
    """The files of one item."""

    key: bytes
    paths: tuple[str, ...]  # One, or one for each named channel.
    mask: Overlay = None
    regions: Overlay = None
    problem: str = ""


class OpenItem:
    """An item's open files, whose `subjects` can be read."""

    def __init__(
        self,
        entry: Entry,
        first: Decoder,
        named: tuple[str, ...],
        axes: Axes,
        item: int,
        files: contextlib.ExitStack,
    ) -> None:
        self.axes, self.item, self.properties = axes, item, first.properties
        if named:
            others = [
                files.enter_context(contextlib.closing(_open_channel(*pair)))
                for pair in zip(named[1:], entry.paths[1:], strict=True)
            ]
            self.names, self.subjects = named, joined_subjects([first, *others], named, axes)
        else:
            self.names, self.subjects = channel_names(first.properties, axes), subjects_of(first, axes)
        self.overlays = [
            None
            if overlay is None
            else files.enter_context(contextlib.closing(OverlayReader(overlay, what, first.properties)))
            for overlay, what in ((entry.mask, MASK), (entry.regions, LABELS))
        ]

    def read(self, subject: Subject, threads: int, window: Window | None = None) -> Images:
        images = read_subject(subject, self.names, self.axes, self.item, window, threads)
        mask, labels = (one.read(subject, images, window) if one else None for one in self.overlays)
        return images._replace(mask=mask, labels=labels)

    def scene(self, subject: Subject, threads: int) -> Scene:
        shape = self.properties.shape
        read = functools.partial(self.read, subject, threads)
        return Scene(shape, self.properties.chunk or shape, read, self.item, subject.place)


def _check_axes(axes: Axes) -> None:
    if axes.channel_axis not in ("auto", None, 0):
        raise FastexError(
            "files state their own axes; channel_axis=0 can say that a TIFF's pages are channels"
        )


def is_scene(properties: Properties) -> bool:
    return properties.chunk is not None and math.prod(properties.shape) > _SCENE_PIXELS


def _open_channel(name: str, path: str) -> Decoder:
    try:
        return open_image(path)
    except FastexError as error:
        raise FastexError(f"channel {name}, {os.path.basename(path)}: {error}") from error


@contextlib.contextmanager
def open_item(path: str, axes: Axes, mask: str | None = None) -> Iterator[OpenItem]:
    """Open one image file by itself, with its mask."""
    _check_axes(axes)
    with contextlib.ExitStack() as files:
        first = files.enter_context(contextlib.closing(open_image(path)))
        yield OpenItem(Entry(b"", (path,), mask), first, (), axes, 0, files)


class FileParcel:
    def __init__(self, items: np.ndarray, entries: list[Entry], named: tuple[str, ...], axes: Axes) -> None:
        self.items, self.entries, self.named, self.axes = items, entries, named, axes

    def stamps(self) -> np.ndarray:
        return np.array([_stamp(*entry[:4]) for entry in self.entries])

    def images(self, threads: int, in_windows: bool) -> Iterator[Images | Scene | Failure]:
        for item, entry in zip(self.items.tolist(), self.entries, strict=True):
            try:
                if entry.problem:
                    raise FastexError(entry.problem)
                decoder = (
                    _open_channel(self.named[0], entry.paths[0]) if self.named else open_image(entry.paths[0])
                )
                try:
                    properties = decoder.properties
                    is_large = in_windows and is_scene(properties)
                    is_plain = not (self.named or is_large) and entry.mask is None and entry.regions is None
                    if is_plain and len(properties.places) == 1 and self.axes.ndim == 2:  # As most files are.
                        yield as_images(
                            decoder.read(0, None, threads), properties.samples, item, properties.places[0]
                        )
                    else:
                        yield from self._subjects(item, entry, decoder, threads, is_large)
                finally:
                    decoder.close()
            except FastexError as error:
                yield Failure(item, Place(), error)

    def _subjects(
        self, item: int, entry: Entry, first: Decoder, threads: int, is_large: bool
    ) -> Iterator[Images | Scene | Failure]:
        with contextlib.ExitStack() as files:
            opened = OpenItem(entry, first, self.named, self.axes, item, files)
            for subject in opened.subjects:
                try:
                    yield opened.scene(subject, threads) if is_large else opened.read(subject, threads)
                except FastexError as error:
                    yield Failure(item, subject.place, error)


def _stamp(key: bytes, paths: tuple[str, ...], mask: Overlay, regions: Overlay) -> int:
    states = [file_state(file) for path in paths for file in (path, *side_files(path))]
    return stamp_of(key, states, overlay_state(mask), overlay_state(regions))


class FileSource:
    decodes = fails_rows = True

    def __init__(
        self, listing: Listing, description: str, identity: Any, masks: Any, regions: Any, axes: Axes
    ) -> None:
        _check_axes(axes)
        self.listing, self.description, self._identity = listing, description, identity
        self.count: int | None = len(listing.names)
        self.paths = [description]
        self.masks = _overlays(masks, listing.masks, listing, MASK, "mask", axes.ndim)
        self.regions = _overlays(regions, listing.regions, listing, LABELS, "regions", axes.ndim)
        self.masked, self.has_regions = self.masks is not None, self.regions is not None
        self.named = tuple(listing.channels)
        self.axes = axes._replace(channels="each") if self.named and axes.channels == "luma" else axes
        self.ids = encode(_unique(listing.names))
        labels = None if listing.labels is None else encode(listing.labels)
        meta = {name: encode(texts) for name, texts in listing.meta.items()}
        self.catalogue = Catalogue(self.ids, encode(listing.names), labels, listing.splits, meta)
        seen = [found for item in spread(len(listing.names), _GLANCES) if (found := self._glance(item))]
        self.pixels = max(1, sum(math.prod(one.shape) * len(one.places) for one in seen) // max(len(seen), 1))
        self.planes = max(1, sum(len(one.places) for one in seen) // max(len(seen), 1)) * (
            len(self.named) or 1
        )
        self.types = tuple(sorted({one.dtype.name for one in seen}))
        names = [channel_names(one, axes) for one in seen]
        # Any file may be in colour, and every row needs the same columns.
        plain = GREY if isinstance(axes.channels, tuple) and set(names) == {GREY} else RGB
        self.channels = self.named or next((one for one in names if one not in (GREY, RGB)), plain)
        if isinstance(axes.channels, tuple) and self.channels not in (RGB, numbered(len(self.channels))):
            # Columns go by name, and other files may hold the channels in another order.
            wanted = tuple(self.channels[place_of(one, self.channels)] for one in axes.channels)
            self.axes = axes._replace(channels=wanted)

    def _glance(self, item: int) -> Properties | None:
        entry = self._entry(item, b"")
        if not entry.problem:
            with contextlib.suppress(FastexError), contextlib.closing(open_image(entry.paths[0])) as decoder:
                return decoder.properties
        return None  # The run reports it.

    def identity(self) -> Any:
        return self._identity

    def check_unchanged(self) -> None:
        """Each file is read at once, and its stamp makes the next run read it again if it changes."""

    def parcels(self, wanted: np.ndarray | None, size: int, remote: bool) -> Iterator[FileParcel]:
        items = np.arange(len(self.ids)) if wanted is None else wanted
        for start in range(0, len(items), size):
            some = items[start : start + size]
            yield FileParcel(
                some, [*map(self._entry, some.tolist(), self.ids[some].tolist())], self.named, self.axes
            )

    def _entry(self, item: int, key: bytes) -> Entry:
        listing, name = self.listing, self.listing.names[item]
        paths = tuple(files[item] for files in listing.channels.values()) or (
            os.path.join(listing.root, name),
        )
        mask, regions = self.masks[item] if self.masks else None, self.regions[item] if self.regions else None
        return Entry(key, paths, mask, regions, listing.problems.get(name, ""))


def _overlays(
    given: Any, listed: Sequence[Overlay] | None, listing: Listing, what: str, column: str, ndim: int
) -> Sequence[Overlay] | None:
    if given is not None and listed:
        raise FastexError(f"the manifest has a {column} column, so {what}s cannot be given as well")
    return listed if given is None else match_overlays(given, listing, what, ndim)


def _unique(names: list[str]) -> Iterator[str]:
    seen: dict[str, int] = collections.defaultdict(int)
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}#{seen[name]}"
