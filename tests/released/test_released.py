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
