"""What the commands that classify share."""

import os
from collections.abc import Iterable

import click

from fastex.errors import FastexError

classifier_option = click.option(
    "--classifier",
    type=click.Choice(["nn", "svm"]),
    help="Chi-square nearest neighbour, or a tuned RBF SVM.  [default: nn for histograms, else svm]",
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


def check_output(path: str, overwrite: bool, read: str) -> None:
    """Refuse, before any work, a path that holds someone's file or cannot be written."""
    if os.path.exists(path) and (not os.path.isfile(path) or os.path.samefile(path, read)):
        raise FastexError(f"{path} cannot be replaced: name a new file")
    if os.path.lexists(path) and not overwrite:
        raise FastexError(f"{path} exists: choose another name, or replace it with --overwrite")
    if not os.access(os.path.join(os.path.dirname(os.path.abspath(path)), ""), os.W_OK):
        raise FastexError(f"cannot write {path}: its folder is missing or read-only")


def one_source(sources: tuple[str, ...]) -> str | list[str]:
    """The arguments as a source. A shell's `photos/*` also brings notes and thumbnail caches."""
    from fastex.reading.listing import is_image_name

    if len(sources) == 1:
        return sources[0]
    return [path for path in sources if is_image_name(path) or not os.path.isfile(path)]


def tell(prefix: str, lines: Iterable[str]) -> None:
    """Print beside the results, which stay clean for a pipe."""
    from fastex.storing.table import printable

    for line in lines:
        click.echo(printable(f"{prefix}: {line}"), err=True)
