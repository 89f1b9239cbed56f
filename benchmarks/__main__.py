"""The benchmark commands."""

from importlib.util import find_spec
from pathlib import Path

import click

from benchmarks import gate, history, report, revisions, runs, scaling
from benchmarks.topics import TOPICS
from fastex.descriptors import REGISTRY, parse
from fastex.errors import FastexError

SECONDS_PER_ROW = 0.3
SELECT_HELP = f"Only the rows that match, as in pytest -k, by name or topic: {', '.join(TOPICS)}."

select_option = click.option("-k", "select", default="", help=SELECT_HELP)
passes_option = click.option(
    "--passes", default=3, type=click.IntRange(1), show_default=True, help="Keep the best of so many."
)
out_option = click.option(
    "--out", default=".benchmarks", type=click.Path(file_okay=False, path_type=Path), show_default=True
)


@click.group(invoke_without_command=True)
@select_option
@passes_option
@click.option("--peers/--no-peers", default=True, help="Time the installed peers too.")
@click.option(
    "--peers-in",
    "pythons",
    multiple=True,
    metavar="PYTHON",
    type=click.Path(exists=True, dir_okay=False, executable=True, path_type=Path),
    help="Another environment to time the peers in; repeat for more. A peer's best time counts.",
)
@out_option
@click.pass_context
def main(
    context: click.Context, select: str, passes: int, peers: bool, pythons: tuple[Path, ...], out: Path
) -> None:
    """Time every row, print the tables, and write speed.md, speed.json and speed.png to the folder OUT."""
    if context.invoked_subcommand:
        return
    out.mkdir(parents=True, exist_ok=True)
    tests = [runs.SUITE] if peers else [runs.UNIT_ROW, runs.FASTEX_ROWS]
    timings: runs.Timings = {}
    for index in range(passes):
        click.echo(f"pass {index + 1} of {passes}", err=True)
        # Following the link would leave the virtual environment, so the path is only made absolute.
        elsewhere = [
            runs.measure([runs.PEER_ROWS], select, SECONDS_PER_ROW, python=str(python.absolute()))
            for python in pythons
        ]
        here = runs.measure(tests, select and f"({select}) or test_unit", SECONDS_PER_ROW)
        timings = runs.fastest([timings, here, *elsewhere])
    if not (rows := report.records(timings, runs.vectors())):
        raise click.ClickException(f"no row matches {select!r}")
    caption = runs.caption()
    if unit := timings.get(report.UNIT_KEY):
        caption += f"; H = {unit.seconds_per_image * 1e6:.2f} µs"
    text = f"{report.tables(rows)}\n\n{caption}\n"
    click.echo(text)
    (out / "speed.md").write_text(text, encoding="utf-8")
    runs.save(out / "speed.json", timings, rows)
    if (descriptors := [row for row in rows if row["topic"] == "descriptors"]) and find_spec("matplotlib"):
        report.chart(descriptors, caption, out / "speed.png")
    if peers and (absent := report.absent_peers(timings)):
        click.echo(f"peers not installed or not chosen: {'; '.join(absent)}", err=True)
    click.echo(f"saved in {out}", err=True)


@main.command("gate")
@click.argument("base")
@select_option
@click.option("--threshold", default=15.0, show_default=True, help="The slowdown that fails, in per cent.")
@click.option(
    "--json", "json_path", type=click.Path(dir_okay=False, path_type=Path), help="A file for the verdicts."
)
def gate_command(base: str, select: str, threshold: float, json_path: Path | None) -> None:
    """Fail if a row is slower than in BASE, a saved speed.json or a git revision."""
    gate.run(base, select, threshold / 100, json_path)


@main.command("history")
@click.argument("names", metavar="REVISIONS...", nargs=-1, required=True)
@click.option("-k", "select", default="descriptors", show_default=True, help=SELECT_HELP)
@passes_option
@out_option
def history_command(names: tuple[str, ...], select: str, passes: int, out: Path) -> None:
    """Time git REVISIONS, oldest first, and write history.md, .json and .png to the folder OUT."""
    history.run([revisions.find(name) for name in names], select, passes, out)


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
