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
    check_csv_output,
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
@range_option
@threads_option
@overwrite_option
def command(
    reference: str,
    sources: tuple[str, ...],
    out: str | None,
    vote: bool,
    scores: bool,
    overwrite: bool,
    **options: Any,
) -> None:
    """Label new images from a labelled feature file, as CSV.

    The descriptors, channels and tiles are the reference's, and so is the grey range unless --range is given.
    IMAGES is any source of extract. An image that fails gets an empty label and a non-zero exit.
    """
    from fastex.learning.prediction import predict
    from fastex.storing import load
    from fastex.storing.export import csv_file

    table = load(reference)
    if out:
        check_csv_output(out, overwrite, os.path.expanduser(reference), *sources)
    result = predict(table, one_source(sources), scores=scores, progress=sys.stderr.isatty(), **options)
    rows = _csv_rows(result.votes() if vote else result, scores)
    if out:
        with csv_file(out, (cell for row in rows for cell in row)) as writer:
            writer.writerows(rows)
    else:
        csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
    tell("Note", result.notes)
    tell("Failed", (f"{name}: {reason}" for name, reason in result.errors.items()))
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
