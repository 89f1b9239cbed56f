"""How speed holds over sizes, contents and threads, and what memory, starting and compiling cost.

Each section takes descriptor specs and gives a Markdown table. Its docstring says how to read it.
"""

import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import fastex as fx
from benchmarks.images import mosaic, other_contents, patches, textures
from benchmarks.report import markdown
from fastex import compat as drop_ins
from fastex.descriptors import PRESETS, parse

SIDES = (32, 64, 256, 512, 2048, 8192)
LARGE_SIDE = 4096
ONE_CALL = "import numpy, fastex; fastex.{}(numpy.zeros((128, 128), 'uint8'))"


def least_seconds(*calls: Callable[[], object], passes: int = 3) -> list[float]:
    """Each call's least time. The calls take turns, so that a noisy spell does not fall on one alone."""
    best = [np.inf] * len(calls)
    for _ in range(passes):
        for index, call in enumerate(calls):
            start = time.perf_counter()
            while time.perf_counter() - start < 0.05:
                best[index] = min(best[index], timeit.timeit(call, number=1))
    return best


def relative_cost(specs: Sequence[str], stacks: dict[str, np.ndarray]) -> str:
    lines = []
    for spec in specs:
        descriptor = parse(spec)
        fitting = {
            name: stack for name, stack in stacks.items() if stack.shape[1] >= max(descriptor.min_size)
        }
        calls = [partial(descriptor, stack, threads=1) for stack in (textures(), *fitting.values())]
        usual, *others = least_seconds(*calls)
        costs = {
            name: f"{seconds / stack.size / (usual / textures().size):.2f}"
            for (name, stack), seconds in zip(fitting.items(), others, strict=True)
        }
        lines.append([spec, *(costs.get(name, "") for name in stacks)])
    return markdown(["descriptor", *stacks], lines)


def sizes(specs: Sequence[str]) -> str:
    """Time per pixel relative to 128×128, on one thread. The aim is at most 2, and 3 at 32×32."""
    return relative_cost(specs, {f"{side}×{side}": patches(side) for side in SIDES})


def contents(specs: Sequence[str]) -> str:
    """Time per pixel relative to the usual textures. The aim is at most 2, and 3 for GLCM on noise."""
    return relative_cost(specs, other_contents())


def threads(specs: Sequence[str]) -> str:
    """Speed-up on two threads (aim: 1.8 on a stack, 1.6 on one image), and the serial share that implies."""
    inputs, lines = (np.tile(textures(), (4, 1, 1)), mosaic(LARGE_SIDE)), []
    for spec in specs:
        lines.append([spec])
        for images in inputs:
            one, two = least_seconds(*(partial(parse(spec), images, threads=n) for n in (1, 2)), passes=5)
            lines[-1] += [f"{one / two:.2f}", f"{max(0, 2 * two / one - 1):.1%}"]
    return markdown(["descriptor", "1,024 images", "serial", f"{LARGE_SIDE}×{LARGE_SIDE}", "serial"], lines)


def overhead(specs: Sequence[str]) -> str:
    """Microseconds for one 40×40 image, alone and in a stack. The aim is a difference of at most 15."""
    image, lines = mosaic(40), []
    stack = np.tile(image, (256, 1, 1))
    for spec in specs:
        alone, together = least_seconds(partial(parse(spec), image), partial(parse(spec), stack, threads=1))
        each = together / len(stack)
        lines.append([spec, *(f"{seconds * 1e6:.1f}" for seconds in (alone, each, alone - each))])
    return markdown(["descriptor", "alone", "in a stack", "overhead"], lines)


def together(_: Sequence[str]) -> str:
    """Milliseconds to extract the preset `all` from 256 images, against its descriptors one by one."""
    calls = [partial(fx.extract, textures(), choice, threads=1) for choice in ("all", *PRESETS["all"])]
    whole, *parts = least_seconds(*calls, passes=5)
    line = [f"{whole * 1e3:.1f}", f"{sum(parts) * 1e3:.1f}", f"{whole / sum(parts):.2f}"]
    return markdown(["all", "sum of parts", "ratio"], [line])


def peak_bytes() -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024


def scratch_bytes_per_pixel(spec: str) -> float:
    descriptor, image = parse(spec), np.tile(textures()[0], (LARGE_SIDE // 128,) * 2)
    descriptor(textures()[0])
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to the present.
    before = peak_bytes()
    descriptor(image, threads=2)
    return (peak_bytes() - before) / image.size


def memory(specs: Sequence[str]) -> str:
    """Rise in peak resident bytes per pixel for one 4096×4096 image on two threads. The aim is under 16."""
    if sys.platform != "linux":
        return "Not measured: this needs Linux."
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rises = pool.map(scratch_bytes_per_pixel, specs, chunksize=1)
    return markdown(["descriptor", "bytes"], [[s, f"{r:.2f}"] for s, r in zip(specs, rises, strict=True)])


def python(*arguments: str, **variables: str) -> Callable[[], object]:
    return partial(subprocess.check_output, [sys.executable, *arguments], env=os.environ | variables)


def start(_: Sequence[str]) -> str:
    """Seconds for a new process, with compiled kernels in the cache."""
    times = least_seconds(python("-c", ONE_CALL.format("LBP()")), python("-m", "fastex", "--help"), passes=5)
    aims = {"import fastex, one LBP": "0.5", "fastex --help": "0.3"}
    lines = [[job, f"{seconds:.2f}", aim] for (job, aim), seconds in zip(aims.items(), times, strict=True)]
    return markdown(["job", "seconds", "aim"], lines)


def compiling(specs: Sequence[str]) -> str:
    """Seconds for a new process to describe one image with an empty cache. The aim is under 5."""
    lines = []
    for spec in specs:
        with tempfile.TemporaryDirectory() as cache:
            call = python("-c", ONE_CALL.format(repr(parse(spec))), NUMBA_CACHE_DIR=cache)
            lines.append([spec, f"{timeit.timeit(call, number=1):.1f}"])
    return markdown(["descriptor", "seconds"], lines)


def compat(_: Sequence[str]) -> str:
    """Times faster than the original, at its worst over 4, 32, 100 and 256 levels. The aim is at least 1."""
    try:
        import mahotas.features
        import skimage.feature
    except ImportError as error:
        return f"Not measured: {error}."
    lines = []
    for side in (2, 8, 32, 128, 1024):
        worst: dict[str, float] = {}
        for levels in (4, 32, 100, 256):
            image = (mosaic(side).astype(int) * levels >> 8).astype(np.uint8)
            calls = {
                "local_binary_pattern": (image, 8, 1),
                "graycomatrix": (image, [1], [0, np.pi / 2], levels, True),
                "graycoprops": (drop_ins.graycomatrix(image, [1], [0], levels), "entropy"),
                "haralick": (image,),
            }
            for name, arguments in calls.items():
                libraries = drop_ins, mahotas.features if name == "haralick" else skimage.feature
                with threadpool_limits(1, "blas"):
                    ours, theirs = least_seconds(
                        *(partial(getattr(one, name), *arguments) for one in libraries), passes=2
                    )
                worst[name] = min(worst.get(name, np.inf), theirs / ours)
        lines.append([f"{side}×{side}", *(f"{ratio:.1f}" for ratio in worst.values())])
    return markdown(["image", *worst], lines)


SECTIONS = {
    f.__name__: f for f in (sizes, contents, threads, overhead, together, memory, start, compiling, compat)
}
