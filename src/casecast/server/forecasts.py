"""From requests to forecasts."""

from collections.abc import Hashable, Sequence
from itertools import accumulate, pairwise
from typing import Any

from starlette.concurrency import run_in_threadpool

from casecast.errors import CasecastError
from casecast.forecasting.forecaster import Forecaster
from casecast.forecasting.given_cases import GivenCases
from casecast.forecasting.options import PredictOptions
from casecast.server.batching import MicroBatcher
from casecast.server.problems import RefusalError
from casecast.server.schemas import Case, PredictRequest

Json = dict[str, Any]

_CASE_FIELDS = {"case", "events", "cases"}
_FEW_EVENTS = 500  # more are answered alone and in a thread, so that others need not wait


class Answers:
    """Small requests with equal options are answered together, and each as if it were alone."""

    def __init__(self, model: Forecaster) -> None:
        self._model = model
        self._batcher = MicroBatcher(self._batched)

    async def to(self, request: PredictRequest) -> Json:
        if (request.events is None) == (request.cases is None):
            raise RefusalError(422, "events", "give either events, for one case, or cases.")
        if request.cases == []:
            return {"results": [], "notes": []}
        try:
            if sum(len(events) + 1 for events in _traces(request)) <= _FEW_EVENTS:
                return await self._batcher.ask(request, self._batch_key(request))
            return (await run_in_threadpool(self._replies, [request], _options(request)))[0]
        except CasecastError as error:
            raise await run_in_threadpool(self._blame, request, error) from None

    def _batch_key(self, request: PredictRequest) -> Hashable:
        options = repr(_options(request))
        if request.as_of is None and request.since is None:
            return options
        # These two are read by the events' own time zone and activities.
        given = GivenCases(self._model, _traces(request), request.as_of)
        return options, given.now, given.log.activities

    async def _batched(self, requests: list[PredictRequest]) -> list[Json]:
        options = _options(requests[0])
        if options.keys() <= {"as_of"}:
            return self._replies(requests, options)
        # The first request for a risk fits its hazards, which takes seconds.
        return await run_in_threadpool(self._replies, requests, options)

    def _replies(self, requests: list[PredictRequest], options: Json) -> list[Json]:
        traces = [events for request in requests for events in _traces(request)]
        if options.keys() <= {"as_of"}:
            given = GivenCases(self._model, traces, **options)
            answers = [{"position": position} for position in given.log.lengths.tolist()]
            chances = given.next_steps()
        else:
            asked = PredictOptions(**options)
            given = GivenCases(self._model, traces, asked.as_of, asked.survival_option)
            table, chances = given.answers(asked)
            answers = table.drop("case").to_dicts()
        forecasts = [
            answer | {"next": dict(zip(self._model.activities, row, strict=False)), "end": row[-1]}
            for answer, row in zip(answers, chances.tolist(), strict=True)
        ]
        replies, bounds = [], accumulate((len(_cases(r)) for r in requests), initial=0)
        for request, (first, stop) in zip(requests, pairwise(bounds), strict=True):
            own = zip(_cases(request), forecasts[first:stop], strict=True)
            results = [{"case": case.case} | forecast for case, forecast in own]
            reply: Json = results[0] if request.cases is None else {"results": results}
            replies.append(reply | {"notes": given.notes(first, stop)})
        return replies

    def _blame(self, request: PredictRequest, error: CasecastError) -> RefusalError:
        """Find the field behind an error: the first case, or else option, that raises one."""
        for number, events in enumerate(_traces(request)):
            try:
                self._model.log_of([events])
            except CasecastError as own:
                field = "events" if request.cases is None else f"cases.{number}.events"
                return RefusalError(422, field, str(own))
        asked: Json = {}
        for field, value in _options(request).items():
            asked[field] = value
            try:
                self._replies([request], asked)
            except CasecastError as own:
                return RefusalError(422, field, str(own))
        return RefusalError(422, "events" if request.cases is None else "cases", str(error))


def _cases(request: PredictRequest) -> Sequence[Case | PredictRequest]:
    return request.cases or [request]


def _traces(request: PredictRequest) -> list[list[Any]]:
    return [case.events or [] for case in _cases(request)]


def _options(request: PredictRequest) -> Json:
    if request.model_fields_set <= _CASE_FIELDS:
        return {}
    return request.model_dump(exclude=_CASE_FIELDS, exclude_defaults=True)
