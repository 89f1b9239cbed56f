"""What the public calls take, for type checkers. Protocols stand for the libraries that are optional."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypedDict

from fastex.inputs.channels import Channels
from fastex.inputs.images import ChannelAxis
from fastex.inputs.ranges import ValueRange


class Sliceable(Protocol):
    """An array of NumPy, h5py, zarr, Dask or xarray."""

    @property
    def shape(self) -> tuple[Any, ...]: ...

    def __getitem__(self, key: Any, /) -> Any: ...


class Picture(Protocol):
    """An image of Pillow."""

    @property
    def __array_interface__(self) -> dict[str, Any]: ...


class DaskArray(Sliceable, Protocol):
    @property
    def numblocks(self) -> tuple[int, ...]: ...


class DaskOrXarray(Sliceable, Protocol):
    def __dask_graph__(self) -> Any: ...


class DaskClient(Protocol):
    def submit(self, *arguments: Any, **options: Any) -> Any: ...

    def nthreads(self) -> Any: ...


class CallOptions(TypedDict, total=False):
    """The keywords of a descriptor's call, for its overloads."""

    value_range: ValueRange
    channels: Channels
    channel_axis: ChannelAxis
    nodata: float | None
    threads: int | None


PathLike = str | os.PathLike[str]
# Unlike NumPy's ArrayLike, this leaves out text: a path in the place of an image is a common slip.
ImageLike = Sliceable | Picture | Sequence[Sequence[float]]
ImagesLike = ImageLike | Iterable[ImageLike]
MasksLike = ImageLike | Iterable[ImageLike | None]
SourceLike = PathLike | Iterable[PathLike] | ImagesLike
OverlaysLike = PathLike | Iterable[PathLike | None] | MasksLike
