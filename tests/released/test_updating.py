"""The same command brings what 0.1.0 left up to date. It wrote each of these files from `inputs.py`."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastex as fx
from tests.released.inputs import DEEP, GREY, save_folder

HERE = Path(__file__).parent


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """The folder, and `f.h5`, as 0.1.0 made it with its default descriptor."""
    monkeypatch.chdir(tmp_path)
    save_folder(folder := tmp_path.resolve() / "photos", GREY)
    with h5py.File(shutil.copy(HERE / "0.1.0-default.h5", "f.h5"), "r+") as file:
        attributes = file["run/stamps"].attrs
        attributes["request"] = json.dumps(moved(json.loads(attributes["request"]), folder))
    return folder


def moved(request, folder):
    return {**request, "source": str(folder)}


def test_format_1_tells_what_it_can_of_what_format_2_adds():
    table = fx.load(HERE / "0.1.0-default.h5")
    assert (table.types, table.unseen, table.cautions) == (("uint8",), 0, {})
    assert table.blocks == (("LETRIST()", None, slice(0, 413), True),)
    assert fx.load(HERE / "0.1.0-uint16.h5").types == ("uint16",)
    deep = fx.load(HERE / "0.1.0-deep.h5")
    assert deep.types == () and deep[fx.GLCM(levels=36)].shape == (4, 44)


@pytest.mark.parametrize("descriptors", [None, "letrist", ["lbp", "letrist"]])
def test_a_file_of_the_old_default_is_brought_up_to_date(photos, descriptors):
    before = fx.load("f.h5").values
    with pytest.warns(fx.FastexWarning, match=r"every row of LETRIST\(\) is computed again"):
        table = fx.extract(photos, descriptors, out="f.h5")
    fresh = fx.extract(photos, descriptors)
    assert_array_equal(table.values, fresh.values)
    assert_allclose(table["letrist"], before)
    assert table.specs == fresh.specs and table.labels.tolist() == ["bark", "bark", "sand", "sand"]


def test_values_that_have_changed_are_not_kept(tmp_path):
    out = shutil.copy(HERE / "0.1.0-deep.h5", tmp_path / "f.h5")
    with h5py.File(out, "r+") as file:
        file["features/GLCM(levels=36)"][0] = -1  # so that a kept row shows, whatever else has changed
    with pytest.warns(fx.FastexWarning, match="computed again"):
        table = fx.extract(DEEP, fx.GLCM(levels=36), value_range=(0, 4096), out=out)
    assert_array_equal(table.values, fx.GLCM(levels=36)(DEEP, value_range=(0, 4096)))


@pytest.mark.filterwarnings("ignore:.*computed again")
def test_old_rows_are_not_lost_to_a_file_that_now_fails(photos):
    before = Path("f.h5").read_bytes()
    (photos / "sand/3.png").write_text("broken")
    with pytest.raises(fx.FastexError, match=r"rows? of images that now fail, such as sand/3"):
        fx.extract(photos, "letrist", out="f.h5")
    assert Path("f.h5").read_bytes() == before


def test_an_unfinished_journal_is_not_misread(photos):
    journal = Path(shutil.copytree(HERE / "0.1.0-unfinished.h5.journal", "g.h5.journal"))
    state = json.loads((journal / "run.json").read_text())
    (journal / "run.json").write_text(json.dumps({**state, "request": moved(state["request"], photos)}))
    with pytest.raises(fx.FastexError, match="4 of 4 items done"):
        fx.load("g.h5")
    with pytest.raises(fx.FastexError, match=r"unfinished run with other settings \(source\)"):
        fx.extract(photos / "bark", "lbp", out="g.h5")
    with pytest.warns(fx.FastexWarning, match="starts afresh"):
        table = fx.extract(photos, "lbp", out="g.h5")
    assert np.array_equal(table.values, fx.LBP()(GREY)) and not journal.exists()
