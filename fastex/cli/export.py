"""`fastex export`."""

import os

import click

from fastex.cli.options import check_csv_output, overwrite_option


@click.command("export")
@click.argument("file", metavar="FILE.h5")
@click.argument("target", metavar="[OUT.csv]", required=False)
@click.option("-o", "--out", metavar="OUT.csv", help="The CSV file, named as for the other commands.")
@overwrite_option
def command(file: str, target: str | None, out: str | None, overwrite: bool) -> None:
    """Write a feature file as CSV."""
    if (target and out) or not (out := out or target):
        raise click.UsageError("name one CSV file to write, as in: fastex export features.h5 features.csv")

    from fastex.storing import load
    from fastex.storing.export import export_csv
    from fastex.wording import counted

    table = load(file)
    check_csv_output(out, overwrite, os.path.expanduser(file))
    export_csv(table, out)
    click.echo(f"{out}: {counted(len(table), 'row')} × {len(table.names):,} features")
