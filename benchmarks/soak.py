"""Long runs that check large batches: `python benchmarks/soak.py --help`. Each exits non-zero on a miss."""

import contextlib
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import h5py
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

import fastex as fx
from fastex.storing.journal import Journal

DESCRIPTORS = ["glcm", "lbp"]
MOST_MEGABYTES = 500


def textures(side: int) -> np.ndarray:
    """Return 256 different images of smoothed noise, which compress about as much as photographs."""
    fields = gaussian_filter(np.random.default_rng(0).normal(size=(256, side, side)), (0, 1, 1))
    return np.clip(128 + 30 * fields / fields.std(), 0, 255).astype(np.uint8)


def write_pngs(folder: Path, count: int, side: int) -> Path:
    encoded = []
    folder.mkdir()
    for image in textures(side):
        Image.fromarray(image).save(folder / "one.png")
        encoded.append((folder / "one.png").read_bytes())
    (folder / "one.png").unlink()
    for number in range(count):
        path = folder / f"class{number // 1000:04}" / f"{number:07}.png"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(encoded[number % len(encoded)])
    return folder


def write_stacks(folder: Path, count: int) -> Iterator[tuple[str, str]]:
    """Yield the kind and source of each stack of 128×128 images, with one on disk at a time."""
    block = textures(128)
    for kind in (".npy", "HDF5", "chunked HDF5"):
        path, shape = folder / ("stack.npy" if kind == ".npy" else "stack.h5"), (count, 128, 128)
        with contextlib.ExitStack() as opened:
            if kind == ".npy":
                stack = np.lib.format.open_memmap(path, "w+", np.uint8, shape)
            else:
                chunks = (16, 128, 128) if kind == "chunked HDF5" else None
                stack = opened.enter_context(h5py.File(path, "w")).create_dataset(
                    "images", shape, "u1", chunks=chunks
                )
            for start in range(0, count, len(block)):
                stack[start : start + len(block)] = block[: count - start]
            del stack
        with open(path, "r+b") as file:
            os.fsync(file.fileno())  # or writing it out would slow the run that is measured
        yield kind, str(path) if kind == ".npy" else f"{path}:/images"
        path.unlink()


def start(source: object, out: Path) -> subprocess.Popen:
    options = [word for name in DESCRIPTORS for word in ("-d", name)]
    command = [sys.executable, "-m", "fastex", "extract", str(source), "-o", str(out), *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def finish(run: subprocess.Popen) -> None:
    errors = run.communicate()[1]
    if run.returncode:
        raise click.ClickException(f"the run failed: {errors}")


def command_seconds(source: object, out: Path) -> float:
    out.unlink(missing_ok=True)
    began = time.perf_counter()
    finish(start(source, out))
    return time.perf_counter() - began


def report(what: str, met: bool) -> None:
    click.echo(f"{'ok  ' if met else 'MISS'} {what}")
    if not met:
        click.get_current_context().meta["missed"] = True


@click.group(context_settings={"show_default": True})
@click.pass_context
def main(ctx: click.Context) -> None:
    """Scratch files go in the temporary folder; set TMPDIR to move them."""
    ctx.obj = Path(ctx.with_resource(tempfile.TemporaryDirectory()))
    for threads in (1, None):
        fx.extract(textures(128), DESCRIPTORS, threads=threads)  # compiling is not what is measured


@main.result_callback()
def exit_on_miss(_: None) -> None:
    sys.exit(int("missed" in click.get_current_context().meta))


@main.command()
@click.option("--count", default=100, help="Kills.")
@click.option("--files", default=30_000)
@click.pass_obj
def kills(scratch: Path, count: int, files: int) -> None:
    """Kill runs at random moments, resume each, and compare with an unbroken run."""
    source, out = write_pngs(scratch / "in", files, 32), scratch / "out.h5"
    seconds = command_seconds(source, scratch / "whole.h5")
    whole, chance = fx.load(scratch / "whole.h5"), random.Random(0)
    killed = with_work = equal = 0
    while killed < count:
        out.unlink(missing_ok=True)
        run = start(source, out)
        time.sleep(chance.uniform(0, seconds))
        run.kill()
        run.communicate(timeout=60)  # returns only when its workers have gone too
        if run.returncode == 0:
            continue  # it finished first
        if run.returncode != -signal.SIGKILL:
            raise click.ClickException(f"a run ended by itself with code {run.returncode}")
        killed += 1
        progress = Journal(str(out)).progress()
        with_work += bool(progress and progress.done)
        sound = not out.exists() or np.array_equal(fx.load(out).values, whole.values)
        finish(start(source, out))
        table = fx.load(out)
        equal += sound and all(
            np.array_equal(getattr(table, k), getattr(whole, k)) for k in ("values", "ids", "labels")
        )
    report(
        f"{equal} of {count} resumed runs equal the unbroken one; {with_work} had work to keep",
        equal == count,
    )


def peak_megabytes(source: object, out: Path) -> float:
    """Sample the summed resident memory, mapped pages included, of a run and all its children."""
    import psutil

    out.unlink(missing_ok=True)
    run, peak = start(source, out), 0
    parent = psutil.Process(run.pid)
    while run.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            # Until a child has started its own program, it shows the parent's memory, which it shares.
            children = [each for each in parent.children(recursive=True) if each.cmdline() != run.args]
            peak = max(peak, sum(each.memory_info().rss for each in (parent, *children)))
        time.sleep(0.005)
    finish(run)
    return peak / 1e6


@main.command()
@click.option("--gigabytes", default=4.0, help="Of each stack.")
@click.option("--files", default=200_000)
@click.pass_obj
def memory(scratch: Path, gigabytes: float, files: int) -> None:
    """Peak memory for large stacks and for many small files."""
    for kind, source in write_stacks(scratch, int(gigabytes * 2**30) // 128**2):
        peak = peak_megabytes(source, scratch / "out.h5")
        report(f"{gigabytes:g} GB {kind}: {peak:.0f} MB", peak < MOST_MEGABYTES)
    peak = peak_megabytes(write_pngs(scratch / "in", files, 32), scratch / "out.h5")
    report(f"{files:,} files: {peak:.0f} MB", peak < MOST_MEGABYTES)


def call_seconds(source: object, out: Path | None, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        fx.extract(source, DESCRIPTORS, out=out, overwrite=True)
        times.append(time.perf_counter() - began)
    return min(times)


@main.command()
@click.option("--count", default=20_000, help="Images in the smaller run.")
@click.pass_obj
def scaling(scratch: Path, count: int) -> None:
    """Time per image at one and at ten times the count. It may rise by a tenth, for noise."""
    costs: dict[str, list[float]] = {}
    for size in (count, 10 * count):
        folder = write_pngs(scratch / str(size), size, 32)
        costs.setdefault("files", []).append(call_seconds(folder, scratch / "out.h5", 2) / size)
        for kind, source in write_stacks(scratch, size):
            costs.setdefault(kind, []).append(call_seconds(source, scratch / "out.h5", 2) / size)
    for kind, (few, many) in costs.items():
        report(
            f"{kind}: {few * 1e6:.1f} µs per image, {many * 1e6:.1f} at ten times the count", many < 1.1 * few
        )


@main.command()
@click.option("--count", default=65_536, help="Images of 128×128.")
@click.pass_obj
def stack(scratch: Path, count: int) -> None:
    """A stack on disk to HDF5, against the descriptors called on the same stack in memory."""
    images = np.resize(textures(128), (count, 128, 128))
    times = []
    for _ in range(3):
        began = time.perf_counter()
        fx.GLCM()(images), fx.LBP()(images)
        times.append(time.perf_counter() - began)
    for kind, source in write_stacks(scratch, count):
        share = min(times) / call_seconds(source, scratch / "out.h5", 3)
        report(f"{kind}: {share:.0%} of {count / min(times):,.0f} images/s in memory", share >= 0.8)


def peer_row(path: Path) -> np.ndarray:
    from mahotas.features import haralick
    from skimage.feature import local_binary_pattern

    with Image.open(path) as file:
        image = np.asarray(file)
    codes = local_binary_pattern(image, 8, 1, "uniform").astype(np.intp)
    return np.concatenate([haralick(image).ravel(), np.bincount(codes.ravel(), minlength=10) / codes.size])


@main.command()
@click.option("--count", default=40_000, help="PNGs of 128×128.")
@click.pass_obj
def files(scratch: Path, count: int) -> None:
    """The whole command on a folder, against two processes of Pillow, mahotas and scikit-image."""
    folder = write_pngs(scratch / "in", count, 128)
    ours = command_seconds(folder, scratch / "out.h5")
    # Two processes that each start a BLAS thread for every core would slow each other many times over.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    began = time.perf_counter()
    with (
        ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool,
        h5py.File(scratch / "peer.h5", "w") as file,
    ):
        file["features"] = list(pool.map(peer_row, sorted(folder.rglob("*.png")), chunksize=64))
    theirs = time.perf_counter() - began
    report(f"{count:,} PNGs: {ours:.1f} s against {theirs:.1f} s, {theirs / ours:.1f}×", theirs >= 10 * ours)


if __name__ == "__main__":
    main()
