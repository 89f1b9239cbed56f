"""Grey-level co-occurrence matrices and their measures."""

import numpy as np

from .pixels import directions, mean, shifted

SETS = {
    "default": """mean variance contrast dissimilarity asm entropy homogeneity inverse_difference correlation
        shade prominence""",
    "haralick": """asm contrast correlation variance homogeneity sum_mean sum_variance sum_entropy entropy
        difference_variance difference_entropy information_correlation_1 information_correlation_2""",
    "ibsi": """maximum mean variance entropy dissimilarity difference_variance difference_entropy sum_mean
        sum_variance sum_entropy asm contrast inverse_difference normalised_inverse_difference homogeneity
        normalised_homogeneity inverse_variance correlation autocorrelation shade prominence
        information_correlation_1 information_correlation_2""",
}


def matrices(image, levels, distances, offsets):
    if offsets is None:
        offsets = [d * np.array(step) for d in distances for step in directions(image.ndim)]
    quantised = np.floor(image * levels / 256)
    result = np.zeros((len(offsets), levels, levels), np.int64)
    for counts, offset in zip(result, offsets, strict=True):
        pairs = np.array([quantised, shifted(quantised, *offset)])
        np.add.at(counts, tuple(pairs[:, np.isfinite(pairs).all(axis=0)].astype(int)), 1)
    return result + result.transpose(0, 2, 1)


def entropy(p):
    p = p[p > 0]
    return -np.sum(p * np.log2(p))


def all_measures(counts, first_level=0):
    """Every measure of one non-empty matrix, by name."""
    levels, (i, j) = len(counts), np.nonzero(counts)
    p, gap = counts[i, j] / counts.sum(), np.abs(i - j)
    i, j = i + first_level, j + first_level
    mu = np.sum(p * i)
    variance = np.sum(p * (i - mu) ** 2)
    marginal_entropy = entropy(np.bincount(i, p))
    information = max(0.0, 2 * marginal_entropy - entropy(p))
    return {
        "mean": mu,
        "variance": variance,
        "contrast": np.sum(p * gap**2),
        "dissimilarity": np.sum(p * gap),
        "asm": np.sum(p**2),
        "entropy": entropy(p),
        "homogeneity": np.sum(p / (1 + gap**2)),
        "inverse_difference": np.sum(p / (1 + gap)),
        "correlation": np.sum(p * (i - mu) * (j - mu)) / variance if variance else 1.0,
        "shade": np.sum(p * (i + j - 2 * mu) ** 3),
        "prominence": np.sum(p * (i + j - 2 * mu) ** 4),
        "energy": np.sqrt(np.sum(p**2)),
        "maximum": p.max(),
        "autocorrelation": np.sum(p * i * j),
        "sum_mean": np.sum(p * (i + j)),
        "sum_variance": np.sum(p * (i + j - 2 * mu) ** 2),
        "sum_entropy": entropy(np.bincount(i + j, p)),
        "difference_variance": np.sum(p * (gap - np.sum(p * gap)) ** 2),
        "difference_entropy": entropy(np.bincount(gap, p)),
        "inverse_variance": np.sum(p[gap > 0] / gap[gap > 0] ** 2),
        "normalised_inverse_difference": np.sum(p / (1 + gap / levels)),
        "normalised_homogeneity": np.sum(p / (1 + gap**2 / levels**2)),
        "information_correlation_1": -information / marginal_entropy if marginal_entropy else 0.0,
        "information_correlation_2": np.sqrt(1 - np.exp(-2 * information)),
    }


def glcm(
    image, levels=256, distances=(1,), measures="default", offsets=None, pool=None, first_level=0, ndim=2
):
    names = SETS[measures].split() if isinstance(measures, str) else measures
    counts = matrices(image, levels, distances, offsets)
    group_count = len(distances) if offsets is None else 1
    if pool == "merged":
        counts = np.sum(np.split(counts, group_count), axis=1)
    table = np.full((len(counts), len(names)), np.nan)
    for row, matrix in zip(table, counts, strict=True):
        if matrix.any():
            values = all_measures(matrix, first_level)
            row[:] = [values[name] for name in names]
    if pool == "mean":
        groups = np.split(table, group_count)
        table = np.array([[mean(column) for column in group.T] for group in groups])
    return table.ravel()
