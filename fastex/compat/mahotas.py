"""mahotas's `haralick`."""

import functools
from typing import Any

import numpy as np

from fastex.compat.images import as_levels
from fastex.descriptors.glcm import GLCM
from fastex.descriptors.matrices import count_matrices
from fastex.descriptors.parameters import whole
from fastex.engine.cropping import batch_of
from fastex.errors import FastexError
from fastex.inputs.hints import ImageLike
from fastex_kernels.glcm.measures import DIFFERENCE_ASM

_DIRECTIONS = {  # In mahotas's order.
    2: ((0, 1), (1, 1), (1, 0), (1, -1)),
    3: (
        *((1, 0, 0), (1, 1, 0), (0, 1, 0), (1, -1, 0), (0, 0, 1), (1, 0, 1), (0, 1, 1)),
        *((1, 1, 1), (1, -1, 1), (1, 0, -1), (0, 1, -1), (1, 1, -1), (1, -1, -1)),
    ),
}
_SUM_MEAN, _SUM_VARIANCE, _SUM_ENTROPY, _DIFFERENCE_VARIANCE = 5, 6, 7, 9


class _WithDifferenceAsm(GLCM):
    """Gives Σ p(|i − j|)² in the place of the difference variance."""

    def _request(self) -> dict[str, Any]:
        request = super()._request()
        request["measures"][_DIFFERENCE_VARIANCE] = DIFFERENCE_ASM
        return request


@functools.lru_cache(maxsize=64)
def _descriptor(ndim: int, distance: int, true_variance: bool) -> GLCM:
    step = whole("distance", distance, 1, 2**16)
    offsets = tuple(tuple(step * length for length in direction) for direction in _DIRECTIONS[ndim])
    return (GLCM if true_variance else _WithDifferenceAsm)(offsets=offsets, measures="haralick", ndim=ndim)


def _maximal_correlation(counts: np.ndarray) -> float:
    """The root of the second eigenvalue of Haralick's Q, which is similar to the square of `balanced`."""
    marginal = counts.sum(axis=0)
    used = np.flatnonzero(marginal)
    if len(used) < 2:
        return 0.0
    roots = np.sqrt(marginal[used])
    balanced = counts[used][:, used] / roots / roots[:, None]
    return float(np.sort(np.abs(np.linalg.eigvalsh(balanced)))[-2])


def haralick(
    f: ImageLike,
    ignore_zeros: bool = False,
    preserve_haralick_bug: bool = False,
    compute_14th_feature: bool = False,
    return_mean: bool = False,
    return_mean_ptp: bool = False,
    use_x_minus_y_variance: bool = False,
    distance: int = 1,
) -> np.ndarray:
    """Give Haralick's 13 or 14 features, as `mahotas.features` does.

    Parameters
    ----------
    f
        Whole numbers from 0 to 255. A 3-D array is a volume.
    ignore_zeros
        Whether to leave out pairs that hold a zero.
    preserve_haralick_bug
        Whether to take the sum variance about the sum entropy, as the paper misprints it.
    compute_14th_feature
        Whether to add the maximal correlation coefficient.
    return_mean
        Whether to give only the mean over the directions.
    return_mean_ptp
        Whether to give that mean, and then each feature's range over the directions.
    use_x_minus_y_variance
        Whether the tenth feature is the variance of the differences, rather than of their histogram's
        entries.
    distance
        How far apart a pair lies, in pixels.

    Returns
    -------
    numpy.ndarray
        float64, with a row for each direction: 4 for an image, and 13 for a volume. The means are one
        flat row.

    Examples
    --------
    >>> haralick(np.arange(27).reshape(3, 3, 3)).shape
    (13, 13)
    """
    if return_mean and return_mean_ptp:
        raise FastexError("cannot set both return_mean and return_mean_ptp")
    greys = as_levels(f, volumes=True)
    descriptor = _descriptor(greys.ndim, distance, bool(use_x_minus_y_variance))
    batch = batch_of(greys, greys != 0 if ignore_zeros else None)
    features = descriptor.compute(batch).reshape(len(_DIRECTIONS[greys.ndim]), -1)
    if np.isnan(features[:, 0]).any():
        raise FastexError(
            "a direction has no pairs: the image is too small, or ignore_zeros left too little of it"
        )
    if not use_x_minus_y_variance:
        # The variance of the histogram's own entries, one for each level up to the greatest.
        entries = int(greys.max()) + 1
        features[:, _DIFFERENCE_VARIANCE] = features[:, _DIFFERENCE_VARIANCE] / entries - 1 / entries**2
    if preserve_haralick_bug:
        features[:, _SUM_VARIANCE] += (features[:, _SUM_MEAN] - features[:, _SUM_ENTROPY]) ** 2
    if compute_14th_feature:
        counts = count_matrices(batch, np.array(descriptor.offsets), 256, int(greys.max()) + 1, True, 1)[0]
        features = np.column_stack(
            [features, [_maximal_correlation(matrix) for matrix in counts.transpose(2, 0, 1)]]
        )
    if return_mean_ptp:
        return np.concatenate([features.mean(axis=0), np.ptp(features, axis=0)])
    return features.mean(axis=0) if return_mean else features
