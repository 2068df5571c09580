"""The splits and prefixes of a comparison, for experiments of the user's own."""

import numpy as np
import polars as pl

from casecast.evaluation.design import Design
from casecast.eventlog.censoring import ENDS, time_of
from casecast.eventlog.durations import DAY
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.open_cases import CaseRule, marked
from casecast.eventlog.times import last_times
from casecast.features.feature_frame import FeatureFrame
from casecast.features.leaks import column_settings, with_verdicts
from casecast.formats.logs import LogLike, as_log
from casecast.support.limits import whole_number
from casecast.support.names import Names


def split_log(
    log: LogLike,
    *,
    split: str = "random",
    seed: int = 0,
    repeat: int = 0,
    folds: int | None = None,
    rule: CaseRule | None = None,
) -> tuple[EventLog, EventLog]:
    """The training and test cases that `compare` uses with these options.

    Args:
        split: "temporal" tests on the cases that start last, and cuts the others at that time.
        repeat: Which of the random splits or of the folds, from 0.
        rule: Which cases are finished; by default that is inferred, as in `compare`.

    >>> split_log(EventLog.from_traces([["order", "pay"]] * 10))
    (EventLog(7 cases, 14 events, 2 activities), EventLog(3 cases, 6 events, 2 activities))
    """
    design = Design.of(split=split, repeats=None, folds=folds, seed=seed, scoring="full")
    repeat = whole_number(repeat, "repeat", 0, folds and folds - 1)
    log = with_verdicts(_marked(log, rule))
    parts = design.split_of(log, repeat)
    return parts.training_log(log), log.take(parts.test)


def prefix_table(
    log: LogLike,
    rows: Prefixes | None = None,
    *,
    like: LogLike | None = None,
    control_flow_only: bool = False,
    use_columns: Names = (),
    ignore_columns: Names = (),
    rule: CaseRule | None = None,
) -> pl.DataFrame:
    """A row per prefix: `case`, `position`, its features, `next_activity` and `remaining_days`.

    Features come from the prefix alone, and from the columns that the leak guard allows. After a
    finished case comes "END". Remaining time is null for an open case and before the first event.

    Args:
        rows: The prefixes; by default all whose next step is known.
        like: The training log. It chooses the features, so that both tables have the same.
        control_flow_only, use_columns, ignore_columns: What features may read, as in `compare`.
        rule: Which cases are finished; by default that is inferred, unless `split_log` did so.

    >>> table = prefix_table(EventLog.from_traces([["order", "pay"]]))
    >>> table.select("position", "last activity", "next_activity").rows()
    [(0, None, 'order'), (1, 'order', 'pay'), (2, 'pay', 'END')]
    """
    log = _marked(log, rule) if rows is None else as_log(log)
    rows = log.rows() if rows is None else rows
    train = log if like is None else _marked(like, rule)
    settings = column_settings(train, None, control_flow_only, use_columns, ignore_columns)
    end = "END"
    while end in (*log.activities, *train.activities):
        end += "_"
    following = pl.Series([*log.activities, end]).gather(log.targets(rows))
    unknown = (rows.position == log.lengths[rows.case]) & ~log.finished[rows.case]
    now = last_times(log, rows)
    days = (time_of(log, rows, ENDS) - now) / DAY
    days[(now == NO_TIME) | np.isinf(days)] = np.nan
    return pl.DataFrame(
        {
            "case": log.case_ids.gather(rows.case),
            "position": rows.position,
            **FeatureFrame.of(train, settings).frame(log, rows).to_dict(),
            "next_activity": following.scatter(np.flatnonzero(unknown), None),
            "remaining_days": pl.Series(days, nan_to_null=True),
        }
    )


def _marked(source: LogLike, rule: CaseRule | None) -> EventLog:
    log = as_log(source)
    return log if log.is_marked and rule is None else marked(log, rule or CaseRule(), infer=True)
