"""The one way to compile a hot loop."""

import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.runtime.nrt import rtsys
from numba.core.typing.templates import infer_global, make_overload_template
from numba.extending import intrinsic

from casecast.support import compiling
from casecast.support.pipeline import Pipeline

F = TypeVar("F", bound=Callable[..., Any])

# Numba compiles a helper once per argument type, constants included, so callers pass this one.
wide = cast(Callable[[Any], int], np.int64)


_CHECKSUM_MARK = b"crc32:"


def _checksum(data: bytes) -> bytes:
    return _CHECKSUM_MARK + zlib.crc32(data).to_bytes(4)


class _CheckedFiles(IndexDataCacheFile):
    """Damaged machine code would load, and then crash or give wrong numbers.

    A checksum follows the pickle, which ignores it. A file that lost its end does not unpickle.
    """

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        yield (buffer := io.BytesIO())
        with super()._open_for_write(path) as file:
            file.write(buffer.getvalue() + _checksum(buffer.getvalue()))

    def load(self, key: Any) -> Any:
        self._check(self._index_path)
        return super().load(key)

    def save(self, key: Any, data: Any) -> None:
        self._signature = zlib.crc32(repr(key[:2]).encode())
        super().save(key, data)

    def _data_name(self, number: int) -> str:
        """Two processes would give one number to two signatures, and then run the wrong code."""
        return super()._data_name(number * 2**32 + self._signature)

    def _load_data(self, name: str) -> Any:
        self._check(self._data_path(name))
        return super()._load_data(name)

    def _check(self, path: str) -> None:
        with suppress(FileNotFoundError):
            content, size = Path(path).read_bytes(), len(_checksum(b""))
            data, end = content[:-size], content[-size:]
            if end.startswith(_CHECKSUM_MARK) and end != _checksum(data):
                raise ValueError(f"{path} is damaged")


class _Cache(FunctionCache):
    """A cache only saves time, so whatever is wrong with it means compiling again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first import its whole compiler, which takes a third of a second.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # unpickling raises anything, also where a class has since moved
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that cannot be replaced
            super().save_overload(signature, compiled)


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
        with suppress(RuntimeError):  # neither the package nor the home folder is writable
            compiled._cache = _Cache(function)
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
