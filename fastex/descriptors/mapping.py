"""`GLCM.map`: the measures in a window around every pixel of an array."""

from typing import Any, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from fastex.descriptors.lazy_maps import map_lazily
from fastex.descriptors.mapper import Mappable, Mapper
from fastex.engine.batch import MAX_PIXELS
from fastex.errors import FastexError
from fastex.inputs.arrays import aligned, as_array, as_image, one_image, without_fill
from fastex.inputs.calls import axes_of
from fastex.inputs.channels import Channels
from fastex.inputs.hints import CallOptions, DaskOrXarray, ImageLike
from fastex.inputs.images import ChannelAxis
from fastex.inputs.layouts import Layout, layout_of
from fastex.inputs.ranges import ValueRange
from fastex.inputs.rule import make_rule

_PLACING = ("crs", "transform", "res", "grid_mapping")  # The attributes that are as true of a map.
Kept = TypeVar("Kept", bound=DaskOrXarray)


@overload
def map_image(  # type: ignore[overload-overlap]
    self: Mappable, image: Kept, window: int, mask: ImageLike | None = None, **options: Unpack[CallOptions]
) -> Kept: ...


@overload
def map_image(
    self: Mappable,
    image: ImageLike,
    window: int,
    mask: ImageLike | None = None,
    **options: Unpack[CallOptions],
) -> NDArray[np.float32]: ...


def map_image(
    self: Mappable,
    image: Any,
    window: int,
    mask: Any = None,
    *,
    value_range: ValueRange = None,
    channels: Channels = "luma",
    channel_axis: ChannelAxis = "auto",
    nodata: float | None = None,
    threads: int | None = None,
) -> Any:
    """The measures of the square window around every pixel of one image.

    Parameters
    ----------
    image
        A NumPy or Dask array, or an xarray DataArray.
    window
        The window's side: odd, and at most 511. The image's edges, the mask and nodata cut it.
    mask
        Non-zero inside. A pixel outside still has a value if its window holds a pair.
    value_range, channels, channel_axis, nodata, threads
        As in the descriptor's call.

    Returns
    -------
    array
        float32 of shape (H, W, F), with F bands for each channel. It is NaN where a window holds no pair,
        and where the image has no data. A Dask array gives a lazy one, and a DataArray one with named
        bands.

    Examples
    --------
    >>> fx.GLCM(offsets=[(0, 1)], measures="contrast").map(np.array([[0, 2, 2]], np.uint8), 3).tolist()
    [[[4.0], [2.0], [0.0]]]
    """
    axes = axes_of(2, channel_axis, channels)
    is_labelled = hasattr(image, "dims") and hasattr(image, "coords")
    if not is_labelled and not hasattr(image, "numblocks"):
        image = as_image(image)
    pixels = without_fill(image.data, image) if is_labelled else image
    is_lazy = hasattr(pixels, "numblocks")
    # A map takes no stack, so an xarray's bands are channels even if none are asked for.
    has_bands = is_labelled and axes.channels == "luma" and image.shape[-1:] not in ((3,), (4,))
    asked = axes._replace(channels="each") if has_bands else axes
    layout = layout_of(image, asked, True, np.inf if is_lazy else MAX_PIXELS)
    mapper = Mapper(
        self, window, make_rule(axes.channels, layout.channels, value_range, nodata), layout.sides
    )
    mask = aligned(mask, image).data if hasattr(mask, "dims") else mask
    bands = (map_lazily if is_lazy else _map_now)(mapper, layout, pixels, mask, threads)
    return _labelled(bands, mapper.names, image, layout) if is_labelled else bands


def _map_now(mapper: Mapper, layout: Layout, pixels: np.ndarray, mask: Any, threads: int | None) -> Any:
    if np.prod(layout.sides) * len(mapper.names) > 4 * MAX_PIXELS:
        raise FastexError(
            f"a map of {len(mapper.names)} bands would pass 32 GiB: use Dask, `fastex map` or fewer bands"
        )
    image = one_image(pixels, layout, None if mask is None else as_array(mask), None, 0)
    mapper = mapper.settled(lambda task: [task([image])])
    return mapper.bands(mapper.greys(image), (0, 0), layout.sides, threads)


def _labelled(bands: Any, names: tuple[str, ...], image: Any, layout: Layout) -> Any:
    if layout.channel_axis is not None:
        image = image.isel({image.dims[layout.channel_axis]: 0}, drop=True)
    coordinates = {**image.coords, "band": list(names)}
    attributes = {name: image.attrs[name] for name in _PLACING if name in image.attrs}
    labelled = type(image)(bands, coordinates, (*image.dims, "band"), attrs=attributes)
    labelled.encoding = {name: image.encoding[name] for name in _PLACING if name in image.encoding}
    labelled.encoding["_FillValue"] = np.nan
    labelled.name = "texture"
    return labelled
