"""Starting a figure, without pyplot so that it needs no display."""

import os
from typing import Any

from fastex.errors import FastexError, import_extra


def check_format(path: str) -> None:
    """Refuse a name that matplotlib cannot write, or to which it would add an extension."""
    if os.path.splitext(path)[1][1:].lower() not in new_figure(1, 1).canvas.get_supported_filetypes():
        raise FastexError(f"cannot draw to {path}: end the name with .png, .svg or .pdf")


def new_figure(width: float, height: float) -> Any:
    return import_extra("matplotlib.figure", "plot").Figure((width, height), dpi=130, layout="constrained")
