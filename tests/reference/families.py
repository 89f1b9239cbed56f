"""Runs, zones and neighbourhoods, for images and volumes alike. Levels count from 1."""

import itertools

import numpy as np
from scipy import ndimage

from .pixels import directions, shifted


def levels_of(image, levels):
    return np.floor(image * levels / 256) + 1


def neighbours(image):
    """Each pixel's 8 or 26 neighbours, on a first axis."""
    steps = itertools.product((-1, 0, 1), repeat=image.ndim)
    return np.array([shifted(image, *step) for step in steps if any(step)])


def item_measures(i, j, voxels):
    """The sixteen measures of items with levels i and sizes j, and then the energy."""
    if not len(i):
        return np.full(17, np.nan)
    i, j, n = np.asarray(i, float), np.asarray(j, float), len(i)
    by_level, by_size, by_both = (np.unique(keys, return_counts=True)[1] for keys in (i, j, j * 1000 + i))
    emphases = j**-2, j**2, i**-2, i**2, (i * j) ** -2, (i / j) ** 2, (j / i) ** 2, (i * j) ** 2
    shares = by_both / n
    return np.array(
        [
            *(np.mean(terms) for terms in emphases),
            *(np.sum(counts**2) / n**power for counts in (by_level, by_size) for power in (1, 2)),
            *(n / voxels, i.var(), j.var(), -np.sum(shares * np.log2(shares)), np.sum(shares**2)),
        ]
    )


def patches(image, structure):
    """For each level: that level, the labels of its connected sets, and their number."""
    for level in np.unique(image[np.isfinite(image)]):
        yield level, *ndimage.label(image == level, structure)


def sized_patches(image, structure):
    i, j = [], []
    for level, labels, count in patches(image, structure):
        i += [level] * count
        j += np.bincount(labels.ravel())[1:].tolist()
    return i, j


def glrlm(image, levels=32, pool="mean", ndim=2):
    """A run is a set that is connected along one line only."""
    image, voxels, runs = levels_of(image, levels), np.isfinite(image).sum(), []
    for step in np.array(directions(ndim)):
        line = np.zeros((3,) * ndim, bool)
        line[tuple(1 - step)] = line[(1,) * ndim] = line[tuple(1 + step)] = True
        runs.append(sized_patches(image, line))
    if pool == "merged":
        return item_measures(*map(np.concatenate, zip(*runs, strict=True)), voxels * len(runs))[:16]
    table = np.array([item_measures(i, j, voxels)[:16] for i, j in runs])
    return table.mean(axis=0) if pool else table.ravel()


def glszm(image, levels=32, ndim=2):
    zones = sized_patches(levels_of(image, levels), np.ones((3,) * ndim))
    return item_measures(*zones, np.isfinite(image).sum())[:16]


def gldzm(image, levels=32, ndim=2):
    inside = np.isfinite(image)
    distances = ndimage.distance_transform_cdt(np.pad(inside, 1), "taxicab")[(slice(1, -1),) * ndim]
    i, j = [], []
    for level, labels, count in patches(levels_of(image, levels), np.ones((3,) * ndim)):
        least = np.full(count + 1, np.inf)
        np.minimum.at(least, labels[labels > 0], distances[labels > 0].astype(float))
        i += [level] * count
        j += least[1:].tolist()
    return item_measures(i, j, inside.sum())[:16]


def ngldm(image, levels=32, ndim=2):
    image, inside = levels_of(image, levels), np.isfinite(image)
    alike = (neighbours(image) == image).sum(axis=0)
    return item_measures(image[inside], 1 + alike[inside], inside.sum())


def ngtdm(image, levels=32, ndim=2):
    image = levels_of(image, levels)
    around = neighbours(image)
    counted = np.isfinite(image) & np.isfinite(around).any(axis=0)
    if not counted.any():
        return np.full(5, np.nan)
    centres, n = image[counted], counted.sum()
    gaps = np.abs(centres - np.nanmean(around[:, counted], axis=0))
    i, counts = np.unique(centres, return_counts=True)
    p, s, present = counts / n, np.array([gaps[centres == level].sum() for level in i]), len(i)
    apart, both = np.abs(np.subtract.outer(i, i)), np.add.outer(p, p)

    def ratio(top, bottom, otherwise=0.0):
        return top / bottom if bottom else otherwise

    return np.array(
        [
            ratio(1, p @ s, 1e6),
            ratio(np.sum(np.outer(p, p) * apart**2), present * (present - 1)) * s.sum() / n,
            ratio(p @ s, np.abs(np.subtract.outer(i * counts, i * counts)).sum() / n),
            np.sum(apart * np.add.outer(p * s, p * s) / both) / n,
            ratio(np.sum(both * apart**2), s.sum()),
        ]
    )
