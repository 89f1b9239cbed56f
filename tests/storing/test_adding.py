"""More descriptors for a finished file."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest

import fastex as fx
from tests.files import noise, photo_folder, save
from tests.storing.watch import Watch

LBP, SMALL, WIDE = fx.LBP(), fx.LBP(4), fx.LBP(16, 2)


@pytest.fixture
def watch(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Watch(monkeypatch, columns=34)


def assert_same(table, fresh):
    assert table.names == fresh.names and np.array_equal(table.values, fresh.values, equal_nan=True)
    assert table.about().keys() == fresh.about().keys()
    assert all(np.array_equal(table.about()[key], cells) for key, cells in fresh.about().items())
    for fact in ("errors", "cautions", "types", "unseen", "incomplete"):
        assert getattr(table, fact) == getattr(fresh, fact)


@pytest.mark.filterwarnings("ignore::fastex.errors.FastexWarning")  # the stack's range clips it
@pytest.mark.parametrize("kind", ["folder", "stack", "tiles", "regions", "channels"])
def test_only_the_new_descriptors_are_computed(watch, tmp_path, kind):
    stack = photo_folder(tmp_path / "in")
    source, options = {
        "folder": ("in", {}),
        "stack": (stack, {"value_range": (0, 99)}),
        "tiles": ("in", {"tile": 10}),
        "regions": (stack, {"regions": np.arange(24 * 24).reshape(24, 24) // 280}),
        "channels": (noise(6, 9, 9, 3), {"channels": "each"}),
    }[kind]
    watch.run(source, LBP, out="f.h5", **options)
    table = watch.run(source, [SMALL, LBP, WIDE], out="f.h5", **options)
    assert watch.descriptors == [(SMALL, WIDE)] * 6
    assert_same(table, fx.extract(source, [SMALL, LBP, WIDE], **options))


def test_another_order_is_written_without_computing(watch):
    watch.run(stack := noise(6, 9, 9), [LBP, SMALL], out="f.h5")
    table = watch.run(stack, [SMALL, LBP], out="f.h5")
    assert watch.items == []
    assert_same(table, fx.extract(stack, [SMALL, LBP]))


def test_new_changed_and_failed_files_get_every_descriptor(watch, tmp_path):
    photo_folder(tmp_path / "in")
    Path("in/sand/bad.png").touch()
    watch.run("in", LBP, out="f.h5")
    save(tmp_path / "in/a/new.png", noise(9, 9))
    save(tmp_path / "in/bark/0001.png", noise(9, 9, seed=1))
    # This one changes after its stored row was found to be good.
    watch.before = lambda: watch.items or save(tmp_path / "in/sand/0005.png", noise(9, 9, seed=2))
    table = watch.run("in", [LBP, WIDE], out="f.h5")
    assert [i for i, used in zip(watch.items, watch.descriptors, strict=True) if LBP in used] == [0, 2, 6, 7]
    assert_same(table, fx.extract("in", [LBP, WIDE], threads=1))


def test_a_manifest_may_be_reordered_at_the_same_time(watch, tmp_path):
    stack = photo_folder(tmp_path)
    paths = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*.png"))
    for order, descriptors in (([0, 1, 2, 3, 4, 5], [LBP]), ([4, 0, 5, 2, 1, 3], [LBP, WIDE])):
        Path("m.csv").write_text("\n".join(["path", *(paths[place] for place in order)]))
        table = watch.run("m.csv", descriptors, out="f.h5")
    assert watch.descriptors == [(WIDE,)] * 6 and np.array_equal(table[LBP], LBP(stack[order]))


def test_a_stopped_addition_leaves_the_file_whole_and_resumes(watch):
    watch.run(stack := noise(6, 9, 9), LBP, out="f.h5")
    watch.interrupt(stack, [LBP, WIDE], out="f.h5")
    assert np.array_equal(fx.load("f.h5").values, LBP(stack))
    with pytest.raises(fx.FastexError, match=r"give it up by deleting f\.h5\.journal"):
        watch.run(stack, LBP, out="f.h5")
    table = watch.run(stack, [LBP, WIDE], out="f.h5")
    assert watch.items == [4, 5] and watch.descriptors == [(WIDE,)] * 2 and os.listdir() == ["f.h5"]
    assert_same(table, fx.extract(stack, [LBP, WIDE]))


def test_no_descriptor_or_row_is_lost_to_an_addition(watch, tmp_path):
    photo_folder(tmp_path / "in")
    save(tmp_path / "in/tiny.png", noise(3, 3))
    watch.run("in", [LBP, SMALL], out="f.h5")
    before = Path("f.h5").read_bytes()
    with pytest.raises(fx.FastexError, match=r"also has the descriptors LBP\(points=4\): name them too"):
        watch.run("in", [LBP, WIDE], out="f.h5")
    with pytest.raises(fx.FastexError, match=r"now fail, such as tiny\.png .*too small"):
        watch.run("in", [LBP, SMALL, WIDE], out="f.h5")
    assert Path("f.h5").read_bytes() == before


def test_a_descriptor_whose_definition_changed_is_computed_again(watch):
    watch.run(stack := noise(6, 9, 9), [LBP, SMALL], out="f.h5")
    with h5py.File("f.h5", "r+") as file:
        file["features/LBP()"].attrs["definition"] = 0
        file["features/LBP()"][:] = -1
    with pytest.warns(fx.FastexWarning, match=r"every row of LBP\(\) is computed again"):
        table = watch.run(stack, [LBP, SMALL], out="f.h5")
    assert watch.descriptors == [(LBP,)] * 6
    assert_same(table, fx.extract(stack, [LBP, SMALL]))
