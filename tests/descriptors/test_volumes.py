"""The six families that take volumes, against their slow definitions and at their limits."""

import dataclasses
import tracemalloc
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastex as fx
from fastex.descriptors import PRESETS, REGISTRY
from fastex.engine import grids
from tests import reference
from tests.descriptors import draws
from tests.descriptors.agreement import assert_matches_reference

pytestmark = pytest.mark.filterwarnings("ignore:.*levels already:fastex.FastexWarning")
every_kind = pytest.mark.parametrize("kind", ["GLCM", *draws.FAMILIES])
every_descriptor = pytest.mark.parametrize(
    "descriptor", PRESETS["ibsi3d"], ids=lambda one: type(one).__name__
)


def settings(kind, rng, count):
    for parameters in draws.settings(kind, rng, count):
        if "offsets" in parameters:
            parameters["offsets"] = tuple(
                (draws.pick(rng, 0, 1, -2), *step) for step in parameters["offsets"]
            )
        yield parameters | {"ndim": 3}


@every_kind
@pytest.mark.parametrize("content", draws.CONTENTS)
def test_drawn_parameters_shapes_and_masks(kind, content):
    rng = draws.seeded(kind, content, "volumes")
    for parameters in settings(kind, rng, 4):
        shape = tuple(rng.permutation([draws.pick(rng, 1, 2, 5), rng.integers(1, 12), rng.integers(5, 70)]))
        volume = draws.image(rng, shape, content)
        for mask in (None, rng.random(shape) < draws.pick(rng, 0.1, 0.6, 0.97)):
            assert_matches_reference(kind, parameters, volume, mask, content)


@every_kind
def test_masks_that_leave_little_or_nothing_to_count(kind):
    z, y, x = np.indices((7, 8, 9))
    volume = draws.image(draws.seeded(kind), z.shape)
    for mask in (z < 0, z + y + x == 0, z == 3, x == 8, (y == 2) & (x == 4), (z == y) & (y == x), z % 2 == 0):
        assert_matches_reference(kind, {"ndim": 3}, volume, mask)


@pytest.mark.parametrize("kind", draws.FAMILIES)
@pytest.mark.parametrize(
    "levels", [2, 4, 10]
)  # Zones that wind through the whole volume, and then just fail to.
def test_tangled_zones_and_deep_regions(kind, levels):
    shape = (23, 29, 31)
    ball = np.linalg.norm(np.indices(shape).T - (11, 14, 15), axis=-1).T < 14
    volume = draws.image(draws.seeded(levels), shape, "noise")
    assert_matches_reference(kind, {"levels": levels, "ndim": 3}, volume, ball)


@pytest.mark.parametrize("kind", draws.FAMILIES)
@pytest.mark.parametrize("shape", [(2, 70_001), (70_001, 2), (3, 50, 50), (300, 2, 3)])
def test_long_runs_and_items_of_every_size(kind, shape):
    stripes = np.repeat(np.arange(1, 61) % 2 * 255, np.arange(1, 61)).astype(np.uint8)
    image = np.pad(stripes, (0, max(0, np.prod(shape) - len(stripes))))[: np.prod(shape)].reshape(shape)
    merged = {"pool": "merged"} if kind == "GLRLM" else {}
    descriptor = REGISTRY[kind](levels=2, ndim=len(shape), **merged)
    expected = reference.describe(kind, image, **dataclasses.asdict(descriptor))
    assert_allclose(descriptor(image, channel_axis=None), expected, 1e-10, 1e-13)


@every_descriptor
def test_the_order_and_sense_of_the_axes_change_nothing(descriptor):
    rng = draws.seeded("axes")
    volume, mask = draws.image(rng, (9, 14, 21)), rng.random((9, 14, 21)) < 0.95
    for turn in (np.flip, np.transpose, lambda array: array[::-1].swapaxes(0, 1)):
        assert_allclose(descriptor(turn(volume), turn(mask)), descriptor(volume, mask), 1e-9)


@every_descriptor
def test_same_result_alone_in_a_stack_in_a_list_and_on_any_number_of_threads(descriptor):
    rng = draws.seeded("stack")
    stack = np.array([draws.image(rng, (11, 23, 37), content) for content in draws.CONTENTS * 2])
    masks = rng.random(stack.shape) < 0.9
    alone = [descriptor(*pair) for pair in zip(stack, masks, strict=True)]
    for threads in (1, 2, 3):
        assert_array_equal(descriptor(stack, masks, threads=threads), alone)
    volumes = [volume[cut:, :, : 37 - 3 * cut] for cut, volume in enumerate(stack[:10])]
    assert_array_equal(descriptor(volumes), [descriptor(volume) for volume in volumes])


def test_regions_of_a_label_volume_equal_masked_calls():
    rng = draws.seeded("labels")
    volume = rng.normal(40, 200, (12, 20, 24)).astype(np.int16)
    labels = np.kron(rng.integers(0, 5, (3, 4, 4)), np.ones((4, 5, 6), int))
    table = fx.regions(volume, labels, "ibsi3d", value_range="each")
    for label, row in zip(table.meta["region"], table.values, strict=True):
        parts = [descriptor(volume, labels == label, value_range="each") for descriptor in PRESETS["ibsi3d"]]
        assert_allclose(row, np.concatenate(parts), 1e-6)


def test_cooccurrence_counts():
    rng = draws.seeded("matrices")
    for parameters in settings("GLCM", rng, 8):
        geometry = {key: parameters[key] for key in ("levels", "distances", "offsets") if key in parameters}
        stack = draws.image(rng, (2, 4, 3, 19))
        masks = np.array([rng.random(stack.shape[1:]) < 0.8, np.zeros(stack.shape[1:], bool)])
        descriptor = fx.GLCM(**parameters)
        expected = [reference.glcm_matrix(*pair, **geometry) for pair in zip(stack, masks, strict=True)]
        assert_array_equal(descriptor.matrix(stack, masks), expected)
        assert_array_equal(
            descriptor.matrix(stack[0]), reference.glcm_matrix(stack[0], **geometry), strict=True
        )


def test_columns_name_their_direction():
    assert fx.GLRLM(pool=None).names[16] == "45_short_run_emphasis"
    assert fx.GLRLM(pool=None, ndim=3).names[4 * 16] == "s1_r-1_c-1_short_run_emphasis"
    assert fx.GLCM(ndim=3, distances=2, measures="asm").names[:2] == ("d2_s0_r0_c1_asm", "d2_s0_r-1_c1_asm")
    assert fx.GLCM(ndim=3, offsets=[(3, 0, -1)], measures="asm").names == ("s3_r0_c-1_asm",)


@pytest.mark.parametrize("content", ["flat", "noise"])
def test_memory_follows_the_voxels_and_a_large_share_is_given_back(content, monkeypatch):
    volume = draws.image(draws.seeded(), (96, 96, 96), content)
    monkeypatch.setattr(grids, "scratch", partial(grids.scratch, most_kept=2**16))
    for kind in draws.FAMILIES:
        descriptor = REGISTRY[kind](levels=256, ndim=3)
        descriptor(volume[:5, :5, :5], value_range=(0, 255))
        tracemalloc.start()
        descriptor(volume, value_range=(0, 255), threads=1)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < 20 * volume.size
        assert kept < 2**18


@pytest.mark.parametrize("kind", ["GLCM", "GLRLM"])
def test_more_than_merged_counts_can_hold_is_refused(kind, monkeypatch):
    monkeypatch.setattr(grids, "MAX_PIXELS", 13 * 500)
    descriptor, volume = REGISTRY[kind](pool="merged", ndim=3), np.full((8, 8, 8), 99, np.uint8)
    with pytest.raises(fx.FastexError, match=r"up to 500 .* has 512: use pool='mean'"):
        descriptor(volume)
    assert np.isfinite(descriptor(volume, np.indices(volume.shape).sum(axis=0) % 2 == 0)).all()


def test_what_takes_only_images_says_so():
    with pytest.raises(fx.FastexError, match="slice, row, column"):
        fx.GLCM(ndim=3, offsets=[(0, 1)])
    with pytest.raises(fx.FastexError, match="volumes"):
        fx.GLCM(ndim=3).kernel_state()
