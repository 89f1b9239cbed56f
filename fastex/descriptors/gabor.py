"""Gabor filter energies."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from fastex.descriptors.base import Descriptor
from fastex.descriptors.parameters import number, several, whole
from fastex.errors import FastexError
from fastex_kernels import gabor
from fastex_kernels.loops.filters import MAX_REACH

_NEGLIGIBLE = 1e-8  # Of the Gaussian's peak: below what float32 can add to it.


class Gabor(Descriptor):
    """Gabor energies: how strongly the image answers to waves of each length and direction.

    The filter is a round Gaussian of σ = sigma_ratio·λ, summing to 1 over size × size pixels, times
    cos(2π(column·cos θ − row·sin θ)/λ), with θ = πk/orientations. A column is the root mean square
    of the response, with the image's mean removed, wherever the filter fits. σ and the root mean
    square are our reading.

    Source: Hafiane, Rosenberger and Laurent; see `LRS`.

    Parameters
    ----------
    wavelengths
        λ in pixels, from 2 to 1024: one, or up to 16.
    orientations
        The number of directions: 1 to 16.
    size
        The filter's side in pixels: odd, and 3 to 65.
    sigma_ratio
        The Gaussian's width, in wavelengths.

    Examples
    --------
    >>> stripes = np.tile(np.array([0, 0, 255, 255], np.uint8), (32, 8))
    >>> fx.Gabor(wavelengths=4, orientations=2)(stripes).round(1).tolist()
    [63.8, 0.0]
    """

    wavelengths: tuple[float, ...] = (2, 4, 8)
    orientations: int = 4
    size: int = 17
    sigma_ratio: float = 0.56

    is_histogram = False
    _kernel = gabor.KERNEL

    if TYPE_CHECKING:  # It takes more spellings than it keeps.

        def __init__(
            self,
            wavelengths: float | Iterable[float] = ...,
            orientations: int = ...,
            size: int = ...,
            sigma_ratio: float = ...,
        ) -> None: ...

    def _checked(self) -> dict[str, Any]:
        size = whole("size", self.size, 3, 2 * MAX_REACH + 1)
        if size % 2 == 0:
            raise FastexError(f"size must be odd, not {size}")
        return {
            "wavelengths": several(
                "wavelengths",
                self.wavelengths,
                lambda w: number("wavelengths", w, 2, 1024),
                gabor.MAX_WAVELENGTHS,
            ),
            "orientations": whole("orientations", self.orientations, 1, gabor.MAX_ORIENTATIONS),
            "size": size,
            "sigma_ratio": number("sigma_ratio", self.sigma_ratio, 0.01, 100),
        }

    @property
    def min_size(self) -> tuple[int, int]:
        return self.size, self.size

    def _names(self) -> Iterable[str]:
        turns = self.orientations
        return (
            f"wavelength{length}_angle{180 * turn / turns:.4g}"
            for length in self.wavelengths
            for turn in range(turns)
        )

    def _plan_fields(self) -> dict[str, Any]:
        turns, distance = self.orientations, np.arange(self.size // 2 + 1)
        groups = []
        for index, length in enumerate(self.wavelengths):
            bell = np.exp(-((distance / (self.sigma_ratio * length)) ** 2) / 2)
            reach = np.count_nonzero(bell > _NEGLIGIBLE) - 1
            bell /= 2 * bell.sum() - 1
            phase = 2 * np.pi * distance / length
            for turn in range(1, max(2, (turns + 1) // 2)):  # The first group takes 0° and 90° along.
                across, down = phase * np.cos(np.pi * turn / turns), phase * np.sin(np.pi * turn / turns)
                present = turn == 1, turn == 1 and turns % 2 == 0, 2 * turn < turns, 2 * turn < turns
                columns = np.where(present, index * turns + np.array([0, turns // 2, turn, turns - turn]), -1)
                along_rows = bell * [np.cos(phase), phase**0, np.cos(across), np.sin(across)]
                along_columns = bell * [phase**0, np.cos(phase), np.cos(down), np.sin(down)]
                groups.append((reach, columns, along_rows.T, along_columns.T))
        fields = dict(
            zip(("reaches", "columns", "along_rows", "along_columns"), zip(*groups, strict=True), strict=True)
        )
        return {
            "totals": gabor.ENERGIES + 2 * len(self.names),
            "border": self.size // 2,
            "groups": len(groups),
            **fields,
        }
