"""`fastex reproduce`."""

import dataclasses
import importlib.util
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from fastex.cli.classifying import seed_option, tell
from fastex.cli.options import InputCommand, overwrite_option, range_option, threads_option
from fastex.errors import FastexError

_FIGURES = ("hafiane_test1.png", "hafiane_test2.png", "hafiane_test3.png", "trabelsi.png")


@click.command("reproduce", cls=InputCommand)
@click.argument("dataset", type=click.Path(exists=True, path_type=Path))
@click.option(
    "-o",
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="reproduction",
    metavar="DIR",
    help="The folder for tables and figures.  [default: reproduction]",
)
@click.option(
    "--train-first",
    type=click.IntRange(min=1),
    metavar="N",
    help="For Trabelsi's table, train on each class's first N images; 23 is that paper's CUReT protocol.",
)
@click.option(
    "--repeats", type=click.IntRange(min=2), default=3, metavar="N", help="Draws of each share.  [default: 3]"
)
@seed_option
@range_option
@threads_option
@overwrite_option
def command(
    dataset: Path, out: Path, value_range: Any, threads: int | None, overwrite: bool, **plan: Any
) -> None:
    """Run Hafiane's and Trabelsi's experiments on a data set.

    DATASET is an Outex suite or a folder of class folders. Writes results.md, results.json and, with
    matplotlib, figures.
    """
    outputs = [out / name for name in ("results.md", "results.json", *_FIGURES)]
    if not overwrite and (taken := [path for path in outputs if path.exists()]):
        raise FastexError(f"{taken[0]} exists: choose another --out, or replace the results with --overwrite")
    out.mkdir(parents=True, exist_ok=True)

    from fastex.extraction import extract
    from fastex.learning.papers import experiments, figures
    from fastex.learning.papers.report import markdown
    from fastex.learning.samples import labelled_samples

    descriptors = [*experiments.HAFIANE, *experiments.TRABELSI]
    click.echo(f"Extracting {len(descriptors)} descriptors", err=True)
    table = extract(
        dataset, descriptors, value_range=value_range, threads=threads, progress=sys.stderr.isatty()
    )
    result = experiments.reproduce(labelled_samples(table), threads=threads, progress=_progress, **plan)
    tell("Note", result.notes)

    text = markdown(result, dataset.resolve().name)
    for path in outputs:
        path.unlink(missing_ok=True)  # an earlier run's figure must not pass for this one's
    (out / "results.md").write_text(text, "utf-8", "backslashreplace")
    (out / "results.json").write_text(json.dumps(dataclasses.asdict(result), indent=2))
    if importlib.util.find_spec("matplotlib"):
        for experiment in result.hafiane:
            figures.curves_figure(experiment).savefig(out / f"{experiment.name}.png")
        figures.bars_figure(result.trabelsi).savefig(out / f"{result.trabelsi.name}.png")
    else:
        tell("Note", ["figures need matplotlib (fastex's 'plot' extra): pip install matplotlib"])
    click.echo(text)
    tell("Written", (str(path) for path in outputs if path.exists()))


def _progress(steps: Iterable[Any], total: int, title: str) -> Iterable[Any]:
    from tqdm import tqdm

    click.echo(title, err=True)
    return tqdm(steps, total=total, leave=False, disable=not sys.stderr.isatty())
