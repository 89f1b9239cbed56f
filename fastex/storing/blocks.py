"""Which columns of a table belong together."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple


class Block(NamedTuple):
    """One descriptor's columns for one channel.

    Attributes
    ----------
    spec
        The descriptor's short spec.
    channel
        The channel's name; None unless channels were measured separately.
    columns
        Where the block lies in `table.values`.
    is_histogram
        Whether the columns suit the chi-square distance.

    Examples
    --------
    >>> fx.extract(np.zeros((8, 8), np.uint8), "lbp").blocks
    (Block(spec='LBP()', channel=None, columns=slice(0, 10, None), is_histogram=True),)
    """

    spec: str
    channel: str | None
    columns: slice
    is_histogram: bool


def find_blocks(descriptors: Iterable[tuple[str, Iterable[str], bool]]) -> tuple[Block, ...]:
    """Lay out descriptors side by side, given the spec, column names and `is_histogram` of each."""
    blocks, stop = [], 0
    for spec, names, is_histogram in descriptors:
        for channel, columns in itertools.groupby(name.rpartition(":")[0] for name in names):
            start, stop = stop, stop + len(list(columns))
            blocks.append(Block(spec, channel or None, slice(start, stop), is_histogram))
    return tuple(blocks)
