"""The same jobs done with other libraries, one image at a time. Each library is optional."""

import importlib
import math
from functools import cache
from types import ModuleType

import numpy as np


@cache
def opencv() -> ModuleType:
    import cv2

    cv2.setNumThreads(1)
    return cv2


def count_pixels(stack: np.ndarray) -> np.ndarray:
    """The job whose time is the unit H."""
    return opencv().calcHist([stack.reshape(-1, stack.shape[-1])], [0], None, [256], [0, 256])


def skimage_pattern(
    image: np.ndarray, points: int = 8, radius: int = 1, method: str = "uniform"
) -> np.ndarray:
    from skimage.feature import local_binary_pattern

    return local_binary_pattern(image, points, radius, method)[radius:-radius, radius:-radius].ravel()


def skimage_lbp(image: np.ndarray, points: int = 8, radius: int = 1) -> np.ndarray:
    codes = skimage_pattern(image, points, radius).astype(np.intp)
    return np.bincount(codes, minlength=points + 2) / codes.size


def variance_bins(image: np.ndarray, bins: int) -> np.ndarray:
    # scikit-image gives NaN for a flat ring, which fmax sends to the lowest bin.
    variance = np.fmax(skimage_pattern(image, method="var") / image.var(), 2.0**-7)
    return np.minimum((np.log2(variance) + 7) * (bins / 8), bins - 1).astype(np.intp)


def skimage_var(image: np.ndarray) -> np.ndarray:
    bins = variance_bins(image, 128)
    return np.bincount(bins, minlength=128) / bins.size


def skimage_lbpvar(image: np.ndarray) -> np.ndarray:
    bins = skimage_pattern(image).astype(np.intp) * 16 + variance_bins(image, 16)
    return np.bincount(bins, minlength=160) / bins.size


def opencv_lbph(image: np.ndarray) -> None:
    face = importlib.import_module("cv2.face")  # Only OpenCV's contrib builds have it.
    face.LBPHFaceRecognizer_create(1, 8, 1, 1).train([image], np.zeros(1, np.int32))


def mahotas_haralick(image: np.ndarray, levels: int = 256, ignore_zeros: bool = False) -> np.ndarray:
    from mahotas.features import haralick

    return haralick(image if levels == 256 else image // (256 // levels), ignore_zeros=ignore_zeros)


@cache
def gabor_waves() -> list[tuple[np.ndarray, np.ndarray]]:
    """Each kernel is the real part of the outer product of one pair: a wave across and a wave down."""
    x, waves = np.arange(-8, 9), []
    for wavelength in (2, 4, 8):
        envelope = np.exp(-(x**2) / (2 * (0.56 * wavelength) ** 2))
        for theta in np.arange(4) * math.pi / 4:
            phases = np.outer((math.cos(theta), -math.sin(theta)), 2 * math.pi * x / wavelength)
            waves.append(tuple((envelope / envelope.sum() * np.exp(1j * phases)).astype(np.complex64)))
    return waves


@cache
def gabor_kernels() -> list[np.ndarray]:
    return [np.outer(down, across).real.copy() for across, down in gabor_waves()]


def valid_rms(response: np.ndarray) -> float:
    valid = response[8:-8, 8:-8]
    return opencv().norm(valid) / math.sqrt(valid.size)


def opencv_gabor(image: np.ndarray) -> np.ndarray:
    centred = image - np.float32(image.mean())
    return np.array([valid_rms(opencv().filter2D(centred, -1, kernel)) for kernel in gabor_kernels()])


def opencv_separable_gabor(image: np.ndarray) -> np.ndarray:
    """Four separable passes a wavelength: one each for 0° and 90°, and two that the diagonals share."""
    centred, waves = image - np.float32(image.mean()), gabor_waves()
    energies: list[float] = []
    for first in (0, 4, 8):
        level, even, upright = (
            opencv().sepFilter2D(centred, -1, across.real, down.real)
            for across, down in waves[first : first + 3]
        )
        odd = opencv().sepFilter2D(centred, -1, *(wave.imag for wave in waves[first + 1]))
        energies += map(valid_rms, (level, even - odd, upright, even + odd))
    return np.array(energies)


def opencv_medians(image: np.ndarray) -> list[np.ndarray]:
    return [opencv().medianBlur(image, side) for side in (3, 5, 7, 9)]
