"""The one table of what is timed, with budgets and peers. Everything in it runs on one thread."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np

from benchmarks import jobs, library_peers, numpy_peers
from benchmarks.jobs import Maker, on_each, on_stack
from fastex.descriptors import REGISTRY


@dataclass(frozen=True)
class Peer:
    name: str
    make: Maker
    goal: float | None = None  # How many times faster fastex is meant to be.


@dataclass(frozen=True)
class Row:
    name: str
    make: Maker
    peers: tuple[Peer, ...] = ()
    budget: float | None = None  # In H, per image.


def descriptor(spec: str, budget: float | None, *peers: Peer) -> Row:
    return Row(spec, jobs.descriptor(spec), peers, budget)


def peer(name: str, function: Callable[..., object], goal: float | None = None, **keywords: object) -> Peer:
    return Peer(name, on_each(function, **keywords), goal)


numpy = partial(peer, "NumPy")
skimage = partial(peer, "scikit-image")

BUDGETED = (
    descriptor(
        "LBP", 3, skimage(library_peers.skimage_lbp, 80), peer("OpenCV LBPH", library_peers.opencv_lbph)
    ),
    descriptor("LBP(points=16, radius=2)", 6, skimage(library_peers.skimage_lbp, points=16, radius=2)),
    descriptor("LBP(points=24, radius=3)", 10, skimage(library_peers.skimage_lbp, points=24, radius=3)),
    descriptor("LRS", 3, numpy(numpy_peers.lrs, 8)),
    descriptor("GLCM", 6, peer("mahotas", library_peers.mahotas_haralick, 20)),
    descriptor("GLCM(levels=32)", 4, peer("mahotas", library_peers.mahotas_haralick, levels=32)),
    descriptor("CDP", 2, numpy(numpy_peers.cdp)),
    descriptor("CurvilinearIntegral", 2, numpy(numpy_peers.curvilinear_integral)),
    descriptor("LocalHistogram", 4, numpy(numpy_peers.local_histogram)),
    descriptor("LocalExtrema", 4, Peer("NumPy", on_stack(numpy_peers.local_extrema))),
    descriptor("LTP", 4, numpy(numpy_peers.ltp)),
    descriptor("VAR", 5, skimage(library_peers.skimage_var)),
    descriptor("LBPVAR", 7, skimage(library_peers.skimage_lbpvar)),
    descriptor("CLBP", 7, numpy(numpy_peers.clbp)),
    descriptor(
        "Gabor",
        12,
        peer("OpenCV filter2D", library_peers.opencv_gabor),
        peer("OpenCV sepFilter2D", library_peers.opencv_separable_gabor),
    ),
    descriptor("Autocovariance", 14, peer("scipy.fft", numpy_peers.autocovariance)),
    descriptor("CDSDP", 20, numpy(numpy_peers.cdsdp)),
    descriptor("ICDSDP", 20, numpy(numpy_peers.icdsdp)),
    descriptor("LETRIST", 25, peer("SciPy", numpy_peers.letrist)),
    descriptor("MRELBP", 40, peer("OpenCV medians alone", library_peers.opencv_medians)),
)
# A new descriptor is timed and gated even before it has a budget.
DESCRIPTORS = (*BUDGETED, *(descriptor(k, None) for k in REGISTRY if all(k != row.name for row in BUDGETED)))


def patterns(image: np.ndarray, library: ModuleType) -> np.ndarray:
    return library.local_binary_pattern(image, 8, 1, "uniform")


def haralick(image: np.ndarray, library: ModuleType) -> np.ndarray:
    return library.haralick(image)


def matrix_and_properties(image: np.ndarray, library: ModuleType) -> list[np.ndarray]:
    matrix = library.graycomatrix(image, [1], np.arange(4) * np.pi / 4, symmetric=True, normed=True)
    properties = ("contrast", "dissimilarity", "homogeneity", "ASM", "energy", "correlation")
    return [library.graycoprops(matrix, name) for name in properties]


def compat(name: str, call: Callable[..., object], library: str, module: str, goal: float) -> Row:
    original = Peer(library, jobs.drop_in(module, call), goal)
    return Row(f"compat {name}", jobs.drop_in("fastex.compat", call), (original,))


INTERFACES = (
    Row(
        "extract PNGs to HDF5", jobs.extract_files, (Peer("Pillow, mahotas, scikit-image", jobs.peer_script),)
    ),
    Row("extract .npy to HDF5", jobs.extract_stack),
    Row("extract tiles of 2048x2048", jobs.tiles),
    Row("command line with start-up", jobs.command_line),
    Row("transformer", jobs.transformer),
    Row("masked LBP", jobs.descriptor("LBP", masked=True)),
    Row("masked GLCM", jobs.descriptor("GLCM", masked=True)),
    Row("1024 regions of 512x512", jobs.regions, (Peer("mahotas", jobs.mahotas_regions, 100),)),
    Row("map of 512x512, 32 levels", jobs.texture_map(32), (Peer("xarray-spatial", jobs.xrspatial_map, 20),)),
    Row("map of 512x512, 256 levels", jobs.texture_map(256)),
    compat("local_binary_pattern", patterns, "scikit-image", "skimage.feature", 30),
    compat("graycomatrix, graycoprops", matrix_and_properties, "scikit-image", "skimage.feature", 10),
    compat("haralick", haralick, "mahotas", "mahotas.features", 10),
    Row("chi_square 3840x480x413", jobs.chi_square, (Peer("scikit-learn", jobs.sklearn_chi_square, 10),)),
)
ROWS = (*DESCRIPTORS, *INTERFACES)
UNIT = on_stack(library_peers.count_pixels)
