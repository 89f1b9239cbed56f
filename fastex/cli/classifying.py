"""What the commands that classify share."""

from collections.abc import Iterable

import click

classifier_option = click.option(
    "--classifier",
    type=click.Choice(["nn", "fused", "svm"]),
    help="Chi-square nearest neighbour, the nearest over whitened histograms, or a tuned RBF SVM."
    "  [default: nn for one histogram, fused for several, else svm]",
)
stored_descriptors_option = click.option(
    "-d",
    "--descriptor",
    "descriptors",
    multiple=True,
    metavar="SPEC",
    help="Use only this descriptor of the file; repeat it for more.  [default: all]",
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Seeds the random splits.  [default: 0]",
)


def tell(prefix: str, lines: Iterable[str]) -> None:
    """Print beside the results, which stay clean for a pipe."""
    from fastex.wording import printable

    for line in lines:
        click.echo(printable(f"{prefix}: {line}"), err=True)
