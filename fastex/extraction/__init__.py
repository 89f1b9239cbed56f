"""From a source to a table."""

from fastex.extraction.calls import extract, regions, settle_range

__all__ = ["extract", "regions", "settle_range"]
