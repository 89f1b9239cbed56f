"""Describing new images as a reference was described."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastex.errors import FastexError
from fastex.extraction import extract
from fastex.inputs.calls import axes_of
from fastex.inputs.channels import numbered
from fastex.inputs.formats.decoder import RGB
from fastex.inputs.images import ChannelAxis
from fastex.inputs.ranges import Remembered, ValueRange
from fastex.inputs.sources.opening import is_path, open_source
from fastex.inputs.sources.source import Source
from fastex.inputs.sources.stack_files import open_stack
from fastex.storing import Table
from fastex.wording import first_few


@dataclass(frozen=True)
class NewImages:
    """A source, and what the user says of it. Whatever is left at its default is taken from the reference."""

    reference: Table
    source: Any
    masks: str | None = None
    regions: str | None = None
    whole_images: bool = False
    value_range: ValueRange = None
    channels: Sequence[str] | None = None  # One for each of the reference's, in its order.
    channel_axis: ChannelAxis = "auto"
    nodata: float | None = None

    def __post_init__(self) -> None:
        names = _channel_names(self.reference)
        if self.channels and len(self.channels) != max(len(names), 1):
            raise FastexError(
                f"give --channels one for each of the reference's ({_listed(names)}), in that order"
            )

    @property
    def missing_value(self) -> float | None:
        return self.reference.settings.get("nodata") if self.nodata is None else self.nodata

    def open(self) -> Source:
        ndim = len(self.reference.descriptors[0].min_size)
        return open_source(
            self.source, self.masks, self.regions, axes=axes_of(ndim, self._axis(), self._wanted())
        )

    def describe(self, specs: Sequence[str], out: str, threads: int | None, progress: bool) -> Table:
        """Extract these descriptors of the reference to the file `out`."""
        stored, settings = (
            dict(zip(self.reference.specs, self.reference.descriptors, strict=True)),
            self.reference.settings,
        )
        self._check_overlays()
        table = extract(
            self.source,
            [stored[spec] for spec in specs],
            out=out,
            masks=self.masks,
            regions=self.regions,
            tile=settings["tile"],
            stride=settings["stride"],
            value_range=self._remembered(),
            channels=self._wanted(),
            channel_axis=self._axis(),
            nodata=self.missing_value,
            threads=threads,
            progress=progress,
        )
        self._check_channels(_channel_names(table))
        return table

    def _wanted(self) -> Any:
        """Channels are found by name where they have one, since files may hold them in any order."""
        names = _channel_names(self.reference)
        are_named = names != RGB and not all(map(str.isdecimal, names))
        if self.channels or not names:
            return self.channels or "luma"
        return names if are_named else self.reference.settings["channels"]

    def _axis(self) -> ChannelAxis:
        stored = self.reference.settings.get("channel_axis", "auto")
        if self.channel_axis != "auto" or stored in ("auto", None, 0):
            return stored if self.channel_axis == "auto" else self.channel_axis
        first = self.source[0] if isinstance(self.source, list) else self.source
        return (
            "auto" if is_path(first) and not open_stack(os.fspath(first)) else stored
        )  # Files state their own.

    def _remembered(self) -> Remembered:
        is_format_1 = self.reference.format_version == 1
        if self.value_range is not None:  # 0.1.0 had only numbers, and the types' own ranges.
            return Remembered(self.value_range, (), True, is_format_1 and self.value_range != "each")
        limits = self.reference.settings["value_range"]
        if self.channels and isinstance(limits, dict):
            limits = dict(zip(self.channels, map(limits.get, _channel_names(self.reference)), strict=True))
        return Remembered(limits, self.reference.types, False, is_format_1)

    def _check_overlays(self) -> None:
        """A whole image, background and all, would be compared with the reference's objects alone."""
        settings = self.reference.settings
        if self.whole_images or self.masks or self.regions or not (settings["regions"] or settings["masked"]):
            return
        source = self.open()
        if not source.has_regions and (settings["regions"] or not source.masked):
            kind = "regions" if settings["regions"] else "masks"
            raise FastexError(
                f"the reference was made with {kind}: give --{kind} FOLDER for the new images, "
                "or --whole-images if each is all one texture"
            )

    def _check_channels(self, found: tuple[str, ...]) -> None:
        names = _channel_names(self.reference)
        go_by_place = self.channels or numbered(len(names)) in (names, found)
        if max(len(found), 1) != max(len(names), 1) or not (found == names or go_by_place):
            raise FastexError(
                f"these images have the channels {_listed(found)} and the reference has {_listed(names)}: "
                "give --channels with theirs, in the reference's order"
            )


def _channel_names(table: Table) -> tuple[str, ...]:
    return tuple(dict.fromkeys(block.channel for block in table.blocks if block.channel is not None))


def _listed(names: tuple[str, ...]) -> str:
    return first_few(names, 12) or "grey"
