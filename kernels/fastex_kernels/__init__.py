"""Compiled loops behind fastex: arrays and scalars in, caller-owned arrays out."""

from collections.abc import Callable

compile_listeners: list[Callable[[], None]] = []
"""Called before a kernel is compiled, rather than loaded from the cache."""
