"""Grey-level co-occurrence."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from fastex.descriptors.base import Embeddable
from fastex.descriptors.mapping import map_image
from fastex.descriptors.matrices import symmetric_counts
from fastex.descriptors.parameters import choice, several, whole
from fastex.errors import FastexError
from fastex_kernels import glcm
from fastex_kernels.glcm import table as glcm_table
from fastex_kernels.glcm.measures import COSTLY, MAX_DISTANCES, MAX_OFFSETS, MEASURES, WEIGHTS
from fastex_kernels.loops.pairs import DIRECTIONS

_DEFAULT_MEASURES = (
    *("mean", "variance", "contrast", "dissimilarity", "asm", "entropy"),
    *("homogeneity", "inverse_difference", "correlation", "shade", "prominence"),
)
MEASURE_SETS = {
    "haralick": (
        *(
            "asm",
            "contrast",
            "correlation",
            "variance",
            "homogeneity",
            "sum_mean",
            "sum_variance",
            "sum_entropy",
        ),
        *("entropy", "difference_variance", "difference_entropy"),
        *("information_correlation_1", "information_correlation_2"),
    ),
    # In the standard's order. It lists 25, as its cluster tendency is `sum_variance` again.
    "ibsi": (
        *(
            "maximum",
            "mean",
            "variance",
            "entropy",
            "dissimilarity",
            "difference_variance",
            "difference_entropy",
        ),
        *("sum_mean", "sum_variance", "sum_entropy", "asm", "contrast", "inverse_difference"),
        *("normalised_inverse_difference", "homogeneity", "normalised_homogeneity", "inverse_variance"),
        *("correlation", "autocorrelation", "shade", "prominence"),
        *("information_correlation_1", "information_correlation_2"),
    ),
}
_MAX_REACH = 2**16


def _offset(pair: Any) -> tuple[int, int]:
    if not hasattr(pair, "__len__") or len(pair) != 2:
        raise FastexError(f"offsets must be (row, column) pairs, as in [(0, 1), (2, 2)], not {pair!r}")
    return whole("offsets", pair[0], -_MAX_REACH, _MAX_REACH), whole(
        "offsets", pair[1], -_MAX_REACH, _MAX_REACH
    )


class GLCM(Embeddable):
    """Grey-level co-occurrence: measures of the joint distribution of pixel pairs.

    Grey v becomes level floor(v·levels/256). For each distance and each of the directions 0°, 45°,
    90° and 135°, p(i, j) is the symmetric, normalised matrix of level pairs, and each measure is a
    sum over it, such as contrast = Σ p·(i − j)². `measures` takes names, "haralick" or "ibsi".
    `offsets` takes (row, column) pairs in place of distances and directions. `pool="mean"` averages
    over the directions of each distance, or over all `offsets`, that have pairs.

    Source: Haralick, Shanmugam and Dinstein, IEEE Trans. SMC 3(6), 1973.

    >>> GLCM(offsets=[(0, 1)], measures="contrast")(np.array([[0, 2, 2]], np.uint8)).tolist()
    [2.0]
    """

    levels: int = 256
    distances: tuple[int, ...] = (1,)
    measures: tuple[str, ...] | str = _DEFAULT_MEASURES
    offsets: tuple[tuple[int, int], ...] | None = None
    pool: str | None = None
    first_level: int = 0

    is_histogram = False
    _kernel = glcm.KERNEL

    def _checked(self) -> dict[str, Any]:
        distances = several(
            "distances", self.distances, lambda d: whole("distances", d, 1, _MAX_REACH), MAX_DISTANCES
        )
        if self.offsets is not None and distances != (1,):
            raise FastexError("give distances or offsets, not both")
        if isinstance(self.measures, str) and self.measures in MEASURE_SETS:
            measures: Any = self.measures
        else:
            measures = several(
                "measures", self.measures, lambda m: choice("measures", m, sorted(MEASURES)), len(MEASURES)
            )
        return {
            "levels": whole("levels", self.levels, 2, 256),
            "distances": distances,
            "measures": measures,
            "offsets": None
            if self.offsets is None
            else several("offsets", self.offsets, _offset, MAX_OFFSETS),
            "pool": None if self.pool is None else choice("pool", self.pool, ["mean", "merged"]),
            "first_level": whole("first_level", self.first_level, 0, 1),
        }

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.array(
            self.offsets
            or [(d * down, d * across) for d in self.distances for down, across in DIRECTIONS.values()]
        )

    @property
    def _measures(self) -> tuple[str, ...]:
        return MEASURE_SETS[self.measures] if isinstance(self.measures, str) else self.measures

    @cached_property
    def min_size(self) -> tuple[int, int]:
        rows, columns = np.abs(self._offsets).max(axis=0).tolist()
        return rows + 1, columns + 1

    def _names(self) -> Iterable[str]:
        if self.offsets:
            groups = [""] if self.pool else [f"r{down}_c{across}_" for down, across in self.offsets]
        else:
            groups = [
                f"d{d}_" + ("" if self.pool else f"{angle}_")
                for d in self.distances
                for angle in ([0] if self.pool else DIRECTIONS)
            ]
        return (group + measure for group in groups for measure in self._measures)

    def _request(self) -> dict[str, Any]:
        group = len(self.offsets or DIRECTIONS)
        return {
            "levels": self.levels,
            "first_level": self.first_level,
            "offset_count": len(self._offsets),
            "offsets": self._offsets,
            "merged": group if self.pool == "merged" else 1,
            "pooled": group if self.pool == "mean" else 1,
            "measure_count": len(self._measures),
            "measures": [MEASURES[measure] for measure in self._measures],
            "costly": any(measure in COSTLY for measure in self._measures),
        }

    def _by_difference(self, weight_scale: float) -> np.ndarray:
        d = np.arange(256.0)
        return np.stack(
            [*(weight(d, self.levels) * weight_scale for weight in WEIGHTS.values()), d, d**2, d**0], axis=1
        )

    def _plan_fields(self) -> dict[str, Any]:
        request = self._request()
        return {
            "totals": len(self._offsets) // request["merged"] * glcm_table.table_size(self.levels) // 2,
            "request": request,
            "by_difference": self._by_difference(1).T,
            "terms": glcm_table.term_fields(),
        }

    def matrix(
        self, images: Any, mask: Any = None, *, value_range: Any = None, threads: int | None = None
    ) -> np.ndarray:
        """The symmetric counts, as int64 of shape (offsets, levels, levels); for a stack, with N first."""
        return symmetric_counts(self, self._offsets, images, mask, value_range, threads)

    map = map_image
