"""What all descriptors share: their spelling, their call, and their way to a kernel."""

import dataclasses
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any, ClassVar, dataclass_transform

import numpy as np

from fastex.engine import computing
from fastex.engine.batch import Batch
from fastex.errors import FastexError
from fastex.inputs.grey import grey_batches, grey_image
from fastex_kernels.jit.compiling import Worker
from fastex_kernels.jit.embedding import State, new_state
from fastex_kernels.jit.records import pack
from fastex_kernels.loops.driver import Kernel


@dataclass_transform(frozen_default=True)
class Descriptor:
    """A texture descriptor: frozen, hashable and picklable. Its `repr` is its spec.

    A subclass declares its parameters as dataclass fields, and supplies `_checked`, `_names`,
    `min_size`, `_kernel` and `_plan_fields`.
    """

    definition: ClassVar[int] = 1
    """The version of the formula. It rises whenever the same parameters would give other values."""

    is_histogram: ClassVar[bool] = True
    """Whether the columns are non-negative and suit the chi-square distance."""

    _kernel: ClassVar[Kernel]

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, repr=False)(cls)

    def __post_init__(self) -> None:
        try:
            self.__dict__.update(self._checked())
        except FastexError as error:
            raise FastexError(f"{type(self).__name__}: {error}") from None

    def _checked(self) -> dict[str, Any]:
        """The parameters, each in its single spelling."""
        return {}

    def _names(self) -> Iterable[str]:
        raise NotImplementedError

    def _plan_fields(self) -> dict[str, Any]:
        """The fields of the kernel's plan. `totals` defaults to the number of columns."""
        return {}

    @property
    def min_size(self) -> tuple[int, int]:
        """The rows and columns of the smallest image that gives every column a value."""
        raise NotImplementedError

    @property
    def min_masked_size(self) -> tuple[int, int]:
        """A rectangle that is enough anywhere within a mask, where there is no padding."""
        return self.min_size

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the columns."""
        return _names_of(self)

    def _spec(self, full: bool) -> str:
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))  # type: ignore[arg-type]
        shown = (f"{field.name}={value!r}" for field, value in values if full or value != field.default)
        return f"{type(self).__name__}({', '.join(shown)})"

    def __repr__(self) -> str:
        return self._spec(full=False)

    @property
    def full_spec(self) -> str:
        """The spec with every parameter, which keeps its meaning if a default changes."""
        return self._spec(full=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), dataclasses.astuple(self)  # type: ignore[call-overload]

    def check_size(self, rows: int, columns: int) -> None:
        """Raise if an unmasked image of this shape is too small."""
        least = self.min_size
        if rows < least[0] or columns < least[1]:
            raise FastexError(
                f"a {rows}×{columns} image is too small for {self}, "
                f"which needs at least {least[0]}×{least[1]} pixels"
            )

    def __call__(
        self,
        images: Any,
        mask: Any = None,
        *,
        value_range: Any = None,
        channels: str = "luma",
        threads: int | None = None,
    ) -> np.ndarray:
        """Describe one image, giving (F,), or a stack or list of any sizes, giving (N, F).

        `mask` is non-zero inside: one for all images, or one each. Columns with nothing to count are NaN.
        `value_range=(lo, hi)` says which values span the 256 greys. With `channels="each"`, a row holds
        the F columns of each channel in turn. A Dask array gives a lazy one.
        """
        if hasattr(images, "numblocks"):  # Every xarray has `__dask_graph__`, Dask or not.
            from fastex.descriptors.lazy import describe_lazily

            return describe_lazily(self, len(self.names), images, mask, value_range, channels, threads)
        single, channel_count, batches = grey_batches(images, mask, value_range, channels)
        parts = []
        for batch in batches:
            batch.check_sizes(self)
            parts.append(self.compute(batch, threads))
        rows = parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, len(self.names))), *parts])
        return rows.ravel() if single else rows.reshape(-1, channel_count * len(self.names))

    def compute(self, batch: Batch, threads: int | None = None) -> np.ndarray:
        """One row for each image of a batch; NaN where there is nothing to count."""
        return computing.compute(self._kernel, self._plan, self._totals, len(self.names), batch, threads)

    @cached_property
    def _plan(self) -> np.ndarray:
        return _plan_of(self)

    @cached_property
    def _totals(self) -> int:
        return computing.totals_size(self._plan)

    def _draw(self, worker: Worker, image: Any, value_range: Any, threads: int | None) -> np.ndarray:
        grey = np.ascontiguousarray(grey_image(image, None, value_range)[0])
        self.check_size(*grey.shape)
        return computing.draw(worker, self._kernel.work, self._plan, self.min_size[0] // 2, grey, threads)


class Embeddable(Descriptor):
    """A descriptor whose kernel module has `describe`."""

    def kernel_state(self) -> State:
        """Parameters and scratch memory for calling the kernel from `@njit` code, one thread at a time."""
        return new_state(self._kernel, self._plan, self._totals, len(self.names))


# Equal descriptors share these, so that making a new one for each image costs little.
@lru_cache(maxsize=64)
def _names_of(descriptor: Descriptor) -> tuple[str, ...]:
    return tuple(descriptor._names())


@lru_cache(maxsize=64)
def _plan_of(descriptor: Descriptor) -> np.ndarray:
    fields = descriptor._plan_fields()
    if "totals" not in fields:
        fields["totals"] = len(descriptor.names)
    return pack(descriptor._kernel.plan, **fields)
