"""`fastex map`."""

import collections
import contextlib
import math
import os
import sys
from typing import TYPE_CHECKING, Any

import click

from fastex.cli.options import (
    InputCommand,
    channel_axis_option,
    channels_option,
    check_output,
    nodata_option,
    overwrite_option,
    range_option,
    threads_option,
)
from fastex.drafts import drafted
from fastex.errors import FastexError, warn
from fastex.wording import counted, first_few

if TYPE_CHECKING:
    from fastex.inputs.formats.georeference import Georeference

_DEFAULT = "GLCM(levels=32, pool='mean')"


@click.command("map", cls=InputCommand)
@click.argument("image")
@click.option("-o", "--out", metavar="MAP.tif", help="A GeoTIFF with a named float32 band for each measure.")
@click.option(
    "--plot",
    is_flag=False,
    flag_value="map.png",
    metavar="[FILE]",
    help="Draw the image and its bands, to map.png unless a file is named.",
)
@click.option(
    "-d", "--descriptor", "spec", default=_DEFAULT, show_default=True, metavar="SPEC", help="A GLCM spec."
)
@click.option("--window", default=7, show_default=True, metavar="PIXELS", help="The window's side; odd.")
@click.option("--mask", metavar="IMAGE", help="A mask of the same size; non-zero is inside.")
@range_option
@channels_option
@channel_axis_option
@nodata_option
@click.option(
    "--compress",
    type=click.Choice(["deflate", "zstd", "none"]),
    default="deflate",
    show_default=True,
    help="zstd is as small and much faster, but fewer programs read it.",
)
@threads_option
@overwrite_option
def command(
    image: str,
    out: str | None,
    plot: str | None,
    spec: str,
    window: int,
    mask: str | None,
    value_range: Any,
    channels: Any,
    channel_axis: Any,
    nodata: float | None,
    compress: str,
    threads: int | None,
    overwrite: bool,
) -> None:
    """Map co-occurrence measures in a window around every pixel."""
    from tqdm import tqdm

    from fastex.descriptors import GLCM, parse
    from fastex.engine.threads import thread_count
    from fastex.extraction.map_file import Tile, open_map
    from fastex.inputs.calls import axes_of
    from fastex.plotting.maps import Preview
    from fastex.storing import geotiff

    _check_outputs(out, plot, overwrite, [*filter(None, (image, mask))])
    if not isinstance(glcm := parse(spec), GLCM):
        raise FastexError(f"only GLCM can be mapped, not {glcm}")
    axes, threads = axes_of(2, channel_axis, channels), thread_count(threads)
    with open_map(image, glcm, window, mask, axes, value_range, nodata, threads) as file:
        names, (height, width) = file.mapper.names, file.mapper.sides
        shape = height, width, len(names)
        side, preview = geotiff.tile_shape(shape), Preview((height, width), names) if plot else None
        georeference = _georeference(image, file.is_turned) if out else None

        def finish(tile: Tile) -> bytes:
            if preview:
                preview.add(*tile)
            return geotiff.encode_tile(tile.bands, side, compress) if out else b""

        count = math.ceil(height / side[0]) * math.ceil(width / side[1])
        with (
            contextlib.closing(file.tiles(side, finish, threads)) as stream,
            tqdm(stream, total=count, unit=" tiles", leave=False, disable=not sys.stderr.isatty()) as tiles,
        ):
            if out and georeference:
                about = {"bands": names, "spec": glcm.full_spec, "window": window}
                about["value_range"] = file.mapper.rule.value_range
                geotiff.write_map(out, iter(tiles), shape, compress, about, georeference)
            else:
                collections.deque(tiles, maxlen=0)
    title = f"{glcm}, window {window}"
    if plot and preview:
        with drafted(plot) as draft:
            preview.figure(title).savefig(draft)
    placed = "" if georeference is None else f", {'' if georeference.is_placed else 'not '}georeferenced"
    written = " and ".join(filter(None, (out, plot)))
    click.echo(f"{written}: {counted(len(names), 'band')} of {height}×{width}{placed}; {title}")


def _check_outputs(out: str | None, plot: str | None, overwrite: bool, read: list[str]) -> None:
    from fastex.plotting import figures

    if not out and not plot:
        raise click.UsageError("give -o MAP.tif, --plot or both")
    if out and not out.lower().endswith((".tif", ".tiff")):
        raise FastexError(f"a map is a TIFF file: end {out} with .tif")
    if plot:
        figures.check_format(plot)
    if out and plot and os.path.realpath(out) == os.path.realpath(plot):
        raise FastexError(f"the map and its picture cannot both be {out}")
    for path in filter(None, (out, plot)):
        check_output(path, overwrite, *read)


def _georeference(image: str, is_turned: bool) -> "Georeference":
    from fastex.inputs.formats.georeference import Georeference, read_georeference

    found = read_georeference(image)
    if is_turned and found.is_placed:
        warn(f"{image} is turned upright, which its georeferencing ignores: the map has none")
        return Georeference()
    if found.left_out:
        warn(f"what {first_few(found.left_out)} says of the image's position is not carried over to the map")
    return found
