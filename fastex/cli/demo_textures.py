"""Synthetic textures at several angles, so that the demo needs no download."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import fft

SIDE = 128
ANGLES = (0, 15, 30, 45, 60, 90)
IMAGES_PER_ANGLE = 15


class Texture(NamedTuple):
    """Noise kept near some waves, then bent by a curve."""

    wavelength: float
    directions: tuple[float, ...]  # in degrees; none means all
    curve: Callable[[np.ndarray], np.ndarray]


TEXTURES = {
    "cells": Texture(16, (), np.abs),
    "clouds": Texture(16, (), np.positive),
    "corduroy": Texture(7, (0,), np.positive),
    "gravel": Texture(7, (), np.positive),
    "grain": Texture(10, (0,), np.tanh),
    "mesh": Texture(10, (0, 60, 120), np.tanh),
    "spots": Texture(10, (), lambda field: np.maximum(field, 0)),
    "weave": Texture(7, (0, 90), np.positive),
}


def draw(texture: Texture, angle: float, count: int, random: np.random.Generator) -> np.ndarray:
    """A uint8 stack. The spectrum is turned, not the picture, so no angle shows traces of resampling."""
    waves = (fft.rfftfreq(SIDE) - 1j * fft.fftfreq(SIDE)[:, None]) * texture.wavelength
    peaks = np.exp(1j * np.radians(angle + np.array(texture.directions)))
    gaps = [np.abs(waves - peak) for peak in (*peaks, *-peaks)] or [np.abs(waves) - 1]
    spectrum = np.exp(-(np.min(gaps, axis=0) ** 2) / (2 * 0.2**2))
    field = _standardised(fft.irfft2(fft.rfft2(random.standard_normal((count, SIDE, SIDE))) * spectrum))
    greys = 128 + 32 * _standardised(texture.curve(field)) + random.normal(0, 3, field.shape)
    return np.rint(greys).clip(0, 255).astype(np.uint8)


def _standardised(stack: np.ndarray) -> np.ndarray:
    return (stack - stack.mean(axis=(1, 2), keepdims=True)) / stack.std(axis=(1, 2), keepdims=True)


def write_textures(folder: Path) -> tuple[Path, np.ndarray]:
    """Save PNGs in class folders, and a manifest that trains on the upright ones. Gives it and the stack."""
    random = np.random.default_rng(0)
    rows, stacks = [("path", "label", "split")], []
    for name, texture in TEXTURES.items():
        (folder / "images" / name).mkdir(parents=True)
        for angle in ANGLES:
            stacks.append(draw(texture, angle, IMAGES_PER_ANGLE, random))
            for number, image in enumerate(stacks[-1]):
                path = f"images/{name}/{angle:02}deg_{number:02}.png"
                Image.fromarray(image).save(folder / path, compress_level=1)
                rows.append((path, name, "test" if angle else "train"))
    manifest = folder / "images.csv"
    with manifest.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return manifest, np.concatenate(stacks)
