"""`fastex extract`."""

import contextlib
import sys
import time
from typing import TYPE_CHECKING, Any

import click

from fastex.cli.options import (
    InputCommand,
    channel_axis_option,
    channels_option,
    nodata_option,
    one_source,
    overwrite_option,
    range_option,
    threads_option,
)
from fastex.errors import import_extra

if TYPE_CHECKING:
    from fastex.storing import Table

_REASONS_SHOWN = 5


@click.command("extract", cls=InputCommand)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("-o", "--out", required=True, metavar="FILE.h5", help="The feature file to write.")
@click.option(
    "-d",
    "--descriptor",
    "descriptors",
    multiple=True,
    metavar="SPEC",
    help='A name, preset or spec such as "LBP(points=16, radius=2)"; repeat for more. See `fastex list`.'
    "  [default: the preset default; glcm and lbp with --regions]",
)
@range_option
@channels_option
@channel_axis_option
@nodata_option
@click.option(
    "--masks",
    metavar="FOLDER",
    help="Masks, named as the images or with _masks; non-zero is inside.",
)
@click.option("--regions", metavar="FOLDER", help="Label images, matched likewise; one row for each label.")
@click.option(
    "--tile", type=click.IntRange(min=1), metavar="PIXELS", help="One row for each whole square tile."
)
@click.option(
    "--stride",
    type=click.IntRange(min=1),
    metavar="PIXELS",
    help="The step between tiles.  [default: the tile]",
)
@click.option("--root", metavar="FOLDER", help="The folder that ids and labels are relative to.")
@threads_option
@click.option("--scheduler", metavar="ADDRESS", help="Compute on this dask.distributed scheduler.")
@overwrite_option
def command(
    sources: tuple[str, ...], descriptors: tuple[str, ...], out: str, scheduler: str | None, **options: Any
) -> None:
    """Describe images and write their features to HDF5.

    SOURCE is a folder (sub-folders name the classes), image files, a quoted glob, a CSV manifest, an Outex
    suite, stack.npy or file.h5:/dataset. The same command again resumes a stopped run, retries failed rows
    and redoes changed files; with more -d, it adds those descriptors.
    """
    from fastex.extraction import extract
    from fastex.wording import printable

    started = time.perf_counter()
    cluster = import_extra("distributed", "dask").Client(scheduler) if scheduler else contextlib.nullcontext()
    try:
        with cluster as client:
            table = extract(
                one_source(sources),
                descriptors or None,
                out=out,
                client=client,
                progress=sys.stderr.isatty(),
                **options,
            )
    except KeyboardInterrupt:
        click.echo("Stopped. Finished work is kept, and the same command resumes.", err=True)
        sys.exit(130)
    click.echo(_summary(table, out, time.perf_counter() - started))
    for key, reason in list(table.errors.items())[:_REASONS_SHOWN]:
        click.echo(printable(f"Failed: {key}: {reason}"), err=True)
    if table.errors:
        sys.exit(1)


def _summary(table: "Table", out: str, seconds: float) -> str:
    from fastex.wording import counted, first_few

    parts = [f"{out}: {counted(len(table), 'row')} × {len(table.names):,} columns in {seconds:.1f} s"]
    if table.errors:
        parts.append(f"{len(table.errors):,} failed (`fastex info` lists them)")
    if table.cautions:
        parts.append(f"{counted(len(table.cautions), 'row')} with a caution (`fastex info` lists them)")
    if table.unseen:
        parts.append(f"{100 * table.unseen:.2g}% of the pixels lie in no tile")
    kind = "region" if table.settings["regions"] else "masked area"
    alike: dict[tuple[int, tuple[int, ...]], list[str]] = {}
    for descriptor, (spec, count) in zip(table.descriptors, table.incomplete.items(), strict=True):
        if count:
            alike.setdefault((count, descriptor.min_masked_size), []).append(spec)
    for (count, least), specs in alike.items():
        needs = f"{'needs' if len(specs) == 1 else 'need'} {'×'.join(map(str, least))} pixels"
        parts.append(f"NaN in {counted(count, kind)} too small for {first_few(specs)}, which {needs}")
    return "; ".join(parts)
