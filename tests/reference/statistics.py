"""Descriptors made of window, line and pair statistics."""

import math

import numpy as np
from scipy import signal

from .pixels import STEPS, bilinear_taps, finite, mean, shifted, variance


def local_histogram(image, window=16):
    j = np.arange(1, 257)
    moduli, phases = [], []
    for top in range(0, image.shape[0] - window + 1, window):
        for left in range(0, image.shape[1] - window + 1, window):
            pixels = image[top : top + window, left : left + window].ravel()
            if np.isfinite(pixels).all():
                r = np.bincount(pixels.astype(int), minlength=256)
                moduli.append(np.sum((256 - j[r > 0] ** 2 / 256) * np.log(r[r > 0])))
                phases.append(2 * math.pi * j[r.argmax()] / 256)
    return np.array([mean(moduli), mean(phases)])


def extrema_along(image, step, threshold):
    """Walk all the lines of one direction side by side. NaN, a gap or the edge, starts a line afresh."""
    fronts, drift = (image.T, 0) if step == (0, 1) else (image[::-1], step[1])
    smoothed = last_move = np.full((1, fronts.shape[1]), np.nan)
    extrema = 0
    for v in fronts:
        previous, last_move = shifted(smoothed, 0, -drift), shifted(last_move, 0, -drift)
        smoothed = np.where(np.isnan(previous), v, np.clip(previous, v - threshold / 2, v + threshold / 2))
        move = smoothed - previous
        extrema += np.sum(move * last_move < 0)
        last_move = np.where(move == 0, last_move, move)
    return extrema


def local_extrema(image, threshold=4):
    pixels = finite(image).size or np.nan
    return np.array([extrema_along(image, step, threshold) / pixels for step in STEPS])


def curvilinear_integral(image):
    lambda_1, lambda_2 = image.shape[0] / 256, image.shape[1] / 256
    squares = [
        lambda_1 * column**2 + lambda_2 * row**2 + (shifted(image, row, column) - image) ** 2
        for row, column in STEPS
    ]
    return np.array([mean(np.sqrt(square)) for square in squares])


def autocovariance(image, max_radius=32):
    inside = np.isfinite(image).astype(np.float64)
    centred, spread = np.nan_to_num(image - mean(image)), variance(image)
    products = signal.correlate(centred, centred, method="fft")
    pairs = signal.correlate(inside, inside, method="fft").round()
    rows, columns = image.shape

    def fac(row, column):
        lag = (rows - 1 + row, columns - 1 + column)
        if abs(row) >= rows or abs(column) >= columns or not pairs[lag]:
            return np.nan
        return products[lag] / pairs[lag] / spread if spread else 0.0

    def ring_mean(r):
        n = 2 * math.ceil(math.pi * r / 2)
        taps = [tap for k in range(n) for tap in bilinear_taps(r, math.pi * k / n)]
        return sum(weight * fac(row, column) for row, column, weight in taps) / n

    return np.array([ring_mean(r) for r in range(1, max_radius + 1)])
