"""A descriptor over a Dask array: one task for each chunk of images."""

from functools import partial
from typing import Any

import numpy as np

from fastex.errors import import_extra
from fastex.inputs.arrays import Stack
from fastex.inputs.calls import describe_all
from fastex.inputs.layouts import Layout
from fastex.inputs.rows import Describer
from fastex.inputs.rule import Rule


def describe_lazily(descriptor: Describer, rule: Rule, opened: Stack, threads: int | None) -> Any:
    """The lazy rows. Each image is checked against the range when it is computed."""
    dask_array = import_extra("dask.array", "dask")
    chunks = opened.stack.chunks[0]
    layers = [
        dask_array.asarray(layer).rechunk((chunks, *layer.shape[1:]))
        for layer in (opened.stack, opened.masks)
        if layer is not None
    ]
    firsts = dask_array.arange(opened.count, chunks=(chunks,))
    columns = len(descriptor.names) * len(rule.ranges)
    indexed = [
        part
        for layer, axes in zip(layers, ("nabcd", "nwxyz"), strict=False)
        for part in (layer, axes[: layer.ndim])
    ]
    task = partial(_describe_chunk, descriptor, rule, opened.layout, threads)
    rows = dask_array.blockwise(
        task, "nf", firsts, "n", *indexed, new_axes={"f": columns}, concatenate=True, meta=np.empty((0, 0))
    )
    return rows[0] if opened.single else rows


def _describe_chunk(
    descriptor: Describer,
    rule: Rule,
    layout: Layout,
    threads: int | None,
    items: np.ndarray,
    stack: np.ndarray,
    masks: np.ndarray | None = None,
) -> np.ndarray:
    stream = [layout.images(stack, masks, None, int(items[0]))] if len(items) else []
    return describe_all(descriptor, rule, stream, layout.single, threads)
