import os

import dask.array as da
import h5py
import numpy as np
import pytest
import zarr

import fastex as fx
from tests.files import noise, photo_folder, save

LBP = fx.LBP()


def test_a_folder_is_sorted_labelled_and_rid_of_litter(tmp_path):
    names = ["loose.png", "Ärger/B.PNG", "木/deep/a.Tif"]
    stack = noise(3, 9, 9)
    for name, image in zip(names, stack, strict=True):
        save(tmp_path / name, image)
    for litter in ("._a.bmp", ".DS_Store", "__MACOSX/a.png", ".cache/a.png", "Thumbs.db", "README"):
        (tmp_path / litter).parent.mkdir(exist_ok=True)
        (tmp_path / litter).write_text("litter")
    (tmp_path / "木" / "loop").symlink_to(tmp_path)
    table = fx.extract(tmp_path, LBP)
    assert table.ids.tolist() == names and table.labels.tolist() == ["", "Ärger", "木"]
    assert np.array_equal(table.values, LBP(stack))


def test_globs_files_and_lists(tmp_path):
    stack = photo_folder(tmp_path)
    table = fx.extract(f"{tmp_path}/**/*[15].png", LBP)
    assert table.ids.tolist() == ["bark/0001.png", "sand/0005.png"] and table.labels.tolist() == [
        "bark",
        "sand",
    ]
    one = fx.extract(tmp_path / "bark" / "0001.png", LBP)
    assert one.ids.tolist() == ["0001.png"] and one.labels is None
    paths = [tmp_path / name for name in ("sand/0005.png", "bark/0001.png", "sand/0005.png", "gone.png")]
    table = fx.extract(paths, LBP)
    assert table.ids.tolist() == ["sand/0005.png", "bark/0001.png", "sand/0005.png#2", "gone.png"]
    assert np.array_equal(table.values[:3], LBP(stack[[5, 1, 5]])) and list(table.errors) == ["gone.png"]
    assert fx.extract(set(paths[:2]), LBP).ids.tolist() == ["bark/0001.png", "sand/0005.png"]
    assert set(fx.extract([tmp_path], LBP).labels) == {"bark", "sand"}
    assert np.array_equal(fx.extract(iter(paths[:2]), LBP).values, table.values[:2])


def test_a_name_that_is_not_utf8(tmp_path):
    try:
        save(tmp_path / os.fsdecode(b"caf\xe9.png"), noise(9, 9))
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode names")
    table = fx.extract(tmp_path, LBP, out=tmp_path / "f.h5")
    assert table.ids[0].startswith("caf") and not table.errors


@pytest.mark.parametrize("source", [[], iter(()), np.empty((0, 9, 9), np.uint8), ".", "*.png"])
def test_an_empty_source_is_refused(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(fx.FastexError, match="no images"):
        fx.extract(source, LBP, out="f.h5")
    assert os.listdir() == []


def test_every_kind_of_stack(tmp_path):
    stack = noise(300, 96, 96)
    np.save(tmp_path / "c.npy", stack)
    np.save(tmp_path / "f.npy", np.asfortranarray(stack))
    with h5py.File(tmp_path / "s.h5", "w", userblock_size=512) as file:
        file["a/plain"], file["deep"] = stack, (stack * np.uint16(257)).astype(">u2")
        file.create_dataset("packed", data=stack, chunks=(7, 96, 96), compression="lzf")
    sources = [
        tmp_path / "c.npy",
        tmp_path / "f.npy",
        np.load(tmp_path / "c.npy", "r"),
        list(stack),
        iter(stack),
    ]
    sources += [f"{tmp_path}/s.h5:/{name}" for name in ("a/plain", "deep", "packed")]
    with h5py.File(tmp_path / "s.h5") as file:
        for source in [*sources, file["packed"]]:
            table = fx.extract(source, LBP, threads=2)
            assert np.array_equal(table.values, LBP(stack))
            assert table.ids.tolist() == table.meta["source"].tolist() == [str(n) for n in range(300)]
    with pytest.raises(fx.FastexError, match="/a/plain, /deep, /packed"):
        fx.extract(tmp_path / "s.h5", LBP)


def test_lazy_stacks_are_read_in_slices():
    stack = np.broadcast_to(noise(256, 256), (300, 256, 256))
    asked = []

    class Lazy:
        shape = stack.shape

        def __getitem__(self, part):
            asked.append(len(stack[part]))
            return stack[part]

    assert np.array_equal(fx.extract(Lazy(), LBP).values, LBP(stack[:1]).repeat(300, axis=0))
    assert max(asked) < 150


def test_zarr_and_dask_stacks():
    stack = noise(20, 16, 16)
    for source in (zarr.array(stack, chunks=(3, 16, 16)), da.from_array(stack, chunks=(3, 8, 16))):
        assert np.array_equal(fx.extract(source, LBP).values, LBP(stack))


def test_an_npy_of_objects_is_not_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(fx.FastexError, match=r"cannot read.*objects"):
        fx.extract(tmp_path / "a.npy", LBP)


@pytest.mark.parametrize(
    "text",
    [
        "path,label,split\nbark/0000.png,01,train\nsand/0004.png,écru,test\n",
        "\ufeffsep=;\r\nMy images;;\r\n Path ;Labels;SPLIT;note\r\n.\\bark\\0000.png;01;Train;a,b\r\n;;;\r\n"
        '"sand/0004.png"; écru ;TEST\r\n',
        "split\tpath\tlabel\rtraining\tbark/0000.png\t01\rtest\tsand/0004.png\técru",
    ],
)
def test_a_manifest_as_spreadsheets_save_it(tmp_path, text):
    stack = photo_folder(tmp_path)
    (tmp_path / "list.CSV").write_bytes(text.encode())
    table = fx.extract(tmp_path / "list.CSV", LBP)
    assert table.ids.tolist() == ["bark/0000.png", "sand/0004.png"] and table.labels.tolist() == [
        "01",
        "écru",
    ]
    assert table.splits["split"].tolist() == [1, 2] and np.array_equal(table.values, LBP(stack[[0, 4]]))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"file,label\na.png,x\n", "'path' column"),
        (b"path,label\na.png,x\nb,c.png,x\n", "line 3: more cells"),
        (b"path,split\na.png,trian\n", "line 2.*'trian'"),
        (b"path,label\n,x\n", "line 2: the path is empty"),
        (b'path,label\na.png,"x\nb.png,y\n', "quote"),
        (b"path\ncaf\xe9.png\n", "UTF-8"),
    ],
)
def test_a_faulty_manifest_names_the_cause(tmp_path, data, message):
    (tmp_path / "list.csv").write_bytes(data)
    with pytest.raises(fx.FastexError, match=message):
        fx.extract(tmp_path / "list.csv", LBP)


def test_a_manifest_may_list_an_image_under_several_masks(tmp_path):
    image, mask = noise(20, 20), np.tri(20, dtype=bool)
    save(tmp_path / "a.png", image)
    save(tmp_path / "m.png", mask)
    (tmp_path / "list.csv").write_text("path,mask\na.png,m.png\na.png,\na.png,gone.png\n")
    table = fx.extract(tmp_path / "list.csv", LBP)
    assert np.array_equal(table.values[:2], [LBP(image, mask), LBP(image)])
    assert list(table.errors) == ["a.png#3"] and set(table.meta["source"]) == {"a.png"}


def test_an_outex_suite_brings_labels_and_splits(tmp_path):
    stack = noise(3, 9, 9)
    for number, image in enumerate(stack):
        save(tmp_path / "images" / f"{number}.bmp", image)
    for problem, train, test in (
        ("000", "0.ras 0", "2\r\n1.ras 1\r\n2.ras 1"),
        ("001", "2.ras 1", "1\n0.ras 0"),
    ):
        (tmp_path / problem).mkdir()
        (tmp_path / problem / "classes.txt").write_text("2\ncanvas 0 1\ntile\t1\t1\n")
        (tmp_path / problem / "train.txt").write_text(f"1\n{train}\n\n")
        (tmp_path / problem / "test.txt").write_text(test)
    table = fx.extract(tmp_path, LBP, out=tmp_path / "f.h5")
    assert np.array_equal(table.values, LBP(stack)) and table.labels.tolist() == ["canvas", "tile", "tile"]
    assert {name: roles.tolist() for name, roles in table.splits.items()} == {
        "000": [1, 2, 2],
        "001": [2, 0, 1],
    }
    for text, message in (
        ("1\n2.ras 1", "train.txt too"),
        ("1\n0.ras 1", "elsewhere"),
        ("2\n0.ras 0", "says 2"),
    ):
        (tmp_path / "001" / "test.txt").write_text(text)
        with pytest.raises(fx.FastexError, match=message):
            fx.extract(tmp_path, LBP)


def test_the_real_suite(shared_data):
    table = fx.extract(shared_data / "Outex_TC_00010", LBP)
    assert np.bincount(table.splits["000"]).tolist() == [0, 480, 3840]
    assert len(set(table.labels)) == 24 and not table.errors


def test_train_and_test_folders_are_a_split_and_not_classes(tmp_path):
    for part in ("Train", "test", "val"):
        photo_folder(tmp_path / part, count=2)
    table = fx.extract(tmp_path, LBP)
    assert table.labels.tolist() == ["bark", "sand"] * 3
    assert table.splits["split"].tolist() == [1, 1, 2, 2, 0, 0]


def test_a_picture_in_an_unread_format_fails_unless_it_has_been_converted(tmp_path):
    save(tmp_path / "a.jpg", noise(9, 9))
    for name in ("a.HEIC", "b.HEIC"):
        (tmp_path / name).write_bytes(b"\0\0\0\x18ftypheic")
    table = fx.extract(tmp_path, LBP)
    assert table.ids.tolist() == ["a.jpg", "b.HEIC"] and "convert it" in table.errors["b.HEIC"]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    stack = photo_folder(tmp_path / "in")
    assert np.array_equal(fx.extract("~/in/*/*.png", LBP).values, LBP(stack))


@pytest.mark.parametrize(
    ("tops", "roles"),
    [(("train", "val"), [1, 2]), (("test", "train", "val"), [2, 1, 0]), (("test", "val"), None)],
)
def test_val_is_tested_on_only_without_test(tmp_path, tops, roles):
    for top in tops:
        save(tmp_path / top / "bark/a.png", noise(9, 9))
    table = fx.extract(tmp_path, "lbp")
    assert {name: split.tolist() for name, split in table.splits.items()} == (
        {"split": roles} if roles else {}
    )
    assert set(table.labels) == {"bark"}


def test_a_file_listed_in_two_spellings_is_one_source(tmp_path):
    path = save(tmp_path / "a.png", noise(9, 9))
    (tmp_path / "m.csv").write_text(f"path\na.png\n{path}\n")
    assert fx.extract(tmp_path / "m.csv", "lbp").meta["source"].tolist() == ["a.png"] * 2


def test_a_label_is_one_class_however_its_accent_is_typed(tmp_path):
    save(tmp_path / "a.png", noise(9, 9))
    (tmp_path / "m.csv").write_text("path,label\na.png,gr\u00e8s\na.png,gre\u0300s\n", "utf-8")
    assert fx.extract(tmp_path / "m.csv", "lbp").labels.tolist() == ["gr\u00e8s"] * 2
