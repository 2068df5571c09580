"""The leak guard: which columns a forecast may read without being told the future.

Exports often write a case's outcome onto its early rows. No rule can prove a column safe, so a
doubtful one is left out until the user names it.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from casecast.errors import UsageError
from casecast.eventlog.attributes import CASE_PREFIX, attribute_names, column_names, find_column
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.sampling import sample_cases
from casecast.features.columns import CATEGORY, DATE, Column
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.names import Names, resolve_names, unknown_name
from casecast.support.wording import quoted

IGNORED = "ignored on request"
ONE_VALUE = "has one value only"
CONSTANT = "never changes within a case, so it may have been filled in afterwards"
DECIDES = "its early value almost decides how the case ends"
LATER_DATES = "holds dates later than their events"
IDENTIFIER = "is different for nearly every event"
TOO_MANY = "other columns are fuller, and a model takes at most {}"

MAX_COLUMNS = 40
JUDGED_STEPS = 1_000_000
CHANGING_FRACTION = 0.01  # of cases; fewer changes than this are taken for stray corrections
EARLY_EVENTS = 3
DECISIVE = 0.7  # the fraction of the squared error about an ending that a value removes
MIN_ENDINGS = 5  # cases with an ending before it is judged
QUANTILES = 20
ROUNDING = 1  # seconds by which a date may follow its event


def choose_columns(
    log: EventLog, use_columns: Sequence[str] = (), ignore_columns: Sequence[str] = ()
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The columns to use, and the reason for leaving out each of the others.

    `use_columns` are used whatever the guard finds, beside those that it lets through.

    >>> from casecast import simulate_orders
    >>> used, left_out = choose_columns(simulate_orders(100))
    >>> used, list(left_out)
    (('org:resource',), ['amount'])
    """
    names = column_names(log)
    wanted, ignored = _known(use_columns, names), _known(ignore_columns, names)
    judged, _ = sample_cases(log, JUDGED_STEPS, seed=0)
    left_out = {}
    for name in names:
        if name in ignored:
            left_out[name] = IGNORED
        elif name not in wanted and (reason := _concern(judged, name)):
            left_out[name] = reason
    passed = [name for name in names if name not in left_out and name not in wanted]
    passed.sort(key=lambda name: log.event_attributes[name].null_count())
    left_out |= dict.fromkeys(passed[MAX_COLUMNS:], TOO_MANY.format(MAX_COLUMNS))
    return tuple(name for name in names if name not in left_out), left_out


def _known(asked: Sequence[str], names: list[str]) -> set[str]:
    own = [name if name in names else name.removeprefix(CASE_PREFIX) for name in asked]
    if unknown := [name for name in own if name not in names]:
        raise unknown_name(unknown[0], names, "column")
    return set(own)


def _concern(log: EventLog, name: str) -> str | None:
    series, per_case = find_column(log, name)
    if per_case:
        return CONSTANT
    column = Column.of(log, name)
    values, _ = column.read(series)
    filled = np.flatnonzero(~np.isnan(values))
    if not len(filled) or values[filled].min() == values[filled].max():
        return ONE_VALUE
    if _decides_the_end(log, values, column.kind == CATEGORY):
        return DECIDES
    if not _changes(log, values, filled):
        return CONSTANT
    if len(column.checksums) > max(0.9 * len(filled), 20):
        return IDENTIFIER
    if column.kind == DATE and _are_future_dates(log, series, values):
        return LATER_DATES
    return None


def _changes(log: EventLog, values: Floats, filled: Ints) -> bool:
    """Whether cases have several values, or record theirs once, at a later step than the first."""
    case = log.offsets.searchsorted(filled, "right") - 1
    opens = np.diff(case, prepend=-1) > 0
    differs = ~opens & (np.diff(values[filled], prepend=0) != 0)
    if len(np.unique(case[differs])) > CHANGING_FRACTION * opens.sum():
        return True
    later, once = filled[opens] > log.offsets[case[opens]], np.bincount(case)[case[opens]] == 1
    return bool(np.mean(later & once) > 0.5)


def _are_future_dates(log: EventLog, dates: pl.Series, seconds: Floats) -> bool:
    if log.times is None:
        return True
    if log.utc_offsets is not None and getattr(dates.dtype, "time_zone", None) is None:
        seconds = seconds - log.utc_offsets  # a date without a zone is on its event's clock
    ahead = (log.times != NO_TIME) & (seconds > log.times / 1e6 + ROUNDING)
    return bool(ahead.sum() > CHANGING_FRACTION * np.count_nonzero(~np.isnan(seconds)))


def _decides_the_end(log: EventLog, values: Floats, is_category: bool) -> bool:
    """Whether the value at one of the first events tells a case's last step or the one before."""
    if not log.finished.any():
        return False
    early = int(np.clip(np.median(log.lengths[log.finished]) // 3, 1, EARLY_EVENTS))
    for seen, back in product(range(1, early + 1), (1, 2)):
        # Past the first event, telling the very next step is what an attribute is for.
        cases = np.flatnonzero(log.finished & (log.lengths - back >= seen + (seen > 1)))
        value = values[log.offsets[cases] + seen - 1]
        if np.isnan(value).all():
            continue
        if not is_category:
            edges = np.nanquantile(value, np.linspace(0, 1, QUANTILES + 1))
            value = np.where(np.isnan(value), np.nan, edges.searchsorted(value))
        prefix = _numbered(log.nodes(Prefixes(cases, np.full(len(cases), seen))))
        with_value = _numbered(prefix * len(cases) + _numbered(value))
        endings = log.codes[log.offsets[cases + 1] - back]
        least = max(MIN_ENDINGS, len(log) / 100)
        for ending in np.flatnonzero(np.bincount(endings) >= least):
            ends_so = endings == ending
            without = _leave_one_out(prefix, ends_so, np.full(len(cases), ends_so.mean()))
            baseline = ((without - ends_so) ** 2).sum()
            error = ((_leave_one_out(with_value, ends_so, without) - ends_so) ** 2).sum()
            # Rounded, so that the order of the sums cannot tip the verdict.
            if round(baseline, 6) >= least / 2 and round(1 - error / baseline, 6) > DECISIVE:
                return True
    return False


def _numbered(values: Ints | Floats) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _leave_one_out(group: Ints, happens: Bools, prior: Floats) -> Floats:
    """Per case, the rate among the other cases of its group."""
    others = np.bincount(group)[group] - 1
    return (np.bincount(group, happens)[group] - happens + prior / 2) / (others + 1 / 2)


def column_settings(
    log: EventLog,
    status: str | None,
    control_flow_only: bool,
    use_columns: Names,
    ignore_columns: Names,
) -> dict[str, Any]:
    """A predictor's settings from what users type. `status` tells the finished cases."""
    names = attribute_names(log)
    used, ignored = (
        [names[name] for name in resolve_names(typed, names, "column")]
        for typed in (use_columns, ignore_columns)
    )
    if status in used:
        raise UsageError(
            f"{quoted(status)} says which cases are finished, which a forecast cannot know; take "
            "it out of `use_columns`."
        )
    if both := [name for name in used if name in ignored]:
        raise UsageError(f"{quoted(both[0])} is both used and ignored; name it in one option.")
    if used and control_flow_only:
        raise UsageError("`control_flow_only` reads no columns; leave out it or `use_columns`.")
    return {
        "control_flow_only": control_flow_only,
        "use_columns": tuple(used),
        "ignore_columns": tuple(name for name in ignored if name != status),
    }


def allowed_columns(log: EventLog, settings: Mapping[str, Any]) -> tuple[str, ...]:
    """The columns that a learner reads under these `column_settings`."""
    if settings.get("control_flow_only"):
        return ()
    use, ignore = settings.get("use_columns", ()), settings.get("ignore_columns", ())
    return choose_columns(log, use, ignore)[0]
