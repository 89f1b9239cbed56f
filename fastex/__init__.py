"""Fast texture descriptors for image stacks."""

import importlib
from typing import TYPE_CHECKING, Any

from fastex.errors import FastexError as FastexError
from fastex.errors import FastexWarning as FastexWarning
from fastex.version import __version__ as __version__

if TYPE_CHECKING:
    from fastex.descriptors.autocovariance import Autocovariance as Autocovariance
    from fastex.descriptors.base import Descriptor as Descriptor
    from fastex.descriptors.cdp import CDP as CDP
    from fastex.descriptors.cdp import CDSDP as CDSDP
    from fastex.descriptors.cdp import ICDSDP as ICDSDP
    from fastex.descriptors.clbp import CLBP as CLBP
    from fastex.descriptors.curvilinear import CurvilinearIntegral as CurvilinearIntegral
    from fastex.descriptors.gabor import Gabor as Gabor
    from fastex.descriptors.glcm import GLCM as GLCM
    from fastex.descriptors.gldzm import GLDZM as GLDZM
    from fastex.descriptors.glrlm import GLRLM as GLRLM
    from fastex.descriptors.glszm import GLSZM as GLSZM
    from fastex.descriptors.lbp import LBP as LBP
    from fastex.descriptors.letrist import LETRIST as LETRIST
    from fastex.descriptors.local_extrema import LocalExtrema as LocalExtrema
    from fastex.descriptors.local_histogram import LocalHistogram as LocalHistogram
    from fastex.descriptors.lrs import LRS as LRS
    from fastex.descriptors.ltp import LTP as LTP
    from fastex.descriptors.mrelbp import MRELBP as MRELBP
    from fastex.descriptors.ngldm import NGLDM as NGLDM
    from fastex.descriptors.ngtdm import NGTDM as NGTDM
    from fastex.descriptors.var import LBPVAR as LBPVAR
    from fastex.descriptors.var import VAR as VAR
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


def _load(name: str) -> Any:
    if name == "__all__":
        return _public_names()
    if name not in _HOMES and not (name[0].isupper() and name in _public_names()):
        raise AttributeError(f"module 'fastex' has no attribute {name!r}")
    value = getattr(importlib.import_module(f"fastex.{_HOMES.get(name, 'descriptors')}"), name)
    globals()[name] = value
    return value


if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.
    __getattr__ = _load


def __dir__() -> list[str]:
    return [*_public_names(), "__version__"]
