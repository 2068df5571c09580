"""A binary min-heap of pairs of integers in a fixed array, for compiled code."""

from casecast.arrays import Ints
from casecast.jit import inlined


@inlined
def _before(major: int, minor: int, other_major: int, other_minor: int) -> bool:
    return (major < other_major) | ((major == other_major) & (minor < other_minor))


@inlined
def push(heap: Ints, size: int, major: int, minor: int) -> None:
    """Add a pair to a heap that holds `size` of them."""
    while size:
        parent = (size - 1) >> 1
        if not _before(major, minor, heap[parent, 0], heap[parent, 1]):
            break
        heap[size, 0], heap[size, 1] = heap[parent, 0], heap[parent, 1]
        size = parent
    heap[size, 0], heap[size, 1] = major, minor


@inlined
def pop(heap: Ints, size: int) -> int:
    """Remove the smallest of `size` pairs and give its second half."""
    smallest = heap[0, 1]
    size -= 1
    hole, child = 0, 1
    while child < size:
        child += _before(heap[child + 1, 0], heap[child + 1, 1], heap[child, 0], heap[child, 1])
        if child == size:
            child -= 1
        heap[hole, 0], heap[hole, 1] = heap[child, 0], heap[child, 1]
        hole, child = child, 2 * child + 1
    push(heap, hole, heap[size, 0], heap[size, 1])
    return smallest
