"""Small requests that arrive together are answered in one call.

That call costs far more than an item in it, so this multiplies the rate under load.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Generic, TypeVar

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class MicroBatcher(Generic[Request, Reply]):
    """While a batch is answered, the requests with its key collect for the next one."""

    def __init__(self, reply_to_all: Callable[[list[Request]], Awaitable[Sequence[Reply]]]) -> None:
        self._reply_to_all = reply_to_all
        self._waiting: dict[Hashable, list[tuple[Request, asyncio.Future[Reply]]]] = {}
        self._tasks: dict[Hashable, asyncio.Task[None]] = {}  # the loop would not keep them alive

    async def ask(self, request: Request, key: Hashable = None) -> Reply:
        """The request's own reply or error. Only requests with equal keys form a batch."""
        loop = asyncio.get_running_loop()
        self._waiting.setdefault(key, []).append((request, reply := loop.create_future()))
        if key not in self._tasks:
            self._tasks[key] = loop.create_task(self._drain(key))
        return await reply

    async def _drain(self, key: Hashable) -> None:
        try:
            while batch := self._waiting.pop(key, None):
                await self._answer(batch)
        finally:
            del self._tasks[key]

    async def _answer(self, batch: list[tuple[Request, asyncio.Future[Reply]]]) -> None:
        try:
            replies = await self._reply_to_all([request for request, _ in batch])
        except Exception as error:
            if half := len(batch) // 2:  # the error belongs to one request, so look for it
                await self._answer(batch[:half])
                await self._answer(batch[half:])
            elif not batch[0][1].cancelled():
                batch[0][1].set_exception(error)
            return
        for (_, future), reply in zip(batch, replies, strict=True):
            if not future.cancelled():
                future.set_result(reply)
