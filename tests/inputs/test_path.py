"""Every interface follows one rule from stored values to rows, which is stated here in plain NumPy."""

import dask.array
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose

import fastex as fx

pytestmark = pytest.mark.filterwarnings("ignore::fastex.FastexWarning")

OWN = {"uint8": (0, 256), "uint16": (0, 65535), "float32": (0, 1), "float64": (0, 1), "int32": (0, 256)}
SHAPE = (3, 18, 22)


def limits_of(given, dtype, data_set, row):
    if given is None:
        return OWN[dtype]
    if given in ("auto", "each"):
        values = data_set if given == "auto" else row
        return values.min(), values.max()
    return [np.percentile(data_set, float(one[:-1])) if isinstance(one, str) else one for one in given]


def mean_and_contrast(level, inside):
    """Of the pairs one column apart."""
    both = inside[:, 1:] & inside[:, :-1]
    left, right = level[:, :-1][both], level[:, 1:][both]
    return [np.mean([left, right]), np.mean((left - right) ** 2)] if both.any() else [np.nan] * 2


class Case:
    def __init__(self, seed):
        random = np.random.default_rng(seed)

        def pick(*choices):
            return choices[random.integers(len(choices))]

        self.dtype, self.levels = pick(*OWN, "int16"), pick(2, 6, 32, 36, 100, 255, 256)
        count, is_ranged = pick(1, 2, 3, 5), self.dtype == "int16" or random.random() < 0.8
        low, high = OWN.get(self.dtype, (0, 0))
        if is_ranged and self.dtype != "uint8":
            low = 0 if self.dtype == "uint16" else pick(-500, 0, 3)
            high = low + pick(7, 900, 4096, 30_000)
        self.stack = random.uniform(low, high, (*SHAPE, count)).astype(self.dtype)
        self.chosen = random.permutation(count)[: random.integers(1, count + 1)].tolist()
        choices = (low, high), (low + 0.3, high - 1.25), "auto", "each", ("2%", "98%"), (low, "90%")
        self.ranges = {channel: pick(*choices) if is_ranged else None for channel in self.chosen}
        self.masks = pick(None, (random.random(SHAPE) < 0.9) & (np.arange(SHAPE[2]) > 2))
        self.nodata = pick(None, self.stack[0, 9, 9, self.chosen[0]].item())
        if "float" in self.dtype and random.random() < 0.5:
            self.stack[random.random(self.stack.shape) < 0.03] = np.nan
        self.labels = np.kron(random.integers(0, 4, (3, 3, 2)), np.ones((6, 11), int))
        self.labels[:, 0, 0] = 1
        self.glcm = fx.GLCM(self.levels, measures=("mean", "contrast"), offsets=[(0, 1)])
        self.options = {"channels": self.chosen, "value_range": self.ranges, "nodata": self.nodata}

    def levels_and_inside(self, image, channel, area, measured):
        values = self.stack[..., channel].astype(float)
        valid = ~np.isnan(values) & (values != self.nodata) & (True if self.masks is None else self.masks)
        inside = valid[image] & area
        if not inside.any():
            return values[image], inside
        low, high = limits_of(
            self.ranges[channel], self.dtype, values[valid & measured], values[image][inside]
        )
        level = (
            np.floor((values[image] - low) * self.levels / (high - low)) if high > low else 0 * values[image]
        )
        return np.clip(level, 0, self.levels - 1), inside

    def row(self, image, area=True, measured=True):
        parts = (self.levels_and_inside(image, channel, area, measured) for channel in self.chosen)
        return np.ravel([mean_and_contrast(*part) for part in parts])


def assert_rows(found, expected):
    assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("seed", range(60))
def test_arrays_follow_the_rule(seed):
    case = Case(seed)
    stack, masks, glcm, options = case.stack, case.masks, case.glcm, {**case.options, "channel_axis": -1}
    expected = [case.row(image) for image in range(3)]
    assert_rows(glcm(stack, masks, **options), expected)
    assert_rows(glcm(list(stack), masks, **options), expected)
    assert_rows(glcm(np.moveaxis(stack, -1, 0), masks, **{**options, "channel_axis": 0}), expected)
    assert_rows(glcm(dask.array.from_array(stack, (2, 7, 9, 1)), masks, **options).compute(), expected)
    table = fx.extract(stack, glcm, masks=masks, **options)
    assert_rows(table.values, expected)
    assert_rows(glcm(stack, masks, **{**options, "value_range": table.settings["value_range"]}), expected)
    hidden = np.ma.array(stack, mask=masks is not None and (~masks[..., None]).repeat(stack.shape[-1], -1))
    assert_rows(fx.TextureFeatures(glcm, **options).fit(hidden).transform(hidden[1:]), expected[1:])

    table, labels = fx.extract(stack, glcm, masks=masks, regions=case.labels, **options), case.labels
    places = [(image, label) for image in range(3) for label in np.setdiff1d(labels[image], 0)]
    assert_rows(
        table.values, [case.row(image, labels[image] == label, labels != 0) for image, label in places]
    )

    table, (rows, columns) = (
        fx.extract(stack, glcm, masks=masks, tile=(9, 12), stride=9, **options),
        np.indices(SHAPE[1:]),
    )
    tiles = [
        (rows // 9 == down) & (left <= columns) & (columns < left + 12) for down in (0, 1) for left in (0, 9)
    ]
    assert_rows(table.values, [case.row(image, tile) for image in range(3) for tile in tiles])


@pytest.mark.parametrize("seed", range(100, 130))
def test_files_follow_the_rule(seed, tmp_path):
    case = Case(seed)
    for number, image in enumerate(np.moveaxis(case.stack, -1, 1)):
        bands = {"planarconfig": "separate", "metadata": None} if len(image) > 1 else {}
        layout = {"metadata": {"axes": "CYX"}, "ome": True} if seed % 2 else bands
        tifffile.imwrite(tmp_path / f"{number}.tif", image, photometric="minisblack", **layout)
    masks = None if case.masks is None else list(case.masks)
    table = fx.extract(tmp_path, case.glcm, masks=masks, out=tmp_path / "f.h5", **case.options)
    assert_rows(table.values, [case.row(image) for image in range(3)])


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "u1"])
def test_percentiles_are_exact_over_many_values(dtype):
    stack = (
        np.random.default_rng(0).standard_cauchy((40, 100, 100)).clip(-120, 120) + (dtype == "u1") * 120
    ).astype(dtype)
    found = fx.extract(list(stack), "lbp", value_range=("0.3%", "61.7%"), threads=2).settings["value_range"]
    assert_allclose(found, np.percentile(stack.astype(float), [0.3, 61.7]), rtol=1e-12)
