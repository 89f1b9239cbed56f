"""Files written by released versions open, whole, in every later one. Never write them again."""

from pathlib import Path

import h5py
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import fastex as fx

FORMAT_1 = Path(__file__).with_name("0.1.0.h5")

# It came from a manifest of three files, with tile=4: `flat.png`, 4×4 of grey 9; `stripés.png`, 4×8 with
# columns of 0 and 3 in turn; and `gone.png`, which was missing.
SPECS = ("LBP(points=4)", "GLCM(measures=('mean', 'contrast'), offsets=((0, 1),))")
VALUES = [
    [0, 0, 0, 0, 1, 0, 9, 0],
    [0, 0, 0, 0, 0.5, 0.5, 1.5, 9],
    [0, 0, 0, 0, 0.5, 0.5, 1.5, 9],
    [np.nan] * 8,
]


def test_format_1_loads_whole():
    table = fx.load(FORMAT_1)
    assert_allclose(table.values, VALUES)
    assert table.specs == SPECS
    assert table.descriptors == (fx.LBP(4), fx.GLCM(measures=("mean", "contrast"), offsets=[(0, 1)]))
    assert (table.names[0], table.names[-1]) == (f"{SPECS[0]}:ones0", f"{SPECS[1]}:r0_c1_contrast")
    assert list(table.ids) == [
        "flat.png#top=0#left=0",
        "stripés.png#top=0#left=0",
        "stripés.png#top=0#left=4",
        "gone.png",
    ]
    assert list(table.labels) == ["plain", "rayé", "rayé", "plain"]
    assert list(table.meta["source"]) == ["flat.png", "stripés.png", "stripés.png", "gone.png"]
    assert_array_equal(table.meta["left"][:3], [0, 0, 4])
    assert_array_equal(table.splits["split"], [1, 2, 2, 2])
    assert_array_equal(table.failed, [False, False, False, True])
    assert table.errors == {"gone.png": "No such file or directory"}
    assert (table.settings["tile"], table.settings["value_range"]) == ((4, 4), (0, 256))


def test_format_1_opens_with_plain_h5py():
    with h5py.File(FORMAT_1) as file:
        assert (file.attrs["format_version"], file.attrs["fastex_version"]) == (1, "0.1.0")
        assert_allclose(np.hstack([file["features"][spec] for spec in SPECS]), VALUES)


FORMAT_2 = Path(__file__).with_name("0.2.0.h5")

# It came from a manifest of three fields, each with a file for DNA, one for Actin and two regions of 4×4.
# At four levels, DNA has columns of 0 and 3 in turn. Actin has 1 and 2 in the first field, and is above
# the range in the second. The third field's DNA was missing.
PLATE_SPEC = "GLCM(levels=4, measures=('mean', 'contrast'), offsets=((0, 1),))"
PLATE_VALUES = [[1.5, 9, 1.5, 1]] * 2 + [[1.5, 9, 3, 0]] * 2 + [[np.nan] * 4]


def test_format_2_loads_whole():
    table = fx.load(FORMAT_2)
    assert_allclose(table.values, PLATE_VALUES)
    assert table.descriptors == (fx.GLCM(levels=4, measures=("mean", "contrast"), offsets=[(0, 1)]),)
    assert [block.channel for block in table.blocks] == ["DNA", "Actin"]
    assert table.names[-1] == f"{PLATE_SPEC}:Actin:r0_c1_contrast"
    clipped = ["dna.tif#2#region=3", "dna.tif#2#region=7"]
    assert list(table.ids) == ["dna.tif#region=3", "dna.tif#region=7", *clipped, "gone.tif"]
    assert list(table.labels) == ["traité", "traité", "plain", "plain", "plain"]
    assert list(table.meta["well"]) == ["1E5", "1E5", "007", "007", "B02"]
    assert_array_equal(table.meta["region"][:4], [3, 7, 3, 7])
    assert_array_equal(table.meta["pixels"][:4], [16] * 4)
    assert_array_equal(table.splits["split"], [1, 1, 2, 2, 2])
    assert table.errors == {"gone.tif": "channel DNA, gone.tif: No such file or directory"}
    assert list(table.cautions) == clipped and "clips 100%" in table.cautions[clipped[0]]
    assert (table.types, table.settings["value_range"]) == (("uint16",), (0, 4095))


def test_format_2_opens_with_plain_h5py():
    with h5py.File(FORMAT_2) as file:
        assert (file.attrs["format_version"], file.attrs["fastex_version"]) == (2, "0.2.0")
        assert_allclose(file["features"][PLATE_SPEC], PLATE_VALUES)
