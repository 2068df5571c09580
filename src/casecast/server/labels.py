"""From requests to parsed labels."""

from typing import Any

from starlette.concurrency import run_in_threadpool

from casecast.errors import CasecastError
from casecast.labels.languages import Language
from casecast.labels.parsing import parse_labels
from casecast.labels.tagging.tagger import Tagger
from casecast.server.batching import MicroBatcher
from casecast.server.problems import RefusalError
from casecast.server.schemas import LabelsRequest

_SHORT = 200  # characters; a longer label is parsed in a thread, so that others need not wait


class LabelParser:
    """Requests for a single label are answered together, each label without context."""

    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger
        self._batcher = MicroBatcher(self._batched)

    async def of(self, request: LabelsRequest) -> list[dict[str, Any]]:
        labels = request.labels
        try:
            if len(labels) == 1 and len(labels[0]) <= _SHORT and request.language == "auto":
                return [await self._batcher.ask(labels[0])]
            return await run_in_threadpool(self._parse, labels, request.context, request.language)
        except CasecastError as error:
            raise RefusalError(422, "labels", str(error)) from None

    async def _batched(self, labels: list[str]) -> list[dict[str, Any]]:
        return self._parse(labels, False, "auto")

    def _parse(self, labels: list[str], context: bool, language: Language) -> list[dict[str, Any]]:
        results = parse_labels(labels, tagger=self._tagger, context=context, language=language)
        return [label.to_dict() for label in results]
