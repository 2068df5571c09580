"""Telling the command line when a kernel is compiled, without its having to load Numba."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

WATCHERS: list[Callable[[], AbstractContextManager[object]]] = []


@contextmanager
def watched() -> Iterator[None]:
    with ExitStack() as stack:
        for watcher in WATCHERS:
            stack.enter_context(watcher())
        yield
