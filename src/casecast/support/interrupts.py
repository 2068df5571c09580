"""Ending the process at Ctrl-C without an exception.

A KeyboardInterrupt can land anywhere: an import turns it into another error, a compiler's callback
prints and swallows it, and a thread pool waits for its threads. So the command line exits in the
signal handler, and whatever must not be left behind says here how to remove it.
"""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

_CLEANUPS: list[Callable[[], object]] = []


@contextmanager
def on_interrupt(cleanup: Callable[[], object]) -> Iterator[None]:
    _CLEANUPS.append(cleanup)
    try:
        yield
    finally:
        _CLEANUPS.remove(cleanup)


def exit_on_interrupt(status: int) -> None:
    def stop(*_: object) -> None:
        for cleanup in _CLEANUPS[::-1]:
            with suppress(Exception, KeyboardInterrupt):
                cleanup()
        os._exit(status)

    signal.signal(signal.SIGTERM, stop)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is for a shell's background job
        signal.signal(signal.SIGINT, stop)
    _watch_for(stop)


def _watch_for(handler: Callable[[int, Any], None]) -> None:
    """Run a handler at once. Python would wait until the main thread is out of compiled code.

    Once Polars is loaded, a signal does not even wake that thread from waiting for another.
    """
    import socket
    import threading

    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())

    def watch() -> None:
        while received := reader.recv(1):
            if signal.getsignal(received[0]) is handler:  # a running server has its own
                handler(received[0], None)

    threading.Thread(target=watch, daemon=True).start()
