"""A run publishes the right file or none, on any file system."""

import errno
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
import tifffile

import fastex as fx
from fastex.extraction.job import Job
from fastex.storing.export import export_csv
from fastex.storing.journal import Journal
from tests.files import noise, photo_folder, save

LBP, STACK = fx.LBP(), noise(6, 9, 9)
posix = pytest.mark.skipif(sys.platform == "win32", reason="stands in for calls of POSIX")


def failing(code):
    def call(*_, **__):
        raise OSError(code, os.strerror(code))

    return call


def flip_a_value(journal):
    data = journal.rows_path.read_bytes()
    journal.rows_path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


@posix
@pytest.mark.parametrize("done", [2, 4])
@pytest.mark.parametrize(
    "damage",
    [
        lambda journal: shutil.rmtree(journal.folder),
        lambda journal: journal.rows_path.unlink(),
        lambda journal: os.truncate(journal.rows_path, 100),
        flip_a_value,
    ],
)
def test_a_journal_damaged_during_a_run_publishes_nothing(watch, damage, done):
    watch.before = lambda: len(watch.items) == done and damage(Journal("f.h5"))
    with pytest.raises(fx.FastexError, match=r"f\.h5\.journal was (removed|damaged)"):
        watch.run(STACK, LBP, out="f.h5")
    assert not os.path.exists("f.h5")
    watch.before = lambda: None
    assert np.array_equal(watch.run(STACK, LBP, out="f.h5").values, LBP(STACK)) and os.listdir() == ["f.h5"]


@pytest.mark.parametrize("out", [None, "f.h5"])
@pytest.mark.parametrize("fault", ["dropped", "repeated"])
def test_rows_are_counted_against_the_source(watch, monkeypatch, out, fault):
    compute = Job.rows

    def faulty(job, parcel, threads):
        rows = compute(job, parcel, threads)
        if parcel.items[0] != 2:
            return rows
        rows.index["item"] -= 2
        return rows if fault == "repeated" else rows.take(np.arange(0))

    monkeypatch.setattr(Job, "rows", faulty)
    with pytest.raises(fx.FastexError, match=r"has 6 items, but the run has rows of 4|an item twice"):
        watch.run(STACK, LBP, out=out)
    assert not os.path.exists("f.h5")


@pytest.mark.parametrize("out", [None, "f.h5"])
def test_a_stack_replaced_after_its_last_image_was_read_gives_no_table(watch, monkeypatch, out):
    np.save("in.npy", STACK)
    compute = Job.rows

    def then_replace(job, parcel, threads):
        rows = compute(job, parcel, threads)
        if parcel.items[-1] == 5:
            np.save("in.npy", STACK[:5])
        return rows

    monkeypatch.setattr(Job, "rows", then_replace)
    with pytest.raises(fx.FastexError, match=r"in\.npy changed"):
        watch.run("in.npy", LBP, out=out)
    assert not os.path.exists("f.h5")
    assert np.array_equal(watch.run("in.npy", LBP, out=out).values, LBP(STACK[:5]))


@pytest.mark.parametrize("change", ["cut", "fewer pages", "fewer tiles"])
def test_no_update_leaves_an_image_fewer_rows(watch, tmp_path, change):
    pages = noise(20, 32, 32)
    with tifffile.TiffWriter("pages.tif") as file:
        for page in pages:
            file.write(page, metadata=None)
    whole = Path("pages.tif").read_bytes()
    values = watch.run("pages.tif", LBP, out="f.h5", tile=16).values
    if change == "cut":
        os.truncate("pages.tif", len(whole) // 2)
    else:
        tifffile.imwrite("pages.tif", pages[:10] if change == "fewer pages" else pages[:, :16])
    for _ in range(2):
        with pytest.raises(fx.FastexError, match=r"pages\.tif.*left as it was"):
            watch.run("pages.tif", LBP, out="f.h5", tile=16)
    assert len(values) == 80 and np.array_equal(fx.load("f.h5").values, values)
    Path("pages.tif").write_bytes(whole)
    assert np.array_equal(watch.run("pages.tif", LBP, out="f.h5", tile=16).values, values)


@pytest.mark.filterwarnings("ignore:no rows for")
def test_an_emptied_label_image_drops_its_rows_only_when_asked(watch, tmp_path):
    for name in ("in/a.png", "in/b.png", "labels/a.png", "labels/b.png"):
        save(tmp_path / name, np.ones((9, 9), np.uint8))
    watch.run("in", LBP, regions="labels", out="f.h5")
    save(tmp_path / "labels/a.png", np.zeros((9, 9), np.uint8))
    with pytest.raises(fx.FastexError, match=r"a\.png had 1, and has 0"):
        watch.run("in", LBP, regions="labels", out="f.h5")
    assert watch.run("in", LBP, regions="labels", out="f.h5", overwrite=True).ids.tolist() == [
        "b.png#region=1"
    ]


@posix
def test_the_new_file_is_on_disk_before_the_journal_goes(watch, monkeypatch, tmp_path):
    events, sync, replace, unlink = [], os.fsync, os.replace, os.unlink
    monkeypatch.setattr(os, "fsync", lambda file: (events.append(os.fstat(file).st_ino), sync(file)))
    monkeypatch.setattr(os, "replace", lambda a, b: (events.append(Path(b).name), replace(a, b)))
    monkeypatch.setattr(os, "unlink", lambda path, **o: (events.append(Path(path).name), unlink(path, **o)))
    table = watch.run(STACK, LBP, out="f.h5")
    export_csv(table, "f.csv")
    for name, then in (("f.h5", ["rows"]), ("f.csv", [])):
        wanted = [os.stat(name).st_ino, name, tmp_path.stat().st_ino, *then]
        assert events[events.index(name) - 1 :][: len(wanted)] == wanted


@posix
@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS, errno.EPERM])
def test_a_file_system_without_locks_modes_or_syncing(watch, monkeypatch, code):
    for call in ("fcntl.flock", "os.chmod", "os.fchmod"):
        monkeypatch.setattr(call, failing(code))
    monkeypatch.setattr(os, "fsync", failing(errno.EINVAL))
    watch.interrupt(STACK, LBP, out="f.h5")
    assert np.array_equal(watch.run(STACK, LBP, out="f.h5").values, LBP(STACK)) and watch.items == [4, 5]
    table = watch.run(STACK, [LBP, "glcm"], out="f.h5")
    export_csv(table, "f.csv"), export_csv(table, "f.csv")
    assert np.array_equal(table["glcm"], fx.GLCM()(STACK)) and sorted(os.listdir()) == ["f.csv", "f.h5"]


@posix
def test_without_locks_a_second_run_takes_over_and_the_first_stops(watch, monkeypatch):
    monkeypatch.setattr("fcntl.flock", failing(errno.ENOLCK))
    other = noise(6, 9, 9, seed=1)

    def second_run():
        watch.before = lambda: None
        watch.interrupt(other, LBP, out="f.h5", overwrite=True)

    # The second stops with as many rows in the journal as the first had left there.
    watch.before = lambda: len(watch.items) == 4 and second_run()
    with pytest.raises(fx.FastexError, match="taken over by another run"):
        watch.run(STACK, LBP, out="f.h5")
    assert np.array_equal(watch.run(other, LBP, out="f.h5").values, LBP(other)) and watch.items == [4, 5]


@posix
def test_an_update_keeps_the_mode_and_a_link(watch):
    watch.run(STACK, LBP, out="real.h5")
    os.chmod("real.h5", 0o640)
    os.symlink("real.h5", "f.h5")
    watch.run(STACK, [LBP, "glcm"], out="f.h5")
    assert os.stat("real.h5").st_mode & 0o777 == 0o640 and len(fx.load("real.h5").specs) == 2


def test_windows_rules_for_open_files(watch, monkeypatch, tmp_path):
    """No open file can be replaced, and a virus scanner opens each new one for a moment."""
    replace, scanned = os.replace, set()

    def strict(source, target):
        held = {file.path for file in psutil.Process().open_files()}
        if held & {os.path.realpath(source), os.path.realpath(target)} or source not in scanned:
            scanned.add(source)
            raise PermissionError(errno.EACCES, "the file is in use")
        replace(source, target)

    monkeypatch.setattr(os, "replace", strict)
    monkeypatch.setattr("fastex.drafts._PAUSES", (0, 0))
    monkeypatch.setattr("fastex.storing.stores._HOLDS_FILES", False)
    stack = photo_folder(tmp_path / "in")
    loaded = watch.run("in", LBP, out="f.h5")
    with open("f.h5", "rb"), pytest.raises(fx.FastexError, match="in use; any finished work is kept"):
        watch.run("in", [LBP, "glcm"], out="f.h5")
    assert np.array_equal(loaded["lbp"], LBP(stack))
    assert np.array_equal(watch.run("in", [LBP, "glcm"], out="f.h5")["glcm"], fx.GLCM()(stack))
    assert watch.items == []
    with pytest.raises(fx.FastexError, match="load it again"):
        loaded["lbp"]
