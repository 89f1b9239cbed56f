"""`extract` with GLCM and LBP on deep and many-channel stacks, against the same textures as uint8."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.images import SIDE, strong_textures, with_bits
from benchmarks.jobs import MAIN_JOB, Job, extraction
from benchmarks.row import Row

PLAIN = "extract uint8"
BANDS = 8


def stack(
    name: str,
    images: Callable[[], np.ndarray],
    budget: float | None = None,
    planes: int = 1,
    **options: object,
) -> Row:
    """`planes` is how many channels of an image are measured. Each one's pixels count."""

    def make(_: Path) -> Job:
        source = images()
        return extraction(source, MAIN_JOB, len(source), planes * SIDE * SIDE, **options)

    return Row(name, make, budget=budget, base=None if name == PLAIN else PLAIN)


def colour(bits: int) -> np.ndarray:
    """The textures with a tint, so that their luma has the same contrast."""
    tinted = np.clip(strong_textures()[..., None] + np.int16([6, 0, -12]), 0, 255)
    return with_bits(tinted, bits)


def bands(axis: int) -> np.ndarray:
    """Each texture is one channel of a 16-bit image."""
    cubes = with_bits(strong_textures(), 16).reshape(-1, BANDS, SIDE, SIDE)
    return np.ascontiguousarray(np.moveaxis(cubes, 1, axis))


DEEP = (
    stack(PLAIN, strong_textures),
    stack("extract uint16", lambda: with_bits(strong_textures(), 16), 1.15),
    stack(
        "extract 12-bit with a range", lambda: with_bits(strong_textures(), 12), 1.15, value_range=(0, 4095)
    ),
    stack("extract float64", lambda: with_bits(strong_textures(), 16) / 65535, 1.25),
    stack("extract 8-bit RGB", lambda: colour(8)),
    stack("extract 16-bit RGB", lambda: colour(16), 1.4),
    stack("extract 8-bit RGB, each channel", lambda: colour(8)[::3].copy(), planes=3, channels="each"),
    stack(
        "extract 8 uint16 channels, first", lambda: bands(1), planes=BANDS, channels="each", channel_axis=1
    ),
    stack(
        "extract 8 uint16 channels, last", lambda: bands(-1), planes=BANDS, channels="each", channel_axis=-1
    ),
)
