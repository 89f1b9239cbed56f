"""What holds for every registered descriptor, whatever its formula."""

import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastex as fx
from fastex.descriptors import REGISTRY, parse
from fastex.engine import threads as running
from tests.descriptors import draws
from tests.descriptors.agreement import DECIDED_IN_INTEGERS, assert_close, histograms

# Some drawn images are faint on purpose.
pytestmark = pytest.mark.filterwarnings("ignore:.*as if they were levels already")

SEES_DIRECTION = {"CDP", "CurvilinearIntegral", "GLCM", "Gabor", "LRS", "LocalExtrema", "LocalHistogram"}
SEES_BRIGHTNESS = {"GLCM", "LocalHistogram", *draws.FAMILIES}


@pytest.fixture(params=REGISTRY)
def kind(request):
    return request.param


@pytest.fixture
def rng(request):
    return draws.seeded(request.node.name)


@pytest.fixture
def cases(kind, rng):
    """The default descriptor and two drawn ones, each with an image and a mask."""
    descriptors = [REGISTRY[kind](**parameters) for parameters in draws.settings(kind, rng, 3)]
    shapes = [draws.roomy_shape(rng, descriptor) for descriptor in descriptors]
    return [(d, draws.image(rng, s), draws.mask(rng, s)) for d, s in zip(descriptors, shapes, strict=True)]


def test_same_result_alone_in_a_stack_and_on_any_number_of_threads(cases, rng):
    for descriptor, image, _ in cases:
        stack = np.array([draws.image(rng, image.shape, content) for content in draws.CONTENTS])
        masks = np.array([draws.mask(rng, image.shape) for _ in stack])
        alone = np.array([descriptor(one) for one in stack])
        masked = np.array([descriptor(*pair) for pair in zip(stack, masks, strict=True)])
        # Enough images to be worth sharing among threads.
        order = rng.integers(len(stack), size=2**19 // image.size + 3)
        for threads in (1, 2, 3):
            assert_array_equal(descriptor(stack[order], threads=threads), alone[order])
        assert_array_equal(descriptor(stack[order], masks[order], threads=2), masked[order])


def test_a_list_of_any_sizes_equals_single_calls(cases, rng):
    for descriptor, image, mask in cases:
        images = [image, draws.image(rng, descriptor.min_size), np.tile(image, (7, 2)), image[1:, 2:]]
        assert_array_equal(descriptor(images), [descriptor(one) for one in images])
        masks = [mask, np.zeros(descriptor.min_size, bool), np.tile(mask, (7, 2)), mask[1:, 2:]]
        expected = [descriptor(*pair) for pair in zip(images, masks, strict=True)]
        assert_array_equal(descriptor(images, masks), expected)


def test_one_mask_serves_a_whole_stack(cases):
    for descriptor, image, mask in cases:
        stack = np.array([image, ~image])
        assert_array_equal(descriptor(stack, mask), [descriptor(one, mask) for one in stack])


def layouts(array, path):
    read_only = array.copy()
    read_only.flags.writeable = False
    np.save(path, array)
    return [
        np.asfortranarray(array),
        np.repeat(array, 2, axis=-1)[..., ::2],
        np.flip(np.flip(array).copy()),
        np.pad(array, 1)[(slice(1, -1),) * array.ndim],
        read_only,
        np.load(path, mmap_mode="r"),
    ]


def test_memory_layout_changes_nothing(cases, tmp_path):
    descriptor, image, mask = cases[0]
    for images, masks in ((image, mask), (np.array([image, ~image]), np.array([mask, mask[::-1]]))):
        folder = tmp_path / str(images.ndim)
        folder.mkdir()
        pairs = zip(layouts(images, folder / "images.npy"), layouts(masks, folder / "masks.npy"), strict=True)
        for other_images, other_masks in pairs:
            assert_array_equal(descriptor(other_images), descriptor(images))
            assert_array_equal(descriptor(other_images, other_masks), descriptor(images, masks))


def test_an_interrupted_call_leaves_nothing_behind(kind, rng, monkeypatch):
    descriptor, image = REGISTRY[kind](), draws.image(rng, (701, 773), "noise")
    expected = descriptor(image[:50, :50])

    def then_interrupt(run):
        def interrupted(*arguments):
            run(*arguments)
            raise KeyboardInterrupt

        return interrupted

    with monkeypatch.context() as patch:
        patch.setattr(running, "_spread", then_interrupt(running._spread))
        patch.setattr("fastex.descriptors.autocovariance.share_out", then_interrupt(running.share_out))
        with pytest.raises(KeyboardInterrupt):
            # The IBSI families never split an image, so it takes two to start the threads.
            descriptor(np.array([image] * (2 if kind in draws.FAMILIES else 1)), threads=2)
    assert_array_equal(descriptor(np.tile(image[:50, :50], (128, 1, 1)), threads=2), [expected] * 128)


def test_inputs_are_never_modified(cases):
    for descriptor, image, mask in cases:
        image_before, mask_before = image.copy(), mask.copy()
        descriptor(image)
        descriptor(image, mask)
        assert_array_equal(image, image_before)
        assert_array_equal(mask, mask_before)


def test_histograms_sum_to_one_and_all_values_are_finite(cases, rng):
    for descriptor, image, _ in cases:
        rows = descriptor([draws.image(rng, image.shape, content) for content in draws.CONTENTS])
        assert np.isfinite(rows).all()
        assert not descriptor.is_histogram or (rows >= 0).all()
        for columns in histograms(descriptor):
            np.testing.assert_allclose(rows[:, columns].sum(axis=1), 1, 1e-12)


def test_pixels_outside_a_mask_change_nothing(cases, rng):
    for descriptor, image, mask in cases:
        for outside in (0, 255, draws.image(rng, image.shape, "noise")):
            assert_array_equal(descriptor(np.where(mask, image, outside), mask), descriptor(image, mask))


def test_a_full_mask_equals_none_and_a_box_equals_its_crop(cases):
    for descriptor, image, _ in cases:
        assert_array_equal(descriptor(image, np.ones(image.shape, bool)), descriptor(image))
        box = np.zeros(image.shape, np.uint8)
        box[3:-2, 1:-4] = 7
        assert_array_equal(descriptor(image, box), descriptor(image[3:-2, 1:-4]))


def test_spec_round_trips(kind, rng):
    for parameters in draws.settings(kind, rng, 20):
        descriptor = REGISTRY[kind](**parameters)
        for copy in (
            parse(repr(descriptor)),
            parse(descriptor.full_spec),
            pickle.loads(pickle.dumps(descriptor)),
        ):
            assert copy == descriptor
            assert hash(copy) == hash(descriptor)
            assert repr(copy) == repr(descriptor)
            assert copy.names == descriptor.names
        assert len(set(descriptor.names)) == len(descriptor.names)
        assert all(f"{field.name}=" in descriptor.full_spec for field in dataclasses.fields(descriptor))


def test_descriptors_are_frozen_and_exported(kind):
    descriptor = getattr(fx, kind)()
    assert repr(descriptor) == f"{kind}()"
    with pytest.raises(dataclasses.FrozenInstanceError):
        descriptor.points = 4


@pytest.mark.parametrize(
    "spec",
    [
        *(kind for kind in REGISTRY if kind not in SEES_DIRECTION),
        "GLCM(pool='mean', distances=(1, 3))",
        "LBP(points=12, radius=1.5, mapping='ri')",
        "LBP(points=24, radius=3)",
        "LTP(points=16, radius=2)",
    ],
)
def test_quarter_turns_change_nothing(spec, rng):
    descriptor = parse(spec)
    for content in ("texture", "ramp", "two-valued"):
        image = draws.image(rng, (83, 71), content)
        upright = descriptor(image)
        for turned in descriptor([np.rot90(image, turns) for turns in (1, 2, 3)]):
            if type(descriptor).__name__ in DECIDED_IN_INTEGERS:
                assert_array_equal(turned, upright)
            else:
                assert_close(descriptor, turned, upright, note=content)


@pytest.mark.parametrize("kind", [kind for kind in REGISTRY if kind not in SEES_BRIGHTNESS])
def test_added_brightness_changes_nothing(kind, cases, rng):
    for descriptor, image, _ in cases:
        for content in ("texture", "ramp", "two-valued"):
            dark = draws.image(rng, image.shape, content) // 2
            if kind in DECIDED_IN_INTEGERS:
                assert_array_equal(descriptor(dark + 128), descriptor(dark))
            else:
                assert_close(descriptor, descriptor(dark + 128), descriptor(dark), note=content)
