"""What moved a case's chance, in the log's own words."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from casecast.eventlog.attributes import values_at
from casecast.eventlog.durations import SECOND, duration_text
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.prefixes import last_codes
from casecast.features.bins import Bytes
from casecast.features.prefix_features import Features
from casecast.features.trees import Trees, contributions
from casecast.support.arrays import Float32Array, Floats, Ints, tied
from casecast.support.text import as_text
from casecast.support.wording import counted
from casecast.survival import eventual, hazards
from casecast.survival.history import Snapshots
from casecast.survival.incidence import Curves, Incidence
from casecast.survival.rates import TERMS, log_odds

_LEAST = 0.1  # in log odds, by which every fold's trees must agree before something is named
_NEARLY_EVER = 0.8  # from this part of its limit, a chance is that of coming at all
_LIKE_THIS = "for cases like this"
_AGE = "time since the start"


class Clause(NamedTuple):
    """Per case, a chance and the words that follow it."""

    chances: Floats
    texts: list[str]


def idle_texts(idle: Floats | Ints) -> list[str]:
    return [f"once idle for {duration_text(t)}" if t else "just after it" for t in idle.tolist()]


@dataclass(frozen=True, eq=False)
class Reasons:
    features: Features
    log: EventLog  # by the model's activities
    rows: Prefixes
    matrix: Float32Array

    def clauses(self, incidence: Incidence, curves: list[Curves], horizons: Floats) -> list[Clause]:
        """One per curve: by the last activity, and then by the time, the case and its queue."""
        chances, cases = [each.within(horizons) for each in curves], curves[0].cases
        signs, edges = np.sign(np.diff(chances, axis=0)), incidence.hazards.rates.edges
        reached = np.clip((np.fmax(horizons, 1)[:, None] - edges[:-1]) / np.diff(edges), 0, 1)
        table, timed, own, _ = (-np.diff(np.exp(-each.cumulative)) * reached for each in curves)

        # The trees are asked about the period in which they raised or lowered the chance most.
        period = tied((own - timed) * signs[hazards.CASE, :, None]).argmax(axis=1)
        trees = incidence.hazards.stages[hazards.CASE]
        binned = incidence.hazards.inputs(cases, period)[1]
        moved = self._moved(trees, binned, hazards.ADDED, signs[hazards.CASE])
        late = own.sum(axis=1) >= _NEARLY_EVER * curves[-1].total
        if (ever := incidence.eventual) is not None and late.any():
            binned, sign = ever.binned(cases.take(late)), signs[hazards.CASE, late]
            moved[late] = self._moved(ever.stages[-1], binned, eventual.ADDED, sign)
        queues = np.zeros((len(period), 3)) if cases.queues is None else cases.queues
        texts = (
            [""] * len(period),
            _time_texts(incidence, cases, table, signs[hazards.TIME]),
            self._case_texts(moved, cases),
            [
                f"with {ahead:,.0f} of {queue:,.0f} waiting cases ahead of it"
                for ahead, queue in zip(queues[:, 0] // 1, queues[:, 1], strict=True)
            ],
        )
        return list(map(Clause, chances, texts))

    @cached_property
    def _topics(self) -> dict[str, Callable[[Ints, Snapshots], list[str]]]:
        """Per feature that a reason can name, what words it for some cases: "open for 3 days"."""
        topics: dict[str, Callable[[Ints, Snapshots], list[str]]] = {
            _AGE: lambda some, cases: [f"open for {duration_text(t)}" for t in cases.age[some]],
            "events so far": lambda some, _: [
                f"{counted(count, 'event')} so far" for count in self.rows.position[some].tolist()
            ],
            "second last activity": self._before,
        }
        for feature in self.features.table:
            if feature.column:
                topics[feature.name] = partial(self._column, feature.column)
            elif (name := feature.name.removeprefix("occurrences of ")) in self.features.activities:
                topics[feature.name] = partial(self._activity, name)
        return topics

    def _moved(
        self, trees: list[Trees], binned: Bytes, added: tuple[str, ...], sign: Floats
    ) -> Floats:
        """Cases × topics: the least by which a fold's trees moved the log odds that way."""
        number = {topic: number for number, topic in enumerate(self._topics)}
        names = [f.name if f.column else _topic(f.name) for f in self.features.table]
        names += [_AGE if name.startswith("age") else "" for name in added]
        member = np.equal.outer([number.get(name, -1) for name in names], range(len(number)))
        moved = [tied(contributions(each, binned) @ member) * sign[:, None] for each in trees]
        return np.min(moved, axis=0) if trees else np.zeros((len(binned), len(number)))

    def _case_texts(self, moved: Floats, cases: Snapshots) -> list[str]:
        leading = np.where(moved.max(axis=1) >= _LEAST, moved.argmax(axis=1), -1)
        texts, wordings = np.full(len(leading), _LIKE_THIS, object), list(self._topics.values())
        for number in set(leading.tolist()) - {-1}:
            some = np.flatnonzero(leading == number)
            texts[some] = [f"{_LIKE_THIS} ({text})" for text in wordings[number](some, cases)]
        return texts.tolist()

    def _column(self, name: str, some: Ints, _: Snapshots) -> list[str]:
        values = as_text(values_at(self.log, name, self.rows.take(some))).to_list()
        return [f"{name}: {value}" if value else f"no {name}" for value in values]

    def _activity(self, name: str, some: Ints, cases: Snapshots) -> list[str]:
        names = [feature.name for feature in self.features.table]
        counts, since = (
            self.matrix[some, names.index(f"{kind} {name}")]
            for kind in ("occurrences of", "time since")
        )
        ago = np.nan_to_num(since) * float(SECOND) + cases.idle[some]
        return [
            f"{name} {f'{count:.0f} times, last ' * (count > 1)}{duration_text(time)} ago"
            if count
            else f"no {name} yet"
            for count, time in zip(counts.tolist(), ago.tolist(), strict=True)
        ]

    def _before(self, some: Ints, _: Snapshots) -> list[str]:
        rows = self.rows.take(some)
        codes = last_codes(self.log, rows._replace(position=rows.position - 1)).tolist()
        return [f"{self.log.activities[c] if c >= 0 else 'nothing'} before that" for c in codes]


@lru_cache(maxsize=1_024)
def _topic(name: str) -> str:
    """The feature whose words also stand for this one."""
    if name == "last different activity":
        return "second last activity"
    return name if name == _AGE else re.sub("^(events|time) since ", "occurrences of ", name)


def _time_texts(incidence: Incidence, cases: Snapshots, masses: Floats, sign: Floats) -> list[str]:
    """The idle time, unless the age or the calendar did more over the periods up to the horizon."""
    first, periods = TERMS.index("idle"), int(np.flatnonzero(masses.any(axis=0)).max(initial=0)) + 1
    rates, weights = incidence.hazards.rates, incidence.hazards.weights[first:, None]
    terms = np.hstack([rates.terms(*part) for part in cases.in_periods(periods)])
    factors = (weights * terms[first:]).reshape(len(weights), -1, periods)
    capped = terms[TERMS.index("table")].reshape(-1, periods)
    factors[0] += capped - log_odds(rates.table[cases.state, :periods])
    factors = np.exp(factors)
    moved = (factors * masses[:, :periods]).sum(axis=2) + 1e-300
    moved = np.log(moved / (masses.sum(axis=1) + 1e-300)) * sign
    moved[0] = np.maximum(moved[0], _LEAST)
    leading, texts = tied(moved).argmax(axis=0), idle_texts(cases.idle)
    for row in np.flatnonzero(leading).tolist():
        texts[row] = (
            f"once open for {duration_text(cases.age[row])}",
            "at this time of the week",
            "at this time of the month",
        )[leading[row] - 1]
    return texts
