import csv
import gzip
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import fastex as fx
from fastex.cli import main
from fastex.storing.export import as_text
from tests.files import noise, save

LABELS = ["E01", "007", "1-2", "=A1", 'é, "or"\nso', "-1", ""]


def export(*words):
    return CliRunner().invoke(main, ["export", "f.h5", *words], catch_exceptions=False)


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Two tiles of each of six images, then a failed row; an export takes them in several parts."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fastex.storing.export._CELLS_AT_ONCE", 3 * 62)
    monkeypatch.setattr("fastex.storing.export._MOST_ROWS_IN_GROUP", 5)
    for number, image in enumerate(noise(6, 8, 16)):
        save(tmp_path / f"in/{number}.png", image)
    Path("in/bad.png").touch()
    return fx.extract("in", ["glcm", "lbp"], labels=LABELS, tile=8, out="f.h5")


@pytest.mark.parametrize("float32", [False, True])
def test_parquet_holds_the_table_as_it_is(table, float32):
    assert export("f.parquet", *["--float32"] * float32).stdout.startswith("f.parquet: 13 rows × ")
    wanted = table.to_pandas().astype(dict.fromkeys(table.names, "f4" if float32 else "f8"))
    frame = pd.read_parquet("f.parquet").set_index("id")
    assert frame.pop("error").tolist() == [""] * 12 + [table.errors["bad.png"]]
    pd.testing.assert_frame_equal(frame, wanted, check_exact=True)
    assert pq.ParquetFile("f.parquet").num_row_groups == 3


@pytest.mark.parametrize("float32", [False, True])
@pytest.mark.parametrize(("name", "opener"), [("f.csv", open), ("F.CSV.GZ", gzip.open)])
def test_csv_keeps_every_digit_and_all_text_but_formulas(table, name, opener, float32):
    assert "; 2 cells that a spreadsheet would run" in export(name, *["--float32"] * float32).stdout
    with opener(name, "rt", encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "label", "source", "top", "left", "error", *table.names]
    assert [row[1] for row in rows[::2]] == [label.replace("=", "'=") for label in LABELS]
    assert [row[0] for row in rows] == table.ids.tolist() and rows[1][4] == "8"
    dtype = "f4" if float32 else "f8"
    assert np.array_equal(
        np.array([row[6:] for row in rows], dtype), table.values.astype(dtype), equal_nan=True
    )
    assert (max(len(cell) for row in rows for cell in row[6:]) < 16) == float32


def test_every_well_of_a_plate_joins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plate = pd.DataFrame({"label": [f"{row}{column:02}" for row in "ABCDEFGH" for column in range(1, 13)]})
    fx.extract(noise(96, 4, 4), "lbp", labels=plate["label"].tolist(), out="f.h5")
    assert "apostrophe" not in export("f.csv").stdout
    assert len(pd.read_csv("f.csv").merge(plate)) == 96


@pytest.mark.filterwarnings("ignore:no rows for")
def test_a_table_without_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fx.extract(noise(2, 9, 9), "lbp", regions=np.zeros((9, 9), int), out="f.h5")
    assert export("f.csv").exit_code == export("f.parquet").exit_code == 0
    assert pd.read_csv("f.csv").shape == pd.read_parquet("f.parquet").shape == (0, 16)


@pytest.mark.parametrize("name", ["f.csv.zip", "f.csv.bz2", "f.tsv.gz", "f.parquet.gz", "f.XLSX", "g.h5"])
def test_a_name_that_promises_another_format_is_refused(table, name):
    assert "end it with .csv, .csv.gz or .parquet" in export(name).stderr and not Path(name).exists()


def test_parquet_says_what_to_install(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install pyarrow" in export("f.parquet").stderr


def test_only_formulas_are_changed():
    for cell in (
        "=1+1",
        "+a",
        "-a",
        "@a",
        "\t=a",
        "\r\n =a",
        "-1+1",
        "+1-cmd|x",
        "=1",
        "＝a",
        "-1\n=a",
        "-inf",
    ):
        assert as_text(cell) == "'" + cell
    for cell in ("", "E01", "007", "1e5", "1-2", "MARCH1", "true", "'a", "a=b", "-1", "+2.5e-3", "-", "++"):
        assert as_text(cell) == cell
