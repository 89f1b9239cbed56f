"""What is timed. A maker takes a scratch folder and does all the preparing, so that only `Job.run` counts."""

import importlib
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import fastex as fx
from benchmarks import library_peers
from benchmarks.images import SIDE, mosaic, read, textures

MAIN_JOB = ("glcm", "lbp")
# Peers are slow, and their time per image does not depend on the count: they take every 16th.
PEER_STEP = 16


@dataclass(frozen=True)
class Job:
    run: Callable[[], object]
    images: int = 1
    pixels_per_image: int = SIDE * SIDE


Maker = Callable[[Path], Job]


def on_stack(function: Callable[[np.ndarray], object]) -> Maker:
    return lambda _: Job(lambda: function(textures()), len(textures()))


def on_each(function: Callable[..., object], **keywords: object) -> Maker:
    def make(_: Path) -> Job:
        sample = textures()[::PEER_STEP]
        return Job(lambda: [function(image, **keywords) for image in sample], len(sample))

    return make


def descriptor(spec: str, masked: bool = False) -> Maker:
    def make(_: Path) -> Job:
        describe, stack = importlib.import_module("fastex.descriptors").parse(spec), textures()
        disc = np.hypot(*(np.indices((SIDE, SIDE)) - SIDE / 2)) < SIDE / 2 if masked else None
        return Job(lambda: describe(stack, disc, threads=1), len(stack))

    return make


def extraction(
    source: object, descriptors: object, images: int, pixels_per_image: int, **options: object
) -> Job:
    """`extract` on one thread. It is tried once, as rows that fail would only look fast."""
    run = partial(fx.extract, source, descriptors, threads=1, **options)
    table = run()
    if table.errors or len(table) < images or np.isnan(table.values).all():
        raise ValueError(f"{len(table)} rows for {images} images, with the errors {dict(table.errors)}")
    return Job(run, images, pixels_per_image)


def save_pngs(folder: Path) -> list[Path]:
    (folder / "images").mkdir()
    paths = [folder / "images" / f"{index}.png" for index in range(len(textures()))]
    for path, image in zip(paths, textures(), strict=True):
        Image.fromarray(image).save(path)
    return paths


def extract_to_file(source: Path, images: int) -> Job:
    out = source.parent / "features.h5"
    return Job(lambda: fx.extract(source, MAIN_JOB, out=out, overwrite=True, threads=1), images)


def extract_files(folder: Path) -> Job:
    return extract_to_file(folder / "images", len(save_pngs(folder)))


def extract_stack(folder: Path) -> Job:
    stack = np.tile(textures(), (4, 1, 1))
    np.save(folder / "stack.npy", stack)
    return extract_to_file(folder / "stack.npy", len(stack))


def peer_script(folder: Path) -> Job:
    sample = save_pngs(folder)[::PEER_STEP]

    def run() -> list[tuple[np.ndarray, np.ndarray]]:
        return [
            (library_peers.mahotas_haralick(one), library_peers.skimage_lbp(one)) for one in map(read, sample)
        ]

    return Job(run, len(sample))


def command_line(folder: Path) -> Job:
    command = [sys.executable, "-m", "fastex", "extract", "images", "-o", "features.h5"]
    command += ["--overwrite", "--threads", "1", *(word for spec in MAIN_JOB for word in ("-d", spec))]
    return Job(
        lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True), len(save_pngs(folder))
    )


def transformer(_: Path) -> Job:
    fitted = fx.TextureFeatures(list(MAIN_JOB), threads=1).fit(textures())
    return Job(lambda: fitted.transform(textures()), len(textures()))


def tiles(_: Path) -> Job:
    image = mosaic(2048)
    return Job(lambda: fx.extract(image, MAIN_JOB, tile=SIDE, threads=1), 1, image.size)


def drop_in(module: str, call: Callable[..., object]) -> Maker:
    """The same call on fastex.compat or on the library that it stands in for."""

    def make(folder: Path) -> Job:
        return on_each(call, library=importlib.import_module(module))(folder)

    return make


def histogram_sets() -> tuple[np.ndarray, np.ndarray]:
    """As many queries, references and columns as LETRIST has on Outex TC10."""
    rows = np.random.default_rng(0).dirichlet(np.ones(413), 4320)
    return rows[:3840], rows[3840:]


def chi_square(_: Path) -> Job:
    queries, references = histogram_sets()
    return Job(lambda: fx.chi_square(queries, references, threads=1), len(queries), 0)


def sklearn_chi_square(_: Path) -> Job:
    from sklearn.metrics.pairwise import additive_chi2_kernel

    queries, references = histogram_sets()
    return Job(lambda: additive_chi2_kernel(queries, references), len(queries), 0)
