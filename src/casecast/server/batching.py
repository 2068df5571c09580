"""Small requests that arrive together share one call, as a batch would.

That call costs far more than an item in it, so this multiplies the rate under load.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from casecast.errors import CasecastError

PredictOptions = TypeVar("PredictOptions")
Answer = TypeVar("Answer")


class MicroBatcher(Generic[PredictOptions, Answer]):
    """`answer_all` gives an answer per question, or None if they must be asked one by one."""

    def __init__(
        self, answer_all: Callable[[list[PredictOptions]], Sequence[Answer] | None]
    ) -> None:
        self._answer_all = answer_all
        self._waiting: list[tuple[PredictOptions, asyncio.Future[Answer | None]]] = []

    async def ask(self, question: PredictOptions) -> Answer | None:
        """None means: ask alone. So does an error, since it belongs to one request."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._answer_waiting)
        self._waiting.append((question, answer := loop.create_future()))
        return await answer

    def _answer_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        answers = None
        try:
            answers = self._answer_all([question for question, _ in waiting])
        except CasecastError:
            pass
        finally:
            for number, (_, future) in enumerate(waiting):
                if not future.cancelled():
                    future.set_result(answers[number] if answers else None)
