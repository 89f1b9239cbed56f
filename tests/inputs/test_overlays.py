"""Masks and label images as microscopy and segmentation tools save them."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import fastex as fx
from fastex.inputs.formats import open_image
from tests.files import noise, save

IMAGE = noise(24, 24)
LABELS = np.zeros((24, 24), np.uint8)
LABELS[2:12, 3:15], LABELS[14:22, 3:20] = 1, 2
IMAGEJ = {"description": "ImageJ=1.54f\n", "metadata": None}


def read_image(path):
    with open_image(path) as file:
        return np.moveaxis(file.read(0).values, 0, -1).squeeze()


@pytest.fixture(autouse=True)
def image_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "in/well.tif", IMAGE)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint16", "uint32", "float32"])
def test_overlays_that_are_shown_inverted_are_read_as_stored(dtype, order):
    stored = LABELS.astype(dtype)
    tifffile.imwrite("over.tif", stored, photometric="miniswhite", byteorder=order)
    assert_array_equal(fx.extract("in", "lbp", masks="over.tif")[0], fx.LBP()(IMAGE, LABELS))
    table, expected = fx.extract("in", regions="over.tif"), fx.regions(IMAGE, stored)
    assert_array_equal(table.meta["region"], expected.meta["region"])
    assert_array_equal(table.values, expected.values)


@pytest.mark.parametrize(
    ("palette", "inside"),
    [
        ([255, 255, 255, 255, 0, 0, 0, 255, 0], LABELS != 0),
        ([255, 255, 255, 0, 0, 0, 0, 0, 0], LABELS == 0),
    ],
    ids=["colours on white", "white on black, whatever the indices"],
)
def test_palette_masks(tmp_path, palette, inside):
    mask = Image.fromarray(LABELS)
    mask.putpalette(palette)
    table = fx.extract("in", "lbp", masks=save(tmp_path / "mask.png", mask))
    assert_array_equal(table[0], fx.LBP()(IMAGE, inside))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_imagejs_inverting_table_is_ignored(dtype):
    tifffile.imwrite("a.tif", IMAGE.astype(dtype), photometric="miniswhite", byteorder=">", **IMAGEJ)
    assert_array_equal(read_image("a.tif"), IMAGE)


def test_imagejs_tint_is_ignored_but_not_a_photographs_palette():
    blue = np.outer([0, 0, 256], np.arange(256)).astype(np.uint16)
    tifffile.imwrite("a.tif", IMAGE, colormap=blue, **IMAGEJ)
    assert_array_equal(read_image("a.tif"), IMAGE)
    colours = noise(3, 256)
    tifffile.imwrite("b.tif", IMAGE, colormap=colours * np.uint16(256), **IMAGEJ)
    assert_array_equal(read_image("b.tif"), colours.T[IMAGE])


def test_inverted_12_bit_data_is_refused_with_its_range():
    tifffile.imwrite("a.tif", IMAGE * np.uint16(16), photometric="miniswhite")
    with pytest.raises(fx.FastexError, match="--range 61440 65535"):
        fx.extract("a.tif", "glcm")
    assert_array_equal(fx.extract("a.tif", "glcm", value_range=(61440, 65535))[0], fx.GLCM()(~IMAGE))


@pytest.mark.parametrize("source", ["in", "in/*.tif", "in/*", "in/well.tif", ["in/well.tif"]])
@pytest.mark.parametrize("place", ["in/well_cp_masks.png", "labels/well_mask.tif", "labels/well-Labels.png"])
def test_label_images_with_an_ending_match_even_beside_the_images(tmp_path, source, place):
    table = fx.extract(source, regions=save(tmp_path / place, LABELS).parent)
    assert table.ids.tolist() == ["well.tif#region=1", "well.tif#region=2"]
    assert_array_equal(table.values, fx.regions(IMAGE, LABELS).values)


def test_an_image_is_never_its_own_label_image():
    assert "no label image named well_masks" in fx.extract("in", regions="in").errors["well.tif"]


def test_a_label_image_of_none_is_refused():
    with pytest.raises(fx.FastexError, match="item 0 has no label image"):
        fx.extract([IMAGE, IMAGE], regions=[None, LABELS])
    assert fx.extract("in", regions=[None]).failed.all()
