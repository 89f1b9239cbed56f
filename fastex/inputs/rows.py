"""The one path from stored values to rows: choose channels, check the range, crop, quantise once."""

import itertools
from collections.abc import Collection, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from fastex.engine import cropping
from fastex.engine.batch import BATCH_PIXELS, NO_MASKS, Batch, frames_of
from fastex.engine.cropping import SIDES, Crops, Pair
from fastex.engine.label_images import Regions, find_regions
from fastex.errors import FastexError
from fastex.inputs.channels import Channel, by_sample, mixed, widest_type
from fastex.inputs.checking import Verdicts, check
from fastex.inputs.images import Images, Scene
from fastex.inputs.ranges import Range, own_limits
from fastex.inputs.rule import Rule


class Describer(Protocol):
    """What the path needs of a descriptor."""

    @property
    def names(self) -> Sized: ...

    @property
    def min_size(self) -> tuple[int, ...]: ...

    def check_size(self, *sides: int) -> None: ...

    def compute(self, batch: Batch, threads: int | None = None) -> np.ndarray: ...


def levels_of(descriptor: Describer) -> int:
    return getattr(descriptor, "levels", 256)


class Described(NamedTuple):
    """The rows of a group of images. An image that is refused has none."""

    verdicts: Verdicts
    boxes: np.ndarray  # For each row: its image, and its place there.
    labels: np.ndarray | None  # For each region.
    values: list[np.ndarray]  # For each descriptor.
    dtype: np.dtype  # Of the widest channel.


@dataclass(frozen=True)
class Path:
    rule: Rule
    descriptors: Sequence[Describer]
    tile: Pair | None = None
    stride: Pair | None = None

    def describe(self, group: Sequence[Images], threads: int | None, part: bool = False) -> Described:
        """Rows for images that `grouped` has joined; with regions, one image. A `part` is of a scene.

        What is wrong with all of them is raised.
        """
        # Under "each", a tile has its own range, so the whole image's says nothing.
        channels, verdicts = self.checked(
            group, part or bool(self.tile and set(self.rule.ranges) == {"each"})
        )
        regions = None if group[0].labels is None else find_regions(group[0].labels[0])
        boxes = cropping.whole_boxes(channels[0].stored.frames)
        if regions is None:
            verdicts |= self._too_small(group, boxes)
        if refused := [image for image, verdict in verdicts.items() if isinstance(verdict, FastexError)]:
            boxes, regions = np.delete(boxes, refused, axis=0), None
        if regions is not None:
            boxes = regions.boxes
        elif self.tile and self.stride:
            boxes = cropping.tile_boxes(boxes, self.tile, self.stride)
        are_whole = not (refused or regions or self.tile)
        parts: list[list[list[np.ndarray]]] = [[[] for _ in channels] for _ in self.descriptors]
        for place, (channel, given) in enumerate(zip(channels, self.rule.ranges, strict=True)):
            for crops in _crops(channel.stored, boxes, regions, are_whole):
                batches: dict[int, Batch] = {}
                for descriptor, blocks in zip(self.descriptors, parts, strict=True):
                    levels = 256 if self.rule.is_format_1 else _finest(levels_of(descriptor), channel, given)
                    if levels not in batches:
                        batches[levels] = quantised(channel, crops, given, levels)
                    blocks[place].append(descriptor.compute(batches[levels], threads))
        values = [
            _side_by_side(blocks, len(one.names)) for one, blocks in zip(self.descriptors, parts, strict=True)
        ]
        return Described(verdicts, boxes, regions.labels if regions else None, values, widest_type(channels))

    def checked(self, group: Sequence[Images], part: bool = False) -> tuple[list[Channel], Verdicts]:
        """The chosen channels, ready to crop, and what the check of the range says of each image."""
        channels = self.rule.channels(group)
        verdicts = check(self.rule, channels, group[0], set(map(levels_of, self.descriptors)), part)
        return [
            _as_eight_bit(one, self.rule.ranges[0]) if one.samples > 1 else one for one in channels
        ], verdicts

    def check_scene(self, scene: Scene) -> str:
        """Check the range once for a whole scene, on its sample. Raise, or return any caution."""
        # A sample that shows nothing may have missed a small mask or island, which then stands in.
        for sample in itertools.chain(
            [[*scene.sample()]], ([scene.read(window)] for window in scene.windows())
        ):
            channels = [_as_one_image(channel) for channel in self.rule.channels(sample)]
            seen = (cropping.extremes(one, cropping.uncropped(one))[0] for one in map(by_sample, channels))
            if any(low < high for low, high in seen):
                break
        verdict = check(self.rule, channels, sample[0], set(map(levels_of, self.descriptors))).get(0, "")
        if isinstance(verdict, FastexError):
            raise verdict
        return verdict

    def _too_small(self, group: Sequence[Images], boxes: np.ndarray) -> Verdicts:
        """A masked image may be of any size, and gives NaN where there is nothing to count."""
        least = self.tile or tuple(map(max, zip(*(one.min_size for one in self.descriptors), strict=True)))
        shapes = {images.first.shape[-len(least) :] for images in group}
        verdicts: Verdicts = {}
        if not any(side < need for shape in shapes for side, need in zip(shape, least, strict=True)):
            return verdicts
        sides = boxes[:, SIDES][:, -len(least) :]
        masked = [
            (images.mask is not None or images.valid is not None) for images in group for _ in images.first
        ]
        for image in np.flatnonzero((sides < least).any(axis=1)).tolist():
            try:
                self._check_size(sides[image].tolist(), masked[image])
            except FastexError as error:
                verdicts[image] = error
        return verdicts

    def _check_size(self, sides: list[int], masked: bool) -> None:
        if self.tile:
            raise no_tile(sides, self.tile)
        for descriptor in () if masked else self.descriptors:
            descriptor.check_size(*sides)


def _as_one_image(channel: Channel) -> Channel:
    pixels, masks = channel.stored.pixels, channel.stored.masks
    frames = frames_of(np.array([(1, len(pixels) // channel.samples)]), len(masks) > 0)
    return channel._replace(stored=Batch(pixels, masks, frames))


def no_tile(shape: Collection[int], tile: Pair) -> FastexError:
    return FastexError(f"a {'×'.join(map(str, shape))} image holds no whole {tile[0]}×{tile[1]} tile")


def _crops(stored: Batch, boxes: np.ndarray, regions: Regions | None, are_whole: bool) -> Iterator[Crops]:
    """The rows' crops, so many at a time that their copies stay small."""
    if are_whole:
        yield cropping.crop(stored, boxes) if len(stored.masks) else Crops(boxes, stored.frames, NO_MASKS)
        return
    regions = regions and regions.within(stored.masks)
    ends, first = boxes[:, SIDES].prod(axis=1).cumsum(), 0
    while first < len(ends):
        stop = max(
            first + 1, int(ends.searchsorted((ends[first - 1] if first else 0) + BATCH_PIXELS, "right"))
        )
        yield (
            regions.crop(stored, slice(first, stop)) if regions else cropping.crop(stored, boxes[first:stop])
        )
        first = stop


def _holds_greys(channel: Channel, given: Range) -> bool:
    return channel.is_quantised or (channel.dtype == np.uint8 and given in (None, "dtype", (0, 256)))


def _finest(levels: int, channel: Channel, given: Range) -> int:
    """The levels to quantise to. The 256 greys serve all whose bins they divide exactly."""
    return 256 if 256 % levels == 0 or _holds_greys(channel, given) else levels


def quantised(channel: Channel, crops: Crops, given: Range, levels: int) -> Batch:
    """The crops as greys g, whose level g·levels >> 8 comes straight from the stored value."""
    stored = channel.stored
    if _holds_greys(channel, given):
        return stored if crops.frames is stored.frames else cropping.copy_greys(stored, crops)
    if given == "each":
        limits = cropping.extremes(stored, crops)
    else:
        limits = np.array([given if isinstance(given, tuple) else own_limits(channel.dtype)])
    return cropping.quantise(stored, crops, limits, levels)


def _as_eight_bit(colours: Channel, given: Range) -> Channel:
    """Mix deep colours as the 8-bit picture that they show would be."""
    stored = colours.stored
    line = Batch(stored.pixels, NO_MASKS, np.array([(0, 1, len(stored.pixels), False, 1)]))
    greys = quantised(colours._replace(stored=line), cropping.uncropped(line), given, 256).pixels
    return mixed(colours._replace(stored=Batch(greys, stored.masks, stored.frames)))._replace(
        is_quantised=True
    )


def _side_by_side(blocks: list[list[np.ndarray]], width: int) -> np.ndarray:
    joined = [
        parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, width)), *parts]) for parts in blocks
    ]
    return joined[0] if len(joined) == 1 else np.hstack(joined)
