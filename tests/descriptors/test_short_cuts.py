"""The quick paths of some kernels, at their limits."""

import numpy as np
import pytest

import fastex as fx
from fastex_kernels.loops.ring import SIDE, UNIT, ring_fields
from tests.descriptors.agreement import assert_matches_reference


def test_the_square_rings_short_cuts_use_its_own_weights():
    for weights in ring_fields(8, 1)["weights"][1::2]:
        assert weights[1:] == [SIDE, SIDE, UNIT // 2]


def test_a_diagonal_bit_is_exact_on_both_sides_of_every_possible_edge():
    centre, sides, step = np.indices((256, 511, 2)).reshape(3, -1)
    edge = centre - (np.sqrt(2) - 1) * (
        sides - 2 * centre
    )  # The corner at which the sample equals the centre.
    corner = np.clip(np.ceil(edge) - step, 0, 255)
    squares = np.zeros((len(centre), 3, 3), np.uint8)
    squares[:, 1, 1], squares[:, 0, 2] = centre, corner
    squares[:, 0, 1], squares[:, 1, 2] = sides // 2, sides - sides // 2
    image = squares.reshape(512, 511, 3, 3).swapaxes(1, 2).reshape(3 * 512, -1)
    codes = fx.LBP(mapping="none").codes(image)[::3, ::3].ravel()
    np.testing.assert_array_equal(codes >> 1 & 1, corner >= edge)


@pytest.mark.parametrize("greys", [1, 3])
@pytest.mark.parametrize("masked", [False, True])
def test_lrs_counts_a_full_piece_with_the_widest_margin(greys, masked):
    random = np.random.default_rng(greys)
    image = random.integers(0, greys, (580, 580), np.uint8)
    mask = random.random(image.shape) < 0.8 if masked else None
    assert_matches_reference("LRS", {"distances": (1, 64)}, image, mask)


@pytest.mark.parametrize("kind", ["CDSDP", "ICDSDP", "Gabor", "LETRIST"])
@pytest.mark.parametrize("shape", [(256, 256), (257, 35)])
def test_one_piece_and_several_both_follow_the_definition(kind, shape):
    assert_matches_reference(kind, {}, np.random.default_rng(0).integers(0, 256, shape, np.uint8))
