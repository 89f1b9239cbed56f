"""Options that several commands share."""

from typing import Any

import click

_WORDS = ("auto", "dtype")


class RangeCommand(click.Command):
    """Lets `range_option` take two numbers or one word; click's options take a fixed count."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for place in reversed(range(len(args) - 2)):
            if args[place] == "--range" and args[place + 1] not in _WORDS:
                args[place + 1 : place + 3] = [" ".join(args[place + 1 : place + 3])]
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
