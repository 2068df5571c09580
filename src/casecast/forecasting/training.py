"""Training a model on a log."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from casecast.errors import InputError, UsageError
from casecast.eventlog.attributes import column_names
from casecast.eventlog.durations import Duration
from casecast.eventlog.log import EventLog
from casecast.eventlog.open_cases import CaseRule
from casecast.eventlog.prefixes import every_prefix
from casecast.eventlog.times import Timestamp, end_of, has_times, require_times, resolve_as_of
from casecast.features.leaks import column_settings, with_verdicts
from casecast.forecasting.forecaster import Forecaster
from casecast.forecasting.reading import Column, reading_of
from casecast.forecasting.storage import GIVEN_NET
from casecast.forecasting.under_way import StepDurations, completed
from casecast.formats.logs import LogLike, as_log
from casecast.models.binding import bind, notes_on, silenced
from casecast.models.foreign import from_pm4py
from casecast.models.petri import ProcessModel
from casecast.predictors import catalog
from casecast.predictors.method_specs import OWN, Method, single_spec
from casecast.predictors.protocol import Predictor, traits
from casecast.support.limits import whole_number
from casecast.support.names import Names
from casecast.survival.forest import MAX_ROWS
from casecast.survival.model import SurvivalModel

_CHECKED_CASES = 20
_SAMPLED = f"Risks, paths and times are learned from a sample of cases with {MAX_ROWS:,} prefixes."


def train(
    log: LogLike,
    method: Method = "auto",
    *,
    net: ProcessModel | None = None,
    silent: Names = (),
    seed: int = 0,
    control_flow_only: bool = False,
    use_columns: Names = (),
    ignore_columns: Names = (),
    max_places: int | None = None,
    ends_with: Names = (),
    finished: str | None = None,
    finished_after: Names = (),
    all_finished: bool = False,
    dormant_after: Duration | None = None,
    as_of: Timestamp | None = None,
    next_step_only: bool = False,
) -> Forecaster:
    """Fit a method on a log. Open cases teach their prefixes but no END.

    Args:
        method: any one that `compare` takes: a name such as "imf(noise=0.3)", a miner, a model, or
            a scikit-learn classifier or predictor of your own, of which a copy is fitted.
        net: forecast from this process model, trained per marking, instead of a method.
        silent: steps of that model that leave no event.
        control_flow_only: base next steps on the order of activities alone.
        use_columns: attributes to use although they might give the outcome away.
        ignore_columns: attributes to leave out.
        max_places: the most places of an `automaton`.
        ends_with: the last activities of finished cases.
        finished: a column that says which cases are finished, or `COLUMN=VALUE,VALUE`.
        finished_after: a case is finished once one of these activities has happened.
        all_finished: count every case as finished. Otherwise, without a rule, one is inferred.
        dormant_after: leave cases that were idle this long out of later forecasts.
        as_of: when the log was exported; by default its last timestamp. Later events are ignored.
        next_step_only: leave out what risks, paths, remaining time and idle time need.

    >>> from casecast import EventLog
    >>> log = EventLog.from_traces([["order", "pay"]] * 3 + [["order", "cancel"], ["order"]])
    >>> train(log, "markov1", ends_with="pay,cancel").predict_proba(["order"])
    {'cancel': 0.25, 'order': 0.0, 'pay': 0.75, END: 0.0}
    """
    log = as_log(log)
    seed = whole_number(seed, "seed", 0)
    rule = CaseRule(
        ends_with, finished, dormant_after, finished_after=finished_after, all_finished=all_finished
    ).checked(log)
    status = rule.column(log)
    settings = column_settings(log, status, control_flow_only, use_columns, ignore_columns)
    settings |= catalog.size_setting(max_places)
    reading = reading_of(log)
    if as_of is not None:
        require_times(log, "`as_of`")
    now = resolve_as_of(log, as_of) if has_times(log) else None
    export, stated, rule = log, rule, rule.inferring(log, now)
    marked = rule.mark(log, now)
    log = completed(marked)
    if not len(log.codes):
        when = "" if as_of is None else f" up to {as_of}"
        raise InputError(f"The log has no events{when}, so there is nothing to learn from.")
    if rule.tells_finished and not log.finished.any():
        finding = "is finished by that rule"
        if rule.inferred is not None:
            finding = "looks finished, as like cases all went on (`all_finished` says otherwise)"
        raise InputError(
            f"No case {finding}, so no ending can be learned; `casecast info` shows how cases end."
        )

    net = _bound(net, silent, log)
    name, predictor = _predictor(method, net, seed, settings)
    if log.is_cut and traits(predictor).uses_attributes:
        log = with_verdicts(log, stated.inferring(export).mark(export, end_of(export)))
    predictor.fit(log if name else replace(log, is_marked=True))
    fitted = traits(predictor)
    columns = {name: Column.of(log, name) for name in fitted.columns_}
    unread = dict.fromkeys(column_names(log), "the method reads only control flow")
    left_out = dict(fitted.left_out_ or ({} if columns else unread))
    if status is not None:
        left_out[status] = "says which cases are finished"
    timed = now is not None and has_times(log)
    model = Forecaster(
        method=name,
        predictor=predictor,
        activities=log.activities,
        columns=columns,
        left_out=left_out,
        rule=rule,
        reading=reading,
        cases=len(log),
        uses_time=timed and fitted.uses_attributes,
        make_survival=None,
        durations=StepDurations.of(log),
        trained_until=int(log.times.max()) if log.times is not None and timed else None,
        notes=(*rule.notes(marked, now), *notes_on(net)),
    )
    if name is None:  # a faulty predictor should fail here, not at its first forecast
        first = log.take(np.arange(min(len(log), _CHECKED_CASES))).recode(log.activities)
        model.next_steps(first, every_prefix(first), [], None, None)
    if now is None or not timed or next_step_only:
        return model
    if len(log.codes) + len(log) > MAX_ROWS:
        model = replace(model, notes=(*model.notes, _SAMPLED))
    return replace(model, make_survival=partial(SurvivalModel.fit, log, now, [*columns], seed=seed))


def _bound(net: ProcessModel | None, silent: Names, log: EventLog) -> ProcessModel | None:
    if net is None:
        silenced([], silent)  # refuses any
        return None
    if not isinstance(net := from_pm4py(net), ProcessModel):
        raise UsageError(f"`net` is a {type(net).__name__}; read it with read_model first.")
    return bind(net, log.activities, silent)


def _predictor(
    method: Method, net: ProcessModel | None, seed: int, settings: dict[str, Any]
) -> tuple[str | None, Predictor]:
    if net is not None and method != "auto":
        raise UsageError("`net` is a method of its own; leave out it or `method`.")
    spec = single_spec(method if net is None else net, settings)
    catalog.check_size_is_used(
        settings.get("max_places"), [spec.method.name] if spec.method else []
    )
    name = spec.name if spec.method else GIVEN_NET if spec.is_net else None
    predictor = spec.predictor(seed)
    if settings["use_columns"] and (spec.family == OWN or not traits(predictor).uses_attributes):
        raise UsageError("This method reads no columns; use `use_columns` with auto or boosted.")
    return name, predictor
