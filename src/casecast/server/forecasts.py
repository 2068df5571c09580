"""From requests to forecasts."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any

from starlette.concurrency import run_in_threadpool

from casecast.errors import CasecastError
from casecast.forecasting.model import Forecaster
from casecast.forecasting.tables import json_lines
from casecast.server.problems import RefusalError, unanswerable
from casecast.server.schemas import Case, PredictRequest

Json = dict[str, Any]

_CASE_FIELDS = {"case", "events", "cases"}
_FEW_EVENTS = 500  # more are answered in a thread, so that other requests need not wait


class Answers:
    """Plain questions that arrive together share one call to the model, as a batch would.

    That call costs far more than a case in it, so this multiplies the rate under load.
    """

    def __init__(self, model: Forecaster) -> None:
        self._model = model
        self._waiting: list[tuple[PredictRequest, asyncio.Future[Json | None]]] = []

    async def to(self, request: PredictRequest) -> Json:
        events, cases = request.events, request.cases
        if (events is None) == (cases is None):
            raise RefusalError(422, "events", "give either events, for one case, or cases.")
        if events is not None and len(events) <= _FEW_EVENTS and not _options(request):
            loop = asyncio.get_running_loop()
            if not self._waiting:
                loop.call_soon(self._answer_waiting)
            self._waiting.append((request, answer := loop.create_future()))
            if (forecast := await answer) is not None:
                return forecast
        return await run_in_threadpool(self._alone, request)

    def _answer_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        forecasts: list[Json | None] = [None] * len(waiting)
        try:
            notes: list[str] = []
            shared = self._forecasts([request for request, _ in waiting], {}, notes)
            # A note or an error belongs to one request, so then each is answered alone.
            if not notes or len(waiting) == 1:
                forecasts = [forecast | {"notes": notes} for forecast in shared]
        except CasecastError:
            pass
        finally:
            for (_, answer), forecast in zip(waiting, forecasts, strict=True):
                if not answer.cancelled():
                    answer.set_result(forecast)

    def _alone(self, request: PredictRequest) -> Json:
        cases: Sequence[Case | PredictRequest] = (
            [request] if request.cases is None else request.cases
        )
        notes: list[str] = []
        try:
            results = self._forecasts(cases, _options(request), notes) if cases else []
        except CasecastError as error:
            raise self._blame(request, cases, error) from None
        return (results[0] if request.cases is None else {"results": results}) | {"notes": notes}

    def _forecasts(
        self, cases: Sequence[Case | PredictRequest], options: Json, notes: list[str]
    ) -> list[Json]:
        model, traces = self._model, [case.events or [] for case in cases]
        if options:
            lines = json_lines(model.ask(traces, notes=notes, **options)).split("\n")
            return [
                json.loads(line) | {"case": c.case} for line, c in zip(lines, cases, strict=False)
            ]
        rows = model.predict_cases(traces, notes=notes).tolist()
        return [
            {
                "case": case.case,
                "position": len(trace),
                "next": dict(zip(model.activities, row, strict=False)),
                "end": row[-1],
            }
            for case, trace, row in zip(cases, traces, rows, strict=True)
        ]

    def _blame(
        self, request: PredictRequest, cases: Sequence[Case | PredictRequest], error: CasecastError
    ) -> RefusalError:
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
