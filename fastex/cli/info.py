"""`fastex info`."""

import os

import click


@click.command("info")
@click.argument("file", metavar="FILE.h5")
def command(file: str) -> None:
    """Show what a feature file holds, or how far its run has got."""
    from fastex.storing import load
    from fastex.storing.journal import Journal
    from fastex.wording import counted, printable

    file = os.path.expanduser(file)
    if progress := Journal(file).progress():
        click.echo(f"{'unfinished':<12} {progress}; if the run has stopped, the same command resumes it")
        if not os.path.exists(file):
            return
    table = load(file)
    for topic, fact in table.facts().items():
        click.echo(f"{topic:<12} {printable(fact)}")
    for key, reason in table.errors.items():
        click.echo(printable(f"  {key}: {reason}"))
    if len(cautions := table.cautions.by_message()) > 1:  # the facts have shown the first
        click.echo("Cautions:")
        for message, (key, count) in cautions.items():
            others = f" and {counted(count - 1, 'other row')}" if count > 1 else ""
            click.echo(printable(f"  {key}{others}: {message}"))
