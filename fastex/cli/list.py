"""`fastex list`."""

import click


@click.command("list")
def command() -> None:
    """List the descriptors, their parameters and the presets."""
    from fastex.descriptors import PRESETS, REGISTRY

    for name, kind in REGISTRY.items():
        descriptor = kind()
        rows, columns = descriptor.min_size
        summary = (kind.__doc__ or "").strip().partition("\n")[0]
        click.echo(f"{click.style(name, bold=True)}: {summary}")
        click.echo(f"    {descriptor.full_spec}")
        click.echo(f"    {len(descriptor.names)} columns; images from {rows}×{columns}")
    click.echo("\nPresets")
    for name, members in PRESETS.items():
        click.echo(f"    {name}: {', '.join(repr(member).removesuffix('()') for member in members)}")
