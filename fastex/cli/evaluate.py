"""`fastex evaluate`."""

import json
import os
from typing import TYPE_CHECKING

import click

from fastex.cli.classifying import classifier_option, seed_option, stored_descriptors_option, tell
from fastex.cli.options import check_output, overwrite_option, threads_option
from fastex.wording import printable

if TYPE_CHECKING:
    from collections.abc import Iterable

    from fastex.learning.evaluation import Trial
    from fastex.learning.splits import Protocol


@click.command("evaluate")
@click.argument("file", metavar="FILE.h5")
@stored_descriptors_option
@classifier_option
@click.option(
    "--folds", type=click.IntRange(min=2), metavar="K", help="Cross-validate in K stratified folds."
)
@click.option(
    "--train-fraction",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Train on this random share of each class, such as 0.4, and test on the rest.",
)
@click.option(
    "--repeats", type=click.IntRange(min=1), metavar="N", help="Draws of --train-fraction.  [default: 5]"
)
@click.option(
    "--groups",
    metavar="COLUMN",
    help="Keep rows with one value in this manifest column, such as a patient, on one side of each split.",
)
@seed_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
@click.option(
    "--plot",
    is_flag=False,
    flag_value="confusion.png",
    metavar="[FILE]",
    help="Draw the last row's confusion matrix, to confusion.png unless a file is named.",
)
@threads_option
@overwrite_option
def command(
    file: str,
    descriptors: tuple[str, ...],
    classifier: str | None,
    folds: int | None,
    train_fraction: float | None,
    repeats: int | None,
    groups: str | None,
    seed: int,
    as_json: bool,
    plot: str | None,
    threads: int | None,
    overwrite: bool,
) -> None:
    """Measure how well each descriptor tells the classes apart.

    Uses the file's stored split if it has one, else 5-fold stratified cross-validation. Tiles, regions and
    pages of one image stay on one side of a split. The balanced accuracy counts each class equally.
    """
    if folds and train_fraction:
        raise click.UsageError("give --folds or --train-fraction, not both")
    if repeats and not train_fraction:
        raise click.UsageError("--repeats counts the draws of --train-fraction: give that too")

    from fastex.learning import splits
    from fastex.learning.evaluation import evaluate
    from fastex.learning.samples import labelled_samples
    from fastex.plotting.confusion import confusion_figure
    from fastex.plotting.figures import check_format
    from fastex.storing import load

    table = load(file)
    if plot:
        check_format(plot)
        check_output(plot, overwrite, os.path.expanduser(file))
    samples = labelled_samples(table, descriptors, groups)
    if train_fraction:
        protocol = splits.random_shares(samples, train_fraction, repeats or 5, seed)
    elif folds:
        protocol = splits.cross_validation(samples, folds, seed)
    else:
        protocol = splits.default_protocol(samples, seed)
    tell("Note", protocol.samples.notes)
    trials = (_print_json if as_json else _print_table)(protocol, evaluate(protocol, classifier, threads))
    if plot:
        last = trials[-1]
        confusion_figure(*last.confusion(), f"{last.name}, {last.classifier}: {last.accuracy:.2f}%").savefig(
            plot
        )
        tell("Confusion matrix", [plot])


def _print_json(protocol: "Protocol", pending: "Iterable[Trial]") -> list["Trial"]:
    trials = list(pending)
    report = {
        "protocol": protocol.description,
        "groups": protocol.samples.grouped_by,
        "rows": len(protocol.samples.labels),
        "classes": protocol.samples.classes.tolist(),
        "notes": protocol.samples.notes,
        "results": [trial.summary() for trial in trials],
    }
    click.echo(json.dumps(report, indent=2))
    return trials


def _print_table(protocol: "Protocol", pending: "Iterable[Trial]") -> list["Trial"]:
    samples = protocol.samples
    width = max(len("descriptor"), *map(len, samples.specs))
    spread = "standard deviation" if len(protocol.splits) > 1 else "standard error"
    grouping = "" if samples.grouped_by == "image" else f", split by {printable(samples.grouped_by)}"
    click.echo(
        f"{len(samples.labels):,} rows in {len(samples.classes):,} classes; {protocol.description}{grouping}"
    )
    click.echo(f"{'descriptor':<{width}}  columns  classifier  accuracy ± {spread}  balanced")
    trials = []
    for trial in pending:
        click.echo(
            f"{trial.name:<{width}}  {trial.columns:>7}  {trial.classifier:<10}  "
            f"{trial.accuracy:>7.2f}% ± {trial.spread:<{len(spread)}.2f}  {trial.balanced_accuracy:>7.2f}%"
        )
        trials.append(trial)
    return trials
