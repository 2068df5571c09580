"""What a user's own predictor really reads, found by asking it again with less in the log."""

from dataclasses import replace

import numpy as np

from casecast.errors import UsageError
from casecast.evaluation.metrics import errors
from casecast.eventlog.log import EventLog, Prefixes
from casecast.predictors.protocol import Predictor, forecast
from casecast.predictors.restricted import control_flow_of
from casecast.support.arrays import Floats, Ints, ranges

ROUNDS, CASES = 4, 250  # a round asks about one prefix of each case
_ROUNDING = 1e-4  # single precision differs by the shape of a batch
_STANDARD_ERRORS = 4
_REMEDY = "a forecast may use only the first rows.position events of its case"


def probe(predictor: Predictor, log: EventLog, rows: Prefixes, targets: Ints) -> bool:
    """Refuse a predictor that reads the future. Says whether it reads times or attributes."""
    rng, parts, bare_fails = np.random.default_rng(0), [], False
    for _ in range(ROUNDS):
        order = rng.permutation(len(rows.case))
        chosen = order[np.sort(np.unique(rows.case[order], return_index=True)[1])[:CASES]]
        cases, positions = rows.take(chosen := np.sort(chosen))
        asked = Prefixes(np.arange(len(cases)), positions)
        whole, cut = _whole_and_cut(log, cases, positions)
        answer, again = _ask(predictor, whole, asked), _ask(predictor, whole, asked)
        try:
            blind = _ask(predictor, cut, asked)
        except Exception as error:
            raise UsageError(
                f"It fails once the events after a prefix are cut off ({type(error).__name__}:"
                f" {error}); {_REMEDY}."
            ) from error
        try:
            bare = _ask(predictor, control_flow_of(whole), asked)
        except Exception:
            bare, bare_fails = answer, True
        parts.append((targets[chosen], answer, again, blind, bare))
    targets, answer, again, blind, bare = map(np.concatenate, zip(*parts, strict=True))

    def changed(other: Floats) -> int:
        return int((~np.isclose(answer, other, rtol=0, atol=_ROUNDING)).any(axis=1).sum())

    def differs(other: Floats) -> bool:
        """If the same question twice gets two answers, only a significant loss counts."""
        if not changed(again):
            return bool(changed(other))
        loss = errors(other, targets).squared - errors(answer, targets).squared
        return bool(loss.mean() > _STANDARD_ERRORS * loss.std() / np.sqrt(len(loss)))

    if differs(blind):
        raise UsageError(
            f"It reads the future: {changed(blind):,} of {len(answer):,} forecasts change once the"
            f" events after their prefix are cut off; {_REMEDY}."
        )
    return bare_fails or differs(bare)


def _whole_and_cut(log: EventLog, cases: Ints, positions: Ints) -> tuple[EventLog, EventLog]:
    """The cases, and the same as if they had ended at these positions.

    A spare case follows, so that an index which is computed and then discarded stays in range.
    """
    spare = np.argmax(log.lengths)
    whole = log.take(np.append(cases, spare)).recode(log.activities)
    whole = replace(whole, case_ids=whole.case_ids.scatter(len(cases), "(spare)"), whole=None)
    kept = np.repeat(np.append(positions, log.lengths[spare]), whole.lengths)
    cut = whole.keep_events(ranges(0, whole.lengths) < kept).recode(log.activities)
    return whole, replace(cut, finished=np.ones(len(cut), np.bool_))


def _ask(predictor: Predictor, log: EventLog, rows: Prefixes) -> Floats:
    return np.array(forecast(predictor, log, rows).probabilities, np.float64)
