"""Fast texture descriptors for image stacks."""

import importlib
from typing import TYPE_CHECKING, Any

from fastex.errors import FastexError as FastexError
from fastex.errors import FastexWarning as FastexWarning
from fastex.version import __version__ as __version__

if TYPE_CHECKING:
    from fastex.descriptors import *  # noqa: F403
    from fastex.engine.distance import chi_square as chi_square
    from fastex.extraction import extract as extract
    from fastex.extraction import regions as regions
    from fastex.learning.fused import FusedNeighbors as FusedNeighbors
    from fastex.learning.neighbors import ChiSquareNeighbors as ChiSquareNeighbors
    from fastex.learning.transformer import TextureFeatures as TextureFeatures
    from fastex.storing import Table as Table
    from fastex.storing import load as load

# Names load on first use, so that `fastex --help` needs no Numba and a descriptor no scikit-learn.
_HOMES = {
    "ChiSquareNeighbors": "learning.neighbors",
    "FusedNeighbors": "learning.fused",
    "Table": "storing",
    "TextureFeatures": "learning.transformer",
    "chi_square": "engine.distance",
    "extract": "extraction",
    "load": "storing",
    "regions": "extraction",
}


def _public_names() -> list[str]:
    descriptors = importlib.import_module("fastex.descriptors").REGISTRY
    return ["FastexError", "FastexWarning", "Descriptor", *_HOMES, *descriptors]


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return _public_names()
    if name not in _HOMES and not (name[0].isupper() and name in _public_names()):
        raise AttributeError(f"module 'fastex' has no attribute {name!r}")
    value = getattr(importlib.import_module(f"fastex.{_HOMES.get(name, 'descriptors')}"), name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return [*_public_names(), "__version__"]
