import sys
from pathlib import Path

import nibabel
import nrrd
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastex import FastexError
from fastex.inputs.formats import open_image
from fastex.inputs.formats.decoder import Place
from tests.inputs.formats.reading import numbers, pixels, planes, properties, stack

VOLUME = numbers("i2", 5, 18, 22)  # z, y, x
AFFINE = np.array([[-0.5, 0, 0, 10], [0, -0.75, 0, 20], [0, 0, 3, -30], [0, 0, 0, 1]])  # from x, y, z
LPS = {"space": "left-posterior-superior", "space origin": [-10, -20, -30]}
STEPS = np.diag([0.5, 0.75, 3])


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("order", "<>")
def test_nifti_is_slices_with_its_scaling_applied(name, kind, order):
    image = kind(VOLUME.T, AFFINE, kind.header_class(endianness=order), dtype="i2")
    image.to_filename(name)
    assert_array_equal(stack(name), VOLUME, strict=True)
    assert properties(name).places == [Place(z, z=z) for z in range(5)]
    image.header.set_slope_inter(0.5, -1024)
    image.to_filename(name)
    assert_array_equal(stack(name), VOLUME * 0.5 - 1024)


@pytest.mark.parametrize("encoding", ["raw", "gzip", "ascii"])
def test_both_formats_place_a_volume_alike(encoding):
    nibabel.Nifti1Image(VOLUME.T, AFFINE).to_filename("a.nii")
    in_microns = nibabel.Nifti1Image(VOLUME.T, AFFINE * [[1e3], [1e3], [1e3], [1]])
    in_microns.header.set_xyzt_units("micron")
    in_microns.to_filename("b.nii")
    nrrd.write("c.nrrd", VOLUME.T, {**LPS, "space directions": STEPS, "encoding": encoding})
    for name in ("a.nii", "b.nii", "c.nrrd"):
        assert_array_equal(stack(name), VOLUME)
        spacing, affine = properties(name).geometry
        assert_allclose(spacing, (3, 0.75, 0.5))
        assert_allclose(affine @ [4, 2, 1, 1], AFFINE @ [1, 2, 4, 1])


def test_geometry_is_only_what_is_stated():
    nrrd.write("a.nrrd", VOLUME.T)
    nrrd.write("b.nrrd", VOLUME.T, {"spacings": [0.5, 0.75, 3]})
    nibabel.Nifti1Image(VOLUME.T, None).to_filename("c.nii")
    assert properties("a.nrrd").geometry is None
    assert properties("b.nrrd").geometry == ((3, 0.75, 0.5), None)
    assert properties("c.nii").geometry == ((1, 1, 1), None)


def test_time_and_channels():
    series = np.stack([VOLUME, ~VOLUME])
    nibabel.Nifti1Image(series.T, AFFINE).to_filename("a.nii.gz")
    nrrd.write("b.nrrd", series.T, {"kinds": ["domain", "domain", "domain", "time"]})
    for name in ("a.nii.gz", "b.nrrd"):
        assert properties(name).places[7] == Place(7, z=2, time=1)
        assert_array_equal(stack(name), np.concatenate(series))
    directions = np.vstack([np.full(3, np.nan), STEPS])
    nrrd.write("c.nrrd", np.moveaxis(series.T, 3, 0), {**LPS, "space directions": directions})
    assert properties("c.nrrd").places[7] == Place(7, channel=1, z=3)
    assert properties("c.nrrd").channels == ("0", "1") and properties("c.nrrd").geometry.spacing == (
        3,
        0.75,
        0.5,
    )
    assert_array_equal(planes("c.nrrd")[7].values[0], series[1, 3])


def test_flat_and_coloured_images():
    nibabel.Nifti1Image(VOLUME[0].T, AFFINE).to_filename("a.nii")
    nrrd.write("a.nrrd", VOLUME[0].T)
    colours = numbers("u1", 18, 22, 3)
    packed = colours.view([(name, "u1") for name in "RGB"])[..., 0]
    nibabel.Nifti1Image(packed.T, AFFINE).to_filename("b.nii")
    nrrd.write("b.nrrd", colours.T, {"kinds": ["RGB-color", "domain", "domain"]})
    for suffix in ("nii", "nrrd"):
        assert_array_equal(pixels(f"a.{suffix}"), VOLUME[0])
        assert_array_equal(pixels(f"b.{suffix}"), colours)


def test_masks_and_labels():
    labels = (VOLUME % 3).astype("f4")
    nibabel.Nifti1Image(labels.T, AFFINE).to_filename("a.nii.gz")
    assert_array_equal(stack("a.nii.gz", "mask"), labels > 0, strict=True)
    assert_array_equal(stack("a.nii.gz", "labels"), labels)
    assert properties("a.nii.gz", "labels").geometry.spacing == (3, 0.75, 0.5)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "raw.nrrd", "gzip.nrrd"])
def test_damage_is_noticed_from_the_first_slice(name):
    if name.endswith("nrrd"):
        nrrd.write(name, VOLUME.T, {"encoding": name[:-5]})
    else:
        nibabel.Nifti1Image(VOLUME.T, AFFINE).to_filename(name)
    data = Path(name).read_bytes()
    flipped = [data[:-500] + bytes([data[-500] ^ 1]) + data[-499:]] if "gz" in name else []
    for changed in (data[:-500], *flipped):
        Path(name).write_bytes(changed)
        with pytest.raises(FastexError, match="damaged"), open_image(name) as file:
            file.read(0)


def test_a_missing_library_is_named(monkeypatch):
    nibabel.Nifti1Image(VOLUME.T, AFFINE).to_filename("a.nii")
    nrrd.write("a.nrrd", VOLUME.T)
    for name, module, package in (("a.nii", "nibabel", "nibabel"), ("a.nrrd", "nrrd", "pynrrd")):
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(FastexError, match=f"'volumes' extra.*pip install {package}"):
            open_image(name)
