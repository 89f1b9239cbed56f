"""A row of features for each object of a label image."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage

from benchmarks import library_peers
from benchmarks.images import DATA, mosaic, with_bits
from benchmarks.jobs import MAIN_JOB, Job, Maker, extraction
from benchmarks.row import Peer, Row

CELLS = DATA / "files" / "cells"
HARALICK = "GLCM(measures='haralick')"  # The thirteen measures of cp_measure.

Field = Callable[[], tuple[np.ndarray, np.ndarray]]


def squares() -> tuple[np.ndarray, np.ndarray]:
    """A 512×512 image and its 1,024 regions of 14×14 pixels."""
    return mosaic(512), np.kron(np.arange(1, 1025).reshape(32, 32), np.pad(np.ones((14, 14), int), 1))


def real_cells() -> tuple[np.ndarray, np.ndarray]:
    """An 8-bit field of 512×512 from CellProfiler's examples, and its labels."""
    return tifffile.imread(CELLS / "human.tif"), tifffile.imread(CELLS / "human_labels.tif")


def two_channels() -> tuple[np.ndarray, np.ndarray]:
    image = mosaic(512)
    return with_bits(np.array([image, image[::-1]]), 12), squares()[1]


def regions(field: Field, descriptors: object, **options: object) -> Maker:
    def make(_: Path) -> Job:
        image, labels = field()
        return extraction(image, descriptors, 1, image.size, regions=labels, **options)

    return make


def mahotas_squares(_: Path) -> Job:
    image, labels = squares()

    def run() -> list[np.ndarray]:
        boxes = enumerate(ndimage.find_objects(labels), 1)
        crops = (image[box] * (labels[box] == label) for label, box in boxes)
        return [library_peers.mahotas_haralick(crop, ignore_zeros=True) for crop in crops]

    return Job(run, 1, image.size)


def cp_measure_cells(_: Path) -> Job:
    from cp_measure.core.numba.measuretexture import get_texture

    image, labels = real_cells()
    return Job(partial(get_texture, labels, image, scale=1), 1, image.size)


REAL_CELLS = (
    Row("Haralick of 314 cells", regions(real_cells, HARALICK), (Peer("cp_measure", cp_measure_cells, 6),)),
    Row("GLCM and LBP of 314 cells", regions(real_cells, MAIN_JOB)),
)
REGIONS = (
    Row("GLCM of 1024 regions", regions(squares, "glcm"), (Peer("mahotas", mahotas_squares, 100),)),
    Row(
        "GLCM and LBP of 1024 regions in two 12-bit channels",
        regions(two_channels, MAIN_JOB, channels="each", channel_axis=0, value_range=(0, 4095)),
    ),
    *(REAL_CELLS if CELLS.is_dir() else ()),
)
