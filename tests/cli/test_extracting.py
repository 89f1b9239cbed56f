import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import fastex as fx
from fastex.cli import main
from fastex.descriptors import REGISTRY
from tests.files import photo_folder, save


def fastex(line, *more):
    return CliRunner().invoke(main, [*line.split(), *more], catch_exceptions=False)


@pytest.fixture
def stack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return photo_folder(tmp_path / "in")


def test_extract_info_and_export(stack):
    done = fastex("extract in -o f.h5 -d glcm -d", "LBP(points=16, radius=2)")
    assert done.exit_code == 0 and done.stdout.count("\n") == 1 and "6 rows × 62 columns" in done.stdout
    assert np.array_equal(fx.load("f.h5")["glcm"], fx.GLCM()(stack))
    assert "2: bark, sand" in fastex("info f.h5").stdout
    assert fastex("export f.h5 f.csv").exit_code == 0 and len(Path("f.csv").read_text().splitlines()) == 7
    assert "--overwrite" in fastex("export f.h5 -o f.csv").stderr
    assert "end it with .csv, .csv.gz or .parquet" in fastex("export f.h5 f.xlsx").stderr
    assert fastex("export f.h5 f.h5 --overwrite").exit_code == 1
    assert "--overwrite" in fastex("extract in -o f.h5 -d lbp").stderr
    assert fastex("extract in -o f.h5 -d lbp --overwrite").exit_code == 0


@pytest.mark.parametrize(("words", "stored"), [("-5 300", (-5, 300)), ("auto", (0, 255))])
def test_the_range_takes_two_numbers_or_auto(stack, words, stored):
    assert (
        fastex(f"extract --range {words} in -o f.h5 -d lbp --tile 12 --stride 6 --channels each").exit_code
        == 0
    )
    table = fx.load("f.h5")
    assert table.settings["value_range"] == stored and table.values.shape == (6 * 9, 30)


def test_a_shell_glob_may_bring_other_files(stack):
    Path("in/README").write_text("notes")
    assert fastex("extract in/README in/bark in/sand -o f.h5 -d lbp").exit_code == 0
    assert fx.load("f.h5").labels.tolist() == ["bark"] * 3 + ["sand"] * 3
    assert "only source" in fastex("extract in/README f.h5 -o g.h5").stderr


def test_a_failed_row_is_counted_and_fails_the_command(stack):
    Path("in/bad.png").touch()
    done = fastex("extract in -o f.h5 -d lbp")
    assert done.exit_code == 1 and "1 failed" in done.stdout
    assert "bad.png: the file is empty" in fastex("info f.h5").stdout


def test_the_summary_counts_small_regions(stack):
    labels = np.ones((24, 24), np.uint8)
    labels[:2, :2] = 2
    save(Path("labels/0000.png"), labels)
    done = fastex("extract in/bark/0000.png --regions labels -o f.h5")
    assert "1 region too small for LBP(), which needs 3×3" in done.stdout and "GLCM" not in done.stdout


def test_ctrl_c_keeps_the_work(stack, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("fastex.storing.output.assemble", interrupt)
    done = fastex("extract in -o f.h5 -d lbp")
    assert done.exit_code == 130 and "resumes" in done.stderr
    assert "6 of 6 items" in fastex("info f.h5").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("extract in -o f.h5 -d glmc", "GLCM"),
        ("extract in -o f.h5 -d LBP(points=", "LBP"),
        ("extract gone -o f.h5 -d lbp", "no such file or folder"),
        ("extract in -o f.h5 --range 5", "two numbers"),
        ("extract in -d lbp -o in/bark/0000.png/f.h5", "cannot write"),
        ("extract in", "--out"),
        ("extract in -o f.csv -d lbp", "fastex export"),
        ("extract in -o in/bark/0000.png -d lbp --overwrite", "may be an input"),
        ("export f.h5", "name one file"),
        ("info gone.h5", "No such file"),
        ("extrct", "No such command"),
    ],
)
def test_errors_are_one_line(stack, line, message):
    done = fastex(line)
    assert done.exit_code != 0 and done.stderr.count("\n") == 1 and message in done.stderr


def test_list_shows_every_descriptor():
    shown = fastex("list").stdout
    assert all(kind().full_spec in shown for kind in REGISTRY.values()) and "hafiane" in shown


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "fastex", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "extract" in done.stdout and "click" in done.stderr and "numpy" not in done.stderr


def test_a_stack_among_images_is_not_passed_over_in_silence(stack):
    np.save("s.npy", stack)
    done = fastex("extract s.npy in -o f.h5 -d lbp")
    assert "6 rows" in done.stdout and "Warning: passed over s.npy: a stack" in done.stderr


def test_a_pattern_of_label_images_is_refused(stack):
    done = fastex("extract in --regions in/bark/0000.png in/bark/0001.png -o f.h5")
    assert done.exit_code == 2 and "one folder or file" in done.stderr


def test_info_and_a_rerun_say_what_the_first_run_saw(stack):
    for number in (1, 4):
        save(Path(f"deep/{number}.png"), stack[number].astype(np.uint16) * (2 + number))
    for _ in range(2):
        assert (
            "Warning: 1.png#top=0#left=0"
            in fastex("extract deep -o f.h5 -d lbp --range 0 255 --tile 10").stderr
        )
    shown = fastex("info f.h5").stdout
    assert "uint16" in shown and "30.6% of the pixels lie in no tile" in shown and "8 rows, such as" in shown
    assert "  4.png#top=0#left=0 and 3 other rows: " in shown


def test_a_plate_keeps_its_columns_channels_and_settings(stack):
    rows = ["in/bark/0000.png,in/bark/0001.png,E01,007", "in/sand/0003.png,in/sand/0004.png,E02,=1"]
    Path("plate.csv").write_text("\n".join(["path:DNA,path:H2AX,well,=dose", *rows]))
    line = (
        "extract plate.csv -o f.h5 --channels H2AX,DNA --range DNA=0:300 --range H2AX=auto --nodata 0 -d lbp"
    )
    assert fastex(line).exit_code == fastex(f"{line} -d glcm").exit_code == 0
    table = fx.load("f.h5")
    assert [block.channel for block in table.blocks] == ["H2AX", "DNA"] * 2
    settings = {key: value for key, value in table.settings.items() if key not in ("masked", "regions")}
    assert np.array_equal(fx.extract("plate.csv", table.descriptors, **settings).values, table.values)
    assert "2 cells" in fastex("export f.h5 f.csv").stdout
    header, first, _ = Path("f.csv").read_text().splitlines()
    assert ",well,'=dose,LBP():H2AX:" in header and ",E01,007," in first
