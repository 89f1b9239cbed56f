import re

import numpy as np

import fastex as fx
from fastex.cli import demo_textures as demo
from tests.learning.photos import run


def test_the_demo_runs_twice_and_replaces_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "IMAGES_PER_ANGLE", 3)
    (tmp_path / "features.h5").write_text("mine")
    outputs = [run("demo", "--out", tmp_path).stdout for _ in range(2)]
    files = {re.search(r"features are in (.+)", output)[1] for output in outputs}
    assert [len(fx.load(file)) for file in files] == [8 * 6 * 3] * 2
    assert (tmp_path / "features.h5").read_text() == "mine"
    assert re.search(r"HDF5.*[\d,]+ images/s", outputs[0])
    accuracies = {name: float(figure) for name, figure in re.findall(r"(\w+)\(\).* ([\d.]+)%", outputs[0])}
    assert accuracies["LETRIST"] > 95 > accuracies["LRS"]


def test_a_texture_turns_with_its_angle():
    for angle, step_along_stripes in [(0, (1, 0)), (45, (1, 1)), (90, (0, 1))]:
        image = demo.draw(demo.TEXTURES["corduroy"], angle, 1, np.random.default_rng(0))[0].astype(float)
        steps = [(0, 1), (1, 1), (1, 0), (1, -1)]
        assert min(steps, key=lambda step: np.var(image - np.roll(image, step, (0, 1)))) == step_along_stripes
