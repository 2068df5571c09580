"""Walking a graph that is given by a function."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def reachable(starts: Iterable[T], successors: Callable[[T], Iterable[T]]) -> dict[T, None]:
    """The starts and all that they lead to, as a set in breadth-first order."""
    found = dict.fromkeys(starts)
    for node in (queue := [*found]):
        queue += (new := {after: None for after in successors(node) if after not in found})
        found |= new
    return found
