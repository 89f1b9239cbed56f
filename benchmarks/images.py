"""The images that are timed: Outex where it is at hand, else seeded synthetic textures."""

import math
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
OUTEX = DATA / "Outex_TC_00010" / "images"
SOURCE = "Outex TC10" if OUTEX.is_dir() else "synthetic"
COUNT, SIDE = 256, 128


def read(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        return np.array(image.convert("L"))


def synthetic(rng: np.random.Generator) -> np.ndarray:
    """Blurred noise with about the grain and contrast of Outex."""
    field = ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE)), rng.uniform(0.7, 2, 2))
    return np.clip(rng.uniform(80, 170) + field * rng.uniform(8, 25) / field.std(), 0, 255).astype(np.uint8)


@cache
def textures() -> np.ndarray:
    """A stack of 256 images of 128×128, spread over all classes and angles."""
    if OUTEX.is_dir():
        paths = sorted(OUTEX.glob("*.bmp"))
        return np.array([read(paths[index * len(paths) // COUNT]) for index in range(COUNT)])
    rng = np.random.default_rng(0)
    return np.array([synthetic(rng) for _ in range(COUNT)])


@cache
def strong_textures() -> np.ndarray:
    """As many, without the faintest, which the check of the range would stop at a greater depth."""
    return np.resize(textures()[textures().std(axis=(1, 2)) >= 10], textures().shape)


def mosaic(side: int) -> np.ndarray:
    """One square image paved with the textures."""
    across = math.ceil(side / SIDE)
    tiles = np.resize(textures(), (across, across, SIDE, SIDE))
    return np.ascontiguousarray(tiles.swapaxes(1, 2).reshape(across * SIDE, -1)[:side, :side])


def cut(images: np.ndarray, side: int) -> np.ndarray:
    """The whole squares of an image or a stack, as one stack."""
    down, across = (length // side for length in images.shape[-2:])
    grid = images[..., : down * side, : across * side].reshape(-1, side, across, side)
    return np.ascontiguousarray(grid.swapaxes(1, 2)).reshape(-1, side, side)


def patches(side: int) -> np.ndarray:
    """A stack of squares with about as many pixels as `textures()`, or one square if that has more."""
    across = max(1, math.isqrt(COUNT) * SIDE // side)
    return cut(mosaic(across * side), side)


def with_bits(greys: np.ndarray, bits: int) -> np.ndarray:
    """The greys as the highest 8 of so many bits, with seeded noise in the others."""
    kind, extra = np.uint8 if bits == 8 else np.uint16, bits - 8
    return greys.astype(kind) << extra | np.random.default_rng(0).integers(0, 2**extra, greys.shape, kind)


def other_contents() -> dict[str, np.ndarray]:
    """Stacks unlike the textures, by name."""
    shape = textures().shape
    gradient = np.add(*np.indices(shape[1:])).astype(np.uint8)
    stacks = {
        "noise": np.random.default_rng(0).integers(0, 256, shape, np.uint8),
        "flat": np.full(shape, 120, np.uint8),
        "gradient": np.tile(gradient, (COUNT, 1, 1)),
        "odd width": np.ascontiguousarray(textures()[:, :, :123]),
    }
    photographs = [read(path) for path in sorted((DATA / "KTH_TIPS").glob("*/*.png"))[::8]]
    if photographs:
        stacks["KTH-TIPS"] = np.array([image for image in photographs if image.shape == (200, 200)])
    return stacks
