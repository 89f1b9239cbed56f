"""`GLCM.map` of one image of 512×512, as the mean of four directions."""

from functools import partial
from pathlib import Path

import numpy as np

import fastex as fx
from benchmarks.images import mosaic
from benchmarks.jobs import Job, Maker
from benchmarks.row import Peer, Row

MAP_MEASURES = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation", "entropy")
SUMS = ("contrast", "dissimilarity", "homogeneity", "correlation")  # These need no matrix.


def texture_map(measures: tuple[str, ...], levels: int = 32, window: int = 7) -> Maker:
    def make(_: Path) -> Job:
        glcm, image = fx.GLCM(levels=levels, measures=measures, pool="mean"), mosaic(512)
        return Job(partial(glcm.map, image, window, threads=1), 1, image.size)

    return make


def xrspatial_map(_: Path) -> Job:
    from xarray import DataArray
    from xrspatial.glcm import glcm_texture

    raster = DataArray(mosaic(512).astype(np.float64), dims=("y", "x"))
    return Job(lambda: glcm_texture(raster, list(MAP_MEASURES), window_size=7, levels=32), 1, raster.size)


MAPS = (
    Row(
        "map of six measures, window 7",
        texture_map(MAP_MEASURES),
        (Peer("xarray-spatial", xrspatial_map, 100),),
        300,
    ),
    Row("map of six measures, window 7, 256 levels", texture_map(MAP_MEASURES, levels=256)),
    Row("map of four sums, window 7", texture_map(SUMS), budget=75),
    Row("map of four sums, window 31", texture_map(SUMS, window=31), budget=90),
)
