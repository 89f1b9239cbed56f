import numpy as np
import pytest
from PIL import Image

import fastex as fx
from fastex.descriptors import PRESETS
from tests.files import noise, photo_folder, save

LBP, GLCM = fx.LBP(), fx.GLCM()


def label_image():
    labels = np.zeros((24, 24), np.int64)
    labels[2:12, 3:15], labels[12:22, 3:20], labels[0:2, 23] = 200, 5, 9
    return labels


def test_arrays_of_any_sizes():
    images = [noise(9, 30), noise(40, 11, 3), noise(12, 12) / 255]
    assert np.array_equal(fx.extract(images, LBP).values, LBP(images))
    assert np.array_equal(fx.extract(images[0], LBP).values, LBP(images[:1]))


def test_the_default_is_the_preset():
    assert fx.extract(noise(40, 40)).descriptors == PRESETS["default"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"descriptors": "glmc"}, "GLCM"),
        ({"descriptors": "LBP(points=16, radius=9)"}, "19"),
        ({"labels": ["a"]}, "1 labels for 2"),
        ({"labels": "ab"}, "must be a list"),
        ({"tile": 2}, "3"),
        ({"tile": 13}, "no whole"),
        ({"tile": 4.5}, "whole number"),
        ({"stride": 4}, "give tile"),
        ({"tile": 4, "regions": noise(12, 12)}, "not both"),
        ({"masks": noise(5, 5)}, "mask has shape"),
        ({"regions": noise(5, 5)}, "label image has shape"),
        ({"channels": "rgb"}, "channels"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_requests_are_named_and_leave_nothing(tmp_path, options, message):
    with pytest.raises(fx.FastexError, match=message):
        fx.extract(noise(2, 12, 12), **{"descriptors": LBP, **options}, out=tmp_path / "f.h5")
    assert list(tmp_path.iterdir()) == []


def test_the_range_of_files_is_settled_once_and_recorded(tmp_path):
    stack = noise(3, 16, 16) * np.uint16([4, 8, 16])[:, None, None]
    for number, image in enumerate(stack):
        save(tmp_path / f"{number}.png", image)
    with pytest.raises(fx.FastexError, match="--range 0 4095"):
        fx.extract(tmp_path, GLCM)
    table = fx.extract(tmp_path, GLCM, value_range="auto")
    assert table.settings["value_range"] == (stack.min(), stack.max())
    assert np.array_equal(table.values, GLCM(stack, value_range="auto"))


def test_masks_match_by_path_and_stem(tmp_path):
    stack, mask = photo_folder(tmp_path), np.tri(24, dtype=bool)
    masks = tmp_path / "masks"
    save(masks / "bark/0000.tif", mask)
    save(masks / "bark/0001.png", np.dstack([mask * np.uint8(0), mask * np.uint8(1), mask * np.uint8(0)]))
    save(masks / "bark/0002.jpg", mask * np.uint8(255), quality=90)
    save(masks / "sand/0003.png", mask[:20])
    save(masks / "sand/0004.bmp", mask)
    save(masks / "sand/0004.gif", mask)
    table = fx.extract(tmp_path, GLCM, masks=masks)
    assert np.array_equal(table.values[:3], GLCM(stack[:3], mask)) and table.settings["masked"]
    for reason, cause in zip(table.errors.values(), ("has shape", "several", "no mask"), strict=True):
        assert cause in reason


def test_a_mask_is_turned_upright_like_its_image(tmp_path):
    exif, mask = Image.Exif(), np.tri(16, 24, dtype=bool)
    exif[0x0112] = 6
    stored = np.asarray(Image.open(save(tmp_path / "in/a.jpg", noise(16, 24), exif=exif)))
    save(tmp_path / "masks/a.png", mask, exif=exif)
    table = fx.extract(tmp_path / "in", GLCM, masks=tmp_path / "masks")
    assert np.array_equal(table.values[0], GLCM(np.rot90(stored, -1), np.rot90(mask, -1)))


def test_masks_of_arrays(tmp_path):
    stack, masks = noise(3, 16, 16), noise(3, 16, 16, seed=1) > 30
    np.save(tmp_path / "masks.npy", masks)
    for given in (masks, list(masks), tmp_path / "masks.npy"):
        assert np.array_equal(fx.extract(stack, GLCM, masks=given).values, GLCM(stack, masks))
    table = fx.extract(stack, GLCM, masks=[masks[0], masks[1, :5], None])
    assert list(table.errors) == ["1"] and np.array_equal(table.values[2], GLCM(stack[2]))


@pytest.mark.parametrize("channels", ["luma", "each"])
def test_regions_equal_masked_calls(channels):
    image, labels = noise(24, 24, 3), label_image()
    labels[labels == 200] = 2**31
    table = fx.regions(image, labels, channels=channels)
    assert table.meta["region"].tolist() == [5, 9, 2**31] and table.meta["pixels"].tolist() == [170, 2, 120]
    assert (table.meta["top"].tolist(), table.meta["left"].tolist()) == ([12, 0, 2], [3, 23, 3])
    for descriptor in (GLCM, LBP):
        expected = [descriptor(image, labels == label, channels=channels) for label in table.meta["region"]]
        assert np.array_equal(table[descriptor], expected, equal_nan=True)
    assert len(set(table.names)) == table.values.shape[1] and not table.failed.any()
    assert len(fx.regions(image, labels * 0)) == 0


@pytest.mark.filterwarnings("ignore:no rows for 1 image")
def test_regions_of_a_batch(tmp_path):
    stack, labels = photo_folder(tmp_path / "in", 4), label_image()
    palette = Image.fromarray(labels.astype(np.uint8))
    palette.putpalette(noise(768).tobytes())
    save(tmp_path / "labels/bark/0000.png", palette)
    save(tmp_path / "labels/bark/0001.tif", labels.astype(np.int32))
    save(tmp_path / "labels/sand/0002.png", np.zeros((24, 24), np.uint16))
    save(tmp_path / "labels/sand/0003.png", noise(24, 24, 3))
    table = fx.extract(tmp_path / "in", regions=tmp_path / "labels", out=tmp_path / "f.h5")
    assert table.ids[:2].tolist() == ["bark/0000.png#region=5", "bark/0000.png#region=9"] and len(table) == 7
    assert np.array_equal(table.values[:6], fx.extract(stack[:2], regions=labels).values, equal_nan=True)
    assert "colour" in table.errors["sand/0003.png"] and table.incomplete == {"GLCM()": 2, "LBP()": 2}


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("channels", ["luma", "each"])
def test_each_tile_equals_its_crop(masked, channels, monkeypatch):
    monkeypatch.setattr("fastex.inputs.rows.BATCH_PIXELS", 1000)
    stack, masks = noise(2, 21, 30, 3), noise(2, 21, 30) > 10 if masked else None
    table = fx.extract(stack, GLCM, tile=(8, 10), stride=6, masks=masks, channels=channels, labels=["a", "b"])
    assert len(table) == 2 * 3 * 4 and table.ids[13] == "1#top=0#left=6" and table.labels[13] == "b"
    for row, source, top, left in zip(table.values, *table.meta.values(), strict=True):
        crop = np.s_[int(source), top : top + 8, left : left + 10]
        assert np.array_equal(row, GLCM(stack[crop], masks[crop] if masked else None, channels=channels))


@pytest.mark.parametrize(
    ("label_images", "message"),
    [([np.eye(24), np.zeros((24, 24))], "no rows for 1 image"), (255 * np.tri(24), "binary mask")],
)
def test_doubtful_label_images_are_warned_of(label_images, message):
    with pytest.warns(fx.FastexWarning, match=message):
        fx.extract(noise(2, 24, 24), LBP, regions=label_images)


def test_the_greatest_label_is_taken():
    table = fx.regions(noise(24, 24), np.tri(24, dtype=np.int64) * (2**63 - 1))
    assert table.meta["region"].tolist() == [2**63 - 1] and table.ids[0] == f"0#region={2**63 - 1}"


@pytest.mark.parametrize(
    "broken", [None, noise(9), noise(2, 2), noise(9, 9) * 1.0, np.zeros((9, 9), complex)]
)
@pytest.mark.parametrize("place", [0, 1, 40])
def test_a_broken_image_in_an_iterator_fails_its_row(broken, place):
    stack = noise(40, 9, 9)
    table = fx.extract(iter([*stack[:place], broken, *stack[place:]]), LBP)
    assert list(table.errors) == [str(place)]
    assert np.array_equal(table.values[~table.failed], LBP(stack))
