"""The one way to compile a hot loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Numba compiles a helper once per argument type, constants included, so callers pass this one.
wide = cast(Callable[[Any], int], np.int64)


def kernel(function: F) -> F:
    """Compile on first use, release the GIL, and keep the machine code for later runs."""
    try:
        return cast(F, numba.njit(function, cache=True, nogil=True))
    except RuntimeError:
        # Numba finds no writable cache folder: the package and the home folder are read-only.
        return cast(F, numba.njit(function, nogil=True))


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
