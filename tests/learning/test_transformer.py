import pickle

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import fastex as fx
from tests.learning.photos import save, textures

IMAGES, LABELS = textures(6)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return save(tmp_path_factory.mktemp("photos"), IMAGES, LABELS)


@pytest.mark.parametrize("wrap", [list, tuple, np.array, pd.Series, pd.DataFrame])
def test_paths_give_one_row_each_in_their_own_order(paths, wrap):
    order = [17, 0, 5, 5, 9]
    values = fx.TextureFeatures("lbp").fit_transform(wrap([str(paths[place]) for place in order]))
    np.testing.assert_array_equal(values, fx.LBP()(IMAGES[order]))


def test_stacks_and_ragged_lists_give_the_descriptors_own_values():
    ragged = [IMAGES[0], IMAGES[1, :40], np.dstack([IMAGES[2]] * 3)]
    for images in (IMAGES, IMAGES[:1], ragged, pd.Series(ragged)):
        expected = np.hstack([fx.LRS()(list(images)), fx.LBP()(list(images))])
        np.testing.assert_array_equal(fx.TextureFeatures(["lrs", fx.LBP()]).fit_transform(images), expected)


@pytest.mark.parametrize("channels", ["luma", "each"])
def test_names_and_data_frames(paths, channels):
    features = fx.TextureFeatures(["lbp", "lrs"], channels=channels).set_output(transform="pandas")
    frame = features.fit_transform(pd.Series(paths[:2], index=["x", "y"]))
    names = list(fx.extract(paths[:2], ["lbp", "lrs"], channels=channels).names)
    assert list(frame.columns) == list(features.get_feature_names_out()) == names
    assert list(frame.index) == ["x", "y"]


def test_inside_a_column_transformer(paths):
    frame = pd.DataFrame({"path": paths, "weight": np.arange(len(paths))})
    both = make_column_transformer((fx.TextureFeatures("lbp"), ["path"]), remainder="passthrough")
    np.testing.assert_array_equal(both.fit_transform(frame), np.c_[fx.LBP()(IMAGES), frame.weight])
    assert len(both.get_feature_names_out()) == 11


def test_the_fitted_range_is_reused_after_pickling_and_dropped_by_cloning():
    deep = IMAGES.astype(np.uint16) * 10
    fitted = pickle.loads(pickle.dumps(fx.TextureFeatures("glcm", value_range="auto").fit(deep)))
    expected = fx.GLCM()(deep[:2] // 2, value_range=(deep.min(), deep.max()))
    np.testing.assert_array_equal(fitted.transform(deep[:2] // 2), expected)
    assert clone(fitted).value_range == "auto"
    with pytest.raises(NotFittedError):
        clone(fitted).transform(deep)


def test_a_dark_16_bit_frame_is_judged_like_any_other():
    deep = IMAGES.astype(np.uint16) * 257
    with pytest.raises(fx.FastexError, match="value_range"):
        fx.TextureFeatures("lbp").fit(deep).transform(deep[:1] // 32)


def test_grid_search_finds_the_descriptor_that_sees_the_classes():
    # Upright and turned corduroy differ only in direction.
    corduroy = IMAGES[LABELS == "corduroy"]
    images, turned = np.concatenate([corduroy, np.rot90(corduroy, axes=(1, 2))]), np.repeat([0, 1], 6)
    pipeline = make_pipeline(fx.TextureFeatures(), fx.ChiSquareNeighbors())
    search = GridSearchCV(pipeline, {"texturefeatures__descriptors": [fx.LBP(), ["lrs"]]}, cv=3).fit(
        images, turned
    )
    assert search.best_params_ == {"texturefeatures__descriptors": ["lrs"]}
    assert search.best_score_ == 1


def test_a_bad_image_never_becomes_a_row(paths, tmp_path):
    features = fx.TextureFeatures("lbp").fit(paths)
    (tmp_path / "broken.png").write_text("not an image")
    Image.fromarray(IMAGES[0]).save(
        tmp_path / "pages.tif", save_all=True, append_images=[Image.fromarray(IMAGES[1])]
    )
    for name, message in [
        ("broken.png", "broken.png"),
        ("absent.png", "absent.png"),
        ("pages.tif", "several pages"),
    ]:
        with pytest.raises(fx.FastexError, match=message):
            features.transform([paths[0], tmp_path / name])
    with pytest.raises(fx.FastexError, match="3×3"):
        features.transform([IMAGES[0], IMAGES[0, :2, :2]])


@pytest.mark.parametrize("X", [IMAGES[0], "photos", iter(IMAGES), None])
def test_input_that_does_not_line_up_with_labels_is_refused(X):
    with pytest.raises(fx.FastexError, match="X must be"):
        fx.TextureFeatures("lbp").fit(X)


def test_grey_arrays_cannot_follow_colour_channels():
    features = fx.TextureFeatures("lbp", channels="each").fit(np.stack([IMAGES] * 3, axis=-1))
    with pytest.raises(fx.FastexError, match="10 columns and the training images 30"):
        features.transform(IMAGES)
