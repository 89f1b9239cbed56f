"""Open images that the caller gave as arrays, or as a stack file."""

import os
from typing import Any

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.arrays import Series, Stack, aligned, is_plane, open_images, read_slice
from fastex.inputs.images import Axes
from fastex.inputs.sources.arrays import SeriesSource, StackSource
from fastex.inputs.sources.source import Source
from fastex.inputs.sources.stack_files import FileStack, open_stack


def open_arrays(images: Any, masks: Any, regions: Any, axes: Axes) -> Source:
    masks, regions = _stacked_overlay(masks, axes.ndim), aligned(_stacked_overlay(regions, axes.ndim), images)
    listed = any(
        not (each is None or hasattr(each, "shape") or is_plane(each, axes.ndim)) for each in (masks, regions)
    )
    opened = open_images(images, None if listed and hasattr(images, "shape") else masks, axes)
    if listed and isinstance(opened, Stack):
        # Each overlay in a list may have its own fault, so the images go one by one too.
        arrays = [image for part in opened.slices() for image in read_slice(opened.stack, *part)]
        layout = opened.layout
        is_stated = layout.channel_axis is not None and not layout.has_fourth
        opened = Series(
            arrays, masks, axes._replace(channel_axis=layout.channel_axis if is_stated else "auto")
        )
    if not (opened.count if isinstance(opened, Stack) else opened.head):
        raise FastexError("no images: the source is empty")
    if isinstance(opened, Stack):
        return StackSource(opened, regions, images if isinstance(images, FileStack) else None, axes)
    return SeriesSource(opened, masks is not None, regions)


def _stacked_overlay(given: Any, ndim: int) -> Any:
    if not isinstance(given, str | os.PathLike):
        return given
    stack = open_stack(os.fspath(given))
    if stack is None:
        raise FastexError(
            f"arrays have no names to match in {given}: give an array, a .npy or file.h5:/dataset"
        )
    return np.asarray(stack) if is_plane(stack, ndim) else stack
