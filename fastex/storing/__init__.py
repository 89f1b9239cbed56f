"""Feature tables, in memory and in HDF5."""

from fastex.storing.table import Table, load

__all__ = ["Table", "load"]
