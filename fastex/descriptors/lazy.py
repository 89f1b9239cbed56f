"""A descriptor over a Dask array: one task for each chunk of images."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastex.errors import FastexError, import_extra
from fastex.inputs.arrays import Stack, is_plane, open_images
from fastex.inputs.levels import check_channels, check_range


def _stand_in(array: Any) -> Any:
    """For a Dask array, a blank of its shape, which can be checked without computing it."""
    if not hasattr(array, "numblocks"):
        return array
    if np.isnan(array.shape).any():
        raise FastexError("a Dask array's chunk sizes are unknown: call its compute_chunk_sizes() first")
    return np.broadcast_to(np.uint8(0), array.shape)


def describe_lazily(
    describe: Callable[..., np.ndarray],
    columns: int,
    images: Any,
    mask: Any,
    value_range: Any,
    channels: str,
    threads: int | None,
) -> Any:
    """The lazy result. Only settling the grey range, where the type needs it, reads pixels now."""
    dask_array = import_extra("dask.array", "dask")
    check_channels(channels)
    opened = open_images(_stand_in(images), _stand_in(mask))
    assert isinstance(opened, Stack)
    axes = "yxc"[: images.ndim] if opened.single else "nyxc"[: images.ndim]
    arguments, masks = [images, axes], None
    if mask is not None:
        mask = dask_array.asarray(mask if hasattr(mask, "shape") or is_plane(mask) else opened.masks)
        arguments += [mask, "nyx"[-mask.ndim :]]
        masks = dask_array.broadcast_to(mask, opened.masks.shape)
    # Settled once, since chunks judged one by one could be scaled differently.
    settled = Stack(images[None] if opened.single else images, masks).settle(check_range(value_range))
    task = partial(describe, value_range=settled, channels=channels, threads=threads)
    columns *= opened.channel_count if channels == "each" else 1
    out = "f" if opened.single else "nf"
    meta = np.empty((0,) * len(out))
    return dask_array.blockwise(
        task, out, *arguments, new_axes={"f": columns}, concatenate=True, dtype=float, meta=meta
    )
