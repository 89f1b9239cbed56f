"""How reading files compares with `cv2.imread`, and how it scales: python -m benchmarks.decoding [FOLDER]

The files are made in FOLDER, and used again if they are there.
"""

import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile
from PIL import Image

import fastex as fx

VAST = 60_000
PEAK = """
import sys, time, fastex
start = time.perf_counter()
table = fastex.extract(sys.argv[1], "lbp", tile=512)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
seconds = time.perf_counter() - start
print(f"{len(table):,} rows, {len(table.errors)} failed, {int(peak) / 1024:.0f} MB, {seconds:.1f} s")
"""


def texture(side, seed=0):
    """Floats in 0…1 that compress about as a photograph of a texture does."""
    smooth = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal((side, side)), (0, 0), 1.2)
    return np.clip(0.5 + 0.5 * smooth, 0, 1)


def small(seed):
    return (texture(128, seed) * 255).astype(np.uint8)


def deep(seed):
    return (texture(1024, seed) * 65535).astype(np.uint16)


# The count of files, their suffix, how one is written, and the least ratio that we aim for.
KINDS = {
    "128×128 PNG by Pillow": (4000, "png", lambda path, n: Image.fromarray(small(n)).save(path), 1.4),
    "128×128 PNG by OpenCV": (4000, "png", lambda path, n: cv2.imwrite(str(path), small(n)), 1.4),
    "128×128 JPEG": (4000, "jpg", lambda path, n: Image.fromarray(small(n)).save(path, quality=90), 0.8),
    "1024×1024 16-bit deflate TIFF": (
        60,
        "tif",
        lambda path, n: tifffile.imwrite(path, deep(n), compression="zlib"),
        1.2,
    ),
}


def least_times(*calls):
    """Calls take turns, so that a busy moment harms all alike."""
    times = np.empty((4, len(calls)))
    for turn, (column, call) in itertools.product(range(len(times)), enumerate(calls)):
        start = time.perf_counter()
        call()
        times[turn, column] = time.perf_counter() - start
    return times.min(axis=0)


def measure(source):
    assert not fx.extract(source, "lbp", threads=1).errors


def against_opencv(folder, count, suffix, write):
    paths = [folder / f"{number:04}.{suffix}" for number in range(count)]
    folder.mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(paths):
        if not path.exists():
            write(path, number)
    names = [str(path) for path in paths]

    def read_only():
        for name in names:
            cv2.imread(name, cv2.IMREAD_UNCHANGED)

    return least_times(lambda: measure(folder), read_only) / count * 1e6


def main(root):
    cv2.setNumThreads(1)
    for number, (name, (count, suffix, write, aim)) in enumerate(KINDS.items()):
        ours, theirs = against_opencv(root / str(number), count, suffix, write)
        print(f"{name}: {ours:,.0f} µs with LBP, cv2.imread {theirs:,.0f}: {theirs / ours:.2f}× (aim {aim})")

    for count in (300, 3000):
        tifffile.imwrite(
            root / f"{count}.tif", np.stack([small(0)] * count), compression="zlib", metadata=None
        )
    few, many = least_times(lambda: measure(root / "300.tif"), lambda: measure(root / "3000.tif"))
    print(f"3,000 deflate pages take {many / few:.1f}× the time of 300 (aim 10)")

    path = root / "vast.tif"
    if not path.exists():
        tiles = itertools.repeat(imagecodecs.zstd_encode(np.tile(small(0), (4, 4))))
        options = {"tile": (512, 512), "compression": "zstd", "bigtiff": True}
        tifffile.imwrite(path, tiles, shape=(VAST, VAST), dtype="u1", **options)
    print(f"tiles of {VAST:,}×{VAST:,} (aim under 500 MB; Linux only): ", end="", flush=True)
    subprocess.run([sys.executable, "-c", PEAK, path], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
