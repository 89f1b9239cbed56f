"""What the IBSI standard's families of runs, zones and neighbourhoods share."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fastex.descriptors.base import Descriptor
from fastex.descriptors.directions import DIRECTIONS
from fastex.descriptors.parameters import whole
from fastex.engine.batch import Batch
from fastex.engine.grids import check_merged, compute_grids, geometry
from fastex_kernels.jit.records import pack
from fastex_kernels.loops.entropy import term_fields
from fastex_kernels.loops.grids import GridKernel
from fastex_kernels.loops.zones import plan_joins


def shared_measures(small: str, large: str, size: str, item: str) -> tuple[str, ...]:
    """The names of the sixteen measures of items with a level and a size, in a family's own words."""
    emphasised = small, large, "low_grey_level", "high_grey_level"
    both = (f"{first}_{second}" for first in emphasised[:2] for second in emphasised[2:])
    return (
        *(f"{what}_emphasis" for what in (*emphasised, *both)),
        *(f"{how}{what}_non_uniformity" for what in ("grey_level", size) for how in ("", "normalised_")),
        *(f"{item}_percentage", "grey_level_variance", f"{size}_variance", f"{size}_entropy"),
    )


class Family(Descriptor):
    """It describes an image or volume whole. A subclass has the fields `levels` and `ndim`."""

    is_histogram = False
    _grid_kernel: ClassVar[GridKernel]

    # Declared for the type checker alone: as fields, they would fix the order of the parameters.
    if TYPE_CHECKING:

        @property
        def levels(self) -> int: ...

        @property
        def ndim(self) -> int: ...

    def _checked(self) -> dict[str, Any]:
        return {"levels": whole("levels", self.levels, 2, 256), "ndim": whole("ndim", self.ndim, 2, 3)}

    @property
    def min_size(self) -> tuple[int, ...]:
        return (1,) * self.ndim

    @property
    def _steps(self) -> np.ndarray:
        return np.array(list(DIRECTIONS[self.ndim].values()))

    @property
    def _merged(self) -> int:
        """How many directions share a tally."""
        return 1

    def _plan_fields(self) -> dict[str, Any]:
        return {
            "geometry": geometry(self.levels, self._steps),
            "merged": self._merged,
            "inverse_squares": np.append(0, np.arange(1.0, 257) ** -2),
            "terms": term_fields(),
        }

    def compute(self, batch: Batch, threads: int | None = None) -> np.ndarray:
        check_merged(batch, self._merged)
        tally = self.levels, self._merged
        return compute_grids(self._grid_kernel, _plan_of(self), tally, len(self.names), batch, threads)


class ZoneFamily(Family):
    """A family whose items are zones."""

    def _plan_fields(self) -> dict[str, Any]:
        steps, joins = plan_joins(self._steps)
        return super()._plan_fields() | {"geometry": geometry(self.levels, steps), "joins": joins}


@lru_cache(maxsize=64)
def _plan_of(family: Family) -> np.ndarray:
    return pack(family._grid_kernel.plan, **family._plan_fields())
