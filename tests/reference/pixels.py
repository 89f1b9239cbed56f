"""Masks, neighbours, ties and counting: the rules that all descriptors share."""

import itertools
import math

import numpy as np

TIE = 2.0**-13
STEPS = ((0, 1), (-1, 1), (-1, 0), (-1, -1))


def crop_to_mask(image, mask):
    """The mask's bounding box as floats, NaN outside the mask. An empty mask leaves one NaN pixel."""
    image = np.asarray(image, np.float64)
    if mask is None:
        return image
    if not np.any(mask):
        return np.full((1,) * image.ndim, np.nan)
    box = tuple(slice(places.min(), places.max() + 1) for places in np.nonzero(mask))
    return np.where(mask, image, np.nan)[box]


def directions(ndim):
    """The 4 or 13 steps to the neighbours, taken one way."""
    if ndim == 2:
        return STEPS
    return (*((0, *step) for step in STEPS), *itertools.product([1], (-1, 0, 1), (-1, 0, 1)))


def at_least(a, b):
    return a >= b - TIE


def above(a, b):
    return a > b + TIE


def finite(values):
    return values[np.isfinite(values)]


def mean(values):
    """The mean of the finite values, NaN if there are none."""
    values = finite(np.asarray(values, np.float64))
    return values.mean() if values.size else np.nan


def variance(values):
    return mean((values - mean(values)) ** 2)


def histogram(codes, bins):
    codes = np.ravel(codes).astype(np.int64)
    return np.bincount(codes, minlength=bins) / codes.size if codes.size else np.full(bins, np.nan)


def shifted(image, *step):
    """At each pixel, its neighbour that far along each axis; NaN past the edge."""
    result = np.full(image.shape, np.nan)
    axes = list(zip(step, image.shape, strict=True))
    if all(abs(length) < side for length, side in axes):
        here = tuple(slice(max(0, -length), side - max(0, length)) for length, side in axes)
        there = tuple(slice(max(0, length), side - max(0, -length)) for length, side in axes)
        result[here] = image[there]
    return result


def inner(image, border):
    """The last two axes without their border."""
    return image[..., border:-border, border:-border]


def bilinear_taps(radius, angle):
    """The (row, column, weight) of each pixel that a point on a circle reads with non-zero weight."""

    def along(position):
        if abs(position - round(position)) < 1e-9:
            return [(round(position), 1.0)]
        low = math.floor(position)
        return [(low, low + 1 - position), (low + 1, position - low)]

    rows, columns = along(-radius * math.sin(angle)), along(radius * math.cos(angle))
    return [(row, column, a * b) for row, a in rows for column, b in columns]


def ring(image, points, radius):
    """The ring samples around every pixel, (points, H, W)."""
    samples = [bilinear_taps(radius, 2 * math.pi * p / points) for p in range(points)]
    return np.array([sum(w * shifted(image, row, column) for row, column, w in taps) for taps in samples])


def counted(*layers):
    """Each layer, (H, W) or (P, H, W), at the centres where all layers are finite."""
    keep = np.all([np.isfinite(layer).all(axis=tuple(range(layer.ndim - 2))) for layer in layers], axis=0)
    return [layer[..., keep] for layer in layers]


def riu2(bits):
    changes = (bits != np.roll(bits, 1, axis=0)).sum(axis=0)
    return np.where(changes <= 2, bits.sum(axis=0), len(bits) + 1)
