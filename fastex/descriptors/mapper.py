"""What whole, lazy and streamed maps share: any part of an image to greys, and greys to bands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Protocol, Self

import numpy as np

from fastex.descriptors.parameters import whole
from fastex.engine.windows import Windows
from fastex.errors import FastexError
from fastex.inputs.calls import Greys, whole_greys
from fastex.inputs.images import Images
from fastex.inputs.rows import Describer
from fastex.inputs.rule import Rule, Survey, settle
from fastex_kernels.glcm.map import MAX_WINDOW
from fastex_kernels.glcm.map_counts import MAX_PAIRS


class Mappable(Describer, Protocol):
    """What a map needs of a `GLCM`."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def _measures(self) -> tuple[str, ...]: ...

    def __hash__(self) -> int: ...

    def _request(self) -> dict[str, Any]: ...


def check_window(glcm: Mappable, window: int) -> None:
    """Refuse a window, or a descriptor, that makes no map."""
    if len(glcm.min_size) != 2:
        raise FastexError(f"a map is of an image, and {glcm} describes volumes: leave ndim at 2")
    window = whole("window", window, 1, MAX_WINDOW)
    if window % 2 == 0 or window < max(glcm.min_size):
        raise FastexError(
            f"window must be odd and at least {max(glcm.min_size) | 1} for {glcm}, not {window}"
        )
    if (merged := glcm._request()["merged"]) * window**2 > MAX_PAIRS:
        most = int((MAX_PAIRS / merged) ** 0.5) - 1 | 1
        raise FastexError(f"window must be at most {most} when {merged} offsets are merged, not {window}")


@lru_cache(maxsize=8)
def _windows(glcm: Mappable, window: int, sides: tuple[int, ...]) -> Windows:
    return Windows(glcm._request(), glcm._measures, window, sides)


@dataclass(frozen=True)
class Mapper:
    """The map of one image of this shape. It holds no pixels, and can be sent to other processes."""

    glcm: Mappable
    window: int
    rule: Rule
    sides: tuple[int, ...]

    def __post_init__(self) -> None:
        check_window(self.glcm, self.window)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.rule.columns(self.glcm.names)

    @cached_property
    def windows(self) -> Windows:
        return _windows(self.glcm, int(self.window), self.sides)

    def settled(self, survey: Survey) -> Self:
        """With numbers for its range. An image's own range is that of all of it, never of a part."""
        ranges = tuple("auto" if one == "each" else one for one in self.rule.ranges)
        return replace(self, rule=settle(replace(self.rule, ranges=ranges), survey))

    def greys(self, image: Images, part: bool = False) -> list[Greys]:
        """Each chosen channel. The range is checked unless this is only a `part` of the image."""
        return whole_greys(self.glcm, self.rule, image, part)

    def bands(
        self, channels: Sequence[Greys], corner: Sequence[int], sides: Sequence[int], threads: int | None
    ) -> np.ndarray:
        """The map of a rectangle of these greys, which must hold all of the image that its windows reach."""
        out, count = np.empty((*sides, len(self.names)), np.float32), len(self.glcm.names)
        for first, (greys, inside, valid) in zip(range(0, out.shape[2], count), channels, strict=True):
            if inside is not None and not inside.any():
                out[..., first : first + count] = np.nan
                continue
            self.windows.fill(out, (*corner, first), greys, inside, threads)
            if valid is not None:
                out[~valid[corner[0] :, corner[1] :][: sides[0], : sides[1]], first : first + count] = np.nan
        return out


def stacked(channels: Sequence[Greys]) -> np.ndarray:
    """Greys as one array of (channels, 3, H, W), which is easy to cut and join."""
    stack = np.empty((len(channels), 3, *channels[0].greys.shape), np.uint8)
    for planes, channel in zip(stack, channels, strict=True):
        for plane, values in zip(planes, channel, strict=True):
            plane[:] = 1 if values is None else values
    return stack


def unstacked(stack: np.ndarray) -> list[Greys]:
    return [Greys(greys, inside.view(bool), valid.view(bool)) for greys, inside, valid in stack]
