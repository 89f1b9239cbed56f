"""Seeded parameters, images and masks for the property tests."""

import zlib

import numpy as np
from scipy import ndimage

from tests.reference.cooccurrence import SETS

CONTENTS = ("noise", "texture", "two-valued", "ramp", "flat", "faint")
MEASURES = (*SETS["ibsi"].split(), "energy")
FAMILIES = ("GLRLM", "GLSZM", "GLDZM", "NGTDM", "NGLDM")
RADII = (1, 1, 1.1, 1.5, 2, 2, 2**0.5, 2.75, 3, 5)


def seeded(*words):
    return np.random.default_rng(zlib.crc32(repr(words).encode()))


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def some(rng, choices, most):
    return tuple(choices[i] for i in rng.permutation(len(choices))[: rng.integers(1, most + 1)])


def ring(rng, points=(4, 5, 7, 8, 8, 9, 12, 16, 17, 24, 31, 32)):
    return {"points": pick(rng, *points), "radius": pick(rng, *RADII)}


def even_ring(rng):
    return ring(rng, (4, 6, 8, 10, 16, 18, 24)) | {"threshold": pick(rng, 0, 0, 1, 2.5, 15, 255)}


def lbp(rng):
    mapping = pick(rng, "riu2", "riu2", "u2", "ri", "none")
    return (ring(rng) if "u2" in mapping else ring(rng, (4, 5, 8, 9, 13, 16))) | {"mapping": mapping}


def family(rng):
    return {"levels": pick(rng, 2, 3, 8, 15, 16, 100, 255, 256)}


def glcm(rng):
    offsets = ((0, 1), (0, -2), (1, 0), (-3, 0), (2, 2), (-1, 4), (5, -3), (-2, -1))
    return {
        "levels": pick(rng, 2, 3, 8, 32, 100, 255, 256),
        "measures": pick(rng, "haralick", MEASURES, some(rng, MEASURES, 3)),
        **pick(rng, {"distances": some(rng, (1, 2, 3, 7), 3)}, {"offsets": some(rng, offsets, 5)}),
        **pick(rng, {}, {"pool": "mean"}, {"pool": "merged"}),
        **pick(rng, {}, {"first_level": 1}),
    }


def gabor(rng):
    return {
        "wavelengths": some(rng, (2, 2.5, 4, 7, 16), 3),
        "orientations": pick(rng, 1, 2, 3, 4, 6, 8),
        "size": pick(rng, 3, 5, 9, 17, 23),
        "sigma_ratio": pick(rng, 0.3, 0.56, 1),
    }


PARAMETERS = dict.fromkeys(FAMILIES, family) | {
    "Autocovariance": lambda rng: {"max_radius": pick(rng, 1, 2, 5, 13, 40)},
    "CDP": even_ring,
    "CDSDP": lambda rng: even_ring(rng) | {"invariant": pick(rng, False, True)},
    "CLBP": ring,
    "GLCM": glcm,
    "GLRLM": lambda rng: family(rng) | {"pool": pick(rng, None, "mean", "merged")},
    "Gabor": gabor,
    "ICDSDP": lambda rng: even_ring(rng) | {"invariant": pick(rng, False, True)},
    "LBP": lbp,
    "LBPVAR": lambda rng: ring(rng) | {"bins": pick(rng, 2, 7, 16, 256)},
    "LETRIST": lambda rng: {"shrink": pick(rng, 1, 1.5, 2)},
    "LRS": lambda rng: {
        "distances": some(rng, (1, 2, 3, 4, 9), 3),
        "tolerance": pick(rng, 0, 1, 7, 200, 255),
    },
    "LTP": lambda rng: ring(rng) | {"threshold": pick(rng, 0, 1, 2.5, 5, 100, 255)},
    "LocalExtrema": lambda rng: {"threshold": pick(rng, 0, 1, 4, 7, 100, 255)},
    "LocalHistogram": lambda rng: {"window": pick(rng, 2, 3, 7, 16, 17, 30)},
    "VAR": lambda rng: ring(rng) | {"bins": pick(rng, 2, 7, 100, 128, 256)},
}


def settings(kind, rng, count):
    """The defaults, then drawn parameters. A descriptor without a recipe repeats its defaults."""
    recipe = PARAMETERS.get(kind, lambda rng: {})
    return [{}, *(recipe(rng) for _ in range(count - 1))]


def image(rng, shape, content="texture"):
    if content == "noise":
        return rng.integers(0, 256, shape, np.uint8)
    if content == "two-valued":
        return np.where(rng.random(shape) < 0.4, *pick(rng, (0, 255), (17, 22), (255, 254))).astype(np.uint8)
    if content == "ramp":
        row, column = np.indices(shape)[-2:]
        return ((18 + row * rng.integers(-2, 3) + column * rng.integers(1, 4)) % 256).astype(np.uint8)
    if content == "flat":
        return np.full(shape, pick(rng, 0, 1, 137, 255), np.uint8)
    if content == "faint":
        return rng.integers(251, 255, shape, np.uint8)
    return np.clip(128 + 170 * ndimage.gaussian_filter(rng.normal(size=shape), 1.2), 0, 255).astype(np.uint8)


def mask(rng, shape):
    """A box off the image's edges, less one corner and two small holes near its rim."""
    rows, columns = shape
    inside = np.zeros(shape, bool)
    inside[rng.integers(3) : rows - rng.integers(3), rng.integers(3) : columns - rng.integers(3)] = True
    inside[np.add(*np.indices(shape)) < min(shape) // 3] = False
    inside[rows - 1 - rows // 8, rng.integers(columns)] = False
    top = rng.integers(rows)
    inside[top : top + 2, columns // 10 : columns // 10 + 3] = False
    return inside


def roomy_shape(rng, descriptor):
    """Odd sides with room for a mask to leave something to count."""
    return tuple(max(side, 25) + int(rng.integers(14, 30)) | 1 for side in descriptor.min_masked_size)
