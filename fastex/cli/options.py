"""Options and arguments that several commands share."""

import os
import warnings
from typing import Any

import click

from fastex.errors import FastexError, FastexWarning

_WORDS = ("auto", "dtype")
_STACKS_AND_MANIFESTS = (".npy", ".h5", ".hdf5", ".csv", ".tsv")
_ALONE = "a stack or a manifest must be the only source"


class InputCommand(click.Command):
    """Deals with options that meet a varying count of words; click's take a fixed count."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        needed = sum(isinstance(parameter, click.Argument) for parameter in self.params)
        source_is_given = not any(word.startswith("-") for word in args[:needed])
        for place in reversed(range(len(args) - 2)):
            if args[place] == "--range" and args[place + 1] not in _WORDS:
                args[place + 1 : place + 3] = [" ".join(args[place + 1 : place + 3])]
            # After the source, what a shell's pattern adds would pass for more images.
            overlays = args[place] in ("--masks", "--regions") and source_is_given
            if overlays and all(map(os.path.isfile, args[place + 1 : place + 3])):
                raise click.UsageError(f"{args[place]} takes one folder or file, not several files")
        return super().parse_args(ctx, args)


def _parse_range(ctx: click.Context, parameter: click.Parameter, text: str | None) -> Any:
    if text is None or text in _WORDS:
        return text
    try:
        low, high = map(float, text.split())
    except ValueError:
        raise click.BadParameter(f"give two numbers, 'auto' or 'dtype', not {text!r}") from None
    return low, high


range_option = click.option(
    "--range",
    "value_range",
    metavar="LO HI|auto",
    callback=_parse_range,
    help="The values that span the 256 greys, such as 0 4095 for 12-bit data; auto takes the data set's.",
)
threads_option = click.option(
    "--threads", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]"
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace the output if it exists.")


def check_output(path: str, overwrite: bool, *read: str) -> None:
    """Refuse, before any work, a path that holds someone's file or cannot be written."""
    if os.path.exists(path) and (not os.path.isfile(path) or any(_same_file(path, other) for other in read)):
        raise FastexError(f"{path} cannot be replaced: name a new file")
    if os.path.lexists(path) and not overwrite:
        raise FastexError(f"{path} exists: choose another name, or replace it with --overwrite")
    if not os.access(os.path.join(os.path.dirname(os.path.abspath(path)), ""), os.W_OK):
        raise FastexError(f"cannot write {path}: its folder is missing or read-only")


def check_csv_output(path: str, overwrite: bool, *read: str) -> None:
    check_output(path, overwrite, *read)
    if path.lower().endswith((".tsv", ".xls", ".xlsx", ".ods", ".json", ".parquet", ".h5")):
        raise FastexError(f"this writes CSV: end {path} with .csv")


def one_source(sources: tuple[str, ...]) -> str | list[str]:
    """The arguments as a source. A shell's `photos/*` also brings notes and thumbnail caches."""
    from fastex.inputs.sources.listing import is_image_name
    from fastex.wording import first_few

    if len(sources) == 1:
        return sources[0]
    others = {path for path in sources if not is_image_name(path) and os.path.isfile(path)}
    if len(others) == len(set(sources)):
        raise FastexError(f"none of these files is an image; {_ALONE}")
    if passed := sorted(path for path in others if path.lower().endswith(_STACKS_AND_MANIFESTS)):
        warnings.warn(f"passed over {first_few(passed)}: {_ALONE}", FastexWarning, stacklevel=2)
    return [path for path in sources if path not in others]


def _same_file(path: str, other: str) -> bool:
    return os.path.exists(other) and os.path.samefile(path, other)
