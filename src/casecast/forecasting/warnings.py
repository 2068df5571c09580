"""Notes on what a model met in a log and not in training."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from casecast.eventlog.durations import DAY, duration_text
from casecast.eventlog.log import EventLog
from casecast.forecasting.model import TrainedModel
from casecast.support.wording import counted, listed, quoted

_SUGGESTED = 200  # more unknown names than this are another process, not other spellings


def occurring(log: EventLog) -> set[str]:
    return {log.activities[code] for code in np.bincount(log.codes).nonzero()[0].tolist()}


def timeless(model: TrainedModel) -> list[str]:
    if model.weighs_idle_time:
        return []
    return [
        f"This {model.name} model's next steps have no notion of time: they are the same however "
        "long a case has been idle."
    ]


def hindsight(model: TrainedModel, as_of: int) -> list[str]:
    if model.trained_until is None or as_of >= model.trained_until - DAY:
        return []
    return [
        f"Training saw {duration_text(model.trained_until - as_of)} beyond the time of this "
        "forecast. If these cases were part of it, the model knows what became of them."
    ]


def unseen_activities(met: set[str], known: Collection[str], *, suggest: bool) -> list[str]:
    unseen = sorted(met.difference(known))
    if not unseen:
        return []
    notes = [
        f"Training never saw {listed(unseen)}; forecasts after "
        f"{'it' if len(unseen) == 1 else 'them'} rest on the other events."
    ]
    if suggest and len(unseen) <= _SUGGESTED:
        from casecast.labels.merging.proposals import suggest_mapping  # loads the tagger

        notes += [
            f"{quoted(new)} reads like the known {quoted(old)}. If they are one activity, put the "
            "pair in a CSV file with the header activity,merge_into and pass it with `map`."
            for new, old in suggest_mapping(unseen, known).items()
        ]
    return notes


def fallback_notes(fallbacks: Counter[str], forecasts: int) -> list[str]:
    return [
        f"{count:,} of {counted(forecasts, 'forecast')} used a fallback: {reason}."
        for reason, count in fallbacks.items()
        if count
    ]
