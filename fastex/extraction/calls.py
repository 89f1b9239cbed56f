"""The public calls, which check a request and hand it to a run."""

import operator
import os
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from fastex.descriptors import Descriptor, resolve
from fastex.engine.threads import thread_count
from fastex.errors import FastexError, warn
from fastex.extraction.run import Run, check_label_count
from fastex.inputs.arrays import open_images
from fastex.inputs.calls import axes_of
from fastex.inputs.channels import Channels
from fastex.inputs.hints import DaskClient, ImageLike, OverlaysLike, PathLike, Sliceable, SourceLike
from fastex.inputs.images import Axes, ChannelAxis
from fastex.inputs.ranges import Remembered, ValueRange, check_range
from fastex.inputs.rule import check_nodata
from fastex.inputs.sources.arrays import StackSource
from fastex.inputs.sources.opening import is_path, open_source
from fastex.inputs.sources.source import Source, encode
from fastex.inputs.sources.stamps import array_state
from fastex.storing import Table
from fastex.wording import counted, printable

REGION_DESCRIPTORS = ("glcm", "lbp")  # these fit small objects

Descriptors = str | Descriptor | Iterable[str | Descriptor] | None


def extract(
    source: SourceLike,
    descriptors: Descriptors = None,
    *,
    out: PathLike | None = None,
    labels: Collection[object] | Sliceable | None = None,
    masks: OverlaysLike | None = None,
    regions: OverlaysLike | None = None,
    tile: int | tuple[int, int] | None = None,
    stride: int | tuple[int, int] | None = None,
    value_range: ValueRange | Remembered = None,
    channels: Channels = "luma",
    channel_axis: ChannelAxis = "auto",
    nodata: float | None = None,
    root: PathLike | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    client: DaskClient | None = None,
    progress: bool = False,
) -> Table:
    """Describe every image of a source.

    A file that cannot be read, or that the settings do not suit, gives a row of NaN, and its reason in
    `table.errors`.

    Parameters
    ----------
    source
        A folder, glob, image file, list of paths, CSV manifest, Outex suite, `.npy`, `file.h5:/dataset`,
        one array, a stack (anything with a shape and slicing), or a list or iterator of arrays.
    descriptors
        Descriptors, specs or presets; by default the preset "default", or for regions GLCM and LBP.
    out
        An HDF5 file to write. The same call resumes it, and more descriptors are added to it.
    labels
        A class name for each item, in place of those that the source brings.
    masks
        Non-zero inside: a folder, one file or array for all images, or one each.
    regions
        Label images, given likewise, for a row per non-zero label.
    tile
        A side in pixels or (rows, columns), for a row per whole tile.
    stride
        The step between tiles, given likewise; by default they lie side by side.
    value_range
        The stored values that span the levels: (lo, hi), the data set's percentiles such as ("2%",
        "98%"), "auto" for its extremes, "each" for each row's own, "dtype" for the type's, or a dict with
        one for each channel. By default it is the type's, if that suits the images.
    channels
        "luma" mixes colour. "each", or names or indices from 0, give each channel its own columns.
    channel_axis
        The axis of an array's channels, or None if there is none.
    nodata
        A value that lies outside the mask, beside what a file declares.
    root
        The folder that ids and labels are relative to.
    threads
        How many cores to use; by default, all.
    overwrite
        Whether to replace an `out` that another call wrote, which is otherwise refused.
    client
        A `dask.distributed.Client` to compute on.
    progress
        Whether to show a progress bar.

    Returns
    -------
    Table
        A row for each image, plane, tile or region.

    Examples
    --------
    >>> fx.extract(np.zeros((3, 64, 64), np.uint8), "lbp", tile=32).values.shape
    (12, 10)
    """
    thread_count(threads)  # refuses a bad number before anything is read
    settings = {"value_range": check_range(value_range)}
    chosen = resolve(descriptors)
    axes = axes_for(chosen, channel_axis, channels)
    opened = open_source(source, masks, regions, root, axes)
    if descriptors is None and opened.has_regions:
        chosen = resolve(REGION_DESCRIPTORS)
    settings |= {
        "channels": opened.axes.channels,
        **_tiling(tile, stride, chosen, opened.has_regions),
        "regions": opened.has_regions,
        "masked": opened.masked,
        **({} if axes.channel_axis == "auto" else {"channel_axis": axes.channel_axis}),
        **({} if (nodata := check_nodata(nodata)) is None else {"nodata": nodata}),
    }
    if labels is not None:
        opened.catalogue.labels = _encode_labels(labels)
        check_label_count(opened, opened.count)
    run = Run(opened, chosen, settings, threads, client, progress)
    if out is None:
        table = run.to_memory()
    else:
        request = {
            "source": opened.identity(),
            "descriptors": [(descriptor.full_spec, descriptor.definition) for descriptor in chosen],
            **settings,
            "labels": None if labels is None else array_state(opened.catalogue.labels),
            "mask files": _real_path(masks),
            "label images": _real_path(regions),
        }
        table = run.to_file(os.path.expanduser(out), request, overwrite)
    for message in _doubts(table, opened):
        warn(message)
    return table


def regions(
    image: ImageLike,
    label_image: ImageLike,
    descriptors: Descriptors = None,
    *,
    value_range: ValueRange = None,
    channels: Channels = "luma",
    channel_axis: ChannelAxis = "auto",
    nodata: float | None = None,
    threads: int | None = None,
) -> Table:
    """Describe each region of one image or volume.

    Parameters
    ----------
    image
        An array. 2-D descriptors take a volume slice by slice, along its first axis.
    label_image
        Whole numbers of the image's size, with 0 as background.
    descriptors
        Descriptors, specs or presets; by default GLCM and LBP.
    value_range, channels, channel_axis, nodata, threads
        As for `extract`.

    Returns
    -------
    Table
        A row for each non-zero label, rising. Its `meta` has each row's `region`, `pixels`, `top` and
        `left`. Too small a region has NaN.

    Examples
    --------
    >>> fx.regions(np.zeros((8, 8), np.uint8), np.tri(8, dtype=int) * 7, "lbp").meta["pixels"].tolist()
    [36]
    """
    chosen = resolve(REGION_DESCRIPTORS if descriptors is None else descriptors)
    is_slices = hasattr(image, "shape") and getattr(label_image, "ndim", 0) == 3
    if label_image is None or not (
        is_slices or open_images(image, None, axes_for(chosen, channel_axis, channels)).single
    ):
        raise FastexError(
            "regions takes one image and its label image: for channels give channel_axis= and channels=, "
            "and for many images use extract(..., regions=)"
        )
    options: dict[str, Any] = {"channels": channels, "channel_axis": channel_axis, "nodata": nodata}
    return extract(image, chosen, regions=label_image, value_range=value_range, threads=threads, **options)


def axes_for(descriptors: tuple[Descriptor, ...], channel_axis: Any, channels: Any) -> Axes:
    by_axes = {len(descriptor.min_size): descriptor for descriptor in descriptors}
    if len(by_axes) > 1:
        raise FastexError(
            f"{by_axes[3]} gives a row per volume and {by_axes[2]} one per slice: extract them apart"
        )
    return axes_of(next(iter(by_axes)), channel_axis, channels)


def _real_path(overlays: Any) -> str | None:
    return os.path.realpath(overlays) if is_path(overlays) else None


def _doubts(table: Table, source: Source) -> Iterator[str]:
    """Signs that the settings or label images are not what was meant. A rerun finds them again."""
    if table.cautions:
        name, message = next(iter(table.cautions.items()))
        others = f" ({counted(len(table.cautions), 'row')} with a caution)" if len(table.cautions) > 1 else ""
        yield printable(f"{name}: {message}{others}")
    if not source.has_regions:
        return
    origins = source.catalogue.origins
    count = source.count if origins is None else len(np.unique(origins))
    if isinstance(source, StackSource):  # Most slices of a scan hold no region.
        count = None
    if count and count > 1 and (empty := count - len(np.unique(table.meta["source"]))):
        yield f"no rows for {counted(empty, 'image')} whose label image is all zero"
    if len(labels := table.meta["region"][~table.failed]) and (labels == 255).all():
        yield (
            "the only label is 255, as in a binary mask, so each image is one region: "
            "for a row per object, number them first, as scipy.ndimage.label does"
        )


def _tiling(tile: Any, stride: Any, descriptors: tuple[Descriptor, ...], regions: bool) -> dict[str, Any]:
    if tile is None:
        if stride is not None:
            raise FastexError("stride is the step between tiles: give tile too")
        return {"tile": None, "stride": None}
    if regions:
        raise FastexError("give tile or regions, not both")
    sides = _pair(tile, "tile")
    for descriptor in descriptors:
        descriptor.check_size(*descriptor.min_size[:-2], *sides)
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
