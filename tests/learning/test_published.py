import numpy as np
import pytest

from fastex.descriptors import parse
from fastex.learning.papers import published
from fastex.learning.papers.experiments import HAFIANE, TRABELSI
from fastex.learning.splits import default_protocol, first_images
from tests.learning.photos import featureless


def collection(prefix, classes, size, upright=None):
    labels = np.repeat([f"{prefix}{number + 1:03}" for number in range(classes)], size)
    rows = np.arange(len(labels))
    return featureless(labels, rows, {"000": np.where(rows % size < upright, 1, 2)} if upright else {})


def test_only_a_whole_suite_under_its_own_split_is_recognised():
    outex = collection("canvas", 24, 180, upright=20)
    assert published.recognise(default_protocol(outex)) == published.TC10
    assert published.recognise(first_images(collection("sample", 61, 92), 23)) == published.CURET
    others = [
        first_images(outex, 20),
        default_protocol(outex.keep(outex.groups != 30)),
        default_protocol(collection("canvas", 24, 60, upright=20)),
        default_protocol(collection("wood", 24, 180, upright=20)),
        default_protocol(collection("sample", 61, 92)),
    ]
    assert [published.recognise(protocol) for protocol in others] == [None] * 5


@pytest.mark.parametrize("suite", published.FIGURES)
def test_every_published_figure_has_a_row(suite):
    assert {parse(figure.spec) for figure in published.FIGURES[suite]} <= {*HAFIANE, *TRABELSI}


@pytest.mark.parametrize(
    ("theirs", "ours", "reproduced"),
    [(90, 91.3, True), (50.8, 91.3, False), (99.99, 99, False), (99.8, 99.7, True)],
)
def test_what_counts_as_reproduced(theirs, ours, reproduced):
    assert published.Published("LBP()", "000", theirs, "").is_reproduced_by(ours) == reproduced
