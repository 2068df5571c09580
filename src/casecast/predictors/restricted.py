"""Keeping times and columns from a user's own predictor, which knows nothing of our options."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self, cast

import polars as pl

from casecast.eventlog.attributes import CASE_PREFIX
from casecast.eventlog.log import EventLog, Prefixes
from casecast.predictors.protocol import Explains, Forecasts, Predictor, ReportsFallbacks, forecast


def control_flow_of(log: EventLog) -> EventLog:
    flow = EventLog(log.activities, log.codes, log.offsets, log.case_ids, log.finished)
    return replace(flow, is_marked=log.is_marked)


def restricted(predictor: Predictor, settings: Mapping[str, Any]) -> Predictor:
    """The predictor under these `column_settings`."""
    hides = settings.get("control_flow_only") or settings.get("ignore_columns")
    return Restricted(predictor, settings) if hides else predictor


class Restricted(ReportsFallbacks):
    def __init__(self, predictor: Predictor, settings: Mapping[str, Any]) -> None:
        self.predictor, self.settings = predictor, settings
        if isinstance(predictor, Explains):
            self.explain = self._explain

    def __getattr__(self, name: str) -> Any:
        """What it learned is read off the predictor."""
        if name.startswith("_") or name == "predictor":  # as copy and pickle ask
            raise AttributeError(name)
        return getattr(self.predictor, name)

    def fit(self, log: EventLog) -> Self:
        self.predictor.fit(self._shown(log))
        if self.settings.get("control_flow_only"):
            self.uses_attributes, self.columns_ = False, ()
        return self

    def forecast(self, log: EventLog, rows: Prefixes) -> Forecasts:
        return forecast(self.predictor, self._shown(log), rows)

    def _explain(self, log: EventLog, rows: Prefixes) -> list[str]:
        return cast(Explains, self.predictor).explain(self._shown(log), rows)

    def _shown(self, log: EventLog) -> EventLog:
        if self.settings.get("control_flow_only"):
            return control_flow_of(log)
        ignored = self.settings["ignore_columns"]
        of_cases = [name.removeprefix(CASE_PREFIX) for name in ignored]
        events = pl.DataFrame([c for c in log.event_attributes if c.name not in ignored])
        cases = pl.DataFrame([c for c in log.case_attributes if c.name not in of_cases])
        return replace(log, event_attributes=events, case_attributes=cases, whole=None)
