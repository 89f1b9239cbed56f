"""`fastex demo`."""

import shlex
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from fastex.cli.options import threads_option

_DESCRIPTORS = ("glcm", "lrs", "lbp", "letrist")


@click.command("demo")
@click.option(
    "-o",
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Make the demo's new folder in here.  [default: the temporary folder]",
)
@threads_option
def command(out: Path | None, threads: int | None) -> None:
    """Draw textures, extract their features and classify them."""
    from fastex.cli import demo_textures as demo
    from fastex.descriptors import resolve
    from fastex.extraction import extract
    from fastex.learning.evaluation import try_descriptors
    from fastex.learning.samples import labelled_samples
    from fastex.learning.splits import stored
    from fastex.storing import load

    if out:
        out.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="fastex-demo-", dir=out))  # always new, so nothing is replaced
    manifest, stack = demo.write_textures(folder)
    click.echo(
        f"Drew {len(stack)} images of {demo.SIDE}×{demo.SIDE} pixels: "
        f"{len(demo.TEXTURES)} textures at {len(demo.ANGLES)} angles."
    )

    descriptors, features = resolve(_DESCRIPTORS), folder / "features.h5"
    job = partial(extract, manifest, descriptors, threads=threads)
    job()  # untimed, like each first call below: it may have to compile
    rate = len(stack) / _seconds(partial(job, out=features))
    click.echo(f"PNG files to HDF5, all {len(descriptors)} descriptors: {rate:,.0f} images/s")

    protocol = stored(labelled_samples(load(features)))
    click.echo("\nTrained on the upright images, tested on the rotated ones:")
    click.echo("descriptor  columns  images/s in memory  accuracy")
    for descriptor in descriptors:
        describe = partial(descriptor, stack, threads=threads)
        describe()
        rate = len(stack) / _seconds(describe)
        result = try_descriptors([repr(descriptor)], protocol, None, threads)
        click.echo(f"{result.name:<10}  {result.columns:>7}  {rate:>18,.0f}  {result.accuracy:>7.1f}%")
    click.echo("LBP and LETRIST are made to ignore rotation; GLCM and LRS measure direction.")
    click.echo(f"\nThe features are in {features}\nNext, try: fastex info {shlex.quote(str(features))}")


def _seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started
