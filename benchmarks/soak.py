"""Long runs that check large batches: `python benchmarks/soak.py --help`. Each exits non-zero on a miss."""

import contextlib
import multiprocessing
import os
import random
import shutil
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
from fastex.inputs.sources.source import Catalogue, encode
from fastex.storing.hdf5 import FileTarget
from fastex.storing.journal import Journal
from fastex.storing.layout import assemble
from fastex.storing.rows import AXES, ROW, Columns, Header, Rows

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


def fastex(*words: object) -> subprocess.Popen:
    command = [sys.executable, "-m", "fastex", *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def start(source: object, out: Path) -> subprocess.Popen:
    out.unlink(missing_ok=True)
    return fastex("extract", source, "-o", out, *(word for name in DESCRIPTORS for word in ("-d", name)))


def finish(run: subprocess.Popen) -> None:
    errors = run.communicate()[1]
    if run.returncode:
        raise click.ClickException(f"the run failed: {errors}")


def command_seconds(source: object, out: Path) -> float:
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


def datasets(path: Path) -> dict[str, bytes]:
    with h5py.File(path) as file:
        file.visit((names := []).append)
        return {name: file[name][()].tobytes() for name in names if isinstance(file[name], h5py.Dataset)}


def run_until(seconds: float | None, source: Path, out: Path) -> tuple[bool, float]:
    """Return whether a run had to be killed, and how long it ran. A fork starts it without any imports."""
    options = {"out": out, "threads": 2}
    run = multiprocessing.get_context("fork").Process(
        target=fx.extract, args=(source, DESCRIPTORS), kwargs=options
    )
    began = time.perf_counter()
    run.start()
    run.join(seconds)
    run.kill()
    run.join()
    if run.exitcode not in (0, -signal.SIGKILL):
        raise click.ClickException(f"a run ended by itself with code {run.exitcode}")
    return run.exitcode != 0, time.perf_counter() - began


@main.command()
@click.option("--count", default=300, help="Kills.")
@click.option("--files", default=3_000)
@click.pass_obj
def kills(scratch: Path, count: int, files: int) -> None:
    """Kill runs at random moments, resume each, and compare every dataset with an unbroken run's.

    Every third run adds a descriptor to a finished file, which also holds a dataset of the user's.
    """
    source, out, base = write_pngs(scratch / "in", files, 32), scratch / "out.h5", scratch / "base.h5"
    (source / "class0000" / "broken.png").touch()
    fx.extract(source, DESCRIPTORS[:1], out=base, threads=1)
    with h5py.File(base, "r+") as file:
        file["mine"] = np.arange(files)
    seconds = run_until(None, source, out)[1]
    before, whole, chance = datasets(base), datasets(out), random.Random(0)
    killed = with_work = publishing = equal = 0
    while killed < count:
        out.unlink()
        if adding := killed % 3 == 2:
            shutil.copy(base, out)
        wanted = whole | {"mine": before["mine"]} if adding else whole
        was_killed, took = run_until(chance.uniform(0, 1.2 * seconds), source, out)
        if not was_killed:
            seconds = took  # follows the load on the machine
            continue
        journal = Journal(str(out))
        progress = journal.progress()
        killed += 1
        with_work += bool(progress and progress.done)
        publishing += bool(progress and progress.done and any(journal.folder.glob("draft*")))
        sound = datasets(out) in (wanted, before) if out.exists() else not adding
        seconds = max(seconds, run_until(None, source, out)[1])
        equal += sound and datasets(out) == wanted and not journal.folder.exists()
    report(
        f"{equal} of {count} resumed runs equal the unbroken one; {count // 3} were adding a descriptor, "
        f"{with_work} had work to keep, and {publishing} were writing the file",
        equal == count,
    )


def peak_megabytes(run: subprocess.Popen) -> float:
    """Sample the summed resident memory, mapped pages included, of a command and all its children."""
    import psutil

    parent, peak = psutil.Process(run.pid), 0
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
        peak = peak_megabytes(start(source, scratch / "out.h5"))
        report(f"{gigabytes:g} GB {kind}: {peak:.0f} MB", peak < MOST_MEGABYTES)
    peak = peak_megabytes(start(write_pngs(scratch / "in", files, 32), scratch / "out.h5"))
    report(f"{files:,} files: {peak:.0f} MB", peak < MOST_MEGABYTES)


def write_table(path: Path, count: int) -> fx.Table:
    """Write a labelled table of tiles, 1,000 to an image. Its values are random, so that none compress."""
    columns = [Columns(repr(d), d.full_spec, d.definition, d.names) for d in (fx.GLCM(), fx.LBP())]
    images, chance = range(count // 1000), np.random.default_rng(0)
    names, wells = encode(f"plate/é{n:06}.tif" for n in images), encode(f"E{n % 12:02}" for n in images)
    catalogue = Catalogue(names, names, encode(f"{n % 7:03}" for n in images), meta={"well": wells})

    def parts(values: bool) -> Iterator[Rows]:
        for item in images:
            index = np.zeros(1000, ROW)
            index[["item", "page", *AXES, "front"]] = (item, -1, -1, -1, -1, -1)
            index["top"], index["left"] = np.multiply(np.divmod(np.arange(1000), 40), 64)
            yield Rows(index, [chance.random((1000, len(each.names))) for each in columns if values], [], 1)

    with open(path, "wb") as file:
        header = Header(columns, {"tile": (64, 64), "regions": False}, "random values", {})
        assemble(FileTarget(file), header, catalogue, len(images), parts)
    return fx.load(path)


@main.command()
@click.option("--rows", default=10_000_000, help="Each takes 1 kB of disk.")
@click.pass_obj
def export(scratch: Path, rows: int) -> None:
    """Peak memory of an export to Parquet, and what pandas reads back, a row group at a time."""
    from pyarrow.parquet import ParquetFile

    table, out = write_table(scratch / "table.h5", rows), scratch / "table.parquet"
    peak = peak_megabytes(fastex("export", scratch / "table.h5", out))
    report(f"{len(table):,} rows × {len(table.names)} features: {peak:.0f} MB", peak < MOST_MEGABYTES)
    file, done, equal = ParquetFile(out), 0, 0
    for group in range(file.num_row_groups):
        frame = file.read_row_group(group).to_pandas()
        part = slice(done, done := done + len(frame))
        same = (frame[list(table.names)].to_numpy() == table[part]).all(axis=1)
        for name, cells in table.about(part).items():
            same &= frame[name].to_numpy() == cells
        equal += same.sum()
    report(f"pandas reads {done:,} rows, of which {equal:,} equal the table's", done == equal == len(table))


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
