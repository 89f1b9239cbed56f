import os
import pickle
import subprocess
import sys

import h5py
import numpy as np
import pytest

import fastex as fx
from tests.files import noise, photo_folder

WIDE = fx.LBP(points=16, radius=2)
STACK = noise(4, 16, 16)


@pytest.fixture(params=["memory", "file"])
def table(request, tmp_path):
    out = tmp_path / "f.h5" if request.param == "file" else None
    return fx.extract(STACK, ["glcm", "lbp", WIDE], labels=["<b>\x1b", "é" * 300, None, 7], out=out)


def test_indexing(table):
    assert np.array_equal(table.values, np.hstack([d(STACK) for d in (fx.GLCM(), fx.LBP(), WIDE)]))
    assert len(table) == 4 and len(set(table.names)) == table.values.shape[1]
    assert np.array_equal(table["Glcm"], fx.GLCM()(STACK))
    for key in (WIDE, "LBP(radius=2, points=16)"):
        assert np.array_equal(table[key], WIDE(STACK))
    assert np.array_equal(table[WIDE, 1:3], WIDE(STACK[1:3]))
    assert np.array_equal(table[-1], table.values[-1]) and np.array_equal(table[::-1], table.values[::-1])
    assert np.array_equal(table["lbp"], fx.LBP()(STACK))
    with pytest.raises(fx.FastexError, match=r"several.*LBP\(points=4\), LBP\(points=16"):
        fx.extract(STACK, [fx.LBP(4), WIDE])["lbp"]
    with pytest.raises(fx.FastexError, match="not in the table"):
        table["lrs"]


def test_labels_pickling_and_pandas(table):
    assert table.labels.tolist() == ["<b>\x1b", "é" * 300, "", "7"]
    assert table.descriptors == (fx.GLCM(), fx.LBP(), WIDE)
    assert np.array_equal(pickle.loads(pickle.dumps(table)).values, table.values)
    frame = table.to_pandas()
    assert frame.loc["3", "label"] == "7" and np.array_equal(frame[list(table.names)], table.values)


def test_printing_keeps_text_as_text(table):
    assert "4 rows" in repr(table) and "\x1b" not in repr(table)
    assert "&lt;b&gt;" in table._repr_html_() and "<td><b>" not in table._repr_html_()


def test_plain_h5py_reads_the_file(tmp_path):
    stack = photo_folder(tmp_path / "photos")
    (tmp_path / "photos" / "zero.png").touch()
    fx.extract(tmp_path / "photos", WIDE, out=tmp_path / "f.h5", value_range=(0, 256))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["f.h5", "photos"]
    with h5py.File(tmp_path / "f.h5") as file:
        block = file[f"features/{WIDE!r}"]
        assert file.attrs["format_version"] == 2 and '"value_range": [0.0, 256.0]' in file.attrs["settings"]
        assert np.array_equal(block[:6], WIDE(stack)) and np.isnan(block[6]).all()
        assert dict(block.attrs) == {"spec": WIDE.full_spec, "definition": WIDE.definition}
        assert file["ids"].asstr()[0] == "bark/0000.png" and file["labels"].asstr()[5] == "sand"
        assert tuple(file[f"columns/{WIDE!r}"].asstr()) == WIDE.names
        assert file["errors/rows"][:].tolist() == [6] and file["failed"][:].tolist() == [False] * 6 + [True]


def test_a_changed_definition_or_format_is_refused(tmp_path):
    fx.extract(STACK, "lbp", out=tmp_path / "f.h5")
    with h5py.File(tmp_path / "f.h5", "r+") as file:
        file["features/LBP()"].attrs["definition"] = 0
    table = fx.load(tmp_path / "f.h5")
    assert np.array_equal(table["lbp"], fx.LBP()(STACK))
    with pytest.raises(fx.FastexError, match="definition 0"):
        _ = table.descriptors
    with h5py.File(tmp_path / "f.h5", "r+") as file:
        file.attrs["format_version"] = 3
    with pytest.raises(fx.FastexError, match="newer format"):
        fx.load(tmp_path / "f.h5")


def test_other_files_do_not_load(tmp_path):
    (tmp_path / "text.h5").write_text("notes")
    h5py.File(tmp_path / "other.h5", "w").close()
    for name, message in (("text.h5", "not a fastex"), ("other.h5", "not a fastex"), ("gone.h5", "No such")):
        with pytest.raises(fx.FastexError, match=message):
            fx.load(tmp_path / name)


FORKED_READERS = """
import multiprocessing, sys, numpy, fastex
table = fastex.load(sys.argv[1])
values = table.values

def reads_right(row):
    return numpy.array_equal(table["lbp", row], values[row])

with multiprocessing.get_context("fork").Pool(2) as pool:
    assert all(pool.map_async(reads_right, range(len(table))).get(60))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_forked_children_read_one_loaded_table_at_once(tmp_path):
    fx.extract(noise(2000, 16, 16), "lbp", out=tmp_path / "f.h5")
    subprocess.run([sys.executable, "-c", FORKED_READERS, tmp_path / "f.h5"], check=True)


@pytest.mark.skipif(os.name == "nt", reason="HDF5 reads the file itself")
def test_values_are_whole_when_the_system_reads_only_part_as_it_does_past_2_gb(tmp_path, monkeypatch):
    stack, read = noise(200, 16, 16), os.preadv
    fx.extract(stack, "lbp", out=tmp_path / "f.h5")
    monkeypatch.setattr(os, "preadv", lambda file, views, at: read(file, [views[0][:1000]], at))
    assert np.array_equal(fx.load(tmp_path / "f.h5").values, fx.LBP()(stack))
