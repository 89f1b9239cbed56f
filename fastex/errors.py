"""The errors and warnings that fastex raises on purpose."""

import importlib
from types import ModuleType


class FastexError(ValueError):
    """Bad input or settings. The message is one line that names the cause and the way out."""


class FastexWarning(UserWarning):
    """The result follows the settings, but is probably not what was meant."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say what to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise FastexError(
            f"this needs {package} (fastex's '{extra}' extra): pip install {package}"
        ) from error
