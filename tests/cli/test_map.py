from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import fastex as fx
from fastex.plotting.maps import Preview
from tests.files import noise, save
from tests.learning.photos import refusal, run

IMAGE = noise(20, 26)
SPEC = "GLCM(levels=32, measures=('contrast',), pool='mean')"
CONTRAST = fx.GLCM(levels=32, measures=("contrast",), pool="mean")


@pytest.fixture(autouse=True)
def image(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(Path("in.png"), IMAGE)


def test_the_bands_are_named_and_equal_the_python_call():
    glcm = fx.GLCM(levels=32, pool="mean")
    assert "11 bands of 20×26, not georeferenced" in run("map", "in.png", "-o", "m.tif").stdout
    with tifffile.TiffFile("m.tif") as file:
        assert len(file.pages) == 1 and file.shaped_metadata[0]["bands"] == list(glcm.names)
        bands = file.asarray()
    assert bands.dtype == np.float32 and np.array_equal(bands, glcm.map(IMAGE, 7))


def test_one_band_with_a_window_a_mask_and_a_range():
    mask = np.ones(IMAGE.shape, bool)
    mask[:, :9] = False
    save(Path("mask.png"), mask)
    save(Path("deep.png"), IMAGE.astype(np.uint16) * 16)
    assert "--range 0 4095" in refusal("map", "deep.png", "-o", "m.tif")
    run("map", "deep.png", "-o", "m.tif", "-d", SPEC, "--window", 5, "--mask", "mask.png", "--range", 0, 4096)
    np.testing.assert_array_equal(tifffile.imread("m.tif"), CONTRAST.map(IMAGE, 5, mask))


def test_a_picture_alone_replaces_nothing_unasked():
    save(Path("colour.png"), noise(20, 26, 3))
    run("map", "colour.png", "--plot", "-d", SPEC)
    with Image.open("map.png") as picture:
        assert picture.width > picture.height
    assert "--overwrite" in refusal("map", "in.png", "--plot")


def test_the_picture_says_when_it_leaves_bands_out():
    figure = Preview((20, 26), [f"b{n}" for n in range(30)]).figure("title")
    assert "first 23 of 30" in figure.get_suptitle()


def test_the_picture_is_thinned_evenly_across_tiles():
    greys = noise(1300, 700)
    preview = Preview(greys.shape, ["half"])
    for top, left in np.ndindex(6, 3):
        tile = greys[256 * top :, 256 * left :][:256, :256]
        preview.add(256 * top, 256 * left, tile[..., None] / 2, tile, np.ones(tile.shape, bool))
    np.testing.assert_array_equal(preview.panels, greys[::3, ::3, None] / [1, 2])


def test_pages_are_mapped_only_as_channels():
    pages = noise(5, 20, 26)
    tifffile.imwrite("pages.tif", pages)
    assert "5 images" in refusal("map", "pages.tif", "-o", "m.tif")
    run("map", "pages.tif", "-o", "m.tif", "-d", SPEC, "--channel-axis", 0, "--channels", 2)
    np.testing.assert_array_equal(tifffile.imread("m.tif"), CONTRAST.map(pages[2], 7))


@pytest.mark.parametrize(
    ("line", "message", "status"),
    [
        ("in.png", "give -o", 2),
        ("in.png -o m.png", ".tif", 1),
        ("in.png -o m.tif --plot m.foo", "cannot draw", 1),
        ("in.png -o m.tif --plot m.tif", "cannot both", 1),
        ("in.png --plot in.png --overwrite", "cannot be replaced", 1),
        ("in.png -o m.tif -d lbp", "only GLCM", 1),
        ("in.png -o m.tif --window 4", "odd", 1),
        ("in.png -o m.tif --channels 4", "no channel", 1),
        ("in.png -o m.tif -d GLCM(ndim=3)", "volumes", 1),
        ("in.png -o m.tif --mask gone.png", "mask gone.png", 1),
        ("gone.png -o m.tif", "cannot map gone.png", 1),
    ],
)
def test_a_refusal_writes_nothing(line, message, status):
    assert message in refusal("map", *line.split(), status=status)
    assert [path.name for path in Path().iterdir()] == ["in.png"]
