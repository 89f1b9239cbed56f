"""The table that a run returns and that a feature file loads as."""

import json
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastex.errors import FastexError, import_extra
from fastex.storing.blocks import Block, find_blocks
from fastex.storing.cautions import Cautions
from fastex.storing.journal import Journal
from fastex.storing.rows import PLACES
from fastex.storing.stores import FileStore, Store, decode, manifest_columns
from fastex.storing.summaries import as_html, as_lines, facts
from fastex.wording import counted

if TYPE_CHECKING:
    import pandas

    from fastex.descriptors import Descriptor

Rows = int | np.integer | slice | list[int] | list[bool] | np.ndarray


class Table:
    """Features, one row for each image, page, tile or region.

    `extract`, `regions` and `load` give one. A loaded table reads only what is asked for.

    Examples
    --------
    >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
    >>> len(table), table.values.shape
    (2, (2, 10))
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def __len__(self) -> int:
        return self._store.shapes["ids"][0][0]

    def __getitem__(
        self, key: "str | Descriptor | Rows | tuple[str | Descriptor, Rows]"
    ) -> NDArray[np.float64]:
        """Read one descriptor or column, some rows, or both.

        Parameters
        ----------
        key
            A descriptor, its spec or one of `names`; rows, as a number, a slice, a list or booleans; or
            (descriptor, rows). A bare name means the only descriptor of its kind, or else the one with
            the defaults.

        Returns
        -------
        numpy.ndarray
            The features, as float64.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> table["lbp"].shape, table[:1].shape, table[fx.LBP(), 0].shape
        ((2, 10), (1, 10), (10,))
        """
        if isinstance(key, slice | int | np.integer | list | np.ndarray):
            blocks = [self[spec, key] for spec in self.specs]
            return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=-1)
        key, rows = key if isinstance(key, tuple) else (key, slice(None))
        if isinstance(key, str) and ":" in key and key in self.names:
            spec = next(spec for spec in self.specs if key.startswith(f"{spec}:"))
            column = self._text(f"columns/{spec}").tolist().index(key.removeprefix(f"{spec}:"))
            return self[spec, rows][..., column]
        name = f"features/{self._find(key)}"
        if isinstance(rows, list | np.ndarray):
            return self._store.read(name)[rows]
        if isinstance(rows, slice):
            return self._store.read(name, rows) if (rows.step or 1) > 0 else self._store.read(name)[rows]
        row = range(len(self))[rows]
        return self._store.read(name, slice(row, row + 1))[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    @property
    def format_version(self) -> int:
        """The version of the file format that the table was written in.

        Examples
        --------
        >>> fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp").format_version
        2
        """
        return int(self._store.attributes["/"]["format_version"])

    @cached_property
    def specs(self) -> tuple[str, ...]:
        """The short spec of each descriptor, in column order.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> table.specs
        ('LBP()',)
        """
        return tuple(self._text("descriptors").tolist())

    @cached_property
    def descriptors(self) -> tuple["Descriptor", ...]:
        """The descriptors, if this version of fastex still defines them as the one that wrote the table.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> table.descriptors[0].points
        8
        """
        found = []
        for spec in self.specs:
            stored = self._store.attributes[f"features/{spec}"]
            found.append(self._parse(spec))
            if found[-1].definition != stored["definition"]:
                raise FastexError(
                    f"{spec} was stored under definition {stored['definition']}, and this version of fastex "
                    f"has definition {found[-1].definition}: extract the features again"
                )
        return tuple(found)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """Where each descriptor's columns for each channel lie in `values`.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> table.blocks[0].columns
        slice(0, 10, None)
        """
        return find_blocks(
            (spec, self._text(f"columns/{spec}").tolist(), self._parse(spec).is_histogram)
            for spec in self.specs
        )

    @cached_property
    def values(self) -> np.ndarray:
        """All features, as float64 of shape (rows, columns). A failed row is NaN.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> table.values.shape
        (2, 10)
        """
        return self[:]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each column of `values`: "spec:name", or "spec:channel:name".

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> table.names[0]
        'LBP():ones0'
        """
        return tuple(f"{spec}:{name}" for spec in self.specs for name in self._text(f"columns/{spec}"))

    @cached_property
    def ids(self) -> np.ndarray:
        """Each row's unique name: its file or its number in a stack, and then its place in that.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> table.ids.tolist()
        ['0', '1']
        """
        return self._text("ids")

    @cached_property
    def labels(self) -> np.ndarray | None:
        """Class names, "" for a row without one; None if no row has one.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp", labels=["silk", "wool"])
        >>> table.labels.tolist()
        ['silk', 'wool']
        """
        return self._text("labels") if self._has("labels") else None

    @cached_property
    def meta(self) -> dict[str, np.ndarray]:
        """Each row's source and its place there, then a manifest's other columns as text.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp", tile=(8, 4))
        >>> table.meta["left"].tolist()
        [0, 4, 0, 4]
        """
        return self._meta(slice(None))

    @cached_property
    def splits(self) -> dict[str, np.ndarray]:
        """For each problem, a row's role: 0 unused, 1 train, 2 test.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> table.splits  # Only a manifest, an Outex suite or train and test folders give any.
        {}
        """
        names = sorted(name for name in self._store.shapes if name.startswith("splits/"))
        return {name.removeprefix("splits/"): self._store.read(name) for name in names if self._has(name)}

    @cached_property
    def failed(self) -> np.ndarray:
        """Whether each row could not be computed. `errors` says why.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> table.values[~table.failed].shape
        (2, 10)
        """
        return self._store.read("failed")

    @cached_property
    def errors(self) -> dict[str, str]:
        """The reason for each failed row, by id.

        Examples
        --------
        >>> list(fx.extract(iter([np.zeros((8, 8)), np.zeros((1, 1))]), "lbp").errors)
        ['1']
        """
        ids = decode(self._store.read("ids", self._store.read("errors/rows")))
        return dict(zip(ids.tolist(), self._text("errors/reasons").tolist(), strict=True))

    @cached_property
    def cautions(self) -> Cautions:
        """By id, why a row's values may mislead, as from an unsuited range. Its length costs no reading.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> len(table.cautions)
        0
        """
        return Cautions(self._store)

    @property
    def types(self) -> tuple[str, ...]:
        """NumPy's names for the stored types of the rows that did not fail; empty if they are not known.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> table.types
        ('uint8',)
        """
        if (stored := self._store.attributes["/"].get("types")) is not None:
            return tuple(json.loads(stored))
        # Format 1 tells only whether uint16 was seen where no range was given; all else was on uint8's scale.
        given = json.loads(self._store.attributes["run/stamps"]["request"]).get("value_range")
        return () if given else ("uint16",) if self.settings["value_range"] == "dtype" else ("uint8",)

    @property
    def unseen(self) -> float:
        """The share of the images' pixels that lie in no tile; 0 without tiles, or if it is not known.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp", tile=(8, 6))
        >>> table.unseen
        0.25
        """
        return float(self._store.attributes["/"].get("unseen", 0))

    @property
    def incomplete(self) -> dict[str, int]:
        """For each descriptor, the rows that did not fail but hold NaN, having too little to count.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp", masks=np.eye(8))
        >>> table.incomplete
        {'LBP()': 2}
        """
        return dict(zip(self.specs, self._store.read("run/incomplete").tolist(), strict=True))

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords of `extract` that repeat the input handling, and the flags masked and regions.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp", tile=4)
        >>> table.settings["tile"]
        (4, 4)
        """
        stored = json.loads(self._store.attributes["/"]["settings"])
        return {key: value if key == "channels" else _with_tuples(value) for key, value in stored.items()}

    def about(self, rows: slice = slice(None)) -> dict[str, np.ndarray]:
        """Read what some rows are, and no others.

        Parameters
        ----------
        rows
            Which rows; by default, all.

        Returns
        -------
        dict
            An array for the id, for any label, and for each column of `meta`.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> table.about(slice(1))["id"].tolist()
        ['0']
        """
        labels = {"label": self._text("labels", rows)} if self._has("labels") else {}
        return {"id": self._text("ids", rows), **labels, **self._meta(rows)}

    def to_pandas(self) -> "pandas.DataFrame":
        """Make a data frame. This needs the `pandas` extra.

        Returns
        -------
        pandas.DataFrame
            Indexed by id, with the label, the columns of `meta`, and then the features.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> table.to_pandas()["LBP():ones8"].tolist()
        [1.0, 1.0]
        """
        pandas = import_extra("pandas", "pandas")
        about = self.about()
        index = pandas.Index(about.pop("id"), name="id")
        frames = [pandas.DataFrame(about, index), pandas.DataFrame(self.values, index, list(self.names))]
        return pandas.concat(frames, axis=1)

    def facts(self) -> dict[str, str]:
        """Describe the table in a few lines, as `fastex info` does.

        Returns
        -------
        dict
            A line of text for each topic that applies.

        Examples
        --------
        >>> table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp")
        >>> table.facts()["size"]
        '2 rows × 10 columns'
        """
        return facts(self, self._store)

    def __repr__(self) -> str:
        return as_lines(self)

    def _repr_html_(self) -> str:
        return as_html(self)

    def _text(self, name: str, rows: slice = slice(None)) -> np.ndarray:
        return decode(self._store.read(name, rows))

    def _meta(self, rows: slice) -> dict[str, np.ndarray]:
        shapes = self._store.shapes
        places = [key for key in PLACES if f"meta/{key}" in shapes]
        texts = manifest_columns(self._store)
        return {
            "source": self._text("meta/source", rows),
            **{key: self._store.read(f"meta/{key}", rows) for key in places if key not in texts},
            **{name: self._text(f"meta/{name}", rows) for name in texts if f"meta/{name}" in shapes},
        }

    def _has(self, name: str) -> bool:
        """Whether there is this dataset, which a user may have written, with an entry for each row."""
        shapes = self._store.shapes
        if name in shapes and shapes[name][0] != shapes["ids"][0]:
            raise FastexError(
                f"{self._store.path} has {name} of shape {shapes[name][0]}: write one for each of its "
                f"{counted(len(self), 'row')}"
            )
        return name in shapes

    def _parse(self, spec: str) -> "Descriptor":
        from fastex.descriptors import parse

        return parse(self._store.attributes[f"features/{spec}"]["spec"])

    def _find(self, key: Any) -> str:
        if isinstance(key, str) and key in self.specs:
            return key
        if isinstance(key, str) and "(" not in key:
            found = specs_named(self.specs, key)
            found = [spec for spec in found if spec.endswith("()")] or found
        else:
            from fastex.descriptors import Descriptor, parse

            if not isinstance(key, str | Descriptor):
                raise FastexError(
                    f"index a table by descriptor, name, row or slice, not {type(key).__name__}"
                )
            wanted = parse(key) if isinstance(key, str) else key
            alike = specs_named(self.specs, type(wanted).__name__)
            found = [spec for spec in alike if self._parse(spec) == wanted]
        if len(found) != 1:
            problem = "matches several descriptors" if found else "is not in the table"
            raise FastexError(f"{key!r} {problem}; choose from {', '.join(found or self.specs)}")
        return found[0]


def specs_named(specs: tuple[str, ...], name: str) -> list[str]:
    """The specs of the kind that a bare name means, whatever their parameters."""
    return [spec for spec in specs if spec.partition("(")[0].lower() == name.strip().lower()]


def load(path: str | os.PathLike[str]) -> Table:
    """Open a feature file.

    Parameters
    ----------
    path
        A file that `extract` wrote, in this or an earlier release.

    Returns
    -------
    Table
        Its values are read when they are asked for.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table = fx.extract(np.zeros((2, 8, 8), np.uint8), "lbp", out=f"{folder}/features.h5")
    ...     fx.load(f"{folder}/features.h5")["lbp"].shape
    (2, 10)
    """
    path = os.path.expanduser(path)
    if not os.path.exists(path) and (progress := Journal(path).progress()):
        raise FastexError(
            f"{path} is unfinished ({progress}): if its run has stopped, the same command resumes"
        )
    return Table(FileStore(os.path.abspath(path)))


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(each) for key, each in value.items()}
    return tuple(value) if isinstance(value, list) else value
