"""From a source to a table."""

from fastex.extraction.calls import extract, regions

__all__ = ["extract", "regions"]
