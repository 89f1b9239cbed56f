"""The command line. Each command is `command` in the module of its name."""

import contextlib
import importlib
import os
import sys
import warnings
from typing import Any

import click

from fastex.errors import FastexError, FastexWarning
from fastex.version import __version__

_COMMANDS = ("extract", "info", "export", "evaluate", "predict", "map", "list", "reproduce", "demo")
_WITHOUT_KERNELS = ("info", "export", "list")


class _Commands(click.Group):
    def main(self, args: Any = None, *others: Any, **options: Any) -> Any:
        if args is None and os.name == "nt":  # click would turn a glob into a list, which cannot be resumed
            args = [os.path.expanduser(word) for word in sys.argv[1:]]
        return super().main(args, *others, **options)

    def list_commands(self, ctx: click.Context) -> Any:
        return [*_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"fastex.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta["asks for help"] = not {"-h", "--help"}.isdisjoint(ctx.args)
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(" ".join(error.format_message().split())) from error  # without the usage
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone
        except (FastexError, OSError, MemoryError) as error:
            raise click.ClickException(" ".join(str(error).splitlines()) or "out of memory") from error


def _say_compiling() -> None:
    from tqdm import tqdm

    tqdm.write("Compiling kernels (first use only)...", sys.stderr)  # above a progress bar, not across it


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fastex")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Fast texture features: images in, HDF5 out."""
    with contextlib.suppress(AttributeError):  # a console that lacks a character must not end a run
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    ctx.with_resource(warnings.catch_warnings(action="always", category=FastexWarning))
    warnings.showwarning = _show_warning
    if ctx.invoked_subcommand not in _WITHOUT_KERNELS and not ctx.meta["asks for help"]:
        from fastex.engine.runtime import without_host
        from fastex.engine.threads import on_compile

        ctx.with_resource(without_host())
        ctx.with_resource(on_compile(_say_compiling))
