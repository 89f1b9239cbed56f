"""Functions that only kernels call. From Python, a helper is the plain function."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba.extending import register_jitable

from fastex_kernels.jit.target import USES_INTERNALS

if USES_INTERNALS:
    from fastex_kernels.jit import internals

Function = TypeVar("Function", bound=Callable[..., Any])


def _register(function: Function, inline: bool) -> Function:
    if USES_INTERNALS:
        internals.register_helper(function, inline)
    else:
        register_jitable(error_model="numpy", forceinline=inline)(function)
    return function


def helper(function: Function) -> Function:
    """Make a function callable from compiled code, with positional arguments. It may not allocate."""
    return _register(function, inline=False)


def inlined(function: Function) -> Function:
    """A `helper` that is always merged into its caller, as any that passes vectors should be."""
    return _register(function, inline=True)


def named(function: Function, name: str) -> Function:
    """Tell a closure from its siblings: cached code is found and linked by name."""
    function.__name__ = function.__qualname__ = name
    return function
