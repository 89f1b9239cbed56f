"""Figures, with matplotlib as an extra."""
