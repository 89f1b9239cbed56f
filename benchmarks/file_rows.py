"""LBP from image files, against a loop that only reads them with OpenCV."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from benchmarks.images import patches, textures, with_bits
from benchmarks.jobs import Job, extraction
from benchmarks.library_peers import opencv
from benchmarks.row import Peer, Row


def save_small(path: Path, image: np.ndarray, **options: object) -> None:
    Image.fromarray(image).save(path, **options)


def small_images() -> np.ndarray:
    return np.tile(textures(), (2, 1, 1))


def large_images() -> np.ndarray:
    return with_bits(patches(1024), 12)


def files(
    name: str,
    suffix: str,
    images: Callable[[], np.ndarray],
    save: Callable[[Path, np.ndarray], object],
    goal: float,
    **options: object,
) -> Row:
    def write(folder: Path) -> tuple[list[str], int]:
        for index, image in enumerate(images()):
            save(folder / f"{index}{suffix}", image)
        return sorted(map(str, folder.iterdir())), image.size

    def make(folder: Path) -> Job:
        paths, pixels = write(folder)
        return extraction(folder, "lbp", len(paths), pixels, **options)

    def make_peer(folder: Path) -> Job:
        cv2, (paths, pixels) = opencv(), write(folder)

        def read_all() -> None:
            for path in paths:
                # By default OpenCV would also turn each image into three channels of 8 bits.
                if cv2.imread(path, cv2.IMREAD_UNCHANGED) is None:
                    raise OSError(f"OpenCV cannot read {path}")

        return Job(read_all, len(paths), pixels)

    return Row(name, make, (Peer("cv2.imread alone", make_peer, goal),))


FILES = (
    files("LBP of 128x128 PNGs", ".png", small_images, save_small, 1.4),
    files("LBP of 128x128 JPEGs", ".jpg", small_images, partial(save_small, quality=90), 0.8),
    files(
        "LBP of 1024x1024 16-bit deflate TIFFs",
        ".tif",
        large_images,
        partial(tifffile.imwrite, compression="zlib"),
        1.2,
        value_range=(0, 4095),
    ),
)
