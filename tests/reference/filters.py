"""Descriptors that filter the image first."""

import math

import numpy as np
from scipy import ndimage, signal

from .pixels import above, at_least, counted, histogram, inner, mean, ring, riu2


def square_inside(image, side, mode):
    """Where the whole square around a pixel is inside the mask. Mode "constant" pads with outside."""
    return ndimage.minimum_filter(np.isfinite(image), side, mode=mode)


def gabor(image, wavelengths=(2, 4, 8), orientations=4, size=17, sigma_ratio=0.56):
    row, column = np.indices((size, size)) - size // 2
    centred, keep = np.nan_to_num(image - mean(image)), square_inside(image, size, "constant")
    energies = []
    for wavelength in wavelengths:
        envelope = np.exp(-(row**2 + column**2) / (2 * (sigma_ratio * wavelength) ** 2))
        for theta in math.pi * np.arange(orientations) / orientations:
            wave = np.cos(2 * math.pi * (column * math.cos(theta) - row * math.sin(theta)) / wavelength)
            response = signal.correlate(centred, envelope / envelope.sum() * wave, "same", "fft")
            energies.append(math.sqrt(mean(response[keep] ** 2)))
    return np.array(energies)


def median(image, side):
    medians = ndimage.median_filter(np.nan_to_num(image), side, mode="reflect")
    return np.where(square_inside(image, side, "reflect"), medians, np.nan)


def mrelbp(image):
    centres = previous = median(image, 3)
    histograms = []
    for r in (2, 4, 6, 8):
        samples = ring(median(image, r + 1), 8, r)
        c, g, before = counted(inner(centres, r), inner(samples, r), inner(previous, r))
        ni, rd = riu2(at_least(g, g.sum(axis=0) / 8)), riu2(at_least(g, before))
        histograms.append(histogram((ni * 10 + rd) * 2 + at_least(c, mean(c)), 200))
        previous = samples
    return np.concatenate(histograms)


def letrist_levels(centred, keep, sigma):
    """The levels a and r of one scale, at the pixels that count."""
    u = np.arange(-3 * sigma, 3 * sigma + 1) / sigma
    k0 = np.exp(-(u**2) / 2) / (sigma * math.sqrt(2 * math.pi))
    kernels = (k0, -u * k0, (u**2 - 1) * k0)

    def derivative(x_order, y_order):
        across = ndimage.convolve1d(centred, kernels[x_order], axis=1, mode="nearest")
        return ndimage.convolve1d(across, kernels[y_order], axis=0, mode="nearest")[keep]

    lx, ly, lxx, lxy, lyy = (derivative(*orders) for orders in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2)))
    g, d, t = (
        np.where(np.abs(value) < 0.00025, 0, value)
        for value in (np.hypot(lx, ly), np.hypot(lxx - lyy, 2 * lxy), lxx + lyy)
    )
    s = np.where((t == 0) & (d == 0), 1, sum(at_least(t, sign * d / math.sqrt(3)) for sign in (-1, 1)))
    r = np.where(d == 0, 0, sum(at_least(d, g * math.tan(k * math.pi / 10)) for k in (1, 2, 3, 4)))
    return (s * 2 + above(g, 2 * mean(g))) * 2 + above(d, 2 * mean(d)), r


def slowly_shrunk(image, factor):
    """Cut each pixel into four, so that every area is a square of whole parts. NaN spreads."""
    group, side = {1.5: 3, 2: 2}[factor], int(2 * factor)
    rows, columns = (length - length % group for length in image.shape)
    parts = np.kron(image[:rows, :columns], np.ones((2, 2)))
    sums = parts.reshape(2 * rows // side, side, 2 * columns // side, side).sum(axis=(1, 3))
    return np.floor(sums / side**2 + 0.5) if sums.size else np.full((1, 1), np.nan)


def letrist(image, shrink=1):
    image = image if shrink == 1 else slowly_shrunk(image, shrink)
    centred, keep = np.nan_to_num(image - mean(image)), square_inside(image, 25, "nearest")
    (a1, r1), (a2, r2), (a4, r4) = (letrist_levels(centred, keep, sigma) for sigma in (1, 2, 4))
    return np.concatenate(
        [histogram(a1 * 12 + a2, 144), histogram(a2 * 12 + a4, 144), histogram((r1 * 5 + r2) * 5 + r4, 125)]
    )
