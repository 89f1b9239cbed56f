"""Every use of Numba's private parts. It is imported only on the releases in `target.TRIED`.

Each saves time and changes no value. Before adding a release to that list, run `.ci/run` with it.
"""

import functools
import pickle
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import codegen, compiler, compiler_lock, serialize
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

COMPILER_LOCK = compiler_lock.global_compiler_lock

WORKER_OPTIONS = {"_nrt": False}
"""Workers allocate nothing, so they go without reference counts, which are atomic and costly."""


class _Unoptimised(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def register_helper(function: Callable[..., Any], inline: bool) -> None:
    """As `register_jitable`, but the function is only translated, and optimised as part of its worker.

    Numba optimises and assembles a function, and then again inside each of its callers, so its
    compile time grows with the depth of calls.
    """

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


def dump_code(dispatcher: Any) -> bytes:
    """The machine code of a function that has one signature."""
    (compiled,) = dispatcher.overloads.values()
    return serialize.dumps(compiled._reduce())


def load_code(dispatcher: Any, code: bytes) -> None:
    """Undo `dump_code`. Numba's own cache first imports the whole compiler, which doubles a warm start."""
    context = dispatcher.targetctx
    if dispatcher.targetoptions.get("_nrt", True):
        rtsys.initialize(context)
    compiled = compiler.CompileResult._rebuild(context, *pickle.loads(code))
    context.insert_user_function(compiled.entry_point, compiled.fndesc, [compiled.library])
    dispatcher.add_overload(compiled)


def raise_index_error(context: Any, builder: Any, message: str) -> None:
    """Leave the function that is being generated. Only bounds checking needs this."""
    context.call_conv.return_user_exc(builder, IndexError, (message,))
