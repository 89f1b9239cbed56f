"""Pictures and folders for the tests of reading, storing, extraction and the command line."""

import numpy as np
from PIL import Image


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def photo_folder(folder, count=6, side=24):
    """Save `count` pictures in two classes, and return them in the order of their names."""
    stack = noise(count, side, side)
    for number, image in enumerate(stack):
        save(folder / ("bark" if number < count // 2 else "sand") / f"{number:04}.png", image)
    return stack
