"""A user's program that `mypy --strict` must accept. The tests run it too."""

from pathlib import Path
from typing import assert_type

import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import NDArray
from PIL import Image

import fastex as fx
from fastex.compat import graycomatrix, graycoprops


def main() -> None:
    image = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    glcm = fx.GLCM(32, distances=[1, 2], measures="contrast", pool="mean")
    assert_type(glcm(image, image > 9, value_range=(image.min(), "98%")), NDArray[np.float64])
    assert_type(glcm([Image.fromarray(image)]), NDArray[np.float64])
    lazy: da.Array = da.from_array(image[None])  # type: ignore[no-untyped-call, unused-ignore]
    assert_type(glcm(lazy), da.Array)
    assert_type(glcm.map(image, 5), NDArray[np.float32])
    assert_type(glcm.map(xr.DataArray(image), 5), xr.DataArray)
    assert_type(fx.LRS(distances=1).codes(image), NDArray[np.uint32])
    assert_type(fx.GLRLM(16, "merged").names, tuple[str, ...])

    ranges = {"R": (0, 255), "G": (0, 256)}
    colour = np.dstack([image] * 3)
    assert_type(fx.regions(colour, image // 128, glcm, channels=["R", "G"], value_range=ranges), fx.Table)
    glcm(colour, channels="each", value_range={"R": (0, 255), "G": "auto"})
    table = fx.extract([image, image.T], ["lbp", glcm], labels=[1, 2], out=Path("a.h5"), value_range="auto")
    rows = fx.load("a.h5")["lbp", :2]
    distances, _ = fx.ChiSquareNeighbors().fit(rows, table.labels).kneighbors(rows)
    assert_type(distances, np.ndarray)
    assert_type(fx.TextureFeatures("lbp").fit([image]).transform(image[None]), np.ndarray)
    assert_type(graycoprops(graycomatrix(image, [1], np.arange(2) * np.pi / 2)), np.ndarray)
