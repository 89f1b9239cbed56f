"""From a source to a table."""

from fastex.extraction.run import extract, regions, settle_range

__all__ = ["extract", "regions", "settle_range"]
