"""The one path for calls that take arrays and return arrays: a fault raises, and a caution warns."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastex.engine import cropping
from fastex.errors import FastexError, warn
from fastex.inputs.arrays import Series, Stack, open_images
from fastex.inputs.channels import check_channels
from fastex.inputs.checking import Verdicts, refuse_any
from fastex.inputs.images import Axes, Images
from fastex.inputs.layouts import check_channel_axis
from fastex.inputs.rows import Describer, Path, levels_of, quantised
from fastex.inputs.rule import Rule, grouped, make_rule, settle


class Greys(NamedTuple):
    """One channel of a whole image."""

    greys: np.ndarray
    inside: np.ndarray | None  # Within the mask, and with data; None for all.
    valid: np.ndarray | None  # With data; None for all.


def axes_of(ndim: int, channel_axis: Any, channels: Any) -> Axes:
    return Axes(ndim, check_channel_axis(channel_axis), check_channels(channels))


def open_with_rule(
    images: Any, mask: Any, axes: Axes, value_range: Any, nodata: Any
) -> tuple[Stack | Series, Rule]:
    """Open arrays, and settle their rule. Only "auto" and percentiles read pixels."""
    opened = open_images(images, mask, axes)
    rule = make_rule(axes.channels, opened.channels, value_range, nodata)
    return opened, settle(rule, None if opened.count is None else lambda task: [task(opened.images())])


def describe_all(
    descriptor: Describer, rule: Rule, stream: Iterable[Images], single: bool, threads: int | None
) -> np.ndarray:
    """A row for each image."""
    path, parts, cautions = Path(rule, [descriptor]), [], []
    for group in grouped(stream):
        assert isinstance(group, list)
        described = path.describe(group, threads)
        cautions += _cautions(described.verdicts, group[0].item, single)
        parts.append(described.values[0])
    if cautions:
        more = f" (and {len(cautions) - 1:,} more images)" if len(cautions) > 1 else ""
        warn(cautions[0] + more)
    width = len(descriptor.names) * len(rule.ranges)
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, width)), *parts])


def whole_greys(descriptor: Describer, rule: Rule, image: Images, part: bool = False) -> list[Greys]:
    """Each chosen channel of one image, uncropped. A `part` is of a scene, which is checked apart."""
    channels, verdicts = Path(rule, [descriptor]).checked([image], part)
    for caution in _cautions(verdicts, 0, True):
        warn(caution)
    found, sides = [], image.first.shape[1:]
    for channel, given in zip(channels, rule.ranges, strict=True):
        batch = quantised(channel, cropping.uncropped(channel.stored), given, levels_of(descriptor))
        inside = batch.masks.view(bool).reshape(sides) if len(batch.masks) else None
        valid = None if channel.valid is None else channel.valid.reshape(sides)
        found.append(Greys(batch.pixels.reshape(sides), inside, valid))
    return found


def only_image(opened: Stack | Series) -> Images:
    if not opened.single:
        raise FastexError("this takes one image, of shape (H, W) or with channels, not a stack or a list")
    return next(opened.images())


def _cautions(verdicts: Verdicts, first: int, single: bool) -> list[str]:
    refuse_any(verdicts, first, single)
    return [
        f"{text}" if single else f"image {first + image}: {text}" for image, text in sorted(verdicts.items())
    ]
