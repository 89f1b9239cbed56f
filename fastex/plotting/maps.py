"""The picture of a texture map."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fastex.plotting.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_PANELS = 24
_SHOWN_SIDE = 600  # Pixels; a larger map is thinned.


class Preview:
    """The greys and the first bands of a map, thinned, and gathered a tile at a time."""

    def __init__(self, sides: Sequence[int], names: Sequence[str]) -> None:
        self.names, self.step = names, -(-max(sides) // _SHOWN_SIDE)
        shown = [-(-side // self.step) for side in sides]
        self.panels = np.full((*shown, min(len(names) + 1, _MAX_PANELS)), np.nan, np.float32)

    def add(self, top: int, left: int, bands: np.ndarray, greys: np.ndarray, valid: np.ndarray) -> None:
        step = self.step
        kept = np.s_[-top % step :: step, -left % step :: step]
        rows, columns = greys[kept].shape
        panels = self.panels[-(-top // step) :, -(-left // step) :][:rows, :columns]
        panels[..., 0] = np.where(valid[kept], greys[kept], np.nan)
        panels[..., 1:] = bands[kept][..., : _MAX_PANELS - 1]

    def figure(self, title: str) -> "Figure":
        """The greys, then the bands, each scaled to its middle 98%."""
        height, width, count = self.panels.shape
        columns = min(count, 4)
        rows = -(-count // columns)
        figure = new_figure(3.2 * columns, 0.4 + rows * (0.4 + 2.4 * np.clip(height / width, 0.3, 2)))
        if count <= len(self.names):
            title += f": the first {count - 1} of {len(self.names)} bands"
        figure.suptitle(title, wrap=True)
        for index, name in enumerate(["greys", *self.names][:count]):
            axes = figure.add_subplot(rows, columns, index + 1, xticks=[], yticks=[])
            axes.set_title(name, parse_math=False)  # A channel's name comes from the file.
            values = self.panels[..., index]
            finite = values[np.isfinite(values)]
            low, high = np.percentile(finite, [1, 99]) if finite.size else (0, 1)
            shown = axes.imshow(values, cmap="viridis" if index else "gray", vmin=low, vmax=high)
            figure.colorbar(shown, shrink=0.8)
        return figure
