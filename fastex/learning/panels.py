"""Drawing a prediction over its images, which are read again at a size fit to show."""

import re

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.channels import gather, place_of
from fastex.inputs.images import Failure, Images, Scene
from fastex.inputs.sources.source import Source
from fastex.learning.new_images import NewImages
from fastex.learning.prediction import Prediction
from fastex.plotting.tiles import Panel, labels_figure, scores_figure
from fastex.storing import Table
from fastex.storing.rows import AXES
from fastex.wording import printable

_MOST_PANELS = 9
_LONGEST_SIDE = 1200
_TILE_PLACE = re.compile(r"#top=\d+#left=\d+$")


def check_drawable(reference: Table) -> None:
    if not reference.settings["tile"] or "front" in reference.meta:
        raise FastexError(
            "--plot draws tiles over images: extract the reference with --tile and 2-D descriptors"
        )


def draw(new: NewImages, result: Prediction, by_score: bool, path: str) -> str:
    """Write the figure, and say what it shows."""
    if not (images := _images_to_show(result, by_score)):
        return "not drawn, since no image could be described"
    source, shown = new.open(), list(images.items())[:_MOST_PANELS]
    panels = [_read_panel(source, new.missing_value, result, name, rows, by_score) for name, rows in shown]
    (scores_figure if by_score else labels_figure)(panels, new.reference.settings["tile"]).savefig(path)
    some = f"the {len(shown)} highest in score" if by_score else f"the first {len(shown)}"
    return path if len(shown) == len(images) else f"{path} ({some} of {len(images):,} images)"


def _images_to_show(result: Prediction, by_score: bool) -> dict[str, list[int]]:
    """The rows of each image that has tiles: those with the highest scores first, or else in order."""
    images: dict[str, list[int]] = {}
    for row, name in enumerate(result.ids.tolist()):
        if name not in result.errors:
            images.setdefault(_TILE_PLACE.sub("", name), []).append(row)
    if by_score:
        return dict(sorted(images.items(), key=lambda pair: -np.nanmax(result.scores[pair[1]], initial=0)))
    return images


def _read_panel(
    source: Source, nodata: float | None, result: Prediction, name: str, rows: list[int], by_score: bool
) -> Panel:
    origins, origin = source.catalogue.origins, str(result.meta["source"][rows[0]])
    items = np.array([int(origin)]) if origins is None else np.flatnonzero(origins == origin.encode())[:1]
    place = {key: result.meta[key][rows[0]] for key in ("page", *AXES) if key in result.meta}
    if "#page=" not in name:  # The table shows 0 for an image that has no pages.
        place.pop("page", None)
    corners = np.column_stack([result.meta["top"][rows], result.meta["left"][rows]])
    for part in (part for parcel in source.parcels(items, 1, False) for part in parcel.images(1, True)):
        if not isinstance(part, Failure) and all(getattr(part.place, key) == at for key, at in place.items()):
            picture, shape = _thinned(part, source, nodata)
            return Panel(
                printable(name), picture, shape, corners, (result.scores if by_score else result.labels)[rows]
            )
    raise FastexError(f"cannot read {name} again to draw it")


def _thinned(
    part: Images | Scene, source: Source, nodata: float | None
) -> tuple[np.ndarray, tuple[int, int]]:
    shape = part.shape if isinstance(part, Scene) else part.first.shape[1:]
    step = -(-max(shape) // _LONGEST_SIDE)
    picture = np.empty([-(-side // step) for side in shape], np.float32)
    for window in part.windows() if isinstance(part, Scene) else [(slice(0, shape[0]), slice(0, shape[1]))]:
        images = part.read(window) if isinstance(part, Scene) else part
        kept = tuple(slice(-span.start % step, None, step) for span in window)
        spot = tuple(slice(-(-span.start // step), -(-span.stop // step)) for span in window)
        picture[spot] = _one_channel(images, source, nodata, kept)
    return picture, shape


def _one_channel(images: Images, source: Source, nodata: float | None, kept: tuple[slice, ...]) -> np.ndarray:
    """The first channel that was asked for, or a colour image's green; NaN where it has no data."""
    wanted = source.axes.channels
    place = place_of(wanted[0], images.channels) if isinstance(wanted, tuple) else int(images.is_colour)
    values, valid = images.values[place][0], gather([images], place, nodata).valid
    return (
        values[kept] if valid is None else np.where(valid.reshape(values.shape)[kept], values[kept], np.nan)
    )
