"""What all descriptors share: their spelling, their call, and their way to a kernel."""

import dataclasses
import operator
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any, ClassVar, TypeVar, Unpack, dataclass_transform, overload

import numpy as np
from numpy.typing import NDArray

from fastex.descriptors.lazy import describe_lazily
from fastex.engine import computing
from fastex.engine.batch import Batch
from fastex.engine.cropping import batch_of
from fastex.errors import FastexError
from fastex.inputs.arrays import Stack
from fastex.inputs.calls import axes_of, describe_all, only_image, open_with_rule, whole_greys
from fastex.inputs.channels import Channels
from fastex.inputs.checking import FEW_LEVELS
from fastex.inputs.hints import CallOptions, DaskArray, ImagesLike, MasksLike
from fastex.inputs.images import Axes, ChannelAxis
from fastex.inputs.layouts import shown
from fastex.inputs.ranges import ValueRange
from fastex.inputs.rows import levels_of
from fastex_kernels.jit.compiling import Worker
from fastex_kernels.jit.embedding import State, new_state
from fastex_kernels.jit.records import pack
from fastex_kernels.loops.driver import Kernel

Lazy = TypeVar("Lazy", bound=DaskArray)


# A subclass declares its parameters as dataclass fields, and supplies `_checked`, `_names`, `min_size`,
# `_kernel` and `_plan_fields`.
@dataclass_transform(frozen_default=True)
class Descriptor:
    """A texture descriptor, which turns an image into a row of numbers.

    Make one with its parameters, and call it on images. It is frozen, hashable and picklable. Its `repr`
    is its spec, by which `extract` and the commands know it too.

    Examples
    --------
    >>> lbp = fx.LBP(points=16, radius=2)
    >>> lbp, isinstance(lbp, fx.Descriptor)
    (LBP(points=16, radius=2), True)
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
        """The rows and columns of the smallest image that gives every column a value.

        Examples
        --------
        >>> fx.LBP(radius=2).min_size
        (5, 5)
        """
        raise NotImplementedError

    @property
    def min_masked_size(self) -> tuple[int, ...]:
        """A rectangle that is enough anywhere within a mask, where there is no padding.

        Examples
        --------
        >>> fx.LETRIST().min_masked_size
        (25, 25)
        """
        return self.min_size

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the columns.

        Examples
        --------
        >>> fx.LBP(points=4).names
        ('ones0', 'ones1', 'ones2', 'ones3', 'ones4', 'nonuniform')
        """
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
        """The spec with every parameter, which keeps its meaning if a default changes.

        Examples
        --------
        >>> fx.LBP().full_spec
        "LBP(points=8, radius=1, mapping='riu2')"
        """
        return self._spec(full=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), dataclasses.astuple(self)  # type: ignore[call-overload]

    def check_size(self, *sides: int) -> None:
        """Raise `FastexError` if an unmasked image or volume of this shape is too small.

        Parameters
        ----------
        sides
            The shape, as separate numbers.

        Examples
        --------
        >>> fx.LBP().check_size(64, 64)
        """
        least = self.min_size
        if any(map(operator.lt, sides, least)):
            raise FastexError(
                f"a {shown(sides)} image is too small for {self}, which needs at least {shown(least)} pixels"
            )

    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, images: Lazy, mask: MasksLike | None = None, **options: Unpack[CallOptions]
    ) -> Lazy: ...

    @overload
    def __call__(
        self, images: ImagesLike, mask: MasksLike | None = None, **options: Unpack[CallOptions]
    ) -> NDArray[np.float64]: ...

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
    ) -> Any:
        """Describe one image, or many.

        Parameters
        ----------
        images
            An array, a stack, or a list or iterator of arrays of any sizes.
        mask
            Non-zero inside; one for all images, or one each. Columns with nothing to count are NaN.
        value_range
            The stored values that span the levels: (lo, hi), the data set's percentiles such as ("2%",
            "98%"), "auto" for its extremes, "each" for each row's own, "dtype" for the type's, or a dict
            with one for each channel. By default it is the type's, if that suits the images.
        channels
            "luma" mixes colour. "each", or names or indices from 0, give each channel its own columns.
        channel_axis
            The axis of an array's channels, or None if there is none.
        nodata
            A value that lies outside the mask.
        threads
            How many cores to use; by default, all.

        Returns
        -------
        numpy.ndarray
            float64 of shape (F,) for one image, else (N, F). Each channel has the columns of `names`. A
            stack that is a Dask array gives a lazy one.

        Examples
        --------
        >>> fx.LBP()(np.zeros((64, 64), np.uint8)).shape
        (10,)
        >>> fx.LBP()(np.zeros((5, 64, 64), np.uint16), value_range=(0, 4095)).shape
        (5, 10)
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
        """One row for each image of a batch; NaN where there is nothing to count.

        :meta private:
        """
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
        """Make the parameters and scratch memory for calling the kernel from `@njit` code.

        Returns
        -------
        State
            The `state` of the kernel's `describe`. Only one thread may use it at a time.

        Examples
        --------
        >>> states = [fx.LBP().kernel_state() for thread in range(4)]
        """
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
