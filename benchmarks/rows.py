"""The rows of the descriptors and of the interfaces, with their budgets and peers."""

from collections.abc import Callable
from functools import partial
from types import ModuleType

import numpy as np

from benchmarks import jobs, library_peers, numpy_peers
from benchmarks.jobs import on_each, on_stack
from benchmarks.row import Peer, Row
from fastex.descriptors import REGISTRY


def descriptor(spec: str, budget: float | None, *peers: Peer, avx2: float | None = None) -> Row:
    return Row(spec, jobs.descriptor(spec), peers, budget, avx2)


def peer(name: str, function: Callable[..., object], goal: float | None = None, **keywords: object) -> Peer:
    return Peer(name, on_each(function, **keywords), goal)


numpy = partial(peer, "NumPy")
skimage = partial(peer, "scikit-image")

BUDGETED = (
    descriptor(
        "LBP",
        3,
        skimage(library_peers.skimage_lbp, 80),
        peer("OpenCV LBPH", library_peers.opencv_lbph),
        avx2=2.5,
    ),
    descriptor("LBP(points=16, radius=2)", 6, skimage(library_peers.skimage_lbp, points=16, radius=2)),
    descriptor("LBP(points=24, radius=3)", 10, skimage(library_peers.skimage_lbp, points=24, radius=3)),
    descriptor("LRS", 3, numpy(numpy_peers.lrs, 8), avx2=2.5),
    descriptor("GLCM", 3.8, peer("mahotas", library_peers.mahotas_haralick, 20), avx2=5),
    descriptor("GLCM(levels=32)", 4, peer("mahotas", library_peers.mahotas_haralick, levels=32)),
    descriptor("CDP", 2, numpy(numpy_peers.cdp)),
    descriptor("CurvilinearIntegral", 2, numpy(numpy_peers.curvilinear_integral)),
    descriptor("LocalHistogram", 4, numpy(numpy_peers.local_histogram)),
    descriptor("LocalExtrema", 4, Peer("NumPy", on_stack(numpy_peers.local_extrema))),
    descriptor("LTP", 4, numpy(numpy_peers.ltp)),
    descriptor("VAR", 5, skimage(library_peers.skimage_var)),
    descriptor("LBPVAR", 7, skimage(library_peers.skimage_lbpvar)),
    descriptor("CLBP", 3.8, numpy(numpy_peers.clbp), avx2=7),
    descriptor(
        "Gabor",
        8,
        peer("OpenCV filter2D", library_peers.opencv_gabor),
        peer("OpenCV sepFilter2D", library_peers.opencv_separable_gabor),
    ),
    descriptor("Autocovariance", 14, peer("scipy.fft", numpy_peers.autocovariance)),
    descriptor("CDSDP", 9, numpy(numpy_peers.cdsdp)),
    descriptor("ICDSDP", 12, numpy(numpy_peers.icdsdp), avx2=22),
    descriptor("LETRIST", 12, peer("SciPy", numpy_peers.letrist), avx2=22),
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
    compat("local_binary_pattern", patterns, "scikit-image", "skimage.feature", 30),
    compat("graycomatrix, graycoprops", matrix_and_properties, "scikit-image", "skimage.feature", 10),
    compat("haralick", haralick, "mahotas", "mahotas.features", 10),
    Row("chi_square 3840x480x413", jobs.chi_square, (Peer("scikit-learn", jobs.sklearn_chi_square, 20, 12),)),
)
UNIT = on_stack(library_peers.count_pixels)
