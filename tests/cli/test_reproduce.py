import json

import numpy as np
import pytest

from fastex.learning.papers import experiments, published
from tests.learning.photos import refusal, run, save, textures

IMAGES, LABELS = textures(5)


@pytest.fixture(autouse=True)
def two_shares(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(experiments, "SHARES", (0.1, 0.4))


def reproduce(tmp_path, *arguments):
    run("reproduce", *arguments, "--repeats", 2)
    folder = tmp_path / "reproduction"
    return json.loads((folder / "results.json").read_text()), (folder / "results.md").read_text("utf-8")


def test_class_folders_get_tables_and_figures_but_no_published_ones(tmp_path):
    save(tmp_path / "[my](photos)", IMAGES, LABELS)
    results, text = reproduce(tmp_path, "[my](photos)", "--train-first", 2)
    assert [(test["name"], len(test["rows"])) for test in results["hafiane"]] == [
        ("hafiane_test2", 7),
        ("hafiane_test3", 3),
    ]
    assert results["trabelsi"]["method"] == "the first 2 images of each class to train"
    assert results["trabelsi"]["rows"]["LETRIST()"] == {
        "test": {"accuracy": 100, "spread": None, "published": []}
    }
    assert r"\[my\](photos)" in text
    assert "| published |" not in text
    figures = sorted(path.stem for path in tmp_path.glob("reproduction/*.png"))
    assert figures == ["hafiane_test2", "hafiane_test3", "trabelsi"]
    assert "--overwrite" in refusal("reproduce", "[my](photos)")


def test_published_figures_stand_beside_their_own_suite(tmp_path, monkeypatch):
    monkeypatch.setattr(published, "recognise", lambda protocol: published.TC10)
    paths = save(tmp_path / "suite", IMAGES, ["images"] * 15)
    lines = np.array([f"{path.name} {number // 5}" for number, path in enumerate(paths)])
    upright = np.arange(15) % 5 < 2
    (tmp_path / "suite/000").mkdir()
    for name, listed in {
        "classes": ["a 0", "b 1", "c 2"],
        "train": lines[upright],
        "test": lines[~upright],
    }.items():
        (tmp_path / f"suite/000/{name}.txt").write_text("\n".join([str(len(listed)), *listed]))
    results, text = reproduce(tmp_path, "suite")
    assert results["hafiane"][0]["title"] == "Hafiane, test 1: upright images"
    assert "| `MRELBP()` | 100.0 | 99.8 (Liu 2016) |" in text
    assert "50.8 (Trabelsi): **not reproduced**" in text
    assert "99.99 at 40% (Hafiane)" in text
    assert results["hafiane"][0]["rows"]["LRS()"]["40%"]["published"] == []


def test_images_without_classes_are_refused(tmp_path):
    save(tmp_path, IMAGES[:2], ["loose"] * 2)
    assert "no labels" in refusal("reproduce", "loose")
