"""Every registered descriptor against its slow definition."""

import numpy as np
import pytest

from fastex.descriptors import REGISTRY
from fastex.errors import FastexError
from tests import reference
from tests.descriptors import draws
from tests.descriptors.agreement import assert_matches_reference

# Some drawn images are faint on purpose.
pytestmark = pytest.mark.filterwarnings("ignore:.*as if they were levels already")

every_kind = pytest.mark.parametrize("kind", REGISTRY)


def test_registry_and_references_list_the_same_descriptors():
    assert set(REGISTRY) == set(reference.DEFINITIONS)


@every_kind
@pytest.mark.parametrize("content", draws.CONTENTS)
def test_drawn_parameters_from_the_least_size_up(kind, content):
    rng = draws.seeded(kind, content)
    for parameters in draws.settings(kind, rng, 5):
        rows, columns = REGISTRY[kind](**parameters).min_size
        taller, wider = (int(extra) for extra in rng.integers(1, 70, 2))
        for shape in [(rows + down, columns + right) for down in (0, taller) for right in (0, wider)]:
            found = assert_matches_reference(kind, parameters, draws.image(rng, shape, content))
            assert np.isfinite(found).all()


@every_kind
def test_masks_with_holes(kind):
    rng = draws.seeded(kind, "holes")
    for parameters, content in zip(draws.settings(kind, rng, 12), draws.CONTENTS * 2, strict=True):
        shape = draws.roomy_shape(rng, REGISTRY[kind](**parameters))
        image, mask = draws.image(rng, shape, content), draws.mask(rng, shape)
        found = assert_matches_reference(kind, parameters, image, mask, content)
        assert parameters or np.isfinite(found).any()


@every_kind
def test_masks_that_leave_little_or_nothing_to_count(kind):
    rng = draws.seeded(kind, "specks")
    row, column = np.indices((41, 43))
    masks = {
        "empty": row < 0,
        "one pixel": (row == 3) & (column == 40),
        "one row": row == 40,
        "one column": column == 0,
        "diagonal": row == column,
        "chequered": (row + column) % 2 == 0,
        "two islands": ((row < 9) & (column < 12)) | ((row > 20) & (column > 22)),
        "scattered holes": rng.random(row.shape) < 0.97,
        **{f"disc of {r}": np.hypot(row - 20, column - 21) <= r for r in (2, 6, 10, 15, 19)},
    }
    for parameters in draws.settings(kind, rng, 3):
        for name, mask in masks.items():
            assert_matches_reference(kind, parameters, draws.image(rng, mask.shape), mask, name)


@every_kind
def test_sizes_around_the_kernels_inner_cuts(kind):
    rng = draws.seeded(kind, "cuts")
    for parameters in draws.settings(kind, rng, 2):
        rows, columns = REGISTRY[kind](**parameters).min_size
        # Each side leaves exactly 256 centres, one more, or several pieces.
        for shape in ((rows + 255, columns + 256), (rows + 2, columns + 1030), (rows + 1030, columns + 2)):
            assert_matches_reference(kind, parameters, draws.image(rng, shape))
        shape = (rows + 270, columns + 261)
        mask = draws.mask(rng, shape)
        mask[250:262, 100:103] = mask[30:33, 250:262] = False
        assert_matches_reference(kind, parameters, draws.image(rng, shape), mask)


@every_kind
@pytest.mark.parametrize("masked", [False, True])
def test_an_image_large_enough_to_split_across_threads(kind, masked):
    rng = draws.seeded("large")
    image = draws.image(rng, (701, 773))
    mask = draws.mask(rng, image.shape) if masked else None
    found = assert_matches_reference(kind, {}, image, mask)
    for threads in (1, 2, 3):
        np.testing.assert_array_equal(REGISTRY[kind]()(image, mask, threads=threads), found)


@every_kind
@pytest.mark.parametrize("grey", [0, 255])
def test_counters_hold_a_large_flat_image(kind, grey):
    descriptor = REGISTRY[kind]()
    if kind in ("CurvilinearIntegral", *draws.FAMILIES):  # Their values grow with the image.
        expected = reference.describe(kind, np.full((520, 530), grey))
    else:
        expected = reference.describe(kind, np.full((40, 40), grey))
    np.testing.assert_allclose(descriptor(np.full((520, 530), grey, np.uint8)), expected, 1e-4, 1e-5)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("Autocovariance", {"max_radius": 256}),
        ("CDP", {"points": 24, "radius": 64}),
        ("CLBP", {"points": 32, "radius": 64}),
        ("GLCM", {"distances": tuple(range(1, 17))}),
        ("Gabor", {"wavelengths": (2, 30), "orientations": 16, "size": 65}),
        ("Gabor", {"wavelengths": tuple(range(2, 18)), "orientations": 1, "size": 3}),
        ("ICDSDP", {"points": 24, "radius": 64}),
        ("LBP", {"points": 16, "radius": 63.5, "mapping": "none"}),
        ("LBP", {"points": 32, "radius": 64, "mapping": "u2"}),
        ("LBPVAR", {"points": 32, "radius": 64, "bins": 256}),
        ("LRS", {"distances": (64, 1)}),
        ("LTP", {"points": 32, "radius": 64}),
        ("LocalHistogram", {"window": 256}),
    ],
)
@pytest.mark.parametrize("content", ["texture", "flat"])
def test_parameters_at_their_limits(kind, parameters, content):
    rows, columns = REGISTRY[kind](**parameters).min_size
    image = draws.image(draws.seeded(kind, "limits"), (rows + 11, columns + 20), content)
    assert_matches_reference(kind, parameters, image)


@every_kind
def test_the_least_size_is_the_least_and_is_named(kind):
    descriptor = REGISTRY[kind]()
    rows, columns = descriptor.min_size
    for shape in ((rows - 1, columns + 5), (rows + 5, columns - 1)):
        image = np.zeros(shape, np.uint8)
        with pytest.raises(FastexError, match=rf"{rows}\D+{columns}" if image.size else None):
            descriptor(image)
        if image.size and kind != "NGTDM":  # It needs two pixels either way, which no one least size says.
            assert np.isnan(reference.describe(kind, image)).any()


@pytest.mark.parametrize("kind", reference.CODES)
@pytest.mark.parametrize("content", draws.CONTENTS)
def test_codes(kind, content):
    rng = draws.seeded(kind, content, "codes")
    for index, parameters in enumerate(draws.settings(kind, rng, 8)):
        if kind == "LRS":
            parameters["distances"] = parameters.get("distances", (1,))[:1]
        descriptor = REGISTRY[kind](**parameters)
        centres = (259, 263) if index == 0 else rng.integers(1, 24, 2)
        image = draws.image(rng, tuple(side + 2 * descriptor.border for side in centres), content)
        found = descriptor.codes(image)
        assert found.dtype.kind == "u"
        np.testing.assert_array_equal(found, reference.codes(kind, image, **parameters), repr(descriptor))


@pytest.mark.parametrize("mapping", ["ri", "none"])
@pytest.mark.parametrize("points", [17, 24, 32])
def test_codes_of_rings_too_long_for_a_histogram(mapping, points):
    image = draws.image(draws.seeded(points), (19, 23), "noise")
    parameters = {"points": points, "radius": 3, "mapping": mapping}
    found = REGISTRY["LBP"](**parameters).codes(image)
    np.testing.assert_array_equal(found, reference.codes("LBP", image, **parameters))


@pytest.mark.parametrize("content", draws.CONTENTS)
def test_cooccurrence_counts(content):
    rng = draws.seeded(content, "matrix")
    for index, parameters in enumerate(draws.settings("GLCM", rng, 6)):
        descriptor = REGISTRY["GLCM"](**parameters)
        geometry = {key: parameters[key] for key in ("levels", "distances", "offsets") if key in parameters}
        shape = (701, 773) if index == 0 else draws.roomy_shape(rng, descriptor)
        stack = np.array([draws.image(rng, shape, content) for _ in range(2)])
        expected = np.array([reference.glcm_matrix(image, **geometry) for image in stack])
        np.testing.assert_array_equal(descriptor.matrix(stack), expected, strict=True)
        np.testing.assert_array_equal(descriptor.matrix(stack[1]), expected[1], strict=True)


@pytest.mark.parametrize("pool", [None, "merged"])
@pytest.mark.parametrize(
    "side", [2, 16, 28, 29, 57, 58, 773]
)  # Around where pairs are few, and a split image.
def test_every_way_to_count_pairs_gives_every_measure(side, pool):
    rng, parameters = draws.seeded(side), {"measures": draws.MEASURES, "pool": pool}
    one_outlier = np.pad(np.zeros((1, 1), np.uint8), (0, side - 1), constant_values=255)
    for image in (draws.image(rng, (side, side), "noise"), one_outlier):
        assert_matches_reference("GLCM", parameters, image)
        assert_matches_reference("GLCM", parameters, image, rng.random(image.shape) < 0.8)
