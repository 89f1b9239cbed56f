"""`fastex predict`."""

import csv
import math
import os
import sys
from typing import TYPE_CHECKING, Any

import click

from fastex.cli.classifying import classifier_option, stored_descriptors_option, tell
from fastex.cli.options import (
    InputCommand,
    channel_axis_option,
    check_output,
    nodata_option,
    one_source,
    overwrite_option,
    range_option,
    threads_option,
)

if TYPE_CHECKING:
    from fastex.learning.prediction import Prediction


@click.command("predict", cls=InputCommand)
@click.argument("reference", metavar="REFERENCE.h5")
@click.argument("sources", metavar="IMAGES...", nargs=-1, required=True)
@click.option("-o", "--out", metavar="FILE.csv", help="Write the CSV here.  [default: standard output]")
@stored_descriptors_option
@classifier_option
@click.option("--masks", metavar="FOLDER", help="Masks of the new images, as for extract.")
@click.option("--regions", metavar="FOLDER", help="Label images of the new images; one line for each region.")
@click.option("--whole-images", is_flag=True, help="Use no masks or regions, though the reference did.")
@click.option(
    "--vote", is_flag=True, help="One line a file: the commonest label of its tiles, regions or pages."
)
@click.option(
    "--scores",
    is_flag=True,
    help="Add the nearest reference row, its distance, and a score that is above 1 for an unusual distance.",
)
@click.option(
    "--plot",
    metavar="FILE.png",
    help="Draw the tiles' labels, or their --scores, over the images.",
)
@range_option
@click.option(
    "--channels",
    metavar="NAMES",
    callback=lambda _, __, text: text and [name.strip() for name in text.split(",")],
    help="The channels that stand for the reference's, in its order, if they have other names.",
)
@channel_axis_option
@nodata_option
@threads_option
@overwrite_option
def command(
    reference: str,
    sources: tuple[str, ...],
    out: str | None,
    descriptors: tuple[str, ...],
    classifier: str | None,
    vote: bool,
    scores: bool,
    plot: str | None,
    threads: int | None,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Label new images from a feature file, as CSV.

    The descriptors and tiles are the reference's, and so are the range, channels and nodata unless they are
    given. IMAGES is any source of extract. An image that fails gets an empty label and a non-zero exit.
    """
    from fastex.learning import panels
    from fastex.learning.new_images import NewImages
    from fastex.learning.prediction import predict
    from fastex.plotting.figures import check_format
    from fastex.storing import load
    from fastex.storing.export import check_csv_name, csv_file

    new = NewImages(load(reference), one_source(sources), **reading)
    for path in filter(None, (out, plot)):
        check_output(path, overwrite, os.path.expanduser(reference), *sources)
    if out:
        check_csv_name(out)
    if plot:
        panels.check_drawable(new.reference)
        check_format(plot)
    result = predict(
        new, descriptors, classifier, scores=scores, threads=threads, progress=sys.stderr.isatty()
    )
    rows = _csv_rows(result.votes() if vote else result, scores)
    if out:
        with csv_file(out, (cell for row in rows for cell in row)) as writer:
            writer.writerows(rows)
    else:
        csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
    tell("Note", result.notes)
    tell("Failed", (f"{name}: {reason}" for name, reason in result.errors.items()))
    if plot:
        tell("Plot", [panels.draw(new, result, scores, plot)])
    if result.errors:
        sys.exit(1)


def _csv_rows(result: "Prediction", scores: bool) -> list[tuple[str, ...]]:
    from fastex.storing.export import as_text

    texts = {"id": result.ids, "label": result.labels, **({"nearest": result.nearest} if scores else {})}
    numbers = {"distance": result.distances, "score": result.scores} if scores else {}
    columns = [list(map(as_text, column.tolist())) for column in texts.values()]
    columns += [
        ["" if math.isnan(value) else f"{value:.4g}" for value in column.tolist()]
        for column in numbers.values()
    ]
    return [(*texts, *numbers), *zip(*columns, strict=True)]
