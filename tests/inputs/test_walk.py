"""Folders, globs and lists find the same files, and `root` names them alike."""

import glob
import os
import random
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import fastex as fx
from fastex.cli import main
from fastex.inputs.sources.listing import Listing, list_glob
from fastex.inputs.sources.matching import MASK, match_overlays
from fastex.inputs.sources.opening import open_source
from tests.files import noise, photo_folder, save

LBP = fx.LBP()
NAMES = [f"{'bark' if number < 3 else 'sand'}/{number:04}.png" for number in range(6)]
COMPOSED, DECOMPOSED = "gr\u00e8s", "gre\u0300s"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs pipes and links")


@pytest.fixture(params=["folder", "glob", "glob of folders", "list", "list of globs"])
def source(request, tmp_path):
    """The pictures below tmp_path, given in each way."""
    return {
        "folder": lambda: tmp_path,
        "glob": lambda: f"{tmp_path}/**/*.png",
        "glob of folders": lambda: f"{tmp_path}/*",
        "list": lambda: sorted(tmp_path.iterdir()),
        "list of globs": lambda: [f"{path}/**/*.png" for path in sorted(tmp_path.iterdir())],
    }[request.param]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def catalogue(*arguments, **options):
    found = open_source(*arguments, **options).catalogue
    roles = found.splits.get("split", np.zeros(len(found.ids), int))
    labels = [b""] * len(roles) if found.labels is None else found.labels
    return [(a.decode(), b.decode(), c) for a, b, c in zip(found.ids, labels, roles.tolist(), strict=True)]


@posix
def test_links_to_parents_give_each_image_once(tmp_path, source):
    stack = photo_folder(tmp_path)
    for name, target in (("up", ".."), ("here", "."), ("above", "../..")):
        (tmp_path / "bark" / name).symlink_to(target)
    table = fx.extract(source(), LBP)
    assert table.ids.tolist() == NAMES and np.array_equal(table.values, LBP(stack))


@posix
def test_a_folder_is_read_under_its_own_name_or_else_its_first_link(tmp_path):
    touch(tmp_path, "in/run/a.png", "away/b.png")
    for name, target in (("latest", "run"), ("x", "../away"), ("y", "../away"), ("run/x", "../x")):
        (tmp_path / "in" / name).symlink_to(target)
    (tmp_path / "away" / "back").symlink_to("../in/run")
    assert [row[0] for row in catalogue(tmp_path / "in")] == ["run/a.png", "run/x/b.png"]
    assert list_glob(f"{tmp_path}/in/l*/*.png", []).names == ["latest/a.png"]


@posix
def test_bad_links_fail_alone(tmp_path, source):
    stack = photo_folder(tmp_path)
    for name, target in (("loop", "loop"), ("drive", "/no/such"), ("z.png", "gone"), ("notes.txt", "gone")):
        (tmp_path / "sand" / name).symlink_to(target)
    table = fx.extract(source(), LBP)
    assert list(table.errors) == ["sand/drive", "sand/loop", "sand/z.png"]
    assert np.array_equal(table.values[~table.failed], LBP(stack))


def test_accents_and_converted_copies(tmp_path, source):
    touch(tmp_path, f"{COMPOSED}/a.png", f"{DECOMPOSED}/b.png", "sand/c.png", "sand/c.HEIC")
    assert [row[1] for row in catalogue(source())] == [COMPOSED, COMPOSED, "sand"]


def test_a_typed_accent_finds_the_other_spelling(tmp_path):
    save(tmp_path / DECOMPOSED / f"{COMPOSED}.png", noise(9, 9))
    (tmp_path / "m.csv").write_text(f"path\n{COMPOSED}/{DECOMPOSED}.png\n", "utf-8")
    typed = tmp_path / COMPOSED / f"{DECOMPOSED}.png"
    for given in (tmp_path / "m.csv", [typed], f"{typed}*"):
        assert np.array_equal(fx.extract(given, LBP).values, [LBP(noise(9, 9))])


def test_patterns_match_as_the_standard_library_has_them(tmp_path):
    draw = random.Random(0)
    for _ in range(60):
        touch(
            tmp_path, Path(*draw.choices(["a", "b", "ab"], k=draw.randrange(4)), f"{draw.choice('abc')}.png")
        )
    for _ in range(150):
        parts = draw.choices(["*", "**", "a", "?", "[ab]*", "[!a]"], k=draw.randrange(4))
        pattern = os.path.join(tmp_path, "*", *parts, draw.choice(["*.png", "a.png", "*", "**"]))
        matches = list(map(Path, glob.glob(pattern, recursive=True)))
        files = {file for path in matches for file in (path, *path.rglob("*")) if file.is_file()}
        assert list_glob(pattern, []).names == sorted(file.relative_to(tmp_path).as_posix() for file in files)


def test_brackets_in_a_folder_that_exists_are_no_pattern(tmp_path):
    touch(tmp_path, "plate [2]/a.png")
    assert list_glob(f"{tmp_path}/plate [2]/*.png", []).names == ["a.png"]


@pytest.mark.parametrize(
    ("image", "masks"),
    [
        ("A01.ome.tif", ["A01.tif", "A01_mask.tif"]),
        ("A01.tif", ["A01.ome.tiff"]),
        ("A01.ome.tif", ["A01.ome.png", "A01.png"]),
        ("A01.tif", ["A01.png", "A01.ome.png"]),
        ("A01.tif", ["A01.tif", "A01.png"]),
        ("A01.ome.tif", ["A01.ome_cp_masks.png"]),
        ("A01.ome.tif", ["A01_masks.ome.tif"]),
        ("lung.nii.gz", ["lung.seg.nrrd"]),
        ("lung.nrrd", ["lung_seg.nii.gz"]),
        ("a.1.png", ["a.1.tif", "a.2.tif", "a.tif"]),
        (f"{COMPOSED}/{DECOMPOSED}.png", [f"{DECOMPOSED}/{COMPOSED}_mask.png"]),
    ],
)
def test_an_image_finds_the_nearest_name(tmp_path, image, masks):
    touch(tmp_path / "masks", *masks)
    (found,) = match_overlays(tmp_path / "masks", Listing(str(tmp_path / "in"), [image]), MASK)
    assert found == os.path.join(tmp_path / "masks", masks[0])


@pytest.mark.parametrize("tops", [("",), ("test", "train", "val"), ("train", "val")])
def test_with_a_root_the_parts_of_a_list_agree_with_the_whole(tmp_path, tops):
    names = [Path(top, kind, sample, "x.png") for top in tops for kind in ("bark", "sand") for sample in "ab"]
    touch(tmp_path, *names)
    paths, whole = [tmp_path / name for name in names], catalogue(tmp_path)
    assert {row[1] for row in whole} == {"bark", "sand"}
    for size in (1, 2, len(paths)):
        parts = [paths[start : start + size] for start in range(0, len(paths), size)]
        assert [row for part in parts for row in catalogue(part, root=tmp_path)] == whole
    sample = paths[0].parent
    (sample / "m.csv").write_text("path\nx.png\n")
    for part in (sample, paths[0], f"{sample}/*.png"):
        assert catalogue(part, root=tmp_path) == whole[:1]
    assert catalogue(sample / "m.csv", root=tmp_path) == [(whole[0][0], "", 0)]


@posix
def test_a_root_may_be_spelled_through_a_link(tmp_path):
    touch(tmp_path, "real/bark/a.png")
    (tmp_path / "link").symlink_to("real")
    for part, root in (("real", "link"), ("link", "real")):
        assert catalogue(tmp_path / part / "bark", root=tmp_path / root) == [("bark/a.png", "bark", 0)]


def test_a_root_is_part_of_a_source_only_if_it_changes_the_ids(tmp_path):
    touch(tmp_path, "bark/a.png")
    plain, same, other = (
        open_source(tmp_path / "bark", root=root).identity() for root in (None, tmp_path / "bark", tmp_path)
    )
    assert plain == same == os.path.realpath(tmp_path / "bark") != other


def test_a_wrong_root_is_refused(tmp_path):
    touch(tmp_path, "bark/a.png", "bark2/a.png")
    for given, root, message in (
        (tmp_path / "bark2", tmp_path / "bark", "a.png is not inside the root"),
        (tmp_path, tmp_path / "gone", "must be a folder"),
        (noise(2, 9, 9), tmp_path, "numbered"),
    ):
        with pytest.raises(fx.FastexError, match=message):
            open_source(given, root=root)


@posix
def test_a_pipe_and_an_unreadable_folder_are_failed_rows(tmp_path, source, monkeypatch):
    stack, scandir = photo_folder(tmp_path), os.scandir
    os.mkfifo(tmp_path / "bark" / "pipe.png")
    os.mkfifo(tmp_path / "bark" / "pipe.log")
    touch(tmp_path, "sand/locked/a.png")

    def refuse(folder):  # Permissions would not stop an administrator.
        if Path(folder).name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    given = source()
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        table = fx.extract(given, LBP)
    assert list(table.errors) == ["bark/pipe.png", "sand/locked"]
    assert "a pipe" in table.errors["bark/pipe.png"] and "denied" in table.errors["sand/locked"].lower()
    assert np.array_equal(table.values[~table.failed], LBP(stack))


@posix
def test_a_pipe_that_is_named_is_not_opened(tmp_path):
    save(tmp_path / "a.png", noise(9, 9))
    os.mkfifo(tmp_path / "b.png")
    (tmp_path / "m.csv").write_text("path\na.png\nb.png\n")
    for given in (tmp_path / "m.csv", [tmp_path / "a.png", tmp_path / "b.png"], tmp_path / "b.png"):
        assert "a pipe" in fx.extract(given, LBP).errors["b.png"]


@pytest.mark.parametrize("patterns", [["in/*/*.png"], ["in/bark/*.png", "in/sand/*.png"]])
def test_a_glob_resumes_on_windows(tmp_path, monkeypatch, patterns):
    windows = types.SimpleNamespace(**{**vars(os), "name": "nt"})
    for module in ("click.core", "fastex.cli"):
        monkeypatch.setattr(f"{module}.os", windows)
    monkeypatch.setattr(sys, "argv", ["fastex", "extract", *patterns, "-d", "lbp", "-o", "f.h5"])
    monkeypatch.chdir(tmp_path)
    photo_folder(tmp_path / "in")
    main(standalone_mode=False)
    save(tmp_path / "in" / "sand" / "new.png", noise(9, 9))
    main(standalone_mode=False)
    assert fx.load("f.h5").ids.tolist() == [*NAMES, "sand/new.png"]


def test_masks_are_found_from_a_root(tmp_path):
    image, mask = noise(20, 20), np.tri(20, dtype=bool)
    save(tmp_path / "in/bark/a.png", image)
    save(tmp_path / "masks/bark/a.png", mask)
    save(tmp_path / "beside/bark/a.png", image)
    save(tmp_path / "beside/bark/a_mask.png", mask)
    for root, masks in (("in", "masks"), ("beside", "beside"), ("beside", "beside/bark")):
        table = fx.extract(tmp_path / root / "bark", LBP, masks=tmp_path / masks, root=tmp_path / root)
        assert table.ids.tolist() == ["bark/a.png"] and np.array_equal(table.values, [LBP(image, mask)])
