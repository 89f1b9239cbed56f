"""Options and arguments that several commands share."""

import os
import warnings
from typing import Any

import click

from fastex.errors import FastexError, FastexWarning

_WORDS = ("auto", "dtype", "each")
_STACKS_AND_MANIFESTS = (".npy", ".h5", ".hdf5", ".csv", ".tsv")
_ALONE = "a stack or a manifest must be the only source"


class InputCommand(click.Command):
    """Deals with options that meet a varying count of words; click's take a fixed count."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        needed = sum(isinstance(parameter, click.Argument) for parameter in self.params)
        source_is_given = not any(word.startswith("-") for word in args[:needed])
        for place in reversed(range(len(args) - 2)):
            if args[place] == "--range" and _is_one_limit(args[place + 1]):
                args[place + 1 : place + 3] = [" ".join(args[place + 1 : place + 3])]
            # After the source, what a shell's pattern adds would pass for more images.
            overlays = args[place] in ("--masks", "--regions") and source_is_given
            if overlays and all(map(os.path.isfile, args[place + 1 : place + 3])):
                raise click.UsageError(f"{args[place]} takes one folder or file, not several files")
        return super().parse_args(ctx, args)


def _is_one_limit(word: str) -> bool:
    limits = word.rpartition("=")[2]
    return limits not in _WORDS and ":" not in limits


def _one_range(text: str) -> Any:
    if text in _WORDS:
        return text
    try:
        low, high = (word if word.endswith("%") else float(word) for word in text.replace(":", " ").split())
    except ValueError:
        raise click.BadParameter(
            f"give two numbers or percentiles, 'auto', 'each' or 'dtype', not {text!r}"
        ) from None
    return low, high


def _parse_range(ctx: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> Any:
    ranges = {name: _one_range(text) for name, _, text in (text.rpartition("=") for text in texts)}
    if len(ranges) < len(texts) or ("" in ranges and len(ranges) > 1):
        raise click.BadParameter("give one range for all channels, or one for each, as in DNA=0:4095")
    return ranges.get("", ranges or None)


def _parse_channels(ctx: click.Context, parameter: click.Parameter, text: str) -> Any:
    names = [name.strip() for name in text.split(",")]
    return text if text in ("luma", "each") else names


def _parse_axis(ctx: click.Context, parameter: click.Parameter, text: str) -> Any:
    return (
        {"auto": "auto", "none": None}[text.lower()]
        if text.lower() in ("auto", "none")
        else click.INT(text, parameter, ctx)
    )


range_option = click.option(
    "--range",
    "value_range",
    multiple=True,
    metavar="LO HI|auto|each",
    callback=_parse_range,
    help="The stored values that span the levels: numbers such as 0 4095 for 12-bit data, or "
    "percentiles such as 2% 98%. auto takes the data set's extremes, and each a row's own. "
    "For one channel, write DNA=0:4095.",
)
channels_option = click.option(
    "--channels",
    default="luma",
    metavar="NAMES|each",
    callback=_parse_channels,
    help="Measure channels apart: each, or names or indices from 0, such as DNA,H2AX."
    "  [default: colour as luma]",
)
channel_axis_option = click.option(
    "--channel-axis",
    default="auto",
    metavar="AXIS|none",
    callback=_parse_axis,
    help="The axis of a stack's channels; or 0 if a plain TIFF's pages are channels.",
)
nodata_option = click.option(
    "--nodata",
    type=float,
    metavar="VALUE",
    help="Leave out pixels of this value, beside what a file declares.",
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


def one_source(sources: tuple[str, ...]) -> str | list[str]:
    """The arguments as a source. A shell's `photos/*` also brings notes and thumbnail caches."""
    from fastex.inputs.formats import is_image_name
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
