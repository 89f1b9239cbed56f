"""Saving and showing texture maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastex.drafts import drafted
from fastex.errors import FastexError, import_extra
from fastex.plotting.figures import new_figure

_MAX_PANELS = 24
_SHOWN_SIDE = 1000  # Pixels; a larger map is thinned.


def check_format(path: str) -> None:
    import_extra("tifffile", "tiff")
    if not path.lower().endswith((".tif", ".tiff")):
        raise FastexError(f"a map is a TIFF file: end {path} with .tif")


def write_bands(path: str, bands: np.ndarray, names: Sequence[str], spec: str, window: int) -> None:
    """Write one image with a sample for each band, as GIS programs read it, and the names as JSON."""
    layout = {"planarconfig": "contig"} if len(names) > 1 else {}
    about = {"bands": list(names), "spec": spec, "window": window}
    with drafted(path) as draft:
        import_extra("tifffile", "tiff").imwrite(
            draft, bands, photometric="minisblack", metadata=about, **layout
        )


def map_figure(image: np.ndarray, bands: np.ndarray, names: Sequence[str], title: str) -> Any:
    """The image, then the first bands, each scaled to its middle 98%."""
    step = -(-max(bands.shape[:2]) // _SHOWN_SIDE)
    image, bands = image[::step, ::step], bands[::step, ::step, : _MAX_PANELS - 1]
    panels = bands.shape[2] + 1
    columns = min(panels, 4)
    rows = -(-panels // columns)
    figure = new_figure(
        3.2 * columns, 0.4 + rows * (0.4 + 2.4 * np.clip(len(bands) / bands.shape[1], 0.3, 2))
    )
    figure.suptitle(
        title if panels > len(names) else f"{title}: the first {panels - 1} of {len(names)} bands", wrap=True
    )
    grey = image if image.ndim == 2 else image[..., :3].mean(axis=2)
    for index, (name, values) in enumerate(
        zip(["image", *names], [grey, *np.moveaxis(bands, 2, 0)], strict=False)
    ):
        axes = figure.add_subplot(rows, columns, index + 1, title=name, xticks=[], yticks=[])
        finite = values[np.isfinite(values)].astype(float)
        low, high = np.percentile(finite, [1, 99]) if finite.size else (0, 1)
        shown = axes.imshow(values, cmap="viridis" if index else "gray", vmin=low, vmax=high)
        figure.colorbar(shown, shrink=0.8)
    return figure
