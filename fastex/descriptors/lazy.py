"""A descriptor over a Dask array: one task for each chunk of images."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastex.errors import import_extra
from fastex.grey.inputs import open_images
from fastex.grey.levels import check_channels, check_range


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
    opened = open_images(images, mask)
    # Settled once, since chunks judged one by one could be scaled differently.
    task = partial(
        describe, value_range=opened.settle(check_range(value_range)), channels=channels, threads=threads
    )
    columns *= opened.channel_count if channels == "each" else 1
    axes = "yxc"[: images.ndim] if opened.single else "nyxc"[: images.ndim]
    arguments = [images, axes]
    if mask is not None:
        mask = dask_array.asarray(mask)
        arguments += [mask, "nyx"[-mask.ndim :]]
    out = "f" if opened.single else "nf"
    meta = np.empty((0,) * len(out))
    return dask_array.blockwise(
        task, out, *arguments, new_axes={"f": columns}, concatenate=True, dtype=float, meta=meta
    )
