"""The planes of an item's files, put together as images, channels and volumes."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastex.engine.batch import MAX_PIXELS
from fastex.errors import FastexError
from fastex.inputs.channels import numbered, place_of
from fastex.inputs.formats.decoder import ABSENT, RGB, Decoder, Place, Plane, Properties, Window
from fastex.inputs.images import Axes, Images, Unsuited

_NEARLY_CUBIC = 1.5


class Subject(NamedTuple):
    """The planes that are measured together."""

    place: Place
    planes: list[list[tuple[Decoder, int]]]  # For each channel along an axis or in a file, its slices.
    is_whole: bool = True


def channel_names(properties: Properties, axes: Axes) -> tuple[str, ...]:
    """The channels of each image that a file gives."""
    along = _channel_axis(properties, axes)
    if len(properties.samples) == 1:
        return along or properties.samples
    return tuple(f"{one}.{sample}" for one in along for sample in properties.samples) or properties.samples


def _channel_axis(properties: Properties, axes: Axes) -> tuple[str, ...]:
    """The names along the axis of planes that become one image's channels, if any do."""
    places = properties.places
    if axes.channel_axis == 0 and len(places) > 1 and _is_unnamed(places):
        return numbered(len(places))
    present = [] if axes.channels == "luma" else sorted({place.channel for place in places})
    return tuple(properties.channels[channel] for channel in present) if len(present) > 1 else ()


def _is_unnamed(places: Sequence[Place]) -> bool:
    return all(place.channel == place.z == place.time == ABSENT for place in places)


def subjects_of(decoder: Decoder, axes: Axes) -> list[Subject]:
    """By default each plane; but channels that are asked for, and a volume's slices, go together."""
    places = decoder.properties.places
    along = _channel_axis(decoder.properties, axes)
    if not along and axes.ndim == 2:
        return [Subject(place, [[(decoder, plane)]]) for plane, place in enumerate(places)]
    if _is_unnamed(places) and len(places) > 1:  # The caller's word says what these pages are.
        places = [Place(**{"channel" if along else "z": plane}) for plane in range(len(places))]
    if axes.ndim == 3 and all(place.z == ABSENT for place in places):
        raise Unsuited("it has no z axis, and these descriptors need a volume: use 2-D ones")
    repeats: collections.Counter[tuple[int, ...]] = collections.Counter()  # Along an axis that has no name.
    found: dict[tuple[int, Place], dict[int, list[int]]] = {}
    for plane, place in enumerate(places):
        shared = place._replace(
            page=ABSENT, channel=ABSENT if along else place.channel, z=ABSENT if axes.ndim == 3 else place.z
        )
        channels = found.setdefault((repeats[place[1:]], shared), {})
        channels.setdefault(place.channel, []).append(plane)
        repeats[place[1:]] += 1
    are_repeated, subjects = max(repeats.values()) > 1 or places[0].series != places[-1].series, []
    for (_, shared), channels in found.items():
        slices = [
            sorted(channels[channel], key=lambda plane: places[plane].z) for channel in sorted(channels)
        ]
        place = shared._replace(page=places[slices[0][0]].page) if are_repeated else shared
        depths = {tuple(places[plane].z for plane in planes) for planes in slices}
        is_whole = (
            len(slices) == (len(along) or 1) and len(depths) == 1 and (np.diff(depths.pop()) == 1).all()
        )
        subjects.append(
            Subject(place, [[(decoder, plane) for plane in planes] for planes in slices], bool(is_whole))
        )
    return subjects


def joined_subjects(decoders: Sequence[Decoder], names: tuple[str, ...], axes: Axes) -> list[Subject]:
    """The subjects of an item that has a file for each channel."""
    each = [subjects_of(decoder, Axes(axes.ndim)) for decoder in decoders]
    for name, decoder, subjects in zip(names, decoders, each, strict=True):
        if len(decoder.properties.samples) > 1 or len(decoder.properties.channels) > 1:
            raise FastexError(f"the file of channel {name} has several channels itself: save it as grey")
        if len(subjects) != len(each[0]):
            raise FastexError(f"channel {name} has {len(subjects)} planes, and {names[0]} has {len(each[0])}")
    return [
        Subject(alike[0].place, [one.planes[0] for one in alike], all(one.is_whole for one in alike))
        for alike in zip(*each, strict=True)
    ]


def read_subject(
    subject: Subject, names: tuple[str, ...], axes: Axes, item: int, window: Window | None, threads: int
) -> Images:
    """Read the channels that are asked for. `names` are those of all."""
    geometry = subject.planes[0][0][0].properties.geometry if axes.ndim == 3 else None
    caution = "" if geometry is None else _spacing_caution(geometry.spacing)
    if len(subject.planes) == 1 and subject.is_whole:
        plane = _read_slices(subject.planes[0], axes.ndim, window, threads)
        return as_images(plane, names, item, subject.place)._replace(caution=caution)
    if not subject.is_whole:
        raise FastexError("some of its planes were never acquired, so a channel or a slice is missing")
    samples = len(names) // len(subject.planes)
    wanted = (
        [place_of(one, names) for one in axes.channels]
        if isinstance(axes.channels, tuple)
        else range(len(names))
    )
    planes = {
        at: _read_slices(subject.planes[at], axes.ndim, window, threads)
        for at in {one // samples for one in wanted}
    }
    if len({plane.values.shape for plane in planes.values()}) > 1:
        raise FastexError("its channels differ in size")
    values: list[np.ndarray | None] = [None] * len(names)
    valid = values.copy()
    for channel in wanted:
        plane, sample = planes[channel // samples], channel % samples
        values[channel] = plane.values[sample, None]
        valid[channel] = None if plane.valid is None else plane.valid[sample % len(plane.valid), None]
    has_gaps = any(flags is not None for flags in valid)
    return Images(
        values, names, False, valid if has_gaps else None, item=item, place=subject.place, caution=caution
    )


def as_images(plane: Plane, names: tuple[str, ...], item: int, place: Place) -> Images:
    values, valid, is_colour = plane
    if is_colour or len(names) != len(values):  # A later page may differ from the first.
        names = RGB if is_colour else numbered(len(values))
    return Images(
        values[:, None], names, is_colour, None if valid is None else valid[:, None], None, None, item, place
    )


def _read_slices(slices: list[tuple[Decoder, int]], ndim: int, window: Window | None, threads: int) -> Plane:
    first = slices[0][0].read(slices[0][1], window, threads)
    if ndim == 2:
        return first
    if (voxels := len(slices) * first.values[0].size) > MAX_PIXELS:
        raise FastexError(f"the volume has {voxels:,} voxels and the limit is {MAX_PIXELS:,}")
    values, valid = (
        np.empty((len(first.values), len(slices), *first.values.shape[1:]), first.values.dtype),
        None,
    )
    for depth, (decoder, number) in enumerate(slices):
        plane = decoder.read(number, window, threads) if depth else first
        if (plane.values.shape, plane.values.dtype) != (first.values.shape, first.values.dtype):
            raise FastexError("its slices differ in size or type, so they are not a volume")
        values[:, depth] = plane.values
        if plane.valid is not None:
            valid = np.ones(values.shape, bool) if valid is None else valid
            valid[:, depth] = plane.valid
    return Plane(values, valid, first.is_colour)


def _spacing_caution(spacing: tuple[float, float, float]) -> str:
    if max(spacing) <= _NEARLY_CUBIC * min(spacing):
        return ""
    return (
        f"its voxels are {' × '.join(f'{side:.3g}' for side in spacing)}, far from cubic, and fastex "
        "does not resample: resample it first, or use 2-D descriptors"
    )
