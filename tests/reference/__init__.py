"""Slow float64 definitions of every descriptor. They import nothing of fastex, so that they can judge it.

Each definition takes a float image that is NaN outside the mask. NaN spreads through whatever reads such a
pixel, so the pairs, windows and centres that count are those left finite.
"""

from . import cooccurrence, families, filters, patterns, statistics
from .pixels import crop_to_mask

DEFINITIONS = {
    "Autocovariance": statistics.autocovariance,
    "CDP": patterns.cdp,
    "CDSDP": patterns.cdsdp,
    "CLBP": patterns.clbp,
    "CurvilinearIntegral": statistics.curvilinear_integral,
    "GLCM": cooccurrence.glcm,
    "GLDZM": families.gldzm,
    "GLRLM": families.glrlm,
    "GLSZM": families.glszm,
    "Gabor": filters.gabor,
    "ICDSDP": patterns.icdsdp,
    "LBP": patterns.lbp,
    "LBPVAR": patterns.lbpvar,
    "LETRIST": filters.letrist,
    "LRS": patterns.lrs,
    "LTP": patterns.ltp,
    "LocalExtrema": statistics.local_extrema,
    "LocalHistogram": statistics.local_histogram,
    "MRELBP": filters.mrelbp,
    "NGLDM": families.ngldm,
    "NGTDM": families.ngtdm,
    "VAR": patterns.var,
}
CODES = {"CDP": patterns.cdp_codes, "LBP": patterns.lbp_codes, "LRS": patterns.lrs_codes}


def describe(kind, image, mask=None, **parameters):
    """The feature row of one uint8 image, NaN where there is nothing to count."""
    return DEFINITIONS[kind](crop_to_mask(image, mask), **parameters)


def codes(kind, image, **parameters):
    """The code of every centre inside the border."""
    return CODES[kind](crop_to_mask(image, None), **parameters)


def glcm_matrix(image, mask=None, *, levels=256, distances=(1,), offsets=None):
    """Symmetric pair counts, (offsets, levels, levels)."""
    return cooccurrence.matrices(crop_to_mask(image, mask), levels, distances, offsets)
