"""Maps of rasters, as GDAL writes the one and reads the other."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import Affine

import fastex as fx
from fastex.extraction import map_file
from fastex.storing import geotiff
from tests.files import noise, save
from tests.learning.photos import refusal, run

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

GLCM = fx.GLCM(levels=32, measures=("contrast", "entropy"), pool="mean")
SMALL = noise(1, 20, 26)
PLACED = {"crs": "EPSG:32633", "transform": Affine(30, 0, 500_000, 0, -30, 4_100_000)}
TURNED = PLACED | {"transform": Affine(22.5, -15, 500_000, -7.5, -30, 4_100_000)}
POINTS = [
    GroundControlPoint(row, column, 10 + column / 8, 50 - row / 8, 3) for row, column in np.ndindex(2, 2)
]
TERMS = [1.0, *np.arange(19) / 64]
CAMERA = RPC(1, 2, 3, 4, TERMS, TERMS, 5, 6, 7, 8, TERMS, TERMS, 9, 10, 0.5, 0.25)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def streamed(monkeypatch):
    """Read even a small file by windows, and small ones."""
    monkeypatch.setattr("fastex.inputs.sources.files._SCENE_PIXELS", 0)
    for name, value in {"_READ_PIXELS": 9000, "_READ_WIDTH": 200}.items():
        monkeypatch.setattr(map_file, name, value)


def write(path, bands, tags=None, names=None, **profile):
    count, height, width = bands.shape
    with rasterio.open(
        path, "w", count=count, height=height, width=width, dtype=bands.dtype, **profile
    ) as file:
        file.write(bands)
        file.update_tags(**tags or {})
        if names:
            file.descriptions = names


def mapped(path, *options):
    result = run("map", path, "-o", "m.tif", "-d", GLCM, "--overwrite", *options)
    with rasterio.open("m.tif") as file:
        return np.moveaxis(file.read(), 0, 2), result


def position(path):
    with rasterio.open(path) as file:
        points, crs = file.gcps
        points = [(one.row, one.col, one.x, one.y, one.z) for one in points]
        return crs or file.crs, file.transform, points, file.rpcs and file.rpcs.to_dict()


@pytest.mark.parametrize(
    ("name", "value_range"),
    [
        ("LC81060712016134LGN00_B3.TIF", ("2%", "98%")),
        ("RGB.byte.tif", None),
        ("RGB2.byte.tif", None),
        ("cogeo.tif", None),
        ("float_raster_with_nodata.tif", ("0%", "100%")),
    ],
)
def test_real_rasters_keep_their_place_and_their_nodata(shared_data, name, value_range):
    path, nodata = shared_data / "files" / "geo" / name, 0 if name.startswith("LC8") else None
    options = [*(["--range", *value_range] if value_range else []), *(["--nodata", 0] * (nodata == 0))]
    bands, result = mapped(path, *options)
    assert ", georeferenced" in result.stdout
    with rasterio.open(path) as scene, rasterio.open("m.tif") as file:
        assert scene.crs and (file.crs, file.transform) == (scene.crs, scene.transform)
        assert file.descriptions == GLCM.names and np.isnan(file.nodata)
        assert file.profile["tiled"] and file.profile["compress"] == "deflate"
        pixels = scene.read(masked=True)
    expected = GLCM.map(pixels, 7, channel_axis=0, value_range=value_range, nodata=nodata)
    if name == "cogeo.tif":  # JPEG decoders may differ in their rounding.
        assert np.nanmean(np.abs(bands - expected)) < 0.05
    else:
        assert np.isnan(bands).any()
        assert_array_equal(bands, expected)


def test_landsat_without_a_range_asks(shared_data):
    assert "--range" in refusal("map", next(shared_data.glob("files/geo/LC8*")), "-o", "m.tif")


@pytest.mark.parametrize(
    ("name", "profile"),
    [
        ("a.tif", PLACED),
        ("a.tif", TURNED | {"endianness": "big", "bigtiff": "yes"}),
        ("a.tif", PLACED | {"tags": {"AREA_OR_POINT": "Point"}}),
        ("a.tif", PLACED | {"crs": 'LOCAL_CS["Münster",UNIT["metre",1]]'}),
        ("a.tif", PLACED | {"crs": "+proj=laea +lat_0=47 +lon_0=11.5 +ellps=GRS80"}),
        ("a.tif", PLACED | {"crs": "EPSG:8857"}),
        ("a.tif", {"gcps": POINTS, "crs": "EPSG:4326"}),
        ("a.tif", {"rpcs": CAMERA}),
        ("a.tif", PLACED | {"profile": "baseline"}),  # All in an .aux.xml.
        ("a.png", TURNED),
        ("a.png", {"gcps": POINTS, "crs": "EPSG:4326"}),
        ("a.png", {"rpcs": CAMERA}),
        ("a.png", TURNED | {"worldfile": "yes"}),
    ],
)
def test_each_kind_of_georeferencing_is_carried_over(name, profile):
    write(name, SMALL, **profile)
    assert ", georeferenced" in mapped(name)[1].stdout
    assert position("m.tif") == position(name) != (None, Affine.identity(), [], None)


@pytest.mark.parametrize(("name", "world"), [("a.png", "a.pgw"), ("a.tif", "a.TFW"), ("a.bmp", "a.bmpw")])
def test_a_world_file_and_its_projection(name, world):
    save(Path(name), SMALL[0])
    Path(world).write_bytes(b"2,5\r\n0.25\r\n0.5\r\n-2\r\n100\r\n900\r\n\r\n")
    Path("a.prj").write_text(rasterio.CRS.from_epsg(32633).to_wkt(version="WKT1_ESRI"))
    mapped(name)
    crs, transform, *_ = position("m.tif")
    assert (crs.to_epsg(), transform) == (32633, position(name)[1])
    Path(world).write_text("2.5 0")
    assert "six numbers" in refusal("map", name, "-o", "n.tif")


def test_what_is_not_carried_over_is_said():
    write("a.tif", SMALL, rpcs=CAMERA, profile="baseline", rpb="yes")
    assert "a.RPB" in mapped("a.tif")[1].stderr
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(SMALL[0]).save("b.jpg", exif=exif)
    Path("b.jgw").write_text("1 0 0 -1 5 5")
    result = mapped("b.jpg")[1]
    assert "upright" in result.stderr and "not georeferenced" in result.stdout


def test_a_new_map_inherits_nothing_from_the_one_that_it_replaces():
    write("a.png", SMALL, **TURNED)
    write("b.tif", SMALL, **PLACED)
    mapped("a.png")
    Path("m.tif.ovr").write_bytes(Path("b.tif").read_bytes())
    mapped("b.tif")
    assert position("m.tif") == position("b.tif") and not Path("m.tif.ovr").exists()


def test_bands_are_chosen_and_named_as_the_file_names_them():
    bands = noise(5, 20, 26)
    write("a.tif", bands, names=("a", "b", "<ré&amp;d> $\\x$", "nir", "e"), interleave="band", **PLACED)
    assert "--channels" in refusal("map", "a.tif", "-o", "m.tif")
    found, _ = mapped("a.tif", "--channels", "nir,2", "--range", "nir=0:300", "--plot")
    assert_array_equal(found, np.dstack([GLCM.map(bands[3], 7, value_range=(0, 300)), GLCM.map(bands[2], 7)]))
    with rasterio.open("m.tif") as file:
        assert file.descriptions[1:3] == ("nir:d1_entropy", "<ré&amp;d> $\\x$:d1_contrast")


@pytest.mark.parametrize(
    ("layout", "window", "threads", "compress"),
    [
        ({"tiled": True, "blockxsize": 64, "blockysize": 48, "compress": "lzw"}, 7, 1, "deflate"),
        ({"tiled": True, "blockxsize": 512, "blockysize": 512}, 31, 3, "zstd"),
        ({"blockysize": 5, "compress": "deflate"}, 3, 2, "none"),
    ],
)
def test_a_streamed_map_has_no_seams(streamed, layout, window, threads, compress):
    rng = np.random.default_rng(0)
    scene = (rng.integers(1, 900, (530, 515)) + 4 * np.arange(515)).astype(np.uint16)
    scene[240:, :280] = scene[255, 300:] = 0
    mask = rng.random(scene.shape) < 0.9
    write("a.tif", scene[None], nodata=0, **layout)
    save(Path("mask.png"), mask)
    options = "--window", window, "--threads", threads, "--compress", compress, "--mask", "mask.png"
    found, _ = mapped("a.tif", *options, "--range", "2%", "98%")
    assert_array_equal(found, GLCM.map(scene, window, mask, nodata=0, value_range=("2%", "98%")))


def test_a_window_that_reaches_over_several_tiles(streamed, monkeypatch):
    monkeypatch.setattr(geotiff, "_TILE_VALUES", 1)
    monkeypatch.setattr(geotiff, "_CLASSIC_BYTES", 1000)
    scene = noise(1, 70, 50)
    write("a.tif", scene, tiled=True, blockxsize=16, blockysize=16)
    assert_array_equal(mapped("a.tif", "--window", 41)[0], GLCM.map(scene[0], 41))
    with tifffile.TiffFile("m.tif") as file:
        assert file.is_bigtiff and file.pages.first.tilewidth == 16


def test_a_streamed_scene_is_checked_once(streamed):
    write("a.tif", noise(1, 300, 300).astype(np.uint16) * 16, tiled=True, blockxsize=64, blockysize=64)
    assert "--range 0 4095" in refusal("map", "a.tif", "-o", "m.tif")
    assert mapped("a.tif", "--range", 0, 255)[1].stderr.count("Warning") == 1


def test_a_scene_that_is_damaged_part_way_leaves_the_old_map(streamed):
    write("a.tif", noise(1, 2000, 40), blockysize=8, compress="deflate")
    mapped("a.tif")
    before = Path("m.tif").read_bytes()
    with tifffile.TiffFile("a.tif") as file:
        last = file.pages.first.dataoffsets[-1]
    with open("a.tif", "r+b") as stream:
        stream.seek(last)
        stream.write(bytes(30))
    assert "cannot map a.tif" in refusal("map", "a.tif", "-o", "m.tif", "--overwrite")
    assert Path("m.tif").read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["a.tif", "m.tif"]


def test_a_run_that_dies_leaves_no_map():
    write("a.tif", noise(1, 1500, 40))
    code = """
import itertools, os
from fastex.cli import main
from fastex.storing import geotiff
encode, calls = geotiff.encode_tile, itertools.count()
geotiff.encode_tile = lambda *given: encode(*given) if next(calls) < 5 else os._exit(9)
main(["map", "a.tif", "-o", "m.tif", "--threads", "1"])
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 9
    (left,) = [path for path in Path().rglob("*") if path.is_file() and path.name != "a.tif"]
    assert not left.suffix and left.stat().st_size
    with pytest.raises(rasterio.RasterioIOError):
        rasterio.open(left)
