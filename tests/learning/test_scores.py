import numpy as np
import pytest
from PIL import Image

import fastex as fx
from fastex.cli import demo_textures as demo
from fastex.learning import prediction
from fastex.learning.new_images import NewImages
from tests.learning.photos import textures


def predict(reference, images, **options):
    return prediction.predict(NewImages(reference, images), **options)


def gravel(count, seed):
    return demo.draw(demo.TEXTURES["gravel"], 0, count, np.random.default_rng(seed))


@pytest.mark.parametrize("descriptors", ["default", "clbp", "glcm"])
def test_about_one_in_twenty_ordinary_tiles_scores_above_one(descriptors):
    # Overlapping tiles, and fewer of them than columns: both would make a reference look too tight.
    reference = fx.extract(gravel(10, 0), descriptors, tile=48, stride=16)
    scores = predict(reference, gravel(12, 1), scores=True).scores
    assert 0.005 < np.mean(scores > 1) < 0.12


@pytest.mark.parametrize(("descriptors", "classifier"), [("default", None), ("lbp", None), ("lbp", "svm")])
def test_a_black_image_gets_a_label_but_a_high_score(descriptors, classifier):
    images, labels = textures(10)
    new = np.array([*textures(1, seed=1)[0], images[17], 0 * images[0]])
    reference = fx.extract(images, descriptors, labels=labels)
    found = predict(reference, new, classifier=classifier, scores=True)
    assert found.scores[-1] > 5 > 2 > found.scores[:-1].max()
    assert found.nearest[3] == reference.ids[17]
    assert found.labels.tolist() == predict(reference, new, classifier=classifier).labels.tolist()


def test_one_tiled_image_is_reference_enough():
    wall, other = (np.hstack(gravel(6, seed)) for seed in (0, 1))
    other[:64, 128:192] = textures(1)[0][1]
    found = predict(fx.extract(wall, tile=64), other, scores=True)
    odd = (found.meta["top"] == 0) & (found.meta["left"] == 128)
    assert found.scores[odd].item() > 5 > 2 > found.scores[~odd].max()


def test_without_two_rows_of_a_class_there_are_distances_but_no_scores():
    images, labels = textures(1)
    found = predict(fx.extract(images, labels=labels), textures(1, seed=1)[0], scores=True)
    assert np.isnan(found.scores).all() and (found.distances > 0).all()
    assert "no scores" in found.notes[0]


def test_patches_of_another_material_score_highest(shared_data):
    def photos(name):
        paths = sorted((shared_data / "KTH_TIPS" / name).glob("*.png"))
        images = [np.array(Image.open(path)) for path in paths]
        return np.array([image for image in images if image.shape == (200, 200)])

    sponge, patches = photos("sponge"), photos("corduroy")
    new = sponge[1::8].copy()
    new[:, 64:128, 64:128] = patches[1::8][: len(new), :64, :64]
    scores = predict(fx.extract(sponge[::2], tile=64), new, scores=True).scores.reshape(-1, 9)
    assert (scores.argmax(axis=1) == 4).all()
    assert (scores[:, 4] > 1).all()
