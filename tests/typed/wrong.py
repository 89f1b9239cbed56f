"""Slips that a type checker must catch. `mypy --strict` fails here on any `ignore` that it does not need."""

import numpy as np

import fastex as fx
from fastex.compat import haralick


def main(image: np.ndarray, table: fx.Table) -> None:
    fx.Lbp()  # type: ignore[attr-defined]
    fx.LBP(image)  # type: ignore[arg-type]
    fx.LBP(neighbours=8)  # type: ignore[call-arg]
    fx.LBP(mapping="uniform")  # type: ignore[arg-type]
    fx.GLCM(pool="average")  # type: ignore[arg-type]
    fx.LBP()("photo.png")  # type: ignore[arg-type]
    fx.LBP()(image, value_range=4095)  # type: ignore[call-overload]
    fx.LBP().map(image, 7)  # type: ignore[attr-defined]
    fx.GLCM().map(image, window=(7, 7))  # type: ignore[call-overload]
    fx.extract(42)  # type: ignore[arg-type]
    fx.extract("photos/", fx.LBP)  # type: ignore[arg-type]
    fx.extract("photos/", value_range="full")  # type: ignore[arg-type]
    fx.extract("photos/", client="tcp://scheduler")  # type: ignore[arg-type]
    fx.regions(image, "labels.png")  # type: ignore[arg-type]
    fx.TextureFeatures().fit(42)  # type: ignore[arg-type]
    table[1.5]  # type: ignore[index]
    haralick("photo.png")  # type: ignore[arg-type]
