"""Small requests that arrive together are answered in one call.

That call costs far more than an item in it, so this multiplies the rate under load.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from casecast.errors import CasecastError

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class MicroBatcher(Generic[Request, Reply]):
    """`reply_to_all` gives a reply per request, or None if they must be asked one by one."""

    def __init__(self, reply_to_all: Callable[[list[Request]], Sequence[Reply] | None]) -> None:
        self._reply_to_all = reply_to_all
        self._waiting: list[tuple[Request, asyncio.Future[Reply | None]]] = []

    async def ask(self, request: Request) -> Reply | None:
        """None means: ask alone. So does an error, since it belongs to one request."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._flush)
        self._waiting.append((request, reply := loop.create_future()))
        return await reply

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        replies = None
        try:
            replies = self._reply_to_all([request for request, _ in waiting])
        except CasecastError:
            pass
        finally:
            for number, (_, future) in enumerate(waiting):
                if not future.cancelled():
                    future.set_result(replies[number] if replies else None)
