from pathlib import Path

import numpy as np
import pytest
import tifffile
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from PIL import Image

import fastex as fx
from fastex.inputs import images
from fastex.inputs.sources import files
from fastex.learning import panels
from tests.learning.photos import refusal, run, save, textures

IMAGES, LABELS = textures(6)
CELLS, CORDUROY, GRAVEL = textures(1, seed=1)[0]
WALLS = np.array([np.block([[GRAVEL] * 3, [GRAVEL, GRAVEL, last]]) for last in (GRAVEL, CORDUROY)])


@pytest.fixture(autouse=True)
def figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved, write = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda self, path: saved.append(self) or write(self, path, dpi=20))
    return saved


@pytest.mark.parametrize("source", ["walls", "walls.npy", "pages.tif"])
def test_the_highest_score_is_drawn_first_and_where_it_lies(source, figures, monkeypatch):
    monkeypatch.setattr(panels, "_MOST_PANELS", 1)
    fx.extract(IMAGES[12:], "clbp", tile=64, stride=32, out="f.h5")
    save(Path(), WALLS, ["walls"] * 2)
    np.save("walls.npy", WALLS)
    tifffile.imwrite("pages.tif", WALLS)
    assert (
        "the 1 highest in score of 2"
        in run("predict", "f.h5", source, "--scores", "--plot", "tiles.png").stderr
    )
    axes = figures[0].axes[0]
    assert_array_equal(axes.images[0].get_array(), WALLS[1])
    scores, corners = axes.collections[0].get_array(), axes.collections[0].get_coordinates()
    assert scores.shape == (3, 5) and scores.argmax() == 14
    assert corners[0, :, 0].tolist() == [0, 48, 80, 112, 144, 192]
    assert Image.open("tiles.png").format == "PNG"


def test_labels_are_drawn_over_an_image_thinned_window_by_window(figures, monkeypatch):
    monkeypatch.setattr(panels, "_LONGEST_SIDE", 70)
    monkeypatch.setattr(files, "_SCENE_PIXELS", 1)
    monkeypatch.setattr(images, "_WINDOW_PIXELS", 50 * 50)
    monkeypatch.setattr(images, "_WINDOW_WIDTH", 50)
    fx.extract(IMAGES, "clbp", labels=np.repeat(["a", r"$\nonsense$", "_c"], 6), tile=64, out="f.h5")
    tifffile.imwrite("wall.tif", WALLS[1], tile=(16, 16))
    run("predict", "f.h5", "wall.tif", "--plot", "labels.svg")
    (axes,), (legend,) = figures[0].axes, figures[0].legends
    assert_array_equal(axes.images[0].get_array(), WALLS[1, ::3, ::3])
    assert [text.get_text() for text in legend.get_texts()] == [r"$\nonsense$", "_c"]
    assert axes.collections[0].get_array().tolist() == [[1, 1, 1], [1, 1, 0]]


@pytest.mark.parametrize("options", [(), ("--scores",)])
def test_an_image_with_nothing_measured_is_drawn_bare(options, figures):
    fx.extract(IMAGES, "lbp", labels=LABELS, tile=32, nodata=0, out="f.h5")
    Image.new("L", (64, 64)).save("blank.png")
    run("predict", "f.h5", "blank.png", "--plot", "tiles.png", *options)
    assert figures[0].axes[0].collections[0].get_array().mask.all()


def test_a_plot_that_cannot_be_made_is_refused_before_any_work():
    save(Path(), WALLS, ["walls"] * 2)
    fx.extract(IMAGES, "lbp", labels=LABELS, out="whole.h5")
    fx.extract(IMAGES, "lbp", labels=LABELS, tile=32, out="f.h5")
    assert "--tile" in refusal("predict", "whole.h5", "walls", "--plot", "tiles.png")
    assert ".png" in refusal("predict", "f.h5", "walls", "--plot", "heat")
    assert "--overwrite" in refusal("predict", "f.h5", "walls", "--plot", "walls/00.png")
    assert "cannot be replaced" in refusal(
        "predict", "f.h5", "walls/00.png", "--plot", "walls/00.png", "--overwrite"
    )


def test_a_plain_image_is_drawn_beside_pages(figures):
    fx.extract(IMAGES, "clbp", labels=LABELS, tile=64, out="f.h5")
    save(Path(), WALLS[:1], ["walls"])
    tifffile.imwrite("walls/pages.tif", WALLS)
    run("predict", "f.h5", "walls", "--plot", "tiles.png")
    assert len(figures[0].axes) == 3
