"""Batches of greys, and running kernels over them on threads."""
