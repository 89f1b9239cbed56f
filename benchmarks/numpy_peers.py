"""The descriptors that no library offers, as a careful user would write them in NumPy and SciPy.

Each uses default parameters, whole-array operations and the narrowest type that is enough.
`test_peers.py` checks that they compute what fastex does.
"""

import math
from functools import cache, reduce

import numpy as np
from scipy import fft, ndimage

TIE = 2.0**-13


def histogram(codes: np.ndarray, bins: int) -> np.ndarray:
    return np.bincount(codes.ravel(), minlength=bins) / codes.size


def view(image: np.ndarray, border: int, down: int = 0, right: int = 0) -> np.ndarray:
    rows, columns = image.shape
    return image[border + down : rows - border + down, border + right : columns - border + right]


@cache
def taps(radius: float, angle: float) -> list[tuple[int, int, float]]:
    """Row, column and weight of the pixels that a point on a circle reads."""
    y, x = round(-radius * math.sin(angle), 9), round(radius * math.cos(angle), 9)
    corners = {(r, c) for r in (math.floor(y), math.ceil(y)) for c in (math.floor(x), math.ceil(x))}
    return [(r, c, (1 - abs(y - r)) * (1 - abs(x - c))) for r, c in sorted(corners)]


def ring(image: np.ndarray, points: int = 8, radius: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The centres and their samples."""
    image = image.astype(np.float32, copy=False)
    samples = np.zeros((points, *view(image, radius).shape), np.float32)
    for p, sample in enumerate(samples):
        for row, column, weight in taps(radius, 2 * math.pi * p / points):
            sample += weight * view(image, radius, row, column)
    return view(image, radius), samples


def pack(bits: np.ndarray) -> np.ndarray:
    return reduce(np.add, (bit.view(np.uint8) * np.uint8(1 << p) for p, bit in enumerate(bits)))


RIU2 = np.array([k.bit_count() if (k ^ (k >> 1 | (k & 1) << 7)).bit_count() <= 2 else 9 for k in range(256)])


def riu2(bits: np.ndarray) -> np.ndarray:
    return RIU2.take(pack(bits))


def lrs(image: np.ndarray) -> np.ndarray:
    histograms = []
    for d in (1, 2, 3):
        centre, code = view(image, d), np.zeros(1, np.uint8)
        for step in ((0, d), (-d, 0), (0, -d), (d, 0)):
            neighbour = view(image, d, *step)
            code = code * 3 + (neighbour >= centre).view(np.uint8) + (neighbour > centre).view(np.uint8)
        histograms.append(histogram(code, 81))
    return np.concatenate(histograms)


def cdp(image: np.ndarray) -> np.ndarray:
    _, g = ring(image)
    return histogram(pack(g[:4] - g[4:] > TIE), 16)


def ltp(image: np.ndarray) -> np.ndarray:
    c, g = ring(image)
    g -= c
    return np.concatenate([histogram(riu2(g >= 5 - TIE), 10), histogram(riu2(g <= TIE - 5), 10)])


def clbp(image: np.ndarray) -> np.ndarray:
    c, g = ring(image)
    g -= c
    magnitude = np.abs(g)
    codes = (riu2(g >= -TIE) * 10 + riu2(magnitude >= magnitude.mean())) * 2 + (c >= c.mean())
    return histogram(codes, 200)


def cdsdp(image: np.ndarray, spreads: bool = False) -> np.ndarray:
    image = image.astype(np.float32)
    g = ring(128 + (image - image.mean()) * (20 / image.std()), 16, 3)[1].reshape(16, -1)
    opposite = np.roll(g, 8, axis=0)
    d = g - (np.vecdot(g, opposite) / np.vecdot(opposite, opposite))[:, None] * opposite
    bits = d > 15
    codes = pack(bits[:8]) | pack(bits[8:]).astype(np.uint16) << 8
    turned = ((codes >> k | codes << 16 - k).astype(np.uint8) for k in range(16))
    result = np.mean([histogram(half, 256) for half in turned], axis=0)
    if not spreads:
        return result
    return np.concatenate([result, np.sort(np.abs(d).std(axis=1).reshape(2, 8).mean(axis=0)) / 160])


def icdsdp(image: np.ndarray) -> np.ndarray:
    return cdsdp(image, spreads=True)


def curvilinear_integral(image: np.ndarray) -> np.ndarray:
    v, (a, b) = image.astype(np.float32), (side / 256 for side in image.shape)
    steps = (v[:, 1:] - v[:, :-1], v[:-1, 1:] - v[1:, :-1], v[:-1] - v[1:], v[:-1, :-1] - v[1:, 1:])
    return np.array(
        [np.sqrt(d * d + base).mean() for d, base in zip(steps, (a, a + b, b, a + b), strict=True)]
    )


LOGARITHMS = np.log(np.maximum(np.arange(257), 1))
GREY_WEIGHTS = 256 - np.arange(1, 257) ** 2 / 256


def local_histogram(image: np.ndarray) -> np.ndarray:
    rows, columns = (side // 16 for side in image.shape)
    windows = image[: rows * 16, : columns * 16].reshape(rows, 16, columns, 16)
    bins = windows + 256 * np.arange(rows * columns).reshape(rows, 1, columns, 1)
    counts = np.bincount(bins.ravel(), minlength=bins.size).reshape(-1, 256)
    phase = (counts.argmax(axis=1).mean() + 1) * 2 * math.pi / 256
    return np.array([(LOGARITHMS.take(counts) @ GREY_WEIGHTS).mean(), phase])


def local_extrema(stack: np.ndarray) -> np.ndarray:
    """A whole stack at once: each step depends on the last, so only lines and images can go side by side."""
    upward = np.ascontiguousarray(stack[:, ::-1].transpose(1, 2, 0), np.int16)
    rightward = np.ascontiguousarray(stack.transpose(2, 1, 0), np.int16)
    whole, head, tail = slice(None), slice(None, -1), slice(1, None)
    walks = ((rightward, whole, whole), (upward, head, tail), (upward, whole, whole), (upward, tail, head))
    counts = []
    for fronts, source, target in walks:
        smoothed, last, total = fronts[0], np.zeros_like(fronts[0]), np.zeros_like(fronts[0])
        for front in fronts[1:]:
            previous, before = smoothed[source], last[source]
            smoothed, last = front.copy(), np.zeros_like(last)
            smoothed[target] = np.minimum(np.maximum(previous, front[target] - 2), front[target] + 2)
            move = np.sign(smoothed[target] - previous)
            total[target] += move * before < 0
            last[target] = np.sign(2 * move + before)
        counts.append(total.sum(axis=0))
    return np.transpose(counts) / stack[0].size


@cache
def ring_weights(rows: int, columns: int) -> np.ndarray:
    """What each sum of products, at lags 0…32 by −32…32, adds to each ring's mean."""
    weights = np.zeros((32, 33, 65), np.float32)
    for r in range(1, 33):
        n = 2 * math.ceil(math.pi * r / 2)
        for row, column, weight in (tap for k in range(n) for tap in taps(r, math.pi * k / n)):
            weights[r - 1, -row, 32 - column] += weight / n / ((rows + row) * (columns - abs(column)))
    return weights.reshape(32, -1)


def autocovariance(image: np.ndarray) -> np.ndarray:
    centred, shape = image - np.float32(image.mean()), [fft.next_fast_len(n + 32, True) for n in image.shape]
    spectrum = fft.rfft2(centred, shape)
    products = fft.irfft2(spectrum * spectrum.conj(), shape)
    lags = np.hstack([products[:33, -32:], products[:33, :33]])
    return ring_weights(*image.shape) @ lags.ravel() * (image.size / products[0, 0])


def letrist_levels(centred: np.ndarray, sigma: int) -> tuple[np.ndarray, np.ndarray]:
    u = np.arange(-3 * sigma, 3 * sigma + 1) / sigma
    k0 = np.exp(-(u**2) / 2) / (sigma * math.sqrt(2 * math.pi))
    kernels = (k0, -u * k0, (u**2 - 1) * k0)
    across = [ndimage.convolve1d(centred, kernel, axis=1, mode="nearest") for kernel in kernels]
    lx, ly, lxx, lxy, lyy = (
        ndimage.convolve1d(across[x], kernels[y], axis=0, mode="nearest")
        for x, y in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
    )
    g, d, t = np.sqrt(lx**2 + ly**2), np.sqrt((lxx - lyy) ** 2 + 4 * lxy**2), (lxx + lyy) * math.sqrt(3)
    s = (t >= -d).view(np.uint8) + (t >= d)
    r = reduce(np.add, ((d >= g * math.tan(k * math.pi / 10)).view(np.uint8) for k in (1, 2, 3, 4)))
    return (s * 2 + (g > 2 * g.mean())) * 2 + (d > 2 * d.mean()), r


def letrist(image: np.ndarray) -> np.ndarray:
    centred = image - np.float32(image.mean())
    (a1, r1), (a2, r2), (a4, r4) = (letrist_levels(centred, sigma) for sigma in (1, 2, 4))
    return np.concatenate(
        [histogram(a1 * 12 + a2, 144), histogram(a2 * 12 + a4, 144), histogram((r1 * 5 + r2) * 5 + r4, 125)]
    )
