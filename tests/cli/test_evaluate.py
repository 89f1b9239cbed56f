import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import balanced_accuracy_score, confusion_matrix

import fastex as fx
from fastex.learning.evaluation import evaluate
from fastex.learning.samples import labelled_samples
from fastex.learning.splits import cross_validation, random_shares
from tests.learning.photos import refusal, run, save, textures

IMAGES, LABELS = textures(6)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(*options):
    return json.loads(run("evaluate", "f.h5", "--json", *options).stdout)


def test_each_descriptor_and_their_fusion_get_the_classifier_that_suits_them():
    fx.extract(IMAGES, ["lbp", "glcm"], labels=LABELS, out="f.h5")
    found = report()
    assert found["protocol"] == "stratified 5-fold cross-validation"
    assert [
        (row["descriptor"], row["classifier"], row["columns"], row["accuracy"]) for row in found["results"]
    ] == [
        ("LBP()", "nn", 10, 100),
        ("GLCM()", "svm", 44, 100),
        ("fused", "svm", 54, 100),
    ]
    lines = run("evaluate", "f.h5", "-d", "lbp", "--classifier", "svm", "--folds", 2).stdout.splitlines()
    assert "2-fold" in lines[0]
    assert [line.split() for line in lines[2:]] == [["LBP()", "10", "svm", "100.00%", "±", "0.00", "100.00%"]]
    assert all(
        word in refusal("evaluate", "f.h5", "--classifier", "nn") for word in ("GLCM()", "shade", "svm")
    )


def test_the_stored_split_is_the_default(tmp_path):
    paths = save(tmp_path, IMAGES, LABELS)
    labels = [*LABELS[:-3], "cells", "cells", "cells"]  # three test images are labelled wrongly
    lines = [f"{path},{labels[n]},{'train' if n % 6 < 2 else 'test'}" for n, path in enumerate(paths)]
    (tmp_path / "list.csv").write_text("\n".join(["path,label,split", *lines]))
    fx.extract("list.csv", "lbp", out="f.h5")
    (result,) = report()["results"]
    assert result["splits"] == {"split": 75}
    assert result["spread"] == pytest.approx(100 * np.sqrt(0.75 * 0.25 / 12))
    assert len(report("--folds", 3)["results"][0]["splits"]) == 3


def test_random_shares_follow_the_seed():
    fx.extract(IMAGES, "lbp", labels=np.arange(18) % 2, out="f.h5")
    options = ("--train-fraction", 0.4, "--repeats", 4, "--seed")
    first, again, other = (report(*options, seed)["results"][0] for seed in (1, 1, 2))
    assert first == again != other
    accuracies = list(first["splits"].values())
    assert len(accuracies) == 4
    assert (first["accuracy"], first["spread"]) == pytest.approx(
        (np.mean(accuracies), np.std(accuracies, ddof=1))
    )


@pytest.mark.parametrize("classifier", ["nn", "fused", "svm"])
def test_tiles_cannot_give_away_their_image(classifier):
    # The tiles of an image are identical and its label is arbitrary, so a leak would score 100.
    patches = np.random.default_rng(0).integers(0, 256, (40, 16, 16), np.uint8)
    fx.extract(np.tile(patches, (1, 2, 2)), "lbp", labels=np.arange(40) % 2, tile=16, out="f.h5")
    assert report("--classifier", classifier, "--folds", 2)["results"][0]["accuracy"] < 75


def test_rows_that_cannot_be_used_are_left_out_and_named(tmp_path):
    save(tmp_path / "photos", [*IMAGES, IMAGES[0], IMAGES[1]], [*LABELS, "lone", "."])
    (tmp_path / "photos/cells/broken.png").write_text("not an image")
    Image.new("RGBA", (64, 64)).save(tmp_path / "photos/cells/clear.png")
    fx.extract("photos", "lbp", out="f.h5")
    messages = run("evaluate", "f.h5").stderr
    for words in (
        "1 row that failed (cells/broken.png",
        "1 row without a label",
        "pixels for LBP()",
        "lone: a class",
    ):
        assert words in messages
    assert (report()["rows"], len(report()["notes"])) == (18, 4)


@pytest.mark.parametrize(
    ("labels", "words"),
    [(None, "no labels"), (["a"] * 18, "only a is left"), (range(18), "class of one image")],
)
def test_nothing_to_tell_apart(labels, words):
    fx.extract(IMAGES, "lbp", labels=labels, out="f.h5")
    assert words in refusal("evaluate", "f.h5")


def test_options_that_would_be_ignored_are_refused():
    assert "not both" in refusal("evaluate", "f.h5", "--folds", 3, "--train-fraction", 0.5, status=2)
    assert "--train-fraction" in refusal("evaluate", "f.h5", "--repeats", 3, status=2)


def test_the_plot_replaces_nothing_unasked(tmp_path):
    fx.extract(IMAGES, "lbp", labels=np.repeat([r"$\nonsense$", "b", "c"], 6), out="f.h5")
    (tmp_path / "confusion.png").write_text("mine")
    assert "--overwrite" in refusal("evaluate", "f.h5", "--plot")
    assert ".png" in refusal("evaluate", "f.h5", "--plot", "confusion")
    assert "folder" in refusal("evaluate", "f.h5", "--plot", "absent/confusion.png")
    assert (tmp_path / "confusion.png").read_text() == "mine"
    run("evaluate", "f.h5", "--plot", "--overwrite")
    with Image.open("confusion.png") as picture:
        assert picture.format == "PNG"


def test_the_confusion_matrix_sums_the_splits():
    protocol = random_shares(labelled_samples(fx.extract(IMAGES, "lbp", labels=np.arange(18) % 4)), 0.5, 3, 0)
    (trial,) = evaluate(protocol)
    truth = np.concatenate([protocol.samples.labels[split.test] for split in protocol.splits])
    np.testing.assert_array_equal(
        trial.confusion()[1], confusion_matrix(truth, np.concatenate(trial.answers))
    )


def test_nearest_neighbours_do_not_load_scikit_learn():
    fx.extract(IMAGES, ["lbp", "clbp"], labels=LABELS, out="f.h5")
    np.save("new.npy", IMAGES)
    script = """import sys
from fastex.cli import main
main(["evaluate", "f.h5"], standalone_mode=False)
main(["predict", "f.h5", "new.npy", "--scores"], standalone_mode=False)
assert "sklearn" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_several_histograms_get_the_fused_classifier():
    def classifiers(*options):
        return [(row["classifier"], row["accuracy"]) for row in report(*options)["results"]]

    fx.extract(IMAGES, ["lbp", "clbp", "glcm"], labels=LABELS, out="f.h5")
    assert classifiers("-d", "clbp", "-d", "lbp") == [("nn", 100), ("nn", 100), ("fused", 100)]
    assert classifiers("-d", "lbp", "--classifier", "fused") == [("fused", 100)]
    assert "not GLCM()" in refusal("evaluate", "f.h5", "--classifier", "fused")
    colours = np.stack([IMAGES, ~IMAGES, IMAGES // 2], axis=-1)
    fx.extract(colours, "lbp", labels=LABELS, channels="each", out="f.h5", overwrite=True)
    assert classifiers() == [("fused", 100)]


def test_balanced_accuracy_counts_each_class_equally():
    table = fx.extract(IMAGES, "lbp", labels=["many"] * 11 + ["few"] * 7, out="f.h5")
    protocol = cross_validation(labelled_samples(table), 5, 0)
    (trial,) = evaluate(protocol)
    truth = np.concatenate([protocol.samples.labels[split.test] for split in protocol.splits])
    expected = 100 * balanced_accuracy_score(truth, np.concatenate(trial.answers))
    (result,) = report()["results"]
    assert result["balanced_accuracy"] == pytest.approx(expected) != result["accuracy"]
    assert run("evaluate", "f.h5").stdout.split()[-1] == f"{expected:.2f}%"


def extract_patients(folder, patients, splits=None):
    """Each patient's two images are identical and their label is arbitrary, so a leak scores well."""
    pictures = np.random.default_rng(0).integers(0, 256, (30, 16, 16), np.uint8).repeat(2, axis=0)
    labels = [f"class{number // 2 % 2}" for number in range(60)]
    columns = {"path": save(folder, pictures, labels), "label": labels, "patient": patients}
    pd.DataFrame(columns | ({"split": splits} if splits else {})).to_csv("list.csv", index=False)
    fx.extract("list.csv", "lbp", out="f.h5")


@pytest.mark.parametrize("protocol", [(), ("--train-fraction", 0.8, "--repeats", 30)])
def test_a_patient_stays_on_one_side(tmp_path, protocol):
    extract_patients(tmp_path, [f"P{number // 2}" for number in range(58)] + ["", ""])
    leaky, grouped = report(*protocol), report("--groups", "patient", *protocol)
    assert leaky["results"][0]["accuracy"] > 80 > 70 > grouped["results"][0]["accuracy"]
    assert (grouped["groups"], grouped["rows"]) == ("patient", 58)
    assert "2 rows whose patient is empty" in grouped["notes"][0]


def test_groups_that_cannot_be_kept_apart_are_refused(tmp_path):
    extract_patients(tmp_path, np.arange(60) // 2 % 2, ["train", "test"] * 30)
    assert "one patient on both sides" in refusal("evaluate", "f.h5", "--groups", "patient")
    assert "a class of one patient" in refusal("evaluate", "f.h5", "--groups", "patient", "--folds", 2)
    assert "only source, patient" in refusal("evaluate", "f.h5", "--groups", "donor")
