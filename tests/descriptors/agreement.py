"""How close a feature row must be to its definition."""

import itertools
from unittest import mock

import numpy as np

from fastex.descriptors import REGISTRY
from tests import reference
from tests.descriptors.draws import FAMILIES

DECIDED_IN_INTEGERS = {"CDP", "LBP", "LRS", "LTP"}
HISTOGRAM_TOLERANCE = 0.002
TOLERANCES = {"GLCM": (1e-7, 1e-5), **dict.fromkeys(FAMILIES, (1e-10, 1e-13))}


def histograms(descriptor):
    """The columns of each histogram in a row."""
    kind, width = type(descriptor).__name__, len(descriptor.names)
    if kind == "ICDSDP":
        return [slice(0, 2 ** (descriptor.points // 2))]
    if not descriptor.is_histogram:
        return []
    size = {"LRS": 81, "LTP": width // 2, "MRELBP": 200, "LETRIST": 144}.get(kind, width)
    return [slice(*ends) for ends in itertools.pairwise([*range(0, width, size), width])]


def assert_close(descriptor, found, expected, histogram_tolerance=HISTOGRAM_TOLERANCE, note=""):
    note = f"{descriptor!r} {note}"
    assert found.dtype == np.float64, note
    assert found.shape == expected.shape == (len(descriptor.names),), note
    np.testing.assert_array_equal(np.isnan(found), np.isnan(expected), f"NaN differs: {note}")
    plain = np.ones(len(found), bool)
    for columns in histograms(descriptor):
        plain[columns] = False
        assert np.nansum(np.abs(found - expected)[columns]) <= histogram_tolerance, note
    relative, absolute = TOLERANCES.get(type(descriptor).__name__, (1e-4, 1e-5))
    np.testing.assert_allclose(found[plain], expected[plain], relative, absolute, err_msg=note)


def near_ties(kind, image, mask, parameters):
    """How far the row moves with the comparisons that are no true ties, yet close enough to count as such."""
    rows = []
    for tolerance in (1e-9, 0.00025):
        with mock.patch.object(reference.pixels, "TIE", tolerance):
            rows.append(reference.describe(kind, image, mask, **parameters))
    return np.nansum(np.abs(rows[0] - rows[1]))


def assert_matches_reference(kind, parameters, image, mask=None, note=""):
    descriptor = REGISTRY[kind](**parameters)
    found, expected = descriptor(image, mask), reference.describe(kind, image, mask, **parameters)
    tolerance = 1e-10
    if kind not in DECIDED_IN_INTEGERS:
        # On a tiny image, two pixels in another bin weigh more than the usual tolerance.
        tolerance = max(HISTOGRAM_TOLERANCE, 4 / max(9, image.size if mask is None else mask.sum()))
    if histograms(descriptor) and np.nansum(np.abs(found - expected)) > tolerance:
        tolerance += 2 * near_ties(kind, image, mask, parameters)
    assert_close(descriptor, found, expected, tolerance, f"on {image.shape} {note}")
    return found
