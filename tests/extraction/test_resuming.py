import os
import subprocess
import sys

import h5py
import numpy as np
import pytest
from PIL import Image

import fastex as fx
from fastex.storing.journal import Journal
from fastex.storing.rows import ROW
from tests.files import noise, photo_folder, save
from tests.storing.watch import Watch

LBP = fx.LBP()


@pytest.fixture
def watch(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Watch(monkeypatch)


@pytest.mark.parametrize("kind", ["folder", "npy", "array", "list"])
def test_an_interrupted_run_resumes(watch, tmp_path, kind):
    stack = photo_folder(tmp_path / "in")
    np.save("in.npy", stack)
    source = {"folder": "in", "npy": "in.npy", "array": stack, "list": list(stack)}[kind]
    watch.interrupt(source, LBP, out="f.h5")
    with pytest.raises(fx.FastexError, match="4 of 6 items"):
        fx.load("f.h5")
    with pytest.raises(fx.FastexError, match=r"unfinished run.*descriptors"):
        watch.run(source, "glcm", out="f.h5")
    assert np.array_equal(watch.run(source, LBP, out="f.h5").values, LBP(stack)) and watch.items == [4, 5]
    written = os.stat("f.h5").st_ino
    assert len(watch.run(source, LBP, out="f.h5")) == 6 and watch.items == []
    assert os.stat("f.h5").st_ino == written and not os.path.exists("f.h5.journal")


def test_an_iterator_does_not_resume(watch):
    watch.interrupt(iter(noise(6, 9, 9)), LBP, out="f.h5")
    with pytest.raises(fx.FastexError, match="overwrite"):
        watch.run(iter(noise(6, 9, 9, seed=1)), LBP, out="f.h5")


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-9] + b"123456789" + bytes(99)]
)
def test_a_damaged_end_of_the_journal_is_redone(watch, damage):
    stack = noise(6, 9, 9)
    watch.interrupt(stack, LBP, out="f.h5")
    rows = Journal("f.h5").rows_path
    rows.write_bytes(damage(rows.read_bytes()))
    assert np.array_equal(watch.run(stack, LBP, out="f.h5").values, LBP(stack)) and watch.items == [
        2,
        3,
        4,
        5,
    ]


@pytest.mark.parametrize("tile", [None, 12])
def test_failed_changed_and_new_files_are_redone(watch, tmp_path, tile, monkeypatch):
    monkeypatch.setattr("fastex.storing.published._PART_BYTES", 400)
    photo_folder(tmp_path / "in")
    save(
        tmp_path / "in/sand/pages.tif", noise(24, 24), save_all=True, append_images=[Image.new("L", (30, 12))]
    )
    (tmp_path / "in/bark/0001.png").write_text("broken")
    first = watch.run("in", LBP, out="f.h5", tile=tile)
    assert list(watch.run("in", LBP, out="f.h5", tile=tile).errors) == ["bark/0001.png"] and watch.items == [
        1
    ]
    save(tmp_path / "in/bark/0001.png", noise(24, 24, seed=1))
    save(tmp_path / "in/sand/0004.png", noise(36, 24, seed=2))
    save(tmp_path / "in/a new class/0.png", noise(24, 24, seed=3))
    table = watch.run("in", LBP, out="f.h5", tile=tile)
    assert watch.items == [0, 2, 5] and not table.errors and first.failed.any()
    fresh = fx.extract("in", LBP, tile=tile)
    assert np.array_equal(table.values, fresh.values) and np.array_equal(table.labels, fresh.labels)
    assert np.array_equal(table.ids, fresh.ids)
    assert all(np.array_equal(table.meta[key], values) for key, values in fresh.meta.items())


def test_rows_of_deleted_files_are_dropped_only_if_they_had_failed(watch, tmp_path):
    photo_folder(tmp_path / "in")
    (tmp_path / "in/bad.png").touch()
    watch.run("in", LBP, out="f.h5")
    (tmp_path / "in/bad.png").unlink()
    assert len(watch.run("in", LBP, out="f.h5")) == 6 and watch.items == []
    (tmp_path / "in/sand/0005.png").unlink()
    with pytest.raises(fx.FastexError, match="no longer has, such as sand/0005"):
        watch.run("in", LBP, out="f.h5")


def test_a_changed_array_is_redone(watch):
    stack = noise(40, 9, 9)
    watch.run(stack, LBP, out="f.h5")
    stack[0] = stack[0, ::-1].copy()
    assert np.array_equal(watch.run(stack, LBP, out="f.h5").values, LBP(stack)) and watch.items == [0]


def test_an_edited_manifest_keeps_its_rows(watch, tmp_path):
    stack = photo_folder(tmp_path)
    (tmp_path / "m.csv").write_text("path,label\nbark/0000.png,a\nbark/0001.png,b\n")
    watch.run("m.csv", LBP, out="f.h5")
    (tmp_path / "m.csv").write_text("path,label\nbark/0001.png,c\nbark/0000.png,a\n")
    table = watch.run("m.csv", LBP, out="f.h5")
    assert watch.items == [] and table.labels.tolist() == ["c", "a"]
    assert np.array_equal(table.values, LBP(stack[[1, 0]]))


def test_rows_from_another_auto_range_are_not_kept(watch, tmp_path):
    stack = noise(2, 16, 16) * np.uint16([4, 16])[:, None, None]
    for number, image in enumerate(stack):
        save(tmp_path / f"in/{number}.png", image)
        table = watch.run("in", "glcm", out="f.h5", value_range="auto")
    assert np.array_equal(table.values, fx.GLCM()(stack, value_range="auto"))


def test_nothing_is_replaced_unasked(watch, tmp_path):
    stack = noise(6, 9, 9)
    watch.run(stack, LBP, out="f.h5")
    (tmp_path / "notes.h5").write_text("notes")
    with h5py.File("in.h5", "w") as file:
        file["images"] = stack
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for source, options in (
        (stack, {"out": "notes.h5"}),
        (stack, {"out": "in.h5"}),
        (stack, {"out": "."}),
        (stack[::-1], {"out": "f.h5"}),
        (stack, {"out": "f.h5", "value_range": (0, 99)}),
        (stack, {"out": "f.h5", "labels": range(6)}),
        (stack, {"out": "f.h5", "masks": stack > 9}),
        ("in.h5:/images", {"out": "in.h5", "overwrite": True}),
    ):
        with pytest.raises(fx.FastexError, match=r"exists|holds the input|not a file"):
            watch.run(source, LBP, **options)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_overwrite_keeps_the_old_file_until_the_new_is_whole(watch):
    old, new = noise(6, 9, 9), noise(6, 9, 9, seed=1)
    watch.run(old, LBP, out="f.h5")
    watch.interrupt(new, LBP, out="f.h5", overwrite=True)
    assert np.array_equal(fx.load("f.h5").values, LBP(old))
    assert np.array_equal(watch.run(new, LBP, out="f.h5", overwrite=True).values, LBP(new))
    assert watch.items == [4, 5]


def test_a_second_writer_is_refused_and_progress_shows(watch):
    stack, seen = noise(6, 9, 9), []

    def intrude():
        with pytest.raises(fx.FastexError, match="another run"):
            fx.extract(stack, LBP, out="f.h5", overwrite=True)
        seen.append(Journal("f.h5").progress().done)

    watch.before = intrude
    assert np.array_equal(watch.run(stack, LBP, out="f.h5").values, LBP(stack)) and seen == [0, 2, 4]


@pytest.mark.skipif(os.name == "nt", reason="limits the size of files")
def test_a_full_disk_loses_nothing(tmp_path):
    stack = noise(2000, 9, 9)
    np.save(tmp_path / "in.npy", stack)
    script = """
import os, resource, fastex as fx, fastex.extraction.run, fastex.storing.output as output
fx.extract("in.npy", "lbp", threads=1)
fastex.extraction.run._PARCEL_VALUES = 1000
def attempt():
    try:
        fx.extract("in.npy", "lbp", out="f.h5", threads=1)
    except fx.FastexError as error:
        print("cannot write" in str(error), output.Journal("f.h5").progress().done, os.path.exists("f.h5"))
def fill(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
fill(100_000)
attempt()
fill(10**7)
assemble = output.assemble
output.assemble = lambda *arguments: (fill(100_000), assemble(*arguments))
attempt()
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    fitting = 100_000 // (ROW.itemsize + 8 * len(LBP.names)) // 100 * 100  # in whole parcels
    assert done.stdout.splitlines() == [f"True {fitting} False", "True 2000 False"]
    assert np.array_equal(fx.extract(tmp_path / "in.npy", LBP, out=tmp_path / "f.h5").values, LBP(stack))


def test_a_file_replaced_by_one_of_the_same_size_and_date_is_redone(watch, tmp_path):
    stack = noise(2, 9, 9)
    for name, image in zip(("in/a.bmp", "other.bmp"), stack, strict=True):
        os.utime(save(tmp_path / name, image), (1e9, 1e9))
    watch.run("in", LBP, out="f.h5")
    os.replace("other.bmp", "in/a.bmp")
    assert np.array_equal(watch.run("in", LBP, out="f.h5").values, LBP(stack[1:]))


@pytest.mark.parametrize("name", ["linked", "virtual"])
def test_a_dataset_that_lies_in_another_file_is_redone_when_that_changes(watch, name):
    with h5py.File("master.h5", "w") as file:
        file["linked"] = h5py.ExternalLink("part.h5", "images")
        layout = h5py.VirtualLayout((2, 9, 9), np.uint8)
        layout[:] = h5py.VirtualSource("part.h5", "images", (2, 9, 9))
        file.create_virtual_dataset("virtual", layout)
    for stack in noise(2, 2, 9, 9):
        with h5py.File("part.h5", "w") as file:
            file["images"] = stack
        assert np.array_equal(watch.run(f"master.h5:/{name}", LBP, out="f.h5").values, LBP(stack))


@pytest.mark.parametrize("moved", ["in", "labels/sand"])
def test_failures_never_replace_finished_values(tmp_path, monkeypatch, moved):
    monkeypatch.chdir(tmp_path)
    photo_folder(tmp_path / "in")
    paths = sorted(tmp_path.glob("in/*/*.png"))
    for path in paths:
        save(tmp_path / "labels" / path.relative_to(tmp_path / "in"), np.ones((24, 24), np.uint8))
    values = fx.extract(paths, LBP, regions="labels", out="f.h5").values
    (tmp_path / moved).rename("elsewhere")
    for _ in range(2):
        with pytest.raises(fx.FastexError, match="rows of images that now fail"):
            fx.extract(paths, LBP, regions="labels", out="f.h5")
    assert np.array_equal(fx.load("f.h5").values, values)
    (tmp_path / "elsewhere").rename(moved)
    assert np.array_equal(fx.extract(paths, LBP, regions="labels", out="f.h5").values, values)
