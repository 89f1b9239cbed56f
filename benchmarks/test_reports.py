"""What the tables say, on made-up times, and that the rows fit together."""

import click
import numpy as np
import pytest

from benchmarks import history, report, revisions, runs
from benchmarks.images import cut, textures, with_bits
from benchmarks.revisions import Revision
from benchmarks.runs import Timing
from benchmarks.topics import ROWS, TOPIC_OF

H = {report.UNIT_KEY: Timing(1, 100)}


def test_rows_have_names_of_their_own_and_bases_in_their_topic():
    assert len(TOPIC_OF) == len(ROWS)
    assert all(TOPIC_OF[row.base] == TOPIC_OF[row.name] for row in ROWS if row.base)


def test_deep_images_and_patches_hold_the_same_pixels():
    np.testing.assert_array_equal(with_bits(textures(), 12) >> 4, textures())
    np.testing.assert_array_equal(cut(textures(), 50)[4 + 2], textures()[1, 50:100, :50])


@pytest.mark.parametrize(("vectors", "budget"), [("AVX-512", 75), ("AVX2", None)])
def test_a_budget_in_h_holds_for_its_own_vectors_only(vectors, budget):
    [row] = report.records(H | {("map of four sums, window 7", "fastex"): Timing(160, 200)}, vectors)
    assert (row["h"], row["budget"]) == (80, budget)
    assert ("75, over" in report.tables([row])) == bool(budget)


@pytest.mark.parametrize(("seconds", "cell"), [(4, "5× "), (6, "5×, over")])
def test_a_row_with_a_base_is_judged_per_pixel_against_it(seconds, cell):
    timings = {
        ("GLCM of 128x128 patches", "fastex"): Timing(64, 128 * 128),
        ("GLCM of 16x16 patches", "fastex"): Timing(seconds, 16 * 16),
    }
    rows = report.records(timings, "AVX2")
    assert rows[1]["against_base"] == seconds
    assert f"| {cell}" in report.tables(rows)


def test_a_peer_is_quoted_at_its_fastest_build():
    here = {("LBP", "fastex"): Timing(1, 1, "3.13.0"), ("LBP", "scikit-image"): Timing(270, 1, "3.13.0")}
    others = [{("LBP", "scikit-image"): Timing(*one)} for one in ((190, 1, "3.11.7"), (300, 1, "3.12.1"))]
    text = report.tables(report.records(runs.fastest([here, *others]), "AVX-512"))
    assert "190× scikit-image (Python 3.11," in text
    assert report.absent_peers(here) == ["OpenCV LBPH"]


def test_a_history_keeps_the_best_pass_and_leaves_gaps(monkeypatch, tmp_path):
    old, new = ("LBP", "fastex"), ("LRS", "fastex")
    script = iter([{old: 0.5}, {old: 0.125, new: 0.1}, {old: 0.25}, {old: 1, new: 0.2}])
    monkeypatch.setattr(runs, "measure", lambda *_: {key: Timing(s, 1) for key, s in next(script).items()})
    monkeypatch.setattr(Revision, "tree", lambda _: tmp_path)
    history.run([Revision(name, name * 40, "2027-01-01", "Subject") for name in "ab"], "", 2, tmp_path)
    lines = [line.replace(" ", "") for line in (tmp_path / "history.md").read_text("utf-8").splitlines()]
    assert lines[2:4] == ["|LBP|4.0|8.0|2.00×|", "|LRS||10.0||"]
    assert (tmp_path / "history.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["no-such-revision", "--all", "HEAD~1..HEAD", "^HEAD"])
def test_what_is_not_one_revision_is_refused(name):
    with pytest.raises(click.ClickException, match="is not a git revision"):
        revisions.find(name)
