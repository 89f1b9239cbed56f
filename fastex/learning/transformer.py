"""Texture descriptors as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastex.descriptors import resolve
from fastex.errors import FastexError
from fastex.extraction import extract, settle_range
from fastex.inputs.levels import check_channels, column_names
from fastex.inputs.sources.opening import is_path, open_source


class TextureFeatures(TransformerMixin, BaseEstimator):
    """Turn images into rows of texture features, exactly one row for each image.

    X is a stack, or a list, array or one-column data frame of images or of paths. An image that cannot
    be read, or is too small, raises `FastexError`.

    Parameters
    ----------
    descriptors : descriptors, specs or presets, as for `extract`; by default LETRIST.
    value_range : the values (lo, hi) that span the 256 greys. "auto" takes the range of the training
        images, and `transform` keeps it.
    channels : "luma", or "each" for separate columns of red, green and blue.
    threads : how many cores to use; by default, all that the process may.

    Examples
    --------
    >>> TextureFeatures(["lbp", "lrs"]).fit_transform(np.zeros((5, 32, 32), np.uint8)).shape
    (5, 253)
    """

    def __init__(
        self,
        descriptors: Any = None,
        *,
        value_range: Any = None,
        channels: str = "luma",
        threads: int | None = None,
    ) -> None:
        self.descriptors = descriptors
        self.value_range = value_range
        self.channels = channels
        self.threads = threads

    def fit(self, X: Any, y: Any = None) -> Self:
        """Settle the descriptors, the grey range and the columns. No features are computed."""
        images, descriptors = _images(X), resolve(self.descriptors)
        check_channels(self.channels)
        count = open_source(images).channel_count if self.channels == "each" else 1
        self.value_range_ = settle_range(images, self.value_range, threads=self.threads)
        self.descriptors_ = descriptors
        self.names_ = tuple(f"{d!r}:{name}" for d in descriptors for name in column_names(d.names, count))
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The features, (N, F) float64."""
        check_is_fitted(self)
        images = _images(X)
        table = extract(
            images,
            self.descriptors_,
            value_range=self.value_range_,
            channels=self.channels,
            threads=self.threads,
        )
        if table.errors:
            name, reason = next(iter(table.errors.items()))
            raise FastexError(
                f"{len(table.errors)} of {len(table)} images failed; the first is {name}: {reason}"
            )
        count = images.shape[0] if hasattr(images, "shape") else len(images)
        if len(table) != count:
            raise FastexError(
                f"{count} items gave {len(table)} rows, but each must be one image: "
                "not a folder, a file of several pages, or a row of a single image"
            )
        if table.names != self.names_:
            raise FastexError(
                f"these images give {len(table.names)} columns and the training images {len(self.names_)}: "
                "with channels='each', grey arrays cannot be mixed with colour or with files"
            )
        return table.values

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The column names, each as "spec:name"."""
        check_is_fitted(self)
        return np.array(self.names_, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags


def _images(X: Any) -> Any:
    """X as a stack or a list: something that can be read twice, and lines up with y."""
    shape = getattr(X, "shape", None)
    if shape is None and hasattr(X, "__len__") and not is_path(X):
        return list(X)
    if shape is not None and len(shape) > 2:
        return X
    if shape and shape[1:] in ((), (1,)):
        return list(np.asarray(X).ravel())
    given = f"an array of shape {shape}" if shape else "a single path" if is_path(X) else type(X).__name__
    raise FastexError(f"X must be a stack (N, H, W), or a list or column of images or paths, not {given}")
