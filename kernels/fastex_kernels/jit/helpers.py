"""Functions that only kernels call.

`register_jitable` optimises and assembles a function, and then again inside each of its callers,
so compile time grows with the depth of calls. A helper is only translated; the kernel that uses
it is optimised once, as a whole. From Python, a helper is the plain function.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.core import codegen, compiler
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

Function = TypeVar("Function", bound=Callable[..., Any])


class _Unoptimised(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _register(function: Function, inline: bool) -> Function:
    @functools.cache
    def translate(arguments: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt, flags.error_model, flags.forceinline = False, "numpy", inline
        target = cpu_target.target_context
        library = _Unoptimised(target.codegen(), function.__name__)
        return compiler.compile_extra(
            cpu_target.typing_context, target, function, arguments, None, flags, {}, library
        )

    class Signatures(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            return translate(tuple(map(types.unliteral, arguments))).signature

    infer_global(function, types.Function(Signatures))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        translated = translate(signature.args)
        context.add_linking_libs([translated.library])
        return context.call_internal(builder, translated.fndesc, signature, values)

    return function


def helper(function: Function) -> Function:
    """Make a function callable from compiled code, with positional arguments. It may not allocate."""
    return _register(function, inline=False)


def inlined(function: Function) -> Function:
    """A `helper` that is always merged into its caller, as any that passes vectors should be."""
    return _register(function, inline=True)


def named(function: Function, name: str) -> Function:
    """Tell a closure from its siblings: cached code is linked by name."""
    function.__name__ = function.__qualname__ = name
    return function
