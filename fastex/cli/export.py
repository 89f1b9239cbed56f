"""`fastex export`."""

import os

import click

from fastex.cli.options import check_output, overwrite_option


@click.command("export")
@click.argument("file", metavar="FILE.h5")
@click.argument("target", metavar="[OUT]", required=False)
@click.option("-o", "--out", metavar="OUT", help="The file to write, named as for the other commands.")
@click.option("--float32", is_flag=True, help="Keep about 7 digits of each feature, for half the size.")
@overwrite_option
def command(file: str, target: str | None, out: str | None, float32: bool, overwrite: bool) -> None:
    """Write a feature file as CSV or Parquet.

    OUT ends with .csv, .csv.gz or .parquet. Parquet keeps all text as it is. In CSV, a cell that a
    spreadsheet would run as a formula gets a leading apostrophe.
    """
    if (target and out) or not (out := out or target):
        raise click.UsageError("name one file to write, as in: fastex export features.h5 features.csv")

    from fastex.storing import load
    from fastex.storing.export import check_csv_name, export_csv, export_parquet, is_parquet_name
    from fastex.wording import counted

    table, path = load(file), os.path.expanduser(out)
    check_output(path, overwrite, os.path.expanduser(file))
    summary = f"{out}: {counted(len(table), 'row')} × {len(table.names):,} features"
    if is_parquet_name(path):
        export_parquet(table, path, float32)
    else:
        check_csv_name(path, ".csv, .csv.gz or .parquet")
        if changed := export_csv(table, path, float32):
            summary += f"; {counted(changed, 'cell')} that a spreadsheet would run got a leading apostrophe"
    click.echo(summary)
