"""Image files as a source."""

import collections
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.arrays import SAMPLE_IMAGES, spread
from fastex.inputs.formats.images import ImageFile, Want, reason_of
from fastex.inputs.levels import Frames
from fastex.inputs.sources.listing import Listing
from fastex.inputs.sources.matching import LABELS, MASK, Overlay, match_overlays
from fastex.inputs.sources.overlays import OverlayReader, overlay_state
from fastex.inputs.sources.source import NO_PAGE, Catalogue, Failure, Unit, encode
from fastex.inputs.sources.stamps import file_state, stamp_of


class FileParcel:
    def __init__(self, items: np.ndarray, entries: list[tuple[bytes, str, Overlay, Overlay]]) -> None:
        self.items, self.entries = items, entries

    def stamps(self) -> np.ndarray:
        return np.array(
            [
                stamp_of(key, file_state(path), overlay_state(mask), overlay_state(regions))
                for key, path, mask, regions in self.entries
            ]
        )

    def units(self, luma: bool, most_pages: int | None = None) -> Iterator[Unit | Failure]:
        for item, (_, path, mask, regions) in zip(self.items.tolist(), self.entries, strict=True):
            try:
                file = ImageFile(path)
            except Exception as error:
                yield Failure(item, NO_PAGE, reason_of(error))
                continue
            with file:
                yield from _pages(item, file, mask, regions, "luma" if luma else "colours", most_pages)


def _pages(
    item: int, file: ImageFile, mask: Overlay, regions: Overlay, want: Want, most: int | None
) -> Iterator[Unit | Failure]:
    count = len(file.pages)
    masks, label_images = OverlayReader(mask, MASK), OverlayReader(regions, LABELS)
    try:
        for place in range(count) if most is None else spread(count, most):
            page = file.pages[place] if count > 1 else NO_PAGE
            try:
                image = file.read(file.pages[place], want)
                inside = masks.read(place, count, image.shape)
                yield Unit(item, page, image[None], inside, label_images.read(place, count, image.shape))
            except Exception as error:
                yield Failure(item, page, reason_of(error))
    finally:
        masks.close()
        label_images.close()


class FileSource:
    channel_count = 3  # any file may be in colour, and every row needs the same columns
    decodes = True

    def __init__(self, listing: Listing, description: str, identity: Any, masks: Any, regions: Any) -> None:
        if masks is not None and listing.masks:
            raise FastexError("the manifest has a mask column, so masks cannot be given as well")
        self.root, self.names, self.description = listing.root, listing.names, description
        self.count: int | None = len(self.names)
        self.paths = [description]
        self.masks: Sequence[Overlay] | None = listing.masks
        if masks is not None:
            self.masks = match_overlays(masks, listing, MASK)
        self.regions = None if regions is None else match_overlays(regions, listing, LABELS)
        self.masked = self.masks is not None
        self._identity = identity
        self.ids = encode(_unique(self.names))
        labels = None if listing.labels is None else encode(listing.labels)
        self.catalogue = Catalogue(self.ids, encode(self.names), labels, listing.splits)
        glances = {item: self._glance(item) for item in spread(len(self.names))}
        self.pixels = max(1, sum(pixels for pixels, _ in glances.values()) // len(glances))
        self.deep_items = [item for item, (_, deep) in glances.items() if deep]

    def _glance(self, item: int) -> tuple[int, bool]:
        try:
            with ImageFile(os.path.join(self.root, self.names[item])) as file:
                return file.glance()
        except Exception:
            return 0, False  # the run reports it

    def identity(self) -> Any:
        return self._identity

    def sample(self) -> Iterator[Frames]:
        if self.deep_items:
            parcel = self._parcel(np.array(self.deep_items))
            for unit in parcel.units(False, SAMPLE_IMAGES // len(self.deep_items)):
                if isinstance(unit, Unit):
                    yield unit.images, unit.inside

    def parcels(self, wanted: np.ndarray | None, size: int, remote: bool) -> Iterator[FileParcel]:
        items = np.arange(len(self.names)) if wanted is None else wanted
        return (self._parcel(items[start : start + size]) for start in range(0, len(items), size))

    def _parcel(self, items: np.ndarray) -> FileParcel:
        masks, regions = self.masks, self.regions
        entries = [
            (
                key,
                os.path.join(self.root, self.names[item]),
                masks[item] if masks else None,
                regions[item] if regions else None,
            )
            for key, item in zip(self.ids[items].tolist(), items.tolist(), strict=True)
        ]
        return FileParcel(items, entries)


def _unique(names: list[str]) -> Iterator[str]:
    seen: dict[str, int] = collections.defaultdict(int)
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}#{seen[name]}"
