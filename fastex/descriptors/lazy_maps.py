"""The map of a Dask array: chunks become greys, borrow a rim from their neighbours, and become bands."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from fastex.descriptors.mapper import Mapper, stacked, unstacked
from fastex.inputs.arrays import as_array, check_fits, one_image
from fastex.inputs.images import Images, Scene, Stream
from fastex.inputs.layouts import Layout, as_mask

_CHUNK_VALUES = 2**25  # 128 MiB of bands.
_SURVEYED_AT_ONCE = 256  # Chunks; each gives a histogram.


def map_lazily(mapper: Mapper, layout: Layout, image: Any, mask: Any, threads: int | None) -> Any:
    """The lazy map. Only "auto" and percentiles read pixels now; the range is checked when it is computed."""
    import dask
    import dask.array as da

    if layout.channel_axis is not None:
        image = da.moveaxis(image, layout.channel_axis, -1).rechunk({2: -1})
        layout = layout._replace(channel_axis=-1)
    layers = [image.rechunk(tuple(tuple(filter(None, sizes)) for sizes in image.chunks))]
    if mask is not None:
        mask = mask if hasattr(mask, "numblocks") else as_mask(as_array(mask))
        check_fits(mask.shape, layout.sides)
        layers.append(da.asarray(mask).rechunk(layers[0].chunks[:2]))
    mapper = mapper.settled(partial(_survey, layout, layers))
    # As an argument of `delayed`, the sample gets tasks of its own, so no chunk is held until it is checked.
    checked = dask.delayed(partial(_check, mapper, layout), pure=True)(*map(_sample, layers))
    indexed = [part for layer in layers for part in (layer, "yxs"[: layer.ndim])]
    greys = da.blockwise(
        partial(_greys, mapper, layout),
        "cpyx",
        *(checked, None, *indexed),
        new_axes={"c": len(mapper.rule.ranges), "p": 3},
        concatenate=True,
        meta=np.empty((0,) * 4, np.uint8),
        token="greys",
    )
    # Bands take many times the room of their pixels.
    most = max(math.isqrt(_CHUNK_VALUES // len(mapper.names)), 2 * mapper.window)
    if math.prod(greys.chunksize[2:]) > most**2:
        greys = greys.rechunk({axis: most for axis in (2, 3) if greys.chunksize[axis] > most})
    rims = tuple(map(min, mapper.windows.reach, layout.sides))
    greys = da.overlap.overlap(greys, {2: rims[0], 3: rims[1]}, "none")
    inner = [
        tuple(size - rim * ((place > 0) + (place < len(sizes) - 1)) for place, size in enumerate(sizes))
        for sizes, rim in zip(greys.chunks[2:], rims, strict=True)
    ]
    places = [da.arange(len(sizes), chunks=1) for sizes in inner]
    return da.blockwise(
        partial(_bands, mapper, rims, inner, threads),
        "yxf",
        *(greys, "cpyx", places[0], "y", places[1], "x"),
        new_axes={"f": len(mapper.names)},
        adjust_chunks=dict(zip("yx", inner, strict=True)),
        align_arrays=False,
        concatenate=True,
        meta=np.empty((0,) * 3, np.float32),
        token="map",
    )


def _part(layout: Layout, pixels: np.ndarray, mask: np.ndarray | None = None) -> Images:
    if layout.has_fourth:  # Only the whole can show that it is alpha, and `_check` asks that of the sample.
        pixels = np.ma.masked_where((pixels[..., 3:] == 0).repeat(3, axis=2), pixels[..., :3])
    return one_image(pixels, layout._replace(sides=pixels.shape[:2], has_fourth=False), mask, None, 0)


def _survey(layout: Layout, layers: list[Any], task: Callable[[Stream], Any]) -> Iterator[Any]:
    import dask

    of_chunk = dask.delayed(lambda *chunks: task([_part(layout, *chunks)]))
    results = [of_chunk(*chunks) for chunks in zip(*(one.to_delayed().flat for one in layers), strict=True)]
    for first in range(0, len(results), _SURVEYED_AT_ONCE):
        yield from dask.compute(*results[first : first + _SURVEYED_AT_ONCE])


def _sample(layer: Any) -> Any:
    """A scene's sample, as one mosaic."""
    windows: Any = Scene(layer.shape[:2], (1, 1), lambda window: window).sample()  # type: ignore[arg-type,return-value]
    rows, columns = (np.unique(np.r_[spans]) for spans in zip(*windows, strict=True))
    return layer[rows][:, columns]


def _check(mapper: Mapper, layout: Layout, pixels: np.ndarray, mask: np.ndarray | None = None) -> bool:
    """Check the sample. False if it shows nothing: it may have missed a small mask or island."""
    channels = mapper.greys(one_image(pixels, layout._replace(sides=pixels.shape[:2]), mask, None, 0))
    seen = (greys if inside is None else greys[inside] for greys, inside, _ in channels)
    return pixels.shape[:2] == layout.sides or any(greys.size and np.ptp(greys) for greys in seen)


def _greys(mapper: Mapper, layout: Layout, is_checked: bool, *chunks: np.ndarray) -> np.ndarray:
    return stacked(mapper.greys(_part(layout, *chunks), part=is_checked))


def _bands(
    mapper: Mapper,
    rims: tuple[int, ...],
    inner: list[tuple[int, ...]],
    threads: int | None,
    greys: np.ndarray,
    *place: np.ndarray,
) -> np.ndarray:
    corner = [rim if at.item() else 0 for rim, at in zip(rims, place, strict=True)]
    sides = [sizes[at.item()] for sizes, at in zip(inner, place, strict=True)]
    return mapper.bands(unstacked(greys), corner, sides, threads)
