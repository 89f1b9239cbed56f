"""Texture descriptors as a scikit-learn transformer."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastex.descriptors import resolve
from fastex.errors import FastexError
from fastex.extraction import extract
from fastex.extraction.calls import Descriptors, axes_for
from fastex.extraction.job import rule_of
from fastex.inputs.channels import Channels
from fastex.inputs.hints import ImageLike, PathLike, Sliceable
from fastex.inputs.images import ChannelAxis
from fastex.inputs.ranges import Remembered, ValueRange
from fastex.inputs.sources.opening import is_path, open_source
from fastex.storing import Table
from fastex.wording import first_few

ImagesOrPaths = Sliceable | Collection[ImageLike | PathLike]


class TextureFeatures(TransformerMixin, BaseEstimator):
    """Turn images into rows of texture features, exactly one row for each image.

    X is a stack, or a list, array or one-column data frame of images or of paths. An image that cannot
    be read, is too small, or is on another scale than the training images raises `FastexError`.

    Parameters
    ----------
    descriptors
        Descriptors, specs or presets, as for `extract`; by default the preset "default".
    value_range
        As for `extract`. "auto" and percentiles are taken from the training images, and `transform` keeps
        them.
    channels, channel_axis, nodata, threads
        As for `extract`.

    Attributes
    ----------
    descriptors_
        After `fit`, the descriptors as objects.
    value_range_
        After `fit`, the range, with "auto" and percentiles as numbers.
    types_
        After `fit`, the stored types of the training images.

    Examples
    --------
    >>> fx.TextureFeatures(["lbp", "lrs"]).fit_transform(np.zeros((5, 32, 32), np.uint8)).shape
    (5, 253)
    """

    # One that 0.1.0 pickled lacks these.
    channel_axis: ChannelAxis = "auto"
    nodata: float | None = None
    types_: tuple[str, ...] = ()

    def __init__(
        self,
        descriptors: Descriptors = None,
        *,
        value_range: ValueRange = None,
        channels: Channels = "luma",
        channel_axis: ChannelAxis = "auto",
        nodata: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.descriptors = descriptors
        self.value_range = value_range
        self.channels = channels
        self.channel_axis = channel_axis
        self.nodata = nodata
        self.threads = threads

    def fit(self, X: ImagesOrPaths, y: object = None) -> Self:
        """Settle the descriptors, the range and the columns, and note the data's type.

        Parameters
        ----------
        X
            The training images, or their paths.
        y
            Ignored.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> fx.TextureFeatures("lbp", value_range="auto").fit([np.arange(64).reshape(8, 8)]).value_range_
        (0.0, 63.0)
        """
        descriptors = resolve(self.descriptors)
        source = open_source(_images(X), axes=axes_for(descriptors, self.channel_axis, self.channels))
        rule = rule_of(source, self.value_range, self.nodata, self.threads)
        self.descriptors_, self.value_range_, self.types_ = descriptors, rule.value_range, source.types
        self.names_ = tuple(f"{d!r}:{name}" for d in descriptors for name in rule.columns(d.names))
        return self

    def fit_transform(self, X: ImagesOrPaths, y: object = None) -> np.ndarray:
        """As `fit` and then `transform`, but it notes the type of every file, where `fit` opens a few.

        Parameters
        ----------
        X
            The training images, or their paths.
        y
            Ignored.

        Returns
        -------
        numpy.ndarray
            float64, with a row for each image.

        Examples
        --------
        >>> fx.TextureFeatures("lbp").fit_transform(np.zeros((5, 8, 8), np.uint8)).shape
        (5, 10)
        """
        table = self.fit(X)._table(X, ())
        self.types_ = table.types
        return table.values

    def transform(self, X: ImagesOrPaths) -> np.ndarray:
        """Describe images as the training images were described.

        Parameters
        ----------
        X
            Images, or their paths.

        Returns
        -------
        numpy.ndarray
            float64, with a row for each image.

        Examples
        --------
        >>> features = fx.TextureFeatures("lbp").fit(np.zeros((5, 8, 8), np.uint8))
        >>> features.transform([np.zeros((20, 30), np.uint8)]).shape
        (1, 10)
        """
        check_is_fitted(self)
        return self._table(X, () if self.value_range_ == "dtype" else self.types_).values

    def _table(self, X: Any, types: tuple[str, ...]) -> Table:
        images = _images(X)
        table = extract(
            images,
            self.descriptors_,
            value_range=Remembered(self.value_range_, types, True, is_format_1="types_" not in vars(self)),
            channels=self.channels,
            channel_axis=self.channel_axis,
            nodata=self.nodata,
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
                f"these images give {len(table.names)} columns and the training images {len(self.names_)}, "
                f"without {first_few(sorted({*self.names_} - {*table.names})) or 'the same order'}: "
                "name the channels, and do not mix grey arrays with colour or with files"
            )
        return table

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Name the columns.

        Parameters
        ----------
        input_features
            Ignored.

        Returns
        -------
        numpy.ndarray
            Each as "spec:name", or "spec:channel:name".

        Examples
        --------
        >>> features = fx.TextureFeatures("lbp").fit(np.zeros((5, 8, 8), np.uint8))
        >>> features.get_feature_names_out()[0]
        'LBP():ones0'
        """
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
