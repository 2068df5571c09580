"""From requests to forecasts."""

import json
from collections.abc import Sequence
from typing import Any

from starlette.concurrency import run_in_threadpool

from casecast.errors import CasecastError
from casecast.forecasting.forecaster import Forecaster
from casecast.forecasting.tables import json_lines
from casecast.server.batching import MicroBatcher
from casecast.server.problems import RefusalError, unanswerable
from casecast.server.schemas import Case, PredictRequest

Json = dict[str, Any]
Cases = Sequence[Case | PredictRequest]

_CASE_FIELDS = {"case", "events", "cases"}
_FEW_EVENTS = 500  # more are answered in a thread, so that other requests need not wait


class Answers:
    """Requests for one case, without options, are answered together."""

    def __init__(self, model: Forecaster) -> None:
        self._model = model
        self._batcher = MicroBatcher(self._batched)

    async def to(self, request: PredictRequest) -> Json:
        events, cases = request.events, request.cases
        if (events is None) == (cases is None):
            raise RefusalError(422, "events", "give either events, for one case, or cases.")
        is_plain = events is not None and len(events) <= _FEW_EVENTS and not _options(request)
        if is_plain and (forecast := await self._batcher.ask(request)):
            return forecast
        return await run_in_threadpool(self._alone, request)

    def _batched(self, requests: list[PredictRequest]) -> list[Json] | None:
        notes: list[str] = []
        forecasts = self._forecasts(requests, {}, notes)
        if not notes or len(requests) == 1:
            return [forecast | {"notes": notes} for forecast in forecasts]
        # A note belongs to one request. Only those on a program's own keys come with every one.
        own: list[list[str]] = [[] for _ in requests]
        for request, found in zip(requests, own, strict=True):
            self._model.log_of([request.events or []], notes=found)
        if set(notes).difference(*own):
            return None
        return [forecast | {"notes": found} for forecast, found in zip(forecasts, own, strict=True)]

    def _alone(self, request: PredictRequest) -> Json:
        cases: Cases = [request] if request.cases is None else request.cases
        notes: list[str] = []
        try:
            results = self._forecasts(cases, _options(request), notes) if cases else []
        except CasecastError as error:
            raise self._blame(request, cases, error) from None
        return (results[0] if request.cases is None else {"results": results}) | {"notes": notes}

    def _forecasts(self, cases: Cases, options: Json, notes: list[str]) -> list[Json]:
        model, traces = self._model, [case.events or [] for case in cases]
        if options:
            lines = json_lines(model.ask(traces, notes=notes, **options)).split("\n")
            return [
                json.loads(line) | {"case": c.case} for line, c in zip(lines, cases, strict=False)
            ]
        rows = model.predict_cases(traces, notes=notes).tolist()
        positions = [len(trace) for trace in traces]
        is_name = (isinstance(event, str) for trace in traces for event in trace)
        if model.reading.get("lifecycle") == "complete" and not all(is_name):
            # The other stages are left out, and so not counted.
            positions = model.log_of(traces).lengths.tolist()
        return [
            {
                "case": case.case,
                "position": position,
                "next": dict(zip(model.activities, row, strict=False)),
                "end": row[-1],
            }
            for case, position, row in zip(cases, positions, rows, strict=True)
        ]

    def _blame(self, request: PredictRequest, cases: Cases, error: CasecastError) -> RefusalError:
        """Find the field behind an error: the first case, or else option, that raises one."""
        for number, case in enumerate(cases):
            try:
                self._model.log_of([case.events or []])
            except CasecastError as own:
                return unanswerable("events" if case is request else f"cases.{number}.events", own)
        asked: Json = {}
        for field, value in _options(request).items():
            asked[field] = value
            try:
                self._forecasts(cases, asked, [])
            except CasecastError as own:
                return unanswerable(field, own)
        return unanswerable("events" if request.cases is None else "cases", error)


def _options(request: PredictRequest) -> Json:
    if request.model_fields_set <= _CASE_FIELDS:
        return {}
    return request.model_dump(exclude=_CASE_FIELDS, exclude_defaults=True)
