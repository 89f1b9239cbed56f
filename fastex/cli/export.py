"""`fastex export`."""

import os

import click

from fastex.cli.options import check_output, overwrite_option


@click.command("export")
@click.argument("file")
@click.argument("out", metavar="OUT.csv")
@overwrite_option
def command(file: str, out: str, overwrite: bool) -> None:
    """Write a feature file as CSV."""
    from fastex.storing import load
    from fastex.storing.export import export_csv

    table = load(file)
    check_output(out, overwrite, os.path.expanduser(file))
    export_csv(table, out)
    click.echo(f"{out}: {len(table):,} rows × {len(table.names):,} features")
