"""What all descriptors share: their spelling, their call, and their way to a kernel."""

import dataclasses
import operator
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any, ClassVar, dataclass_transform

import numpy as np

from fastex.descriptors.lazy import describe_lazily
from fastex.engine import computing
from fastex.engine.batch import Batch
from fastex.engine.cropping import batch_of
from fastex.errors import FastexError
from fastex.inputs.arrays import Stack
from fastex.inputs.calls import axes_of, describe_all, only_image, open_with_rule, whole_greys
from fastex.inputs.channels import Channels
from fastex.inputs.checking import FEW_LEVELS
from fastex.inputs.images import Axes, ChannelAxis
from fastex.inputs.layouts import shown
from fastex.inputs.ranges import ValueRange
from fastex.inputs.rows import levels_of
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
    def min_size(self) -> tuple[int, ...]:
        """The rows and columns of the smallest image that gives every column a value."""
        raise NotImplementedError

    @property
    def min_masked_size(self) -> tuple[int, ...]:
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
        return self._short_spec

    @cached_property
    def _short_spec(self) -> str:
        return self._spec(full=False)

    @cached_property
    def full_spec(self) -> str:
        """The spec with every parameter, which keeps its meaning if a default changes."""
        return self._spec(full=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), dataclasses.astuple(self)  # type: ignore[call-overload]

    def check_size(self, *sides: int) -> None:
        """Raise if an unmasked image or volume of this shape is too small."""
        least = self.min_size
        if any(map(operator.lt, sides, least)):
            raise FastexError(
                f"a {shown(sides)} image is too small for {self}, which needs at least {shown(least)} pixels"
            )

    def __call__(
        self,
        images: Any,
        mask: Any = None,
        *,
        value_range: ValueRange = None,
        channels: Channels = "luma",
        channel_axis: ChannelAxis = "auto",
        nodata: float | None = None,
        threads: int | None = None,
    ) -> np.ndarray:
        """Describe one image, giving (F,), or a stack or list of any sizes, giving (N, F).

        Parameters
        ----------
        images : an array, a stack, or a list or iterator of arrays. A Dask array gives a lazy result.
        mask : non-zero inside; one for all images, or one each. Columns with nothing to count are NaN.
        value_range : the stored values that span the levels: (lo, hi), percentiles such as ("2%", "98%"),
            "auto", "each" for each image's own, or a dict with one for each channel.
        channels : "luma" mixes colour. "each", or names or indices, put F columns for each side by side.
        channel_axis : the axis of the channels, or None if there is none.
        nodata : a value that lies outside the mask.
        threads : how many cores to use; by default, all.
        """
        is_default = value_range is None and nodata is None and isinstance(channels, str)
        if is_default and (channels, channel_axis) == ("luma", "auto") and self._needs_no_path(images, mask):
            if mask is None:
                self.check_size(*images.shape)
            return self.compute(batch_of(images, mask), threads).ravel()
        axes = axes_of(len(self.min_size), channel_axis, channels)
        opened, rule = open_with_rule(images, mask, axes, value_range, nodata)
        if isinstance(opened, Stack) and hasattr(images, "numblocks"):  # Every xarray has `__dask_graph__`.
            return describe_lazily(self, rule, opened, threads)
        rows = describe_all(self, rule, opened.images(), opened.single, threads)
        return rows.ravel() if opened.single else rows

    def _needs_no_path(self, image: Any, mask: Any) -> bool:
        """Whether the path would leave this one image as it is. Such calls must cost next to nothing."""
        if type(image) is not np.ndarray or image.dtype != np.uint8 or image.ndim != len(self.min_size):
            return False
        if mask is not None and (
            type(mask) is not np.ndarray or mask.dtype != bool or mask.shape != image.shape
        ):
            return False
        levels = levels_of(self)
        return image.size > 0 and (
            levels > FEW_LEVELS or image.item(0 if mask is None else mask.argmax()) > levels
        )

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
        grey = image
        if value_range is not None or not self._needs_no_path(image, None):
            opened, rule = open_with_rule(image, None, Axes(), value_range, None)
            grey = whole_greys(self, rule, only_image(opened))[0].greys
        grey = np.ascontiguousarray(grey)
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
