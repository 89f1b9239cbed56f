"""What a user writes into a feature file is read, and lasts through an update."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import fastex as fx
from tests.files import noise, photo_folder, save

STACK = noise(4, 9, 9)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ([3, 3, -1, 10], ["3", "3", "-1", "10"]),
        (np.uint8([0, 1, 1, 0]), ["0", "1", "1", "0"]),
        ([0.5, 1, np.nan, 1], ["0.5", "1.0", "", "1.0"]),
        (["a", "é", "", "a"], ["a", "é", "", "a"]),
        (np.array([b"a", b"bb", b"a", b"a"]), ["a", "bb", "a", "a"]),
    ],
)
def test_labels_written_with_h5py(written, read):
    fx.extract(STACK, "lbp", out="f.h5")
    with h5py.File("f.h5", "r+") as file:
        file["labels"] = written
    for table in (fx.load("f.h5"), fx.extract(STACK, ["lbp", "glcm"], out="f.h5")):
        assert table.labels.tolist() == table.to_pandas()["label"].tolist() == read
        assert ", ".join(sorted(set(read) - {""})) in repr(table)


@pytest.mark.parametrize("written", [[1, 2, 3], [[1]] * 4, 7])
def test_labels_of_another_shape_are_refused(written):
    fx.extract(STACK, "lbp", out="f.h5")
    with h5py.File("f.h5", "r+") as file:
        file["labels"] = written
    with pytest.raises(fx.FastexError, match="one for each of its 4 rows"):
        _ = fx.load("f.h5").labels


@pytest.mark.filterwarnings("error")
def test_an_update_keeps_datasets_groups_links_and_attributes():
    fx.extract(STACK, "lbp", out="f.h5")
    with h5py.File("f.h5", "r+") as file:
        file.create_dataset("analysis/umap", data=np.eye(4), compression="gzip").attrs["seed"] = 3
        file["features/mine"], file["meta/time"], file["notes"] = np.eye(4), [5, 6, 7, 8], "stained twice"
        file["short"], file["afar"] = h5py.SoftLink("/features/LBP()"), h5py.ExternalLink("gone.h5", "x")
        file.create_group("empty")
        file["alias"] = file["ids"]
        for name in ("/", "features", "features/LBP()"):
            file[name].attrs["by"] = "mé"
    for descriptors in (["lbp", "glcm"], ["lbp", "glcm", fx.LBP(4)]):
        table = fx.extract(STACK, descriptors, out="f.h5")
    assert np.array_equal(table.values, fx.extract(STACK, descriptors).values)
    assert table.ids.tolist() == ["0", "1", "2", "3"]
    with h5py.File("f.h5") as file:
        umap = file["analysis/umap"]
        assert np.array_equal(umap, np.eye(4)) and (umap.compression, umap.attrs["seed"]) == ("gzip", 3)
        assert np.array_equal(file["features/mine"], np.eye(4)) and list(file["meta/time"]) == [5, 6, 7, 8]
        assert file["notes"].asstr()[()] == "stained twice" and {"empty", "alias"} <= set(file)
        assert (
            file["short"] == file["features/LBP()"] and file.get("afar", getlink=True).filename == "gone.h5"
        )
        assert [file[name].attrs["by"] for name in ("/", "features", "features/LBP()")] == ["mé"] * 3


def test_references_and_dimension_scales_still_lead_to_their_datasets():
    fx.extract(STACK, "lbp", out="f.h5")
    with h5py.File("f.h5", "r+") as file:
        file["mine/dose"], file["mine/response"] = [1, 2, 4, 8], np.ones(4)
        file["mine/dose"].make_scale()
        for name in ("mine/response", "features/LBP()"):
            file[name].dims[0].attach_scale(file["mine/dose"])
        file.attrs["best"] = file["mine"].ref
        file.create_dataset("used", data=[file["ids"].ref, h5py.Reference()], dtype=h5py.ref_dtype)
    fx.extract(STACK, ["glcm", "lbp"], out="f.h5")
    with h5py.File("f.h5") as file:
        for name in ("mine/response", "features/LBP()"):
            assert h5py.h5ds.is_attached(file[name].id, file["mine/dose"].id, 0)
        assert file[file.attrs["best"]].name == "/mine"
        assert file[file["used"][0]].name == "/ids" and not file["used"][1]


def test_edited_labels_and_splits_follow_their_rows(tmp_path):
    photo_folder(tmp_path / "in")
    fx.extract("in", "lbp", out="f.h5")
    with h5py.File("f.h5", "r+") as file:
        file["labels"][0] = "moss"
        file["splits/mine"], file["weights"] = [1, 1, 1, 2, 2, 2], np.ones(6)
    for count in (1, 2):
        save(tmp_path / f"in/a/{count}.png", noise(9, 9))
        with pytest.warns(fx.FastexWarning) as said:
            table = fx.extract("in", "lbp", out="f.h5")
        assert table.labels.tolist() == [""] * count + ["moss", "bark", "bark", "sand", "sand", "sand"]
        assert table.splits["mine"].tolist() == [0] * count + [1, 1, 1, 2, 2, 2]
        assert "keeps the labels that you wrote" in str(said[0].message)
        assert ("what you added (weights) is as it was" in str(said[-1].message)) == (count == 1)


def test_a_name_that_the_update_needs_is_not_taken_from_the_user():
    fx.extract(STACK, "lbp", out="f.h5")
    with h5py.File("f.h5", "r+") as file:
        file["features/GLCM()"] = [1]
    before = Path("f.h5").read_bytes()
    with pytest.raises(fx.FastexError, match=r"your own features/GLCM\(\).*rename it"):
        fx.extract(STACK, ["lbp", "glcm"], out="f.h5")
    assert Path("f.h5").read_bytes() == before


FULL_DISK = """
import resource, numpy, fastex as fx
fx.extract("in.npy", ["lbp", "glcm"], threads=1)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
try:
    fx.extract("in.npy", ["lbp", "glcm"], out="f.h5", threads=1)
except fx.FastexError as error:
    print(error)
"""


@pytest.mark.skipif(os.name == "nt", reason="limits the size of files")
def test_a_disk_that_fills_while_additions_are_copied():
    np.save("in.npy", STACK)
    fx.extract("in.npy", "lbp", out="f.h5")
    with h5py.File("f.h5", "r+") as file:
        file.create_dataset("large", data=noise(1000, 1000), chunks=(10, 100))
    before = Path("f.h5").read_bytes()
    said = subprocess.run(
        [sys.executable, "-c", FULL_DISK], capture_output=True, text=True, check=True
    ).stdout
    assert said.startswith("cannot write f.h5") and Path("f.h5").read_bytes() == before
    fx.extract("in.npy", ["lbp", "glcm"], out="f.h5")
    with h5py.File("f.h5") as file:
        assert np.array_equal(file["large"], noise(1000, 1000))


def test_an_edit_to_a_manifests_column_is_kept(tmp_path):
    save(tmp_path / "a.png", STACK[0])
    Path("list.csv").write_text("path,patient\na.png,p0\n")
    fx.extract("list.csv", "lbp", out="f.h5")
    with h5py.File("f.h5", "r+") as file:
        file["meta/patient"][0] = b"zz"
    with pytest.warns(fx.FastexWarning, match="keeps the meta/patient"):
        assert fx.extract("list.csv", ["lbp", "glcm"], out="f.h5").meta["patient"].tolist() == ["zz"]


def test_labels_never_stay_behind_when_lines_of_one_image_swap(tmp_path):
    for name, pixels in {"a": STACK[0], "m": np.tri(9, dtype=bool), "n": ~np.tri(9, dtype=bool)}.items():
        save(tmp_path / f"{name}.png", pixels)
    Path("list.csv").write_text("path,mask\na.png,m.png\na.png,n.png\n")
    fx.extract("list.csv", "lbp", out="f.h5")
    with h5py.File("f.h5", "r+") as file:
        file["labels"] = ["lower", "upper"]
    assert fx.extract("list.csv", ["lbp", "glcm"], out="f.h5").labels.tolist() == ["lower", "upper"]
    Path("list.csv").write_text("path,mask\na.png,n.png\na.png,m.png\n")
    with pytest.raises(fx.FastexError, match="cannot follow them"):
        fx.extract("list.csv", ["lbp", "glcm"], out="f.h5")


def test_a_split_of_another_length_is_named():
    fx.extract(STACK, "lbp", out="f.h5")
    with h5py.File("f.h5", "r+") as file:
        file["splits/mine"] = [1, 2, 1]
    with pytest.raises(fx.FastexError, match="splits/mine of shape"):
        _ = fx.load("f.h5").splits


def test_a_table_gives_a_column_by_its_name_and_rows_by_flags():
    table = fx.extract(STACK, ["glcm", "lbp"])
    assert np.array_equal(table[table.names[46]], table.values[:, 46])
    assert np.array_equal(table["lbp", [3, 1]], table["lbp"][[3, 1]])
    assert np.array_equal(table[~table.failed], table.values)
