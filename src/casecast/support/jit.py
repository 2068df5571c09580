"""The one way to compile a hot loop."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.typing.templates import infer_global, make_overload_template
from numba.extending import intrinsic

from casecast.support import compiling
from casecast.support.kernel_cache import KernelCache
from casecast.support.pipeline import Pipeline

F = TypeVar("F", bound=Callable[..., Any])

# Numba compiles a helper once per argument type, constants included, so callers pass this one.
wide = cast(Callable[[Any], int], np.int64)


class _Library(JITCodeLibrary):
    """Optimises a kernel once, with all that it calls.

    Numba would also optimise each helper and NumPy function and give it machine code of its own,
    which nothing runs: a kernel links their source, and compiles that again.
    """

    _called_by_python = False

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("cfunc."):  # an entry for C, which nothing here calls
                return
            if function.name.startswith("_ZN7cpython"):  # long, and it only unpacks arguments
                self._called_by_python = True
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        defined = [each for each in self._final_module.functions if not each.is_declaration]
        if self._called_by_python and any(each.name.startswith("NRT_") for each in defined):
            super()._optimize_final_module()
            return
        if self._called_by_python:  # without arrays there is nothing to count or to vectorise
            passes, builder = self._codegen._module_pass_manager(opt=1, loop_vectorize=False)
            passes.run(self._final_module, builder)
            return
        for each in defined:
            if each.linkage.name == "external":
                each.linkage = "linkonce_odr"
        self._shared_module = self._final_module.clone()
        for each in defined:
            each.linkage = "available_externally"


def _compile(compiler: Any, *types: Any) -> Any:
    """Numba holds its lock meanwhile, so other code in this process compiles as Numba has it."""
    codegen = compiler.targetdescr.target_context.codegen()
    usual, codegen._library_class = codegen._library_class, _Library
    try:
        with compiling.watched():
            return type(compiler).compile(compiler, *types)
    finally:
        codegen._library_class = usual


def kernel(function: F) -> F:
    """Compile on first use, release the GIL, and keep the machine code for later runs."""
    options: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(function, pipeline_class=Pipeline, **options)
    if compiled is not function:  # as it is under NUMBA_DISABLE_JIT
        compiled._compiler.compile = partial(_compile, compiled._compiler)
        with suppress(RuntimeError, OSError):  # no folder is writable, or the source is zipped
            compiled._cache = KernelCache(function)
    return cast(F, compiled)


def _shared(function: F, *, forceinline: bool = False) -> F:
    """Compiled once for all callers; `register_jitable` would do so for each caller's flags."""
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    jit = numba.njit(pipeline_class=Pipeline, forceinline=forceinline, **options)
    compiled = cache(lambda: jit(function))
    template: Any = make_overload_template(function, function, {}, False, "never")
    template._get_impl = lambda _, kinds, keywords: (compiled(), kinds)
    infer_global(function, types.Function(template))
    return function


def helper(function: F) -> F:
    """A function that only kernels call. It may not allocate, so it skips reference counts."""
    return _shared(function)


def inlined(function: F) -> F:
    """A `helper` for the innermost loops, where passing tuples of arrays would cost the most."""
    return _shared(function, forceinline=True)


@intrinsic
def _count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@inlined
def count_bits(word: int) -> int:
    return _count_bits(word)  # type: ignore[call-arg]


@inlined
def lowest_bit(word: int) -> int:
    """The index of the lowest bit that is set."""
    return count_bits((word & -word) - 1)
