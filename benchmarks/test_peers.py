"""A ratio means something only if the peer does the same job."""

import numpy as np
import pytest

from benchmarks.images import textures
from benchmarks.jobs import PEER_STEP
from benchmarks.radiomics_rows import VOLUMES
from benchmarks.region_rows import CELLS, HARALICK, cp_measure_cells, real_cells, regions
from benchmarks.rows import DESCRIPTORS
from fastex.descriptors import parse

# These give other measures, or only part of the descriptor.
NOT_COMPARABLE = {"mahotas", "OpenCV LBPH", "OpenCV medians alone"}
PAIRS = [(row, peer) for row in DESCRIPTORS for peer in row.peers if peer.name not in NOT_COMPARABLE]


@pytest.mark.parametrize(("row", "peer"), PAIRS, ids=lambda item: item.name)
def test_a_peer_computes_the_descriptor(row, peer, tmp_path):
    job = peer.make(tmp_path)
    try:
        found = np.array(job.run())
    except ImportError as error:
        pytest.skip(f"optional peer: {error}")
    expected = parse(row.name)(textures() if job.images == len(textures()) else textures()[::PEER_STEP])
    # Peers settle ties by their rounding errors.
    assert np.abs(found - expected).sum() < 0.005 * np.abs(expected).sum()


@pytest.mark.parametrize(
    ("case", "peer"), [(row, peer) for row in VOLUMES for peer in row.peers], ids=lambda item: item.name
)
def test_each_value_of_a_radiomics_peer_is_one_of_ours(case, peer, tmp_path):
    try:
        found = np.array(peer.make(tmp_path).run())
    except ImportError as error:
        pytest.skip(f"optional peer: {error}")
    # Peers have names and an order of their own, so a column must match one of ours in every region.
    matches = np.isclose(found[:, :, None], case.make(tmp_path).run().values[:, None], 1e-6, 1e-9).all(axis=0)
    assert matches.any(axis=1).all(), f"columns {np.flatnonzero(~matches.any(axis=1))}"
    assert matches.any(axis=0).sum() >= {"pictologics": 93, "pyradiomics": 73}[peer.name]


@pytest.mark.skipif(not CELLS.is_dir(), reason="the real image sets are not at ../shared/data")
def test_cp_measure_computes_the_same_measures(tmp_path):
    try:
        theirs = cp_measure_cells(tmp_path).run()
    except ImportError as error:
        pytest.skip(f"optional peer: {error}")
    ours = regions(real_cells, HARALICK)(tmp_path).run()
    # It numbers the directions otherwise, so compare their means. Its difference variance is another measure.
    found = np.array(list(theirs.values())).T.reshape(-1, 4, 13).mean(axis=1)
    expected = ours.values.reshape(-1, 4, 13).mean(axis=1)
    np.testing.assert_allclose(np.delete(found, 9, axis=1), np.delete(expected, 9, axis=1), rtol=1e-4)
