import csv
import io
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import fastex as fx
from fastex.learning import prediction
from tests.learning.photos import CLASSES, refusal, run, save, textures

IMAGES, LABELS = textures(6)
NEW, _ = textures(1, seed=1)
ANSWERS = {f"{number:02}.png": name for number, name in enumerate(CLASSES)}


@pytest.fixture(autouse=True)
def new_photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, NEW, ["new"] * 3)


def answers(*arguments, status=0):
    header, *rows = csv.reader(io.StringIO(run("predict", "f.h5", *arguments, status=status).stdout))
    assert header == ["id", "label"]
    return dict(rows)


@pytest.mark.parametrize("options", [(), ("-d", "lbp"), ("-d", "lbp", "--classifier", "svm")])
def test_new_images_get_their_class(options, monkeypatch):
    monkeypatch.setattr(prediction, "_VALUES_AT_ONCE", 20)
    fx.extract(IMAGES, ["glcm", "lbp"], labels=LABELS, out="f.h5")
    assert answers("new", *options) == ANSWERS


def test_files_as_a_shell_lists_them():
    fx.extract(IMAGES, "lbp", labels=LABELS, out="f.h5")
    Path("new/notes.txt").touch()
    assert answers(*Path("new").iterdir()) == ANSWERS
    assert answers("new/01.png") == {"01.png": "corduroy"}


def test_the_references_range_is_reused():
    dark = IMAGES.astype(np.uint16)
    fx.extract(
        [*dark, *dark * 3], "glcm", labels=["dark"] * 18 + ["bright"] * 18, value_range="auto", out="f.h5"
    )
    np.save("dark.npy", NEW.astype(np.uint16))
    assert set(answers("dark.npy").values()) == {"dark"}


def test_new_images_may_have_a_range_of_their_own():
    fx.extract(IMAGES, "glcm", labels=LABELS, out="f.h5")
    save(Path(), NEW.astype(np.uint16) * 16, ["deep"] * 3)
    assert "0 4095" in refusal("predict", "f.h5", "deep")
    assert answers("deep", "--range", 0, 4095) == ANSWERS


def test_a_tiled_reference_labels_tiles_or_votes():
    fx.extract(IMAGES, "lbp", labels=LABELS, tile=32, out="f.h5")
    save(Path(), [np.hstack([NEW[0], NEW[2], NEW[2]])], ["mixed"])
    assert list(answers("mixed").values()) == (["cells"] * 2 + ["gravel"] * 4) * 2
    assert answers("mixed", "--vote") == {"00.png": "gravel"}


@pytest.mark.parametrize("kind", ["masks", "regions"])
def test_a_reference_of_objects_asks_for_objects(kind):
    overlay = np.zeros((64, 64), np.uint8)
    overlay[:, :40] = 1
    fx.extract(IMAGES, "lbp", labels=LABELS, out="f.h5", **{kind: overlay})
    assert f"--{kind} FOLDER" in refusal("predict", "f.h5", "new")
    assert answers("new", "--whole-images") == ANSWERS
    speck = np.zeros_like(overlay)
    speck[5, 5] = 1
    save(Path(), [overlay, speck, overlay], ["overlays"] * 3)
    assert list(answers("new", f"--{kind}", "overlays").values()) == ["cells", "", "gravel"]
    assert "no label for 1 row" in run("predict", "f.h5", "new", f"--{kind}", "overlays").stderr


def test_an_unreadable_image_gets_no_label():
    fx.extract(IMAGES, "lbp", labels=LABELS, out="f.h5")
    Path("new/broken.png").write_text("not an image")
    assert answers("new", status=1) == answers("new", "--vote", status=1) == {**ANSWERS, "broken.png": ""}
    assert "Failed: broken.png" in run("predict", "f.h5", "new", status=1).stderr


def test_the_csv_stays_text_and_replaces_nothing_unasked():
    fx.extract(IMAGES, "lbp", labels=np.repeat(["=1+1", "007", "grès, fin"], 6), out="f.h5")
    Image.fromarray(NEW[2]).save("new/@home.png")
    Path("labels.csv").write_text("mine")
    assert "--overwrite" in refusal("predict", "f.h5", "new", "-o", "labels.csv")
    assert "cannot be replaced" in refusal("predict", "f.h5", "new", "-o", "f.h5", "--overwrite")
    assert Path("labels.csv").read_text() == "mine"
    run("predict", "f.h5", "new", "-o", "labels.csv", "--overwrite")
    assert Path("labels.csv").read_text("utf-8").splitlines() == [
        "\ufeffid,label",
        "00.png,'=1+1",
        "01.png,007",
        '02.png,"grès, fin"',
        '\'@home.png,"grès, fin"',
    ]


def test_a_changed_definition_is_refused_but_can_still_be_evaluated():
    fx.extract(IMAGES, "lbp", labels=LABELS, out="f.h5")
    with h5py.File("f.h5", "r+") as file:
        file["features/LBP()"].attrs["definition"] -= 1
    assert "extract the features again" in refusal("predict", "f.h5", "new")
    assert "100.00%" in run("evaluate", "f.h5").stdout


def test_a_grey_stack_is_a_reference_for_files_even_with_each_channel():
    fx.extract(IMAGES, "lbp", labels=LABELS, channels="each", out="f.h5")
    assert answers("new") == ANSWERS


def save_channels(names, channels):
    Path("cells").mkdir(exist_ok=True)
    for number, planes in enumerate(np.stack(channels, axis=1)):
        metadata = {"axes": "CYX", "Channel": {"Name": names}}
        tifffile.imwrite(f"cells/{number:02}.ome.tif", planes, metadata=metadata, photometric="minisblack")


def test_channels_are_found_by_name_and_keep_their_ranges():
    def stained(images):  # The second channel has the texture of the next class.
        return [images.astype(np.uint16), np.roll(images, len(images) // 3, 0).astype(np.uint16) * 16]

    save_channels(["DNA", "actin"], stained(IMAGES))
    ranges = {"DNA": (0, 255), "actin": (0, 4095)}
    fx.extract("cells", "lbp", labels=LABELS, channels="each", value_range=ranges, out="f.h5")
    shutil.rmtree("cells")
    save_channels(["actin", "DNA"], stained(NEW)[::-1])
    assert tuple(answers("cells").values()) == CLASSES
    save_channels(["phalloidin", "DAPI"], stained(NEW)[::-1])
    assert "--channels" in refusal("predict", "f.h5", "cells")
    assert "DNA, actin" in refusal("predict", "f.h5", "cells", "--channels", "DAPI")
    assert tuple(answers("cells", "--channels", "DAPI,phalloidin").values()) == CLASSES


def test_the_channel_axis_is_reused_for_arrays_and_not_for_files():
    fx.extract(np.stack([IMAGES] * 2, -1), "lbp", labels=LABELS, channels="each", channel_axis=-1, out="f.h5")
    np.save("last.npy", np.stack([NEW] * 2, -1))
    np.save("second.npy", np.stack([NEW] * 2, 1))
    save_channels(["a", "b"], [NEW] * 2)
    for arguments in (["last.npy"], ["second.npy", "--channel-axis", 1], ["cells"]):
        assert tuple(answers(*arguments).values()) == CLASSES
    assert "the channels R, G, B and the reference has 0, 1" in refusal("predict", "f.h5", "new")


def test_nodata_is_reused():
    fx.extract(IMAGES | 1, "lbp", labels=LABELS, nodata=0, out="f.h5")
    save(Path(), np.pad(NEW | 1, ((0, 0), (0, 90), (0, 90))), ["framed"] * 3)
    assert answers("framed") == ANSWERS != answers("framed", "--nodata", 2)


def test_an_8_bit_reference_asks_about_14_bit_images():
    fx.extract(IMAGES, "glcm", labels=LABELS, out="f.h5")
    shutil.copy("f.h5", "old.h5")
    with h5py.File("old.h5", "r+") as file:  # Format 1 did not store the types.
        del file.attrs["types"]
        file.attrs["format_version"] = 1
    deep = NEW.astype(np.uint16) * 64
    save(Path(), deep, ["deep"] * 3)
    for reference in ("f.h5", "old.h5"):
        assert "--range" in refusal("predict", reference, "deep")
    assert answers("deep", "--range", 0, 16383) == ANSWERS
    Image.fromarray(deep[0]).save("new/deep.png")
    assert answers("new", status=1) == {**ANSWERS, "deep.png": ""}


def test_a_file_of_the_first_release_is_a_reference():
    shutil.copy(Path(__file__).parents[1] / "released" / "0.1.0.h5", "f.h5")
    save(Path(), [np.full((4, 4), 9, np.uint8), np.tile(np.uint8([0, 3]), (4, 2))], ["tiny"] * 2)
    assert list(answers("tiny").values()) == ["plain", "rayé"]
    save(Path(), [NEW[0].astype(np.uint16) * 64], ["deep"])
    assert "--range" in refusal("predict", "f.h5", "deep")


def test_scores_are_added_and_a_vote_takes_the_highest():
    def lines(*options):
        return pd.read_csv(io.StringIO(run("predict", "f.h5", "new", "--scores", *options, status=1).stdout))

    reference = fx.extract(IMAGES, labels=LABELS, tile=32, out="f.h5")
    Image.fromarray(NEW[2] * (np.indices((64, 64)).min(axis=0) < 32)).save("new/02.png")
    Path("new/broken.png").write_text("not an image")
    tiles, files = lines(), lines("--vote")
    assert list(tiles) == list(files) == ["id", "label", "nearest", "distance", "score"]
    assert list(tiles.label[:-1]) == list(reference.to_pandas().label[tiles.nearest[:-1]])
    assert tiles.id[tiles.score.idxmax()] == "02.png#top=32#left=32"
    assert list(files.label[:3]) == list(CLASSES)
    assert list(files.score[:3]) == list(tiles.score[:12].to_numpy().reshape(3, 4).max(axis=1))
    assert tiles.iloc[-1, 1:].isna().all() and files.iloc[-1, 1:].isna().all()


@pytest.mark.parametrize("descriptor", ["lbp", "glcm"])
def test_a_reference_may_have_one_class_or_none(descriptor):
    fx.extract(IMAGES[:6], descriptor, labels=LABELS[:6], out="f.h5")
    assert set(answers("new").values()) == {"cells"}
    assert "--scores" in run("predict", "f.h5", "new").stderr
    fx.extract(IMAGES[:6], descriptor, out="f.h5", overwrite=True)
    assert "--scores" in refusal("predict", "f.h5", "new")
    found = pd.read_csv(io.StringIO(run("predict", "f.h5", "new", "--scores").stdout))
    assert found.score.idxmin() == 0 and found.label.isna().all()


def test_images_on_another_scale_than_the_references_range_are_refused():
    fx.extract(IMAGES.astype(np.uint16) * 16, "glcm", labels=LABELS, value_range=(0, 4095), out="f.h5")
    assert "--range 0 255" in refusal("predict", "f.h5", "new")
    assert answers("new", "--range", 0, 255) == ANSWERS
    fx.extract(IMAGES, "glcm", labels=LABELS, value_range="auto", out="f.h5", overwrite=True)
    save(Path(), NEW.astype(np.uint16) * 16, ["deep"] * 3)
    assert "--range" in refusal("predict", "f.h5", "deep")
    assert answers("new") == ANSWERS


def test_a_bare_name_finds_the_only_descriptor_of_its_kind():
    fx.extract(IMAGES, ["glcm", "LBP(points=16, radius=2)"], labels=LABELS, out="f.h5")
    assert answers("new", "-d", "lbp") == ANSWERS


def test_the_labels_never_replace_the_manifest():
    fx.extract(IMAGES, "lbp", labels=LABELS, out="f.h5")
    Path("new.csv").write_text("path\nnew/00.png\n")
    assert "cannot be replaced" in refusal("predict", "f.h5", "new.csv", "-o", "new.csv", "--overwrite")


@pytest.mark.parametrize(
    ("factor", "value_range", "new", "theirs"),
    [
        (257, None, NEW * np.uint16(16), 4095),
        (257, (0, 65535), NEW * np.uint16(16), 4095),
        (16, (0, 4095), NEW / 255, 1),
    ],
)
def test_images_on_a_smaller_scale_are_refused(factor, value_range, new, theirs):
    fx.extract(IMAGES * np.uint16(factor), "glcm", labels=LABELS, value_range=value_range, out="f.h5")
    np.save("new.npy", new)
    assert "--range 0 " in refusal("predict", "f.h5", "new.npy")
    assert list(answers("new.npy", "--range", 0, theirs).values()) == list(CLASSES)
    np.save("same.npy", NEW * np.uint16(factor))
    assert list(answers("same.npy").values()) == list(CLASSES)


def test_a_mask_may_come_before_its_image():
    fx.extract(IMAGES, "lbp", labels=LABELS, out="f.h5")
    Image.new("L", (64, 64), 255).save("mask.png")
    assert answers("--masks", "mask.png", "new/01.png") == {"01.png": "corduroy"}
