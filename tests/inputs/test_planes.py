"""Planes of files become rows, channels and volumes, and find their masks."""

import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal

import fastex as fx
from tests.files import noise, save

LBP, GLCM, CUBE = fx.LBP(), fx.GLCM(), fx.GLCM(ndim=3)
HYPERSTACK = noise(2, 3, 2, 16, 20)  # Time, z and channel.


@pytest.fixture(autouse=True)
def hyperstack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    about = {"axes": "TZCYX", "Channel": {"Name": ["DNA", "H2AX"]}}
    tifffile.imwrite("cells.ome.tif", HYPERSTACK, photometric="minisblack", metadata=about)


def test_planes_are_rows_until_channels_are_asked_for():
    table = fx.extract("cells.ome.tif", LBP)
    assert_array_equal(
        table.values, LBP(HYPERSTACK[table.meta["time"], table.meta["z"], table.meta["channel"]])
    )
    assert len(set(table.ids)) == 12
    table = fx.extract("cells.ome.tif", LBP, channels=["H2AX", 0])
    assert (table.names[0], table.names[10]) == ("LBP():H2AX:ones0", "LBP():DNA:ones0")
    assert len(set(table.ids)) == 6 and "channel" not in table.meta
    planes = HYPERSTACK[table.meta["time"], table.meta["z"]]
    assert_array_equal(table.values, np.hstack([LBP(planes[:, 1]), LBP(planes[:, 0])]))


@pytest.mark.parametrize("channels", ["luma", "each"])
@pytest.mark.parametrize("axes", ["TZYX", "ZTYX", "ZYX", "TYX", "pages"])
def test_masks_match_by_z_and_time(axes, channels):
    masks = noise(2, 3, 16, 20, seed=1) > 40
    masks = np.broadcast_to({"ZYX": masks[:1], "TYX": masks[:, :1]}.get(axes, masks), masks.shape)
    stored = {
        "ZTYX": masks.swapaxes(0, 1),
        "ZYX": masks[0],
        "TYX": masks[:, 0],
        "pages": masks.reshape(6, 16, 20),
    }
    about = None if axes == "pages" else {"axes": axes}
    tifffile.imwrite(
        "mask.tif", stored.get(axes, masks).astype(np.uint8), photometric="minisblack", metadata=about
    )
    table = fx.extract("cells.ome.tif", GLCM, masks="mask.tif", channels=channels)
    times, depths = table.meta["time"], table.meta["z"]
    images = HYPERSTACK[times, depths, table.meta.get("channel", 0)]
    assert_array_equal(table.values[:, :44], GLCM(images, masks[times, depths]))


def test_a_mask_of_other_axes_fails_the_row():
    tifffile.imwrite("mask.tif", noise(5, 16, 20), metadata={"axes": "ZYX"})
    (reason,) = fx.extract("cells.ome.tif", GLCM, masks="mask.tif").errors.values()
    assert "5 along z" in reason and "3 along z" in reason


def test_a_hyperstack_gives_a_volume_for_each_time_and_channel():
    table = fx.extract("cells.ome.tif", CUBE)
    assert_array_equal(table.values, CUBE(HYPERSTACK[table.meta["time"], :, table.meta["channel"]]))
    table = fx.extract("cells.ome.tif", CUBE, channels="each")
    assert_array_equal(table.values, CUBE(HYPERSTACK, channel_axis=2, channels="each"))


def test_plain_pages_are_channels_when_the_caller_says_so():
    tifffile.imwrite("pages.tif", HYPERSTACK[0, 0], metadata=None)
    table = fx.extract("pages.tif", LBP, channel_axis=0, channels="each")
    assert_array_equal(table.values, [LBP(HYPERSTACK[0, 0]).ravel()])
    with pytest.raises(fx.FastexError, match="files state their own axes"):
        fx.extract("pages.tif", LBP, channel_axis=-1)


def test_a_file_with_other_channels_fails_its_row(tmp_path):
    tifffile.imwrite(
        "other.ome.tif", HYPERSTACK[0, 0], metadata={"axes": "CYX", "Channel": {"Name": ["DNA", "GFP"]}}
    )
    save(tmp_path / "plain.png", noise(16, 20))
    assert list(fx.extract(".", LBP, channels="each").errors) == ["other.ome.tif", "plain.png"]
    assert list(fx.extract(".", LBP, channels=["DNA"]).errors) == ["plain.png"]


def test_channel_files_keep_their_own_types(tmp_path):
    deep = noise(16, 20, seed=1) * np.uint16(257)
    save(tmp_path / "a.png", noise(16, 20))
    save(tmp_path / "b.png", deep)
    save(tmp_path / "c.png", noise(16, 9))
    (tmp_path / "plate.csv").write_text("path:A,path:B\na.png,b.png\nb.png,gone.png\nc.png,b.png\n")
    table = fx.extract("plate.csv", GLCM)
    assert_array_equal(table[0], np.hstack([GLCM(noise(16, 20)), GLCM(deep)]))
    assert "channel B, gone.png" in table.errors["b.png"] and "differ in size" in table.errors["c.png"]


def test_regions_of_a_volume_equal_masked_calls():
    volume, labels = noise(6, 16, 20), np.zeros((6, 16, 20), np.uint8)
    labels[1:4, 2:9, 3:12], labels[3:, 10:, :5] = 2, 7
    labels[2, 4, 4] = 0
    table = fx.regions(volume, labels, CUBE, value_range="each")
    assert [table.meta[key].tolist() for key in ("front", "top", "left", "pixels")] == [
        [1, 3],
        [2, 10],
        [3, 0],
        [188, 90],
    ]
    assert_array_equal(table.values, [CUBE(volume, labels == label, value_range="each") for label in (2, 7)])
    assert fx.regions(volume, labels, GLCM).meta["source"].tolist() == list("123345")
    with pytest.raises(fx.FastexError, match="extract them apart"):
        fx.regions(volume, labels, [GLCM, CUBE])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (np.diag([1, 1, 2, 1]), "spacing"),
        (np.diag([-1, 1, 1, 1]), "orientation"),
        (np.eye(4, k=3) + np.eye(4), "origin"),
    ],
)
def test_a_label_volume_that_lies_elsewhere_fails_the_row(change, cause):
    nibabel.save(nibabel.Nifti1Image(noise(8, 9, 10), np.eye(4)), "scan.nii.gz")
    nibabel.save(nibabel.Nifti1Image(np.ones((8, 9, 10), np.uint8), change), "labels.nii.gz")
    assert cause in fx.extract("scan.nii.gz", CUBE, regions="labels.nii.gz").errors["scan.nii.gz"]


@pytest.mark.parametrize("layout", [{"tile": (32, 48)}, {"rowsperstrip": 7}])
@pytest.mark.parametrize("value_range", [(0, 4095), "auto", ("5%", "95%"), "each"])
def test_tiles_read_by_windows_equal_those_of_the_whole(layout, value_range, monkeypatch):
    image, mask = np.random.default_rng(0).integers(0, 4096, (150, 170), np.uint16), noise(150, 170) > 9
    tifffile.imwrite("scene.tif", image, compression="zlib", **layout)
    tifffile.imwrite("mask.tif", mask.astype(np.uint8), compression="zlib", **layout)
    options = {"tile": (20, 24), "stride": 17, "value_range": value_range}
    expected = fx.extract(image, GLCM, masks=mask, **options)
    monkeypatch.setattr("fastex.inputs.sources.files._SCENE_PIXELS", 100)
    monkeypatch.setattr("fastex.inputs.images._WINDOW_PIXELS", 2000)
    monkeypatch.setattr("fastex.inputs.images._WINDOW_WIDTH", 40)
    table = fx.extract("scene.tif", GLCM, masks="mask.tif", **options)
    assert_array_equal(table.values, expected.values)
    assert_array_equal(table.meta["left"], expected.meta["left"])
    assert table.unseen == expected.unseen > 0
    with pytest.raises(fx.FastexError, match="--range 0 4095"):
        fx.extract("scene.tif", GLCM, tile=20)


def test_an_island_that_the_sample_misses_is_still_checked(monkeypatch):
    image = np.zeros((2100, 2100), np.uint16)
    image[:40, :40] = np.random.default_rng(0).integers(0, 4096, (40, 40))
    tifffile.imwrite("scene.tif", image, tile=(256, 256), compression="zlib")
    monkeypatch.setattr("fastex.inputs.sources.files._SCENE_PIXELS", 100)
    with pytest.raises(fx.FastexError, match="--range 0 4095"):
        fx.extract("scene.tif", LBP, tile=512)


def test_an_index_names_the_same_stain_in_every_file():
    about = {"axes": "CYX", "Channel": {"Name": ["H2AX", "DNA"]}}
    tifffile.imwrite("swapped.ome.tif", HYPERSTACK[0, 0, ::-1], metadata=about)
    table = fx.extract(".", LBP, channels=[0])
    assert table.names[0] == "LBP():DNA:ones0" and np.array_equal(table[-1], table[0])


def test_a_mask_for_each_channel_serves_only_its_own():
    masks = noise(2, 16, 20, seed=1) > 40
    tifffile.imwrite("mask.tif", masks.astype(np.uint8), metadata={"axes": "CYX"})
    table = fx.extract("cells.ome.tif", GLCM, masks="mask.tif", channels=["H2AX"])
    assert_array_equal(table[0], GLCM(HYPERSTACK[0, 0, 1], masks[1]))
    errors = fx.extract("cells.ome.tif", GLCM, masks="mask.tif", channels="each").errors
    assert len(errors) == 6 and "differs between the channels" in errors.popitem()[1]


def test_an_array_is_the_label_volume_of_a_file():
    labels = np.tri(16, 20, dtype=int) * np.ones((3, 1, 1), int)
    tifffile.imwrite("volume.tif", HYPERSTACK[0, :, 0], photometric="minisblack")
    assert_array_equal(fx.extract("volume.tif", CUBE, regions=labels)[0], CUBE(HYPERSTACK[0, :, 0], labels))
    assert_array_equal(fx.extract("volume.tif", GLCM, masks=labels).values, GLCM(HYPERSTACK[0, :, 0], labels))


@pytest.mark.parametrize(
    ("bands", "channel"), [(("nir", "red", "green"), "nir"), (("Red", "Green", "Blue"), "R")]
)
@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_three_bands_are_colour_only_if_they_say_so(bands, channel):
    with rasterio.open("scene.tif", "w", "GTiff", 20, 16, 3, dtype="uint8") as file:
        file.write(HYPERSTACK[0, :, 0])
        file.descriptions = bands
    assert_array_equal(fx.extract("scene.tif", LBP, channels=[channel])[0], LBP(HYPERSTACK[0, 0, 0]))
