"""The benchmark commands."""

from importlib.util import find_spec
from pathlib import Path

import click

from benchmarks import gate, report, runs, scaling
from fastex.descriptors import REGISTRY, parse
from fastex.errors import FastexError

SECONDS_PER_ROW = 0.3

select_option = click.option("-k", "select", default="", help="Only the rows that match, as in pytest -k.")


@click.group(invoke_without_command=True)
@select_option
@click.option(
    "--passes", default=3, type=click.IntRange(1), show_default=True, help="Keep the best of so many."
)
@click.option("--peers/--no-peers", default=True, help="Time the installed peers too.")
@click.option(
    "--out", default=".benchmarks", type=click.Path(file_okay=False, path_type=Path), show_default=True
)
@click.pass_context
def main(context: click.Context, select: str, passes: int, peers: bool, out: Path) -> None:
    """Time every row, print the table, and write speed.md, speed.json and speed.png to the folder OUT."""
    if context.invoked_subcommand:
        return
    out.mkdir(parents=True, exist_ok=True)
    tests = [runs.SUITE] if peers else [f"{runs.SUITE}::test_unit", runs.FASTEX_ROWS]
    timings: runs.Timings = {}
    for index in range(passes):
        click.echo(f"pass {index + 1} of {passes}", err=True)
        measured = runs.measure(tests, select and f"({select}) or test_unit", SECONDS_PER_ROW)
        timings = runs.fastest([timings, measured])
    if not (rows := report.records(timings)):
        raise click.ClickException(f"no row matches {select!r}")
    caption = "{images} images; {processor} (target {target}); Python {python}, Numba {numba}"
    caption = caption.format(**runs.conditions())
    if unit := timings.get(("H", "cv2.calcHist")):
        caption += f"; H = {unit.seconds_per_image * 1e6:.2f} µs"
    text = f"{report.table(rows)}\n\n{caption}\n"
    click.echo(text)
    (out / "speed.md").write_text(text, encoding="utf-8")
    runs.save(out / "speed.json", timings, rows)
    if (descriptors := [row for row in rows if row["is_descriptor"]]) and find_spec("matplotlib"):
        report.chart(descriptors, caption, out / "speed.png")
    click.echo(f"saved in {out}", err=True)


@main.command("gate")
@click.argument("base")
@select_option
@click.option("--threshold", default=15.0, show_default=True, help="The slowdown that fails, in per cent.")
def gate_command(base: str, select: str, threshold: float) -> None:
    """Fail if a row is slower than in BASE, a saved speed.json or a git revision."""
    gate.run(base, select, threshold / 100)


@main.command("scaling")
@click.argument("sections", nargs=-1, type=click.Choice(list(scaling.SECTIONS)))
@click.option("-d", "specs", multiple=True, help="A descriptor; repeat for more. Default: all.")
def scaling_command(sections: tuple[str, ...], specs: tuple[str, ...]) -> None:
    """Measure other sizes, contents, threads, memory and start-up: the named sections, or all."""
    try:
        specs = tuple(repr(parse(spec)).removesuffix("()") for spec in specs or REGISTRY)
    except FastexError as error:
        raise click.ClickException(str(error)) from error
    for name in sections or scaling.SECTIONS:
        section = scaling.SECTIONS[name]
        click.echo(f"## {name.capitalize()}\n\n{section.__doc__}\n")
        click.echo(f"{section(specs)}\n")


if __name__ == "__main__":
    main()
