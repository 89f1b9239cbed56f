"""Descriptors that compare a centre with its neighbours."""

import math

import numpy as np

from .pixels import above, at_least, counted, histogram, inner, mean, ring, riu2, shifted, variance


def centres_and_rings(image, points, radius):
    border = math.ceil(radius)
    return inner(image, border), inner(ring(image, points, radius), border)


def counted_rings(image, points, radius):
    """Centres (n,) and their samples (points, n)."""
    return counted(*centres_and_rings(image, points, radius))


def counted_samples(image, points, radius):
    """Samples (points, n) for descriptors that do not read the centre, which may then be outside the mask."""
    return counted(centres_and_rings(image, points, radius)[1])[0]


def number(bits):
    return sum(bit.astype(np.int64) << p for p, bit in enumerate(bits))


def least_rotation(codes, points):
    rotations = [(codes >> k) | ((codes & (2**k - 1)) << (points - k)) for k in range(points)]
    return np.min(rotations, axis=0)


def u2(bits):
    """In order: no ones, single runs by length and by clockwise start, all ones, everything else."""
    points, ones = len(bits), bits.sum(axis=0)
    starts = bits & ~np.roll(bits, 1, axis=0)
    single_run = 1 + (ones - 1) * points + -starts.argmax(axis=0) % points
    runs = points * (points - 1)
    return np.select(
        [ones == 0, ones == points, starts.sum(axis=0) == 1], [0, runs + 1, single_run], runs + 2
    )


def mapped(bits, mapping):
    if mapping == "ri":
        return least_rotation(number(bits), len(bits))
    return {"riu2": riu2, "u2": u2, "none": number}[mapping](bits)


def lbp_codes(image, points=8, radius=1, mapping="riu2"):
    c, g = centres_and_rings(image, points, radius)
    return mapped(at_least(g, c), mapping)


def lbp(image, points=8, radius=1, mapping="riu2"):
    c, g = counted_rings(image, points, radius)
    codes = mapped(at_least(g, c), mapping)
    if mapping == "ri":
        possible = np.unique(least_rotation(np.arange(2**points), points))
        return histogram(np.searchsorted(possible, codes), len(possible))
    return histogram(codes, {"riu2": points + 2, "u2": points * (points - 1) + 3, "none": 2**points}[mapping])


def variance_bins(image, g, bins):
    spread = variance(image)
    v = g.var(axis=0) / spread if spread > 0 else np.zeros(g.shape[1])
    edges = 2.0 ** (-7 + 8 * np.arange(1, bins) / bins)
    return np.searchsorted(edges * (1 - 2e-6), v, side="right")


def var(image, points=8, radius=1, bins=128):
    g = counted_samples(image, points, radius)
    return histogram(variance_bins(image, g, bins), bins)


def lbpvar(image, points=8, radius=1, bins=16):
    c, g = counted_rings(image, points, radius)
    return histogram(riu2(at_least(g, c)) * bins + variance_bins(image, g, bins), (points + 2) * bins)


def opposite_differences(g, threshold):
    half = len(g) // 2
    return number(above(g[:half] - g[half:], threshold))


def cdp_codes(image, points=8, radius=1, threshold=0):
    return opposite_differences(centres_and_rings(image, points, radius)[1], threshold)


def cdp(image, points=8, radius=1, threshold=0):
    g = counted_samples(image, points, radius)
    return histogram(opposite_differences(g, threshold), 2 ** (points // 2))


def weighted_differences(image, points, radius):
    """d_p at every centre that counts, (points, n)."""
    deviation = math.sqrt(variance(image))
    standard = 128 + (image - mean(image)) * (20 / deviation if deviation > 0 else 0)
    g = counted_samples(standard, points, radius)
    opposite = np.roll(g, -(points // 2), axis=0)
    weights = np.array([mean(a * b) / mean(b * b) for a, b in zip(g, opposite, strict=True)])
    return g - weights[:, None] * opposite


def half_ring_histogram(d, threshold, invariant):
    bits, half = above(d, threshold), len(d) // 2
    starts = range(len(d)) if invariant else [0]
    return np.mean([histogram(number(np.roll(bits, -k, axis=0)[:half]), 2**half) for k in starts], axis=0)


def cdsdp(image, points=16, radius=3, threshold=15, invariant=True):
    return half_ring_histogram(weighted_differences(image, points, radius), threshold, invariant)


def icdsdp(image, points=16, radius=3, threshold=15, invariant=True):
    d, half = weighted_differences(image, points, radius), points // 2
    spread = np.sqrt([variance(np.abs(d_p)) for d_p in d]) / (10 * points)
    spread = np.sort((spread[:half] + spread[half:]) / 2) if invariant else spread[:half]
    return np.concatenate([half_ring_histogram(d, threshold, invariant), spread])


def ltp(image, points=8, radius=1, threshold=5):
    c, g = counted_rings(image, points, radius)
    return np.concatenate([histogram(riu2(at_least(d, threshold)), points + 2) for d in (g - c, c - g)])


def clbp(image, points=8, radius=1):
    c, g = counted_rings(image, points, radius)
    sign, magnitude = riu2(at_least(g, c)), riu2(at_least(np.abs(g - c), mean(np.abs(g - c))))
    return histogram((sign * (points + 2) + magnitude) * 2 + at_least(c, mean(c)), 2 * (points + 2) ** 2)


def centres_and_crosses(image, distance):
    east_north_west_south = ((0, distance), (-distance, 0), (0, -distance), (distance, 0))
    cross = np.array([shifted(image, *step) for step in east_north_west_south])
    return inner(image, distance), inner(cross, distance)


def relations(c, cross, tolerance):
    digits = np.select([cross < c - tolerance, cross > c + tolerance], [0, 2], 1)
    return 27 * digits[0] + 9 * digits[1] + 3 * digits[2] + digits[3]


def lrs_codes(image, distances, tolerance=0):
    (distance,) = distances
    return relations(*centres_and_crosses(image, distance), tolerance)


def lrs(image, distances=(1, 2, 3), tolerance=0):
    codes = [relations(*counted(*centres_and_crosses(image, d)), tolerance) for d in distances]
    return np.concatenate([histogram(code, 81) for code in codes])
