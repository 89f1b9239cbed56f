"""Compiled loops behind fastex: arrays and scalars in, caller-owned arrays out.

Each descriptor has a module, whose docstring states its formula. In those, c is the grey of a centre,
g_p is sample p of the P on its ring, and [x] is 1 if x holds and else 0. riu2 of a ring of bits is their
number of ones if they change at most twice around it, and else P + 1. A histogram sums to 1.

`jit` compiles kernels and runs them on threads, `simd` is the vector type, and `loops` holds what
several kernels share. The words and idioms that recur are explained in docs/architecture.md.
"""

from collections.abc import Callable

compile_listeners: list[Callable[[], None]] = []
"""Called before a kernel is compiled, rather than loaded from the cache."""
