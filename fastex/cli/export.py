"""`fastex export`."""

import os

import click

from fastex.cli.options import overwrite_option
from fastex.errors import FastexError


@click.command("export")
@click.argument("file")
@click.argument("out", metavar="OUT.csv")
@overwrite_option
def command(file: str, out: str, overwrite: bool) -> None:
    """Write a feature file as CSV."""
    from fastex.storing import load
    from fastex.storing.export import export_csv

    table = load(file)
    if os.path.exists(out):
        if not os.path.isfile(out) or os.path.samefile(file, out):
            raise FastexError(f"{out} cannot be replaced: name a new CSV file")
        if not overwrite:
            raise FastexError(f"{out} exists: choose another name, or replace it with --overwrite")
    export_csv(table, out)
    click.echo(f"{out}: {len(table):,} rows × {len(table.names):,} features")
