"""Drop-in calls for scikit-image and mahotas: change the import, and keep the rest."""

from fastex.compat.cooccurrence import graycomatrix, graycoprops
from fastex.compat.mahotas import haralick
from fastex.compat.patterns import local_binary_pattern

__all__ = ["graycomatrix", "graycoprops", "haralick", "local_binary_pattern"]
