"""A stack file gives its stored values or an error: never what a store fills in."""

import os
import shutil
import subprocess
import sys

import dask.array as da
import h5py
import hdf5plugin
import numpy as np
import pytest
import xarray as xr
import zarr

import fastex as fx
from fastex.extraction.job import Job
from fastex.inputs.sources.opening import open_source
from fastex.inputs.sources.stack_files import by_path, open_stack
from tests.files import noise

LBP = fx.LBP()
STACK = noise(6, 9, 9)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, values, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("images", data=values, **options)


def write_virtual(path, sources):
    layout, step = h5py.VirtualLayout(STACK.shape, np.uint8), len(STACK) // len(sources)
    for number, source in enumerate(sources):
        layout[number * step : (number + 1) * step] = h5py.VirtualSource(source, "images", (step, 9, 9))
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("images", layout)
    return f"{path}:/images"


@pytest.mark.parametrize("shape", [(7, 5, 6), (7, 5, 6, 3), (4200, 3, 4), (3, 900, 900)])
@pytest.mark.parametrize("order", "CF")
def test_any_slice_of_an_npy(shape, order):
    values = np.asarray(noise(*shape) * np.uint16(201), ">u2", order)
    np.save("a.npy", values)
    for index in (np.s_[:], np.s_[1:3], np.s_[2:2], np.s_[-1:], np.s_[1:9999, 1:3, 2]):
        assert np.array_equal(open_stack("a.npy")[index], values[index])


@pytest.mark.parametrize("change", ["cut", "replaced", "removed"])
@pytest.mark.parametrize("name", ["a.npy", "a.h5:/images"])
def test_a_file_that_changes_once_opened_is_an_error(name, change):
    path, save = name.partition(":")[0], np.save if name == "a.npy" else write
    save(path, noise(40, 64, 64))
    save(f"new-{path}", noise(40, 64, 64, seed=1))
    stack = open_stack(name)
    assert np.array_equal(stack[:30], noise(40, 64, 64)[:30])
    {
        "cut": lambda: os.truncate(path, 200),
        "replaced": lambda: os.replace(f"new-{path}", path),
        "removed": lambda: os.remove(path),
    }[change]()
    for use in (stack.check_unchanged, lambda: stack[30:], lambda: fx.extract(stack, LBP, out="f.h5")):
        with pytest.raises(fx.FastexError, match=r"changed while|cannot find"):
            use()
    assert not os.path.exists("f.h5")


@pytest.mark.parametrize("damage", ["gone", "emptied", "not HDF5"])
def test_a_virtual_dataset_needs_all_its_sources(damage):
    os.mkdir("in")
    write("in/a%.h5", STACK[:3])
    write("in/b.h5", STACK[3:])
    source = write_virtual("in/v.h5", ["a%%.h5", "/moved/since/b.h5"])
    nested = write_virtual("in/w.h5", ["v.h5"])
    for given in (source, nested):
        assert np.array_equal(fx.extract(given, LBP).values, LBP(STACK))
    fx.extract(source, LBP, out="f.h5")
    opened = open_stack(source)
    os.remove("in/b.h5")
    if damage == "emptied":
        h5py.File("in/b.h5", "w").close()
    elif damage == "not HDF5":
        open("in/b.h5", "w").close()
    assert np.array_equal(opened[:3], STACK[:3])
    with h5py.File("in/v.h5") as file:
        for given in (source, nested, opened, file["images"], da.from_array(file["images"])):
            with pytest.raises(fx.FastexError, match=r"b\.h5"):
                fx.extract(given, LBP)
    with pytest.raises(fx.FastexError, match=r"b\.h5"):
        fx.extract(source, LBP, out="f.h5")
    assert np.array_equal(fx.load("f.h5").values, LBP(STACK))


def test_a_source_found_through_the_current_folder_is_missed_from_another():
    os.mkdir("in")
    write("a.h5", STACK)
    stack = open_stack(write_virtual("in/v.h5", ["a.h5"]))
    assert np.array_equal(stack[:], STACK)
    os.chdir("in")
    with pytest.raises(fx.FastexError, match=r"cannot find.*a\.h5"):
        stack[:]


def test_external_storage_and_links():
    write("a.h5", STACK, external=[("raw", 0, h5py.h5f.UNLIMITED)])
    with h5py.File("links.h5", "w") as file:
        file["images"] = h5py.ExternalLink("a.h5", "images")
    assert np.array_equal(fx.extract("links.h5:/images", LBP).values, LBP(STACK))
    for damage, message in (
        (lambda: os.truncate("raw", STACK.size - 1), "raw.*cut short"),
        (lambda: os.remove("raw"), "cannot find raw"),
        (lambda: os.remove("a.h5"), r"cannot find a\.h5"),
    ):
        damage()
        with pytest.raises(fx.FastexError, match=message):
            fx.extract("links.h5:/images", LBP)


def test_blosc_is_read_or_the_message_says_what_to_install():
    write("a.h5", STACK // 64, **hdf5plugin.Blosc())
    code = """
import sys
from fastex.extraction.job import Job
from fastex.inputs.sources.opening import open_source
from fastex.inputs.sources.stack_files import open_stack
sys.modules["hdf5plugin"] = None
try:
    open_stack("a.h5:/images")
except ValueError as error:
    print(error)
del sys.modules["hdf5plugin"]
print(open_stack("a.h5:/images")[:].sum())
"""
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert lines[0].endswith("pip install hdf5plugin") and int(lines[1]) == (STACK // 64).sum()


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize(
    "open_array",
    [
        lambda: zarr.open_group("s.zarr")["images"],
        lambda: da.from_array(zarr.open("s.zarr/images")) + 0,
        lambda: da.from_zarr("s.zarr", "images"),
        lambda: xr.DataArray(da.from_zarr(zarr.open("s.zarr/images"))),
        lambda: xr.open_zarr("s.zarr")["images"],
    ],
)
def test_a_zarr_store_is_read_from_any_folder_and_missed_when_gone(open_array):
    xr.Dataset({"images": (("n", "y", "x"), STACK)}).to_zarr("s.zarr")
    stand_in, check = by_path(open_array()), open_source(open_array()).check_unchanged
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    check()
    assert np.array_equal(np.asarray(stand_in[1:5]), STACK[1:5])
    shutil.rmtree("../s.zarr")
    for use in (check, lambda: np.asarray(stand_in[1:5])):
        with pytest.raises(fx.FastexError, match="cannot find the zarr array"):
            use()


def test_a_store_that_goes_during_a_run_publishes_nothing(monkeypatch):
    array, rows = zarr.create_array("s.zarr", data=STACK), Job.rows
    monkeypatch.setattr(Job, "rows", lambda *arguments: shutil.rmtree("s.zarr") or rows(*arguments))
    with pytest.raises(fx.FastexError, match="cannot find the zarr array"):
        fx.extract(array, LBP, out="f.h5")
    assert not os.path.exists("f.h5")


def test_a_single_image_is_checked_too():
    with h5py.File("v.h5", "w") as file:
        layout = h5py.VirtualLayout((9, 9), np.uint8)
        layout[:] = h5py.VirtualSource("gone.h5", "image", (9, 9))
        with pytest.raises(fx.FastexError, match=r"gone\.h5"):
            fx.extract(file.create_virtual_dataset("image", layout), LBP)
