"""The six IBSI families at 32 levels, with directions merged, on volumes and on cells.

Every contender gets values that are levels already. Peers get each region cut out beforehand; fastex cuts
them out itself. pyradiomics has no distance zones, so it does five families.
"""

import dataclasses
import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

import fastex as fx
from benchmarks.images import DATA
from benchmarks.jobs import Job
from benchmarks.region_rows import CELLS, Field, real_cells
from benchmarks.row import Peer, Row

LEVELS = 32
CT = DATA / "ibsi" / "ct"

Regions = list[tuple[np.ndarray, np.ndarray]]


def binned(values: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each region's values as levels from 1 over its own range, and the labels, cut to what is labelled."""
    levels = np.zeros(values.shape, np.uint8)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        inside = labels[box] == label
        own = values[box][inside] - float(values[box][inside].min())
        levels[box][inside] = np.minimum(own * LEVELS // own.max(), LEVELS - 1) + 1
    (box,) = ndimage.find_objects((labels > 0).astype(int))
    return levels[box].copy(), labels[box].astype(np.uint16, order="C")


def tumour() -> tuple[np.ndarray, np.ndarray]:
    """The IBSI's lung tumour: 125,256 voxels."""
    import nibabel

    scan, mask = (nibabel.load(CT / name).get_fdata().T for name in ("phantom.nii.gz", "mask.nii.gz"))
    return binned(scan, mask.astype(int))


def balls(across: int) -> tuple[np.ndarray, np.ndarray]:
    """Regions of 4,032 voxels in smoothed noise."""
    ball = np.linalg.norm(np.indices((20, 20, 20)) - 9.5, axis=0) < 9.85
    labels = np.kron(np.arange(1, across**3 + 1).reshape(across, across, across), ball)
    return binned(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=labels.shape), 1), labels)


def cells() -> tuple[np.ndarray, np.ndarray]:
    return binned(*real_cells())


def families(ndim: int) -> list[fx.Descriptor]:
    preset = importlib.import_module("fastex.descriptors").PRESETS["ibsi3d" if ndim == 3 else "ibsi"]
    return [dataclasses.replace(one, pool="merged") if hasattr(one, "pool") else one for one in preset]


def ours(field: Field, _: Path) -> Job:
    levels, labels = field()
    run = partial(fx.regions, levels, labels, families(levels.ndim), value_range=(1, LEVELS + 1), threads=1)
    return Job(run, 1, int(np.count_nonzero(labels)))


def pictologics(regions: Regions) -> Callable[[], list[list[float]]]:
    from pictologics.features.texture import calculate_all_texture_features

    ready = [(levels.astype(np.int32), inside) for levels, inside in regions]
    return lambda: [list(calculate_all_texture_features(*pair, LEVELS).values()) for pair in ready]


def pyradiomics(regions: Regions) -> Callable[[], list[list[float]]]:
    import radiomics
    import SimpleITK

    radiomics.setVerbosity(40)
    kinds = [radiomics.getFeatureClasses()[name] for name in ("glcm", "glrlm", "glszm", "ngtdm", "gldm")]
    # The maximal correlation coefficient is slow, and no part of the standard.
    wanted = [[n for n, old in kind.getFeatureNames().items() if not old and n != "MCC"] for kind in kinds]
    ready = [[SimpleITK.GetImageFromArray(array) for array in pair] for pair in regions]

    def describe(image: object, mask: object) -> list[float]:
        values = []
        for kind, names in zip(kinds, wanted, strict=True):
            family = kind(image, mask, binWidth=1, weightingNorm="no_weighting")
            for name in names:
                family.enableFeatureByName(name)
            values += map(float, family.execute().values())
        return values

    return lambda: [describe(*pair) for pair in ready]


def theirs(prepare: Callable[[Regions], Callable[[], object]], field: Field, _: Path) -> Job:
    levels, labels = field()
    regions = [
        (np.array(levels[box], ndmin=3), np.array(labels[box] == label, np.uint8, ndmin=3))
        for label, box in enumerate(ndimage.find_objects(labels), 1)
    ]
    return Job(prepare(regions), 1, int(np.count_nonzero(labels)))


def row(name: str, field: Field, goal: float) -> Row:
    peers = (
        Peer("pictologics", partial(theirs, pictologics, field), goal),
        Peer("pyradiomics", partial(theirs, pyradiomics, field)),
    )
    return Row(f"IBSI families of {name}", partial(ours, field), peers)


VOLUMES = (
    *([row("a CT tumour", tumour, 2)] if CT.is_dir() else []),
    row("4000 voxels", partial(balls, 1), 1.5),
    row("27 regions of 4000 voxels", partial(balls, 3), 1.5),
    *([row("314 cells", cells, 8)] if CELLS.is_dir() else []),
)
