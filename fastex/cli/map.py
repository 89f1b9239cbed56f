"""`fastex map`."""

from typing import Any

import click

from fastex.cli.options import InputCommand, check_output, overwrite_option, range_option, threads_option
from fastex.errors import FastexError

_DEFAULT = "GLCM(levels=32, pool='mean')"


@click.command("map", cls=InputCommand)
@click.argument("image")
@click.option("-o", "--out", metavar="MAP.tif", help="A TIFF with one named float32 band for each measure.")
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
@threads_option
@overwrite_option
def command(
    image: str,
    out: str | None,
    plot: str | None,
    spec: str,
    window: int,
    mask: str | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Map co-occurrence measures in a window around every pixel."""
    from fastex.descriptors import GLCM, parse
    from fastex.inputs.formats.images import read_image
    from fastex.inputs.sources.overlays import read_mask
    from fastex.plotting import figures, maps

    if not out and not plot:
        raise click.UsageError("give -o MAP.tif, --plot or both")
    if not isinstance(descriptor := parse(spec), GLCM):
        raise FastexError(f"only GLCM can be mapped, not {descriptor}")
    if out:
        maps.check_format(out)
    if plot:
        figures.check_format(plot)
    if out == plot:
        raise FastexError(f"the map and its picture cannot both be {out}")
    for path in filter(None, (out, plot)):
        check_output(path, overwrite, image, *filter(None, [mask]))
    pixels = read_image(image)
    inside = read_mask(mask, pixels.shape) if mask else None
    bands = descriptor.map(pixels, window, inside, **options)
    title = f"{descriptor}, window {window}"
    if out:
        maps.write_bands(out, bands, descriptor.names, descriptor.full_spec, window)
    if plot:
        maps.map_figure(pixels, bands, descriptor.names, title).savefig(plot)
    written = " and ".join(filter(None, (out, plot)))
    click.echo(f"{written}: {bands.shape[2]} bands of {bands.shape[0]}×{bands.shape[1]}; {title}")
