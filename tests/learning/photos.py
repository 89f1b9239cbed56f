"""Small labelled image sets, and the command line, for the tests of classifying."""

import numpy as np
from click.testing import CliRunner
from PIL import Image

from fastex.cli import demo_textures as demo
from fastex.cli import main
from fastex.learning.samples import Samples

CLASSES = ("cells", "corduroy", "gravel")


def textures(count, seed=0):
    """A stack of 64×64 images, `count` of each class in turn, and its labels."""
    random = np.random.default_rng(seed)
    stacks = [demo.draw(demo.TEXTURES[name], 0, count, random)[:, :64, :64] for name in CLASSES]
    return np.concatenate(stacks), np.repeat(CLASSES, count)


def featureless(labels, groups, problems=None):
    return Samples(np.empty((len(labels), 0)), labels, groups, np.arange(len(labels)), problems or {})


def save(folder, images, labels):
    paths = [folder / label / f"{number:02}.png" for number, label in enumerate(labels)]
    for path, image in zip(paths, images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return paths


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def refusal(*arguments, status=1):
    result = run(*arguments, status=status)
    assert not result.stdout
    return result.stderr.splitlines()[-1]
