"""A min-heap of pairs of integers in a fixed array, for compiled code.

A search mostly takes next the pair that it has just added. So row 0 holds a new smallest pair
apart, and only the others are sifted through the binary heap that starts at row 1.
"""

import numpy as np

from casecast.support.arrays import Ints
from casecast.support.jit import inlined

_VACANT = -1  # the first of a pair is never negative


def new_heap(capacity: int) -> Ints:
    return np.empty((capacity + 1, 2), np.int64)


@inlined
def _before(major: int, minor: int, other_major: int, other_minor: int) -> bool:
    return (major < other_major) | ((major == other_major) & (minor < other_minor))


@inlined
def _sift_up(heap: Ints, hole: int, major: int, minor: int) -> None:
    while hole > 1 and _before(major, minor, heap[hole >> 1, 0], heap[hole >> 1, 1]):
        heap[hole, 0], heap[hole, 1] = heap[hole >> 1, 0], heap[hole >> 1, 1]
        hole >>= 1
    heap[hole, 0], heap[hole, 1] = major, minor


@inlined
def push(heap: Ints, size: int, major: int, minor: int) -> None:
    """Add a pair to a heap that holds `size` of them."""
    if size and heap[0, 0] != _VACANT:
        if _before(major, minor, heap[0, 0], heap[0, 1]):
            heap[0, 0], heap[0, 1], major, minor = major, minor, heap[0, 0], heap[0, 1]
        _sift_up(heap, size, major, minor)
    elif size and _before(heap[1, 0], heap[1, 1], major, minor):
        _sift_up(heap, size + 1, major, minor)
    else:
        heap[0, 0], heap[0, 1] = major, minor


@inlined
def pop(heap: Ints, size: int) -> tuple[int, int]:
    """Remove the smallest of `size` pairs."""
    if heap[0, 0] != _VACANT:
        smallest, heap[0, 0] = (heap[0, 0], heap[0, 1]), _VACANT
        return smallest
    smallest = heap[1, 0], heap[1, 1]
    hole, child = 1, 2
    while child + 1 < size:
        child += _before(heap[child + 1, 0], heap[child + 1, 1], heap[child, 0], heap[child, 1])
        heap[hole, 0], heap[hole, 1] = heap[child, 0], heap[child, 1]
        hole, child = child, 2 * child
    if child < size:
        heap[hole, 0], heap[hole, 1] = heap[child, 0], heap[child, 1]
        hole = child
    _sift_up(heap, hole, heap[size, 0], heap[size, 1])
    return smallest
