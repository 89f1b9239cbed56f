"""The labels or scores of tiles, drawn over their images."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastex.plotting.figures import new_figure

_INCHES = 4.5
_OPACITY = 0.5
# Places in matplotlib's tab20: the strong colours first, and no grey, which would not show.
_PALETTE = [place for start in (0, 1) for place in range(start, 20, 2) if place // 2 != 7]


class Panel(NamedTuple):
    """One image and its tiles."""

    title: str
    picture: np.ndarray  # 2-D, and perhaps thinned
    shape: tuple[int, int]  # before thinning
    corners: np.ndarray  # the top and left of each tile
    values: np.ndarray  # each tile's label or score; "" or NaN if it has none


def scores_figure(panels: Sequence[Panel], tile: tuple[int, int]) -> Any:
    """Usual tiles, which score up to 1, are left clear. One scale serves all the images."""
    figure = _new_grid(panels)
    from matplotlib import colormaps, colors, ticker

    highest = max(np.nanmax(panel.values, initial=3) for panel in panels)
    shades = colormaps["autumn_r"](np.linspace(0, 1, 256), alpha=np.linspace(0.25, 0.7, 256))
    style = {
        "cmap": colors.ListedColormap(shades).with_extremes(under="none"),
        "norm": colors.LogNorm(1, highest),
    }
    meshes = [_draw(axes, panel, tile, style) for axes, panel in zip(figure.axes, panels, strict=True)]
    ticks = ticker.LogLocator(subs=(1, 2, 3, 5) if highest < 100 else (1,))
    bar = figure.colorbar(
        meshes[0], ax=figure.axes, label="score (clear up to 1)", shrink=0.8, ticks=ticks, format="%g"
    )
    bar.minorticks_off()
    return figure


def labels_figure(panels: Sequence[Panel], tile: tuple[int, int]) -> Any:
    """A colour for each label. Where there are too many to tell apart, the rarest share one."""
    figure = _new_grid(panels)
    from matplotlib import colormaps, colors, patches

    labels = np.concatenate([panel.values for panel in panels])
    classes, counts = np.unique(labels[labels != ""], return_counts=True)
    names = sorted(classes[np.argsort(-counts, kind="stable")[: len(_PALETTE)]].tolist())
    shades = [*colormaps["tab20"](_PALETTE)[: len(names)], (0.1, 0.1, 0.1, 1)]
    style = {
        "cmap": colors.ListedColormap(shades),
        "vmin": -0.5,
        "vmax": len(shades) - 0.5,
        "alpha": _OPACITY,
    }
    codes = {"": np.nan} | {name: code for code, name in enumerate(names)}
    for axes, panel in zip(figure.axes, panels, strict=True):
        values = np.array([codes.get(label, len(names)) for label in panel.values.tolist()])
        _draw(axes, panel._replace(values=values), tile, style)
    names += ["(others)"] * (len(classes) > len(names))
    keys = [patches.Patch(color=shade, alpha=_OPACITY) for shade in shades[: len(names)]]
    for text in figure.legend(keys, names, loc="outside right center").get_texts():
        text.set_parse_math(False)  # A class name with dollar signs is text, not a formula.
    return figure


def _new_grid(panels: Sequence[Panel]) -> Any:
    count, aspect = len(panels), max(panel.shape[0] / panel.shape[1] for panel in panels)
    across = math.ceil(math.sqrt(count))
    down, side = math.ceil(count / across), _INCHES * (1.5 if count == 1 else 1)
    figure = new_figure(side * across + 1.5, side * down * np.clip(aspect, 0.6, 1.5))
    for place in range(count):
        figure.add_subplot(down, across, place + 1)
    return figure


def _draw(axes: Any, panel: Panel, tile: tuple[int, int], style: dict[str, Any]) -> Any:
    """Where tiles overlap, each pixel takes the value of the tile whose centre is nearest."""
    height, width = panel.shape
    shown = panel.picture[np.isfinite(panel.picture)]
    black, white = np.percentile(shown, (1, 99)) if shown.size else (0, 1)
    axes.imshow(panel.picture, cmap="gray", vmin=black, vmax=white, extent=(0, width, height, 0))
    edges, places = [], []
    for starts, side in zip(panel.corners.T, tile, strict=True):
        step = int(np.gcd.reduce(starts - starts.min())) or side
        lines = np.arange(starts.min(), starts.max() + 1, step)
        edges.append(np.r_[lines[0], lines[1:] + (side - step) / 2, lines[-1] + side])
        places.append((starts - lines[0]) // step)
    grid = np.full([len(lines) - 1 for lines in edges], np.nan)
    grid[tuple(places)] = panel.values
    mesh = axes.pcolormesh(edges[1], edges[0], grid, rasterized=True, **style)
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_title(panel.title, size=10, parse_math=False)
    return mesh
