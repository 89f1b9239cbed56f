import itertools
import uuid
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from fastex import FastexError
from fastex.inputs.formats import open_image
from fastex.inputs.formats.decoder import ABSENT, Place
from tests.files import noise, save
from tests.inputs.formats.reading import numbers, pixels, plane, planes, properties, stack

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Of tifffile's guesses, tested here.
TWENTY = numbers("u2", 20, 18, 22)


def check(path, array, axes):
    """Each plane of the array is in the file once, at its place."""
    places = properties(path).places
    assert len({place.page for place in places}) == len({place[1:] for place in places}) == len(places)
    sizes = dict(zip(axes, array.shape, strict=True))
    assert len(places) == array.size // (sizes["Y"] * sizes["X"])
    for place, found in zip(places, planes(path), strict=True):
        index = {"C": place.channel, "Z": place.z, "T": place.time, "Q": place.series}
        assert all((at == ABSENT) == (axis not in axes) for axis, at in index.items())
        assert_array_equal(found.values[0], array[tuple(index.get(axis, slice(None)) for axis in axes)])


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"tile": (16, 16)}])
@pytest.mark.parametrize("axes", ["CYX", "ZYX", "TYX", "ZCYX", "CZYX", "TZCYX", "CTZYX"])
def test_axes_come_from_the_file(axes, options):
    for sizes in ((2, 5, 2), (2, 2, 3), (3, 2, 4)):  # Three or four planes are stored as colours.
        array = numbers("u2", *sizes[5 - len(axes) :], 18, 22)
        for kind in ({}, {"ome": True, "photometric": "minisblack"}, {"imagej": True}):
            if "imagej" not in kind or axes not in ("CZYX", "CTZYX"):
                tifffile.imwrite("a.tif", array, metadata={"axes": axes}, **kind, **options)
                check("a.tif", array, axes)


@pytest.mark.parametrize(
    ("axes", "shape"), [("YXC", (18, 22, 5)), ("ZYXC", (5, 18, 22, 2)), ("QCYX", (2, 5, 18, 22))]
)
def test_other_orders_of_tifffile(axes, shape):
    tifffile.imwrite("a.tif", numbers("u2", *shape), metadata={"axes": axes})
    check("a.tif", numbers("u2", *shape), axes)


@pytest.mark.parametrize("count", [2, 5])
def test_channels_last_are_not_many_thin_pages(count):
    tifffile.imwrite("a.tif", noise(64, 64, count))
    assert_array_equal(pixels("a.tif"), noise(64, 64, count))


def test_pages_with_depth():
    tifffile.imwrite("a.tif", TWENTY, volumetric=True, tile=(8, 16, 16), compression="zlib", metadata=None)
    check("a.tif", TWENTY, "ZYX")
    tifffile.imwrite("a.tif", TWENTY, volumetric=True)
    check("a.tif", TWENTY, "ZYX")


def test_channels_have_the_files_names_if_those_are_distinct():
    array = numbers("u2", 5, 2, 18, 22)
    for names, expected in [(["DNA", "Actin µ"], ("DNA", "Actin µ")), (["a", "a"], ("0", "1"))]:
        tifffile.imwrite("a.ome.tif", array, metadata={"axes": "ZCYX", "Channel": {"Name": names}})
        tifffile.imwrite("b.tif", array, imagej=True, metadata={"axes": "ZCYX", "Labels": names * 5})
        assert properties("a.ome.tif").channels == properties("b.tif").channels == expected
    tifffile.imwrite("b.tif", array, imagej=True, metadata={"axes": "ZCYX", "Labels": list("abcdefghij")})
    assert properties("b.tif").channels == ("0", "1")


def test_spacing_is_known_only_if_stated():
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2000, "PhysicalSizeZUnit": "nm"}
    tifffile.imwrite("a.ome.tif", TWENTY, metadata={"axes": "ZYX", **sizes})
    tifffile.imwrite(
        "b.tif", TWENTY, imagej=True, resolution=(2, 4), metadata={"axes": "ZYX", "spacing": 2, "unit": "um"}
    )
    assert properties("a.ome.tif").geometry == properties("b.tif").geometry == ((2, 0.25, 0.5), None)
    for kind in ("ome", "imagej"):
        tifffile.imwrite("c.tif", TWENTY, metadata={"axes": "ZYX"}, **{kind: True})
        assert properties("c.tif").geometry is None


@pytest.mark.parametrize("kind", ["ome", "imagej"])
def test_a_colour_stack(kind):
    tifffile.imwrite("a.tif", noise(5, 18, 22, 3), metadata={"axes": "TYXS"}, **{kind: True})
    assert properties("a.tif").places == [Place(page, time=page) for page in range(5)]
    assert properties("a.tif").is_colour
    assert_array_equal(planes("a.tif")[4].values, noise(5, 18, 22, 3)[4].transpose(2, 0, 1))


@pytest.mark.parametrize("options", [{}, {"imagej": True, "byteorder": ">"}])
def test_a_stack_that_lists_only_its_first_page(options):
    tifffile.imwrite("a.tif", TWENTY, truncate=True, metadata={"axes": "ZYX"}, **options)
    check("a.tif", TWENTY, "ZYX")
    tifffile.imwrite("a.tif", TWENTY, truncate=True, **options)
    assert_array_equal(stack("a.tif"), TWENTY)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "zlib"},
        {"truncate": True},
        {"imagej": True},
        {"imagej": True, "truncate": True},
        {"ome": True},
        {"bigtiff": True},
        None,
    ],
)
def test_a_cut_stack_is_refused_at_once(tmp_path, options):
    if options is None:
        first, *rest = map(Image.fromarray, TWENTY)
        save(tmp_path / "a.tif", first, save_all=True, append_images=rest)
    else:
        tifffile.imwrite("a.tif", TWENTY, **options)
    assert_array_equal(stack("a.tif"), TWENTY)
    data = Path("a.tif").read_bytes()
    Path("a.tif").write_bytes(data[: len(data) // 2])
    with pytest.raises(FastexError, match="damaged"):
        open_image("a.tif")


@pytest.mark.parametrize(
    "description",
    ["ImageJ=1.54\nimages=5\nslices=5\n", '{"shape": [5, 18, 22]}', '{"shape": [7, 7, 7]}', '{"shape": '],
)
@pytest.mark.parametrize("count", [1, 2])
def test_a_description_copied_from_another_file_is_passed_over(description, count):
    tifffile.imwrite("a.tif", TWENTY[:count], description=description, metadata=None)
    assert_array_equal(stack("a.tif"), TWENTY[:count])
    assert {place.z for place in properties("a.tif").places} == {ABSENT}


@pytest.mark.parametrize("metadata", [{}, None])
def test_pages_of_any_size_and_type_keep_their_numbers(metadata):
    pages = [noise(20, 26), noise(10, 13), numbers("f4", 9, 30), noise(12, 12, 3)]
    with tifffile.TiffWriter("a.tif") as file:
        for number, page in enumerate(pages):
            file.write(page, subfiletype=int(number == 1), metadata=metadata)
    assert properties("a.tif").places == [Place(0), Place(2), Place(3)]
    for found, page in zip(planes("a.tif"), pages[:1] + pages[2:], strict=True):
        assert_array_equal(found.values, np.atleast_3d(page).transpose(2, 0, 1))


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
def test_several_series(name):
    arrays = [numbers("u2", 2, 18, 22), noise(2, 9, 12)]
    with tifffile.TiffWriter(name) as file:
        for array in arrays:
            file.write(array, metadata={"axes": "CYX"})
    expected = itertools.product(range(2), repeat=2)
    assert [(place.series, place.channel) for place in properties(name).places] == list(expected)
    for found, page in zip(planes(name), itertools.chain(*arrays), strict=True):
        assert_array_equal(found.values[0], page)


def ome(*tiff_data, own="", size_z=2):
    return (
        f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="{own}"><Image ID="Image:0">'
        f'<Pixels DimensionOrder="XYZCT" Type="uint16" SizeX="22" SizeY="18" '
        f'SizeZ="{size_z}" SizeC="2" SizeT="1">'
        f'<Channel Name="DNA"/><Channel Name="GFP"/>{"".join(tiff_data)}</Pixels></Image></OME>'
    )


def test_a_lost_description_is_damage_but_a_lost_remark_is_not():
    tifffile.imwrite("a.ome.tif", TWENTY, metadata={"axes": "ZYX"})
    Path("a.ome.tif").write_bytes(Path("a.ome.tif").read_bytes()[:-100])  # The description comes last.
    with pytest.raises(FastexError, match="damaged"):
        open_image("a.ome.tif")
    tifffile.imwrite("a.tif", TWENTY[0])
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        file.pages[0].tags["Software"].overwrite("a longer name, which goes to the end of the file")
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[:-10])
    assert_array_equal(pixels("a.tif"), TWENTY[0])


def test_each_file_of_an_ome_set_gives_its_own_planes():
    ids = [uuid.UUID(int=number).urn for number in range(2)]
    parts = [
        f'<TiffData FirstC="{c}" PlaneCount="2"><UUID FileName="{c}.tif">{ids[c]}</UUID></TiffData>'
        for c in (0, 1)
    ]
    tifffile.imwrite("renamed.tif", TWENTY[:2], description=ome(*parts, own=ids[1]), metadata=None)
    assert properties("renamed.tif").places == [Place(0, 1, 0), Place(1, 1, 1)]
    assert properties("renamed.tif").channels == ("DNA", "GFP")
    assert_array_equal(stack("renamed.tif"), TWENTY[:2])


def test_missing_ome_planes_are_never_zeros():
    taken = ('<TiffData IFD="0" FirstC="1" FirstZ="1"/>', '<TiffData IFD="1"/>')
    tifffile.imwrite("a.tif", TWENTY[:2], description=ome(*taken), metadata=None)
    assert properties("a.tif").places == [Place(0, 1, 1), Place(1, 0, 0)]
    for lost in ("<TiffData/>", '<TiffData IFD="0" PlaneCount="4"/>'):
        tifffile.imwrite("a.tif", TWENTY[:2], description=ome(lost, size_z=10**9), metadata=None)
        with pytest.raises(FastexError, match="needs page 2"):
            open_image("a.tif")
    tiles = iter([noise(16, 16), None])
    tifffile.imwrite("a.ome.tif", tiles, shape=(16, 32), dtype="u1", tile=(16, 16))
    assert (plane("a.ome.tif").valid == (np.arange(32) < 16)).all()


@pytest.mark.parametrize("kind", ["flagged", "unflagged", "ome"])
def test_a_pyramid_gives_its_full_size_level(kind):
    image = noise(65, 96, 3)
    with tifffile.TiffWriter("a.tif", ome=kind == "ome") as file:
        file.write(image, tile=(16, 16), subifds=2 if kind == "ome" else None)
        for step in (2, 4):
            file.write(image[::step, ::step], tile=(16, 16), subfiletype=int(kind != "unflagged"))
        if kind == "ome":
            file.write(image[:20, :20], metadata={"Name": "label image"})
    assert_array_equal(pixels("a.tif"), image)


def test_the_reads_of_a_stack_follow_its_pages(monkeypatch):
    calls, read = [], tifffile.FileHandle.read
    monkeypatch.setattr(tifffile.FileHandle, "read", lambda *arguments: calls.append(1) or read(*arguments))
    counts = []
    for pages in (30, 300):
        tifffile.imwrite("a.tif", noise(pages, 8, 8), compression="zlib", metadata=None)
        calls.clear()
        assert len(planes("a.tif")) == pages
        counts.append(len(calls))
    assert 9 < counts[1] / counts[0] < 11


def test_real_microscopes_and_slides(shared_data):
    for path in (shared_data / "files" / "ome").glob("*-*series.ome.tif"):
        with tifffile.TiffFile(path) as file:
            check(path, file.asarray(), file.series[0].axes)
    path = shared_data / "files" / "slide" / "cmu_small_region.svs"
    assert_array_equal(pixels(path), tifffile.imread(path))
