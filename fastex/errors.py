"""The errors and warnings that fastex raises on purpose."""

import contextlib
import importlib
import inspect
import os
import warnings
from types import ModuleType


class FastexError(ValueError):
    """Bad input or settings. The message is one line that names the cause and the way out.

    Examples
    --------
    >>> try:
    ...     fx.LBP(points=2)
    ... except fx.FastexError as error:
    ...     print(error)
    LBP: points must be a number from 4 to 32, not 2
    """


class FastexWarning(UserWarning):
    """The result follows the settings, but is probably not what was meant.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=fx.FastexWarning):  # Stop at any doubt.
    ...     row = fx.LBP()(np.zeros((8, 8), np.uint8))
    """


def warn(message: str) -> None:
    """Give a `FastexWarning` at the line that called into fastex."""
    package, frame, level = os.path.dirname(__file__) + os.sep, inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith((package, contextlib.__file__)):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FastexWarning, stacklevel=level)


def import_extra(module: str, extra: str, package: str | None = None) -> ModuleType:
    """Import an optional dependency, or say what to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = package or module.partition(".")[0]
        raise FastexError(
            f"this needs {package} (fastex's '{extra}' extra): pip install {package}"
        ) from error
