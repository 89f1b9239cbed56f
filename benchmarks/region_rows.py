"""A row of features for each object of a label image."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

from benchmarks import jobs
from benchmarks.images import DATA, mosaic, with_bits
from benchmarks.jobs import MAIN_JOB, Job, Maker
from benchmarks.row import Peer, Row
from benchmarks.table_jobs import extraction

CELLS = DATA / "files" / "cells"
HARALICK = "GLCM(measures='haralick')"  # The thirteen measures of cp_measure.

Field = Callable[[], tuple[np.ndarray, np.ndarray]]


def real_cells() -> tuple[np.ndarray, np.ndarray]:
    """An 8-bit field of 512×512 from CellProfiler's examples, and its labels."""
    return tifffile.imread(CELLS / "human.tif"), tifffile.imread(CELLS / "human_labels.tif")


def two_channels() -> tuple[np.ndarray, np.ndarray]:
    image = mosaic(512)
    return with_bits(np.array([image, image[::-1]]), 12), jobs.cells()[1]


def regions(field: Field, descriptors: object, **options: object) -> Maker:
    def make(_: Path) -> Job:
        image, labels = field()
        return extraction(image, descriptors, 1, image.size, regions=labels, **options)

    return make


def cp_measure_cells(_: Path) -> Job:
    from cp_measure.core.numba.measuretexture import get_texture

    image, labels = real_cells()
    return Job(partial(get_texture, labels, image, scale=1), 1, image.size)


REAL_CELLS = (
    Row("Haralick of 314 cells", regions(real_cells, HARALICK), (Peer("cp_measure", cp_measure_cells, 6),)),
    Row("GLCM and LBP of 314 cells", regions(real_cells, MAIN_JOB)),
)
REGIONS = (
    Row(
        "1024 regions in two 12-bit channels",
        regions(two_channels, MAIN_JOB, channels="each", channel_axis=0, value_range=(0, 4095)),
    ),
    *(REAL_CELLS if CELLS.is_dir() else ()),
)
