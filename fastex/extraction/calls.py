"""The public calls, which check a request and hand it to a run."""

import operator
import os
from typing import Any

import numpy as np

from fastex.descriptors import Descriptor, resolve
from fastex.engine.threads import thread_count
from fastex.errors import FastexError
from fastex.extraction.job import settle_source
from fastex.extraction.run import Run, check_label_count
from fastex.inputs.arrays import open_images
from fastex.inputs.levels import Range, check_channels, check_range
from fastex.inputs.sources.opening import is_path, open_source
from fastex.inputs.sources.source import encode
from fastex.inputs.sources.stamps import array_state
from fastex.storing import Table

REGION_DESCRIPTORS = ("glcm", "lbp")  # these fit small objects


def extract(
    source: Any,
    descriptors: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    labels: Any = None,
    masks: Any = None,
    regions: Any = None,
    tile: int | tuple[int, int] | None = None,
    stride: int | tuple[int, int] | None = None,
    value_range: Any = None,
    channels: str = "luma",
    threads: int | None = None,
    overwrite: bool = False,
    client: Any = None,
    progress: bool = False,
) -> Table:
    """Describe every image of a source.

    source: a folder, glob, image file, list of paths, CSV manifest, Outex suite, `.npy`, `file.h5:/dataset`,
        one array, a stack (anything with a shape and slicing), or a list or iterator of arrays.
    descriptors: descriptors, specs or presets. The default is LETRIST, or GLCM and LBP for regions.
    out: an HDF5 file to write. The same call resumes it; any other is refused without `overwrite`.
    labels: a class name for each item, in place of those that the source brings.
    masks, regions: masks, or label images for one row per label: a folder, one array for all, or one each.
    tile, stride: one row for each whole tile, `stride` pixels apart (by default, side by side).
    value_range: the values (lo, hi) that span the 256 greys, or "auto" for the whole data set's.
    channels: "luma", or "each" for separate columns of red, green and blue.
    client: a `dask.distributed.Client` to compute on.

    A file that cannot be read gives a row of NaN, and its reason in `table.errors`.
    """
    chosen = resolve(REGION_DESCRIPTORS if descriptors is None and regions is not None else descriptors)
    thread_count(threads)  # refuses a bad number before anything is read
    check_channels(channels)
    settings = {
        "value_range": check_range(value_range),
        "channels": channels,
        **_tiling(tile, stride, chosen, regions is not None),
        "regions": regions is not None,
    }
    opened = open_source(source, masks, regions)
    if labels is not None:
        opened.catalogue.labels = _encode_labels(labels)
        check_label_count(opened, opened.count)
    run = Run(opened, chosen, {**settings, "masked": opened.masked}, threads, client, progress)
    if out is None:
        table = run.to_memory()
    else:
        request = {
            "source": opened.identity(),
            "descriptors": [(descriptor.full_spec, descriptor.definition) for descriptor in chosen],
            **run.settings,
            "labels": None if labels is None else array_state(opened.catalogue.labels),
            "mask files": os.path.realpath(masks) if is_path(masks) else None,
            "label images": os.path.realpath(regions) if is_path(regions) else None,
        }
        table = run.to_file(os.path.expanduser(out), request, overwrite)
    return table


def regions(
    image: Any,
    label_image: Any,
    descriptors: Any = None,
    *,
    value_range: Any = None,
    channels: str = "luma",
    threads: int | None = None,
) -> Table:
    """Describe each region of one image: a row for each non-zero label, rising, by default of GLCM and LBP.

    `table.meta` has each row's `region`, `pixels`, `top` and `left`. Too small a region has NaN.
    """
    if label_image is None or not open_images(image, None).single:
        raise FastexError("regions takes one image and its label image; for many, use extract(..., regions=)")
    return extract(
        image, descriptors, regions=label_image, value_range=value_range, channels=channels, threads=threads
    )


def settle_range(source: Any, value_range: Any, *, masks: Any = None, threads: int | None = None) -> Range:
    """Return the `value_range` that treats later images as a run would treat this source."""
    checked = check_range(value_range)
    if checked is not None and checked != "auto":
        return checked
    return settle_source(open_source(source, masks), checked, threads, None)


def _tiling(tile: Any, stride: Any, descriptors: tuple[Descriptor, ...], regions: bool) -> dict[str, Any]:
    if tile is None:
        if stride is not None:
            raise FastexError("stride is the step between tiles: give tile too")
        return {"tile": None, "stride": None}
    if regions:
        raise FastexError("give tile or regions, not both")
    sides = _pair(tile, "tile")
    for descriptor in descriptors:
        descriptor.check_size(*sides)
    return {"tile": sides, "stride": sides if stride is None else _pair(stride, "stride")}


def _pair(given: Any, name: str) -> tuple[int, int]:
    try:
        rows, columns = map(operator.index, given if isinstance(given, tuple | list) else (given, given))
    except (TypeError, ValueError):
        rows = columns = 0
    if not (0 < rows <= 2**31 and 0 < columns <= 2**31):
        raise FastexError(f"{name} must be a whole number from 1 up, or (rows, columns), not {given!r}")
    return rows, columns


def _encode_labels(labels: Any) -> np.ndarray:
    if is_path(labels) or np.ndim(labels) != 1:
        raise FastexError(
            "labels must be a list with a class name for each item (label images go in regions=)"
        )
    return encode(map(_label_text, labels))


def _label_text(label: Any) -> str:
    if isinstance(label, str | bytes):
        return os.fsdecode(label)
    return "" if str(label) in ("None", "nan", "<NA>") else str(label)  # how a missing label is marked
