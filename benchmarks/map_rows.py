"""`GLCM.map` of one image of 512×512, as the mean of four directions."""

from functools import partial
from pathlib import Path

import fastex as fx
from benchmarks import jobs
from benchmarks.images import mosaic
from benchmarks.jobs import MAP_MEASURES, Job, Maker
from benchmarks.row import Peer, Row

SUMS = ("contrast", "dissimilarity", "homogeneity", "correlation")  # These need no matrix.


def texture_map(measures: tuple[str, ...], levels: int = 32, window: int = 7) -> Maker:
    def make(_: Path) -> Job:
        glcm, image = fx.GLCM(levels=levels, measures=measures, pool="mean"), mosaic(512)
        return Job(partial(glcm.map, image, window, threads=1), 1, image.size)

    return make


MAPS = (
    Row(
        "map of six measures, window 7",
        texture_map(MAP_MEASURES),
        (Peer("xarray-spatial", jobs.xrspatial_map, 100),),
        300,
    ),
    Row("map of six measures, window 7, 256 levels", texture_map(MAP_MEASURES, levels=256)),
    Row("map of four sums, window 7", texture_map(SUMS), budget=75),
    Row("map of four sums, window 31", texture_map(SUMS, window=31), budget=90),
)
