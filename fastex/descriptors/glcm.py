"""Grey-level co-occurrence."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastex.descriptors.base import Embeddable
from fastex.descriptors.directions import DIRECTIONS, POOLS, Pool, step_name
from fastex.descriptors.mapping import map_image
from fastex.descriptors.matrices import symmetric_counts
from fastex.descriptors.parameters import choice, several, whole
from fastex.engine.batch import Batch
from fastex.engine.grids import check_merged, compute_grids, geometry
from fastex.errors import FastexError
from fastex.inputs.hints import ImagesLike, MasksLike
from fastex.inputs.ranges import ValueRange
from fastex_kernels import glcm
from fastex_kernels.glcm import volume
from fastex_kernels.glcm.measures import COSTLY, MAX_DISTANCES, MAX_OFFSETS, MEASURES, WEIGHTS
from fastex_kernels.glcm.sparse import pair_term_fields
from fastex_kernels.glcm.table import table_size
from fastex_kernels.jit.embedding import State
from fastex_kernels.jit.records import pack
from fastex_kernels.loops.entropy import term_fields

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


def _offset(steps: Any, ndim: int) -> tuple[int, ...]:
    if not hasattr(steps, "__len__") or len(steps) != ndim:
        form = "(row, column) pairs, as in [(0, 1), (2, 2)]"
        if ndim == 3:
            form = "(slice, row, column) triples for ndim=3, as in [(0, 0, 1), (2, 0, 2)]"
        raise FastexError(f"offsets must be {form}, not {steps!r}")
    return tuple(whole("offsets", step, -_MAX_REACH, _MAX_REACH) for step in steps)


class GLCM(Embeddable):
    """Grey-level co-occurrence: measures of the joint distribution of pixel pairs.

    Grey v becomes level floor(v·levels/256). For each distance and direction, p(i, j) is the symmetric,
    normalised matrix of level pairs, and each measure is a sum over it, such as contrast = Σ p·(i − j)².

    Source: Haralick, Shanmugam and Dinstein, IEEE Trans. SMC 3(6), 1973.

    Parameters
    ----------
    levels
        How many levels the range is cut into: 2 to 256.
    distances
        How far apart a pair lies along each direction, in pixels: one, or up to 16.
    measures
        A name or several, such as "contrast" and "entropy"; or the set "haralick" or "ibsi".
    offsets
        Up to 64 (row, column) or (slice, row, column) steps, in place of distances and directions.
    pool
        None gives columns for each direction. "mean" averages over the directions of each distance, or
        over all `offsets`, that have pairs. "merged" counts their pairs into one matrix.
    first_level
        1 counts levels from 1, as the IBSI standard does. That moves the mean, the sum mean and the
        autocorrelation.
    ndim
        2 for images, in the directions 0°, 45°, 90° and 135°; 3 for volumes, in 13 directions.

    Examples
    --------
    >>> fx.GLCM(offsets=[(0, 1)], measures="contrast")(np.array([[0, 2, 2]], np.uint8)).tolist()
    [2.0]
    """

    levels: int = 256
    distances: tuple[int, ...] = (1,)
    measures: tuple[str, ...] | str = _DEFAULT_MEASURES
    offsets: tuple[tuple[int, ...], ...] | None = None
    pool: Pool = None
    first_level: int = 0
    ndim: int = 2

    is_histogram = False
    _kernel = glcm.KERNEL

    if TYPE_CHECKING:  # It takes more spellings than it keeps.

        def __init__(
            self,
            levels: int = ...,
            distances: int | Iterable[int] = ...,
            measures: str | Iterable[str] = ...,
            offsets: Iterable[Sequence[int]] | None = ...,
            pool: Pool = ...,
            first_level: int = ...,
            ndim: int = ...,
        ) -> None: ...

    def _checked(self) -> dict[str, Any]:
        ndim = whole("ndim", self.ndim, 2, 3)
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
            else several("offsets", self.offsets, partial(_offset, ndim=ndim), MAX_OFFSETS),
            "pool": None if self.pool is None else choice("pool", self.pool, POOLS),
            "first_level": whole("first_level", self.first_level, 0, 1),
            "ndim": ndim,
        }

    @cached_property
    def _offsets(self) -> np.ndarray:
        directions = np.array(list(DIRECTIONS[self.ndim].values()))
        return (
            np.array(self.offsets)
            if self.offsets
            else np.concatenate([d * directions for d in self.distances])
        )

    @property
    def _group(self) -> int:
        """How many offsets in turn are pooled, if any are."""
        return len(self.offsets or DIRECTIONS[self.ndim])

    @property
    def _merged(self) -> int:
        return self._group if self.pool == "merged" else 1

    @property
    def _measures(self) -> tuple[str, ...]:
        return MEASURE_SETS[self.measures] if isinstance(self.measures, str) else self.measures

    @cached_property
    def min_size(self) -> tuple[int, ...]:
        # A region may lie in a single slice, so a volume is never refused: a direction without pairs is NaN.
        return (1, 1, 1) if self.ndim == 3 else tuple((np.abs(self._offsets).max(axis=0) + 1).tolist())

    def _names(self) -> Iterable[str]:
        if self.offsets:
            groups = [""] if self.pool else [f"{step_name(step)}_" for step in self.offsets]
        else:
            groups = [
                f"d{d}_" + ("" if self.pool else f"{direction}_")
                for d in self.distances
                for direction in ([""] if self.pool else DIRECTIONS[self.ndim])
            ]
        return (group + measure for group in groups for measure in self._measures)

    def _request(self) -> dict[str, Any]:
        return {
            "levels": self.levels,
            "first_level": self.first_level,
            "offset_count": len(self._offsets),
            **({"offsets": self._offsets} if self.ndim == 2 else {}),  # A volume's are in its geometry.
            "merged": self._merged,
            "pooled": self._group if self.pool == "mean" else 1,
            "measure_count": len(self._measures),
            "measures": [MEASURES[measure] for measure in self._measures],
            "costly": any(measure in COSTLY for measure in self._measures),
        }

    def _plan_fields(self) -> dict[str, Any]:
        d = np.arange(256.0)
        by_difference = np.array([*(weight(d, self.levels) for weight in WEIGHTS.values()), d, d**2, d**0])
        return {
            "totals": len(self._offsets) // self._merged * table_size(self.levels) // 2,
            "request": self._request(),
            "by_difference": by_difference,
            "of_pairs": pair_term_fields(by_difference.T),
            "terms": term_fields(),
        }

    def compute(self, batch: Batch, threads: int | None = None) -> np.ndarray:
        check_merged(batch, self._merged)
        if self.ndim == 2:
            return super().compute(batch, threads)
        return compute_grids(volume.KERNEL, _volume_plan(self), None, len(self.names), batch, threads)

    def kernel_state(self) -> State:
        if self.ndim == 3:
            raise FastexError("fastex_kernels.glcm.describe takes images, not volumes: leave ndim at 2")
        return super().kernel_state()

    def matrix(
        self,
        images: ImagesLike,
        mask: MasksLike | None = None,
        *,
        value_range: ValueRange = None,
        threads: int | None = None,
    ) -> NDArray[np.int64]:
        """Count the pairs of levels at each offset, in both orders.

        Parameters
        ----------
        images, mask, value_range, threads
            As in the descriptor's call.

        Returns
        -------
        numpy.ndarray
            int64 of shape (offsets, levels, levels); for a stack, with N first.

        Examples
        --------
        >>> fx.GLCM(levels=2, offsets=[(0, 1)]).matrix(np.array([[0, 255, 255]], np.uint8)).tolist()
        [[[0, 1], [1, 2]]]
        """
        return symmetric_counts(self, self._offsets, images, mask, value_range, threads)

    map = map_image


@lru_cache(maxsize=64)
def _volume_plan(descriptor: GLCM) -> np.ndarray:
    return pack(volume.PLAN, geometry=geometry(256, descriptor._offsets), glcm=descriptor._plan_fields())
