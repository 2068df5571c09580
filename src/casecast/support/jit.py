"""The one way to compile a hot loop."""

from collections.abc import Callable
from contextlib import suppress
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Numba compiles a helper once per argument type, constants included, so callers pass this one.
wide = cast(Callable[[Any], int], np.int64)


class _Cache(FunctionCache):
    """Numba unpickles an index before it sees that it is stale, so a moved class would raise."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except (AttributeError, EOFError, ImportError, UnpicklingError):
            self.flush()
            return None


def kernel(function: F) -> F:
    """Compile on first use, release the GIL, and keep the machine code for later runs."""
    compiled: Any = numba.njit(function, nogil=True)
    with suppress(RuntimeError):  # neither the package nor the home folder is writable
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def helper(function: F) -> F:
    """A function that only kernels call. It may not allocate, so it skips reference counts."""
    return register_jitable(_nrt=False)(function)


def inlined(function: F) -> F:
    """A `helper` for the innermost loops, where passing tuples of arrays would cost the most."""
    return register_jitable(_nrt=False, forceinline=True)(function)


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
