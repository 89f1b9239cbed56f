"""Choosing channels, and gathering each into a batch of stored values."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from fastex.engine.batch import NO_MASKS, Batch, frames_of, stack_frames
from fastex.errors import FastexError
from fastex.inputs.formats.decoder import GREY, RGB
from fastex.inputs.images import Images, Selectors, Unsuited, without
from fastex.wording import first_few
from fastex_kernels.loops import grey
from fastex_kernels.loops.driver import START, WIDTH

Channels = str | int | Sequence[str | int]
ROUNDING = 1e-6  # Filters and resizing leave floats this far outside 0..1.


def check_channels(channels: Any) -> Literal["luma", "each"] | Selectors:
    """Return `channels` in its one spelling."""
    if isinstance(channels, str) and channels in ("luma", "each"):
        return channels  # type: ignore[return-value]
    listed = (
        list(channels) if isinstance(channels, Iterable) and not isinstance(channels, str) else [channels]
    )
    if not listed or not all(map(is_selector, listed)):
        raise FastexError(f"channels must be 'luma', 'each', or names or indices from 0, not {channels!r}")
    return tuple(str(one) if isinstance(one, str) else int(one) for one in listed)


def is_selector(given: Any) -> bool:
    return isinstance(given, str) or (isinstance(given, Integral) and not isinstance(given, bool))


def numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def place_of(selector: str | int, names: tuple[str, ...]) -> int:
    """Find a channel by its name, or else by its index."""
    if selector in names:
        return names.index(selector)
    if names == GREY and selector in RGB:
        return 0
    if str(selector).isdecimal() and int(selector) < len(names):
        return int(selector)
    raise Unsuited(
        f"there is no channel {selector!r}: channels= (--channels) can take {first_few(names, 12)}"
    )


def places_of(
    wanted: Literal["luma", "each"] | Selectors, columns: tuple[str, ...], images: Images
) -> list[int | None]:
    """Where the channels of the `columns` lie in these images. None stands for luma."""
    names = images.channels
    if isinstance(wanted, tuple):
        return (
            [0] * len(wanted)
            if names == GREY and {*columns} <= {*RGB}
            else [place_of(one, names) for one in wanted]
        )
    if columns:
        if len(names) > len(columns) or (len(names) < len(columns) and columns != RGB):
            raise Unsuited(
                f"it has the channels {first_few(names, 12)}, and the columns are for "
                f"{first_few(columns, 12)}: choose with channels= (--channels)"
            )
        return [place_of(name, names) for name in columns]
    if images.is_colour or len(names) == 1:
        return [None if images.is_colour else 0]
    raise Unsuited(
        f"it has {len(names)} channels ({first_few(names, 12)}), which are not colours to mix: "
        "give channels='each' (--channels each), or name those to measure"
    )


class Channel(NamedTuple):
    """One channel of some images."""

    stored: Batch  # Its masks leave out what is masked or has no data.
    dtype: np.dtype  # As it was stored: kernels take only some types.
    valid: np.ndarray | None  # Flat; false where there is no data.
    samples: int = 1  # 3 while colour is yet to be mixed; each pixel is then three in a row.
    is_unit: bool = False  # Floats, all from 0 to 1.
    is_quantised: bool = False  # Greys, mixed from colours that were made 8-bit.


def gather(group: Sequence[Images], place: int | None, nodata: float | None) -> Channel:
    """A channel, or with None the three colours, of images that have the same type and channels."""
    if place is None:
        order = (*range(1, group[0].values.ndim), 0)
        arrays = [images.values.transpose(order) for images in group]
        shapes = [array.shape[:-1] for array in arrays]
    else:
        arrays = [images.values[place] for images in group]
        shapes = [array.shape for array in arrays]
    values = arrays[0].ravel() if len(arrays) == 1 else np.concatenate(arrays, axis=None)
    dtype, samples = values.dtype.newbyteorder("="), 3 if place is None else 1
    valid = _joined(
        [None if images.valid is None else _valid_in(images.valid, place) for images in group], shapes
    )
    if nodata is not None:
        valid = without(valid, _by_pixel(_equal(values, nodata), samples))
    values = _for_kernels(values, dtype)
    is_unit = dtype.kind == "f" and _is_unit(values)  # One pass then stands for this test and a later one.
    if dtype.kind == "f" and not is_unit and np.isnan(values.min()):
        valid = without(valid, _by_pixel(np.isnan(values), samples))
    inside = _joined([images.mask for images in group], shapes)
    if valid is not None:
        inside = valid if inside is None else inside & valid
    if len(set(shapes)) == 1:
        frames = stack_frames((len(shapes) * shapes[0][0], *shapes[0][1:]), inside is not None)
    else:
        table = np.array(shapes)
        frames = frames_of(table[:, 1:].repeat(table[:, 0], axis=0), inside is not None)
    masks = NO_MASKS if inside is None else inside.view(np.uint8)
    return Channel(Batch(values, masks, frames), dtype, valid, samples, is_unit)


def widest_type(channels: Sequence[Channel]) -> np.dtype:
    """The type that stands for an image whose channels lie in files of several."""
    return (
        channels[0].dtype
        if len(channels) == 1
        else max((one.dtype for one in channels), key=lambda dtype: dtype.itemsize)
    )


def by_sample(channel: Channel) -> Batch:
    """Its values, with unmixed colours as one image that is three times as wide."""
    stored = channel.stored
    if channel.samples == 1:
        return stored
    frames = stored.frames.copy()
    frames[:, [START, WIDTH]] *= channel.samples
    return Batch(stored.pixels, stored.masks.repeat(channel.samples), frames)


def mixed(colours: Channel) -> Channel:
    """The luma of three colours, in their own type."""
    stored = colours.stored
    values = np.empty(len(stored.pixels) // 3, stored.pixels.dtype)
    grey.luma[values.dtype].call(0, stored.pixels, values)
    return Channel(Batch(values, stored.masks, stored.frames), colours.dtype, colours.valid)


def _valid_in(valid: Any, place: int | None) -> np.ndarray | None:
    return valid[0] if len(valid) == 1 else np.logical_and.reduce(valid) if place is None else valid[place]


def _joined(flags: list[np.ndarray | None], shapes: list[tuple[int, ...]]) -> np.ndarray | None:
    """Booleans in one flat array. A missing part is all true, and None if all are missing."""
    if not [part for part in flags if part is not None]:
        return None
    # A comparison, since Pillow's booleans hold 255 for true.
    parts = [
        np.ones(shape, bool) if part is None else np.not_equal(part.view(np.uint8), 0, order="C")
        for part, shape in zip(flags, shapes, strict=True)
    ]
    return parts[0].ravel() if len(parts) == 1 else np.concatenate(parts, axis=None)


def _equal(values: np.ndarray, nodata: float) -> np.ndarray:
    if values.dtype.kind != "f":
        return values == (int(nodata) if nodata.is_integer() and values.dtype.kind != "b" else nodata)
    with np.errstate(over="ignore"):  # Compared in the values' own precision, as it was written.
        return values == values.dtype.type(nodata)


def _is_unit(values: np.ndarray) -> bool:
    answer = np.empty(1, bool)
    grey.all_within[values.dtype].call(0, values, -ROUNDING, 1 + ROUNDING, answer)
    return bool(answer[0])


def _by_pixel(flags: np.ndarray, samples: int) -> np.ndarray:
    return flags if samples == 1 else flags[::3] | flags[1::3] | flags[2::3]


def _for_kernels(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "b":
        return np.minimum(values.view(np.uint8), 1)
    if dtype not in grey.STORED_TYPES:
        return values.astype(np.float64)
    return values if values.dtype == dtype and values.flags.aligned else values.astype(dtype)
