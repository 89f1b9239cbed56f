"""Values from outside this project: real images, the IBSI phantom and other libraries."""

import ast
import csv
import json

import numpy as np
import pytest
from PIL import Image

import fastex as fx
from fastex.descriptors import REGISTRY, parse
from tests import reference
from tests.descriptors import draws
from tests.descriptors.agreement import assert_close

IBSI_MEASURES = {
    "Joint maximum": "maximum",
    "Joint average": "mean",
    "Joint variance": "variance",
    "Joint entropy": "entropy",
    "Difference average": "dissimilarity",
    "Angular second moment": "asm",
    "Inverse difference moment": "homogeneity",
    "Normalised inverse difference moment": "normalised_homogeneity",
    "Sum average": "sum_mean",
    "Cluster tendency": "sum_variance",
    "Cluster shade": "shade",
    "Cluster prominence": "prominence",
}


def kernels(kind, image, mask=None, **parameters):
    return REGISTRY[kind](**parameters)(image, mask)


both = pytest.mark.parametrize("describe", [kernels, reference.describe], ids=["kernels", "reference"])


@both
@pytest.mark.parametrize("kind", REGISTRY)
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
    if not checked:
        pytest.skip(f"expected.json has no values for {kind}")


@both
def test_all_25_values_of_the_ibsi_phantom(describe, shared_data):
    phantom = json.loads((shared_data / "ibsi" / "phantom.json").read_text())
    greys, masks = np.array(phantom["image"]), np.array(phantom["mask"], bool)
    consensus = list(csv.DictReader((shared_data / "ibsi" / "glcm_2d_averaged.csv").read_text().splitlines()))
    assert len(consensus) == 25
    for row in consensus:
        measure = IBSI_MEASURES.get(row["feature"], row["feature"].lower().replace(" ", "_"))
        assert any(measure in name for name in fx.GLCM(measures="ibsi").names)
        levels = 6 if measure.startswith("normalised") else 256
        slices = np.minimum(np.ceil((greys - 1) * 256 / 6), 255) if levels == 6 else greys
        values = [
            describe("GLCM", image, mask, levels=levels, measures=(measure,), pool="mean")
            for image, mask in zip(slices.astype(np.uint8), masks, strict=True)
        ]
        assert float(f"{np.mean(values):.3g}") == float(row["value"]), row["feature"]


@pytest.mark.parametrize(
    ("mapping", "method"), [("none", "default"), ("ri", "ror"), ("riu2", "uniform"), ("u2", "nri_uniform")]
)
def test_lbp_codes_equal_scikit_images_inside_the_border(mapping, method):
    feature = pytest.importorskip("skimage.feature")
    image = draws.image(draws.seeded("scikit-image"), (97, 123))
    expected = feature.local_binary_pattern(image, 8, 1, method)[1:-1, 1:-1]
    # scikit-image settles an interpolated tie by its rounding errors.
    centres, samples = reference.patterns.centres_and_rings(image.astype(float), 8, 1)
    untied = (np.abs(samples - centres)[1::2] > 0.01).all(axis=0)
    assert untied.mean() > 0.97
    np.testing.assert_array_equal(fx.LBP(mapping=mapping).codes(image)[untied], expected[untied])
    np.testing.assert_array_equal(reference.codes("LBP", image, mapping=mapping)[untied], expected[untied])


def test_lbp_codes_of_an_outex_image_equal_scikit_images(shared_data):
    feature = pytest.importorskip("skimage.feature")
    with Image.open(shared_data / "Outex_TC_00010" / "images" / "000500.bmp") as file:
        image = np.array(file.convert("L"))
    expected = feature.local_binary_pattern(image, 8, 1)[1:-1, 1:-1]
    np.testing.assert_array_equal(fx.LBP(mapping="none").codes(image), expected)


@both
@pytest.mark.parametrize("content", ["texture", "noise", "two-valued"])
def test_haralicks_13_equal_mahotas(describe, content):
    features = pytest.importorskip("mahotas.features")
    image = draws.image(draws.seeded("mahotas"), (61, 47), content)
    # mahotas turns clockwise, so its diagonals come in the other order.
    expected = features.haralick(image, use_x_minus_y_variance=True)[[0, 3, 2, 1]]
    np.testing.assert_allclose(
        describe("GLCM", image, measures="haralick").reshape(4, 13), expected, 1e-6, 1e-9
    )
