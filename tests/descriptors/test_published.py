"""Values from outside this project: real images and other libraries."""

import ast
import json

import numpy as np
import pytest
from mahotas import features
from PIL import Image
from skimage import feature

import fastex as fx
from fastex.descriptors import REGISTRY, parse
from tests import reference
from tests.descriptors import draws
from tests.descriptors.agreement import assert_close


def kernels(kind, image, mask=None, **parameters):
    return REGISTRY[kind](**parameters)(image, mask)


both = pytest.mark.parametrize("describe", [kernels, reference.describe], ids=["kernels", "reference"])


@both
@pytest.mark.parametrize("kind", [kind for kind in REGISTRY if kind not in draws.FAMILIES])
def test_expected_values_of_two_outex_images(describe, kind, shared_data):
    checked = 0
    for entry in json.loads((shared_data / "expected.json").read_text()):
        with Image.open(shared_data / entry["image"]) as file:
            image = np.array(file.convert("L"))[: entry["first_rows"], : entry["first_columns"]]
        for spec, values in entry["values"].items():
            call = ast.parse(spec, mode="eval").body
            if call.func.id == kind:
                parameters = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
                assert_close(parse(spec), describe(kind, image, **parameters), np.array(values))
                checked += 1
    assert checked


@pytest.mark.parametrize(
    ("mapping", "method"), [("none", "default"), ("ri", "ror"), ("riu2", "uniform"), ("u2", "nri_uniform")]
)
def test_lbp_codes_equal_scikit_images_inside_the_border(mapping, method):
    image = draws.image(draws.seeded("scikit-image"), (97, 123))
    expected = feature.local_binary_pattern(image, 8, 1, method)[1:-1, 1:-1]
    # scikit-image settles an interpolated tie by its rounding errors.
    centres, samples = reference.patterns.centres_and_rings(image.astype(float), 8, 1)
    untied = (np.abs(samples - centres)[1::2] > 0.01).all(axis=0)
    assert untied.mean() > 0.97
    np.testing.assert_array_equal(fx.LBP(mapping=mapping).codes(image)[untied], expected[untied])
    np.testing.assert_array_equal(reference.codes("LBP", image, mapping=mapping)[untied], expected[untied])


def test_lbp_codes_of_an_outex_image_equal_scikit_images(shared_data):
    with Image.open(shared_data / "Outex_TC_00010" / "images" / "000500.bmp") as file:
        image = np.array(file.convert("L"))
    expected = feature.local_binary_pattern(image, 8, 1)[1:-1, 1:-1]
    np.testing.assert_array_equal(fx.LBP(mapping="none").codes(image), expected)


@both
@pytest.mark.parametrize("content", ["texture", "noise", "two-valued"])
def test_haralicks_13_equal_mahotas(describe, content):
    image = draws.image(draws.seeded("mahotas"), (61, 47), content)
    # mahotas turns clockwise, so its diagonals come in the other order.
    expected = features.haralick(image, use_x_minus_y_variance=True)[[0, 3, 2, 1]]
    np.testing.assert_allclose(
        describe("GLCM", image, measures="haralick").reshape(4, 13), expected, 1e-6, 1e-9
    )
