import pytest

import fastex as fx
from fastex.descriptors import resolve
from fastex.learning.evaluation import try_descriptors
from fastex.learning.papers import experiments, published
from fastex.learning.samples import labelled_samples
from fastex.learning.splits import random_shares

# Per cent correct with plain NumPy versions of the definitions.
OFFICIAL_SPLIT = {
    "LBP()": 85.5,
    "LBP(points=16, radius=2)": 89.0,
    "LBP(points=24, radius=3)": 95.2,
    "VAR()": 91.3,
    "LBPVAR()": 96.8,
    "LBPVAR(points=16, radius=2)": 97.7,
    "LTP(points=16, radius=2)": 96.9,
    "CLBP()": 97.4,
    "CLBP(points=16, radius=2)": 98.8,
    "CLBP(points=24, radius=3)": 99.1,
    "CDP()": 37.5,
    published.EQUATION_9: 38.2,
    "CDSDP()": 93.1,
    "ICDSDP(points=8, radius=1)": 83.7,
    "ICDSDP(radius=1)": 85.9,
    "ICDSDP()": 95.6,
    "MRELBP()": 99.7,
    "LETRIST()": 100.0,
}
RANDOM_40_PER_CENT = {
    "LRS()": 99.0,
    "GLCM()": 95.4,
    "Autocovariance()": 94.8,
    "Gabor()": 92.2,
    "LocalHistogram()": 72.6,
    "LocalExtrema()": 62.8,
    "CurvilinearIntegral()": 46.5,
    "fused": 99.8,
    "fused, PCA": 99.6,
}


def test_both_papers_experiments_on_tc10(shared_data, monkeypatch):
    monkeypatch.setattr(experiments, "SHARES", (0.4,))
    monkeypatch.setattr(experiments, "TRABELSI", resolve(OFFICIAL_SPLIT))
    table = fx.extract(shared_data / "Outex_TC_00010", [*experiments.HAFIANE, *experiments.TRABELSI])
    result = experiments.reproduce(labelled_samples(table), None, 2, 0, None, lambda steps, *_: steps)
    assert result.suite == published.TC10
    nearest = {spec: result.trabelsi.rows[spec]["000"].accuracy for spec in OFFICIAL_SPLIT}
    assert nearest == pytest.approx(OFFICIAL_SPLIT, abs=0.5)
    curves = result.hafiane[1].rows | result.hafiane[2].rows
    assert {name: row["40%"].accuracy for name, row in curves.items()} == pytest.approx(
        RANDOM_40_PER_CENT, abs=1.5
    )

    protocol = random_shares(labelled_samples(table, ["lrs"]), 0.4, 5, 0)
    assert try_descriptors(["LRS()"], protocol, "svm", None).accuracy >= 99.8
