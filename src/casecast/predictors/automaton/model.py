"""The automaton: places, arrows and rules, which between them give every forecast."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.features.blocks import Block, blocks
from casecast.features.prefix_features import ACTIVITY, Feature, Features
from casecast.models.petri import NetBuilder, PetriNet
from casecast.predictors.automaton.rules import (
    AMONG,
    KINDS,
    Condition,
    Rule,
    Test,
    describe,
    feature_matrix,
)
from casecast.support.arrays import Bools, Floats, Ints, tied
from casecast.support.display import ShownAsPicture, Tabular
from casecast.support.jit import kernel
from casecast.support.state import State, saved_array
from casecast.support.wording import counted, percent

NO_ARROW = -1
OTHER_EVENTS = 0.5  # the pseudo-count of steps that take no arrow, at every place

_COUNTS = range(2**53)


class Located(NamedTuple):
    """Where in an automaton each prefix stands."""

    place: Ints
    choice: Ints  # the row of the automaton's tables: the place's own, or that of a rule
    jumped: Bools  # whether one of its steps had no arrow
    unanswered: Bools  # whether it lacks a value that its place's rules need


@dataclass(frozen=True, eq=False, repr=False)
class Automaton(ShownAsPicture):
    """A state machine whose places choose the next step, some of them by rules.

    Place 0 is the start. An outcome is an activity or, after those, the end of the case. Steps that
    have no arrow at a place are its "other steps". After one, a case goes where that activity's
    busiest arrow leads; if the activity has no arrow anywhere, the case stays where it is.
    """

    activities: tuple[str, ...]
    targets: Ints  # places × outcomes: where the arrow leads, or NO_ARROW; the end is len(targets)
    homes: Ints  # per activity, where a step without an arrow leads, or NO_ARROW to stay
    # A row per place and then per rule; a column per outcome and then one for the other steps.
    counts: Ints
    chances: Floats
    other_weights: Ints  # per outcome; they divide the chance of a place's other steps
    rules: tuple[Rule, ...] = ()
    features: Features | None = None  # those that the rules read
    left_out: dict[str, str] = field(default_factory=dict)  # the other columns, with the reasons

    @classmethod
    def counted_on(cls, log: EventLog, targets: Ints, homes: Ints) -> Self:
        """The automaton with these arrows and no rules, and with the log's frequencies."""
        rows, (places, outcomes) = log.rows(), targets.shape
        place, _ = _walk_log(log, rows, log.activities, targets, homes)
        taken = np.bincount(place * outcomes + log.targets(rows), minlength=targets.size)
        taken, drawn = taken.reshape(places, outcomes), targets != NO_ARROW
        counts = np.column_stack((taken * drawn, (taken * ~drawn).sum(axis=1)))
        chances = counts.astype(np.float64)
        chances[:, -1] += OTHER_EVENTS * ~drawn.all(axis=1)
        chances[~chances.any(axis=1), :-1] = 1
        chances /= chances.sum(axis=1, keepdims=True)
        other_weights = (taken * ~drawn).sum(axis=0) + 1
        return cls(log.activities, targets, homes, counts, chances, other_weights)

    def __repr__(self) -> str:
        return f"Automaton({self.summary})"

    @property
    def tests(self) -> int:
        """How many questions all the rules hold: in each place, one less than its rules."""
        return len(self.rules) - len({rule.place for rule in self.rules})

    @property
    def columns(self) -> tuple[str, ...]:
        """The attributes that the rules read."""
        return tuple(column.name for column in self.features.columns) if self.features else ()

    @property
    def grouped(self) -> tuple[str, ...]:
        """The activities that are too rare to have an arrow."""
        return tuple(self.activities[code] for code in np.flatnonzero(self.homes == NO_ARROW))

    @property
    def summary(self) -> str:
        arrows = np.count_nonzero(self.targets != NO_ARROW)
        sizes = (len(self.targets) + 1, "place"), (arrows, "transition"), (self.tests, "test")
        text = ", ".join(counted(*size) for size in sizes)
        if not self.grouped:
            return text
        rare = counted(len(self.grouped), "rare activity", "rare activities")
        return f"{text}; {rare} grouped as other steps"

    @cached_property
    def arrows(self) -> list[tuple[int, int]]:
        """Each arrow's place and outcome, the busiest first, in the order of the transitions."""
        place, outcome = np.nonzero(self.targets != NO_ARROW)
        order = np.argsort(-self.counts[place, outcome], kind="stable")
        return list(zip(place[order].tolist(), outcome[order].tolist(), strict=True))

    def to_net(self) -> PetriNet:
        """The bare net, a sound state machine. A silent transition ends the case."""
        builder, labels = NetBuilder(), (*self.activities, None)
        for place in range(len(self.targets)):
            builder.place(f"p{place}")
        end = builder.place("end")
        for place, outcome in self.arrows:
            builder.transition(labels[outcome], [place], [int(self.targets[place, outcome])])
        return builder.build([0], [end])

    def frequencies(self) -> dict[str, int]:
        """How often each transition fired in training, by its id."""
        return {f"t{n}": int(self.counts[arrow]) for n, arrow in enumerate(self.arrows)}

    def name_of(self, choice: int) -> str:
        """A place's number, or for a rule that number and a letter."""
        if choice < len(self.targets):
            return str(choice)
        rules = self.rules[: choice - len(self.targets) + 1]
        place = rules[-1].place
        return f"{place}{chr(ord('a') + sum(rule.place == place for rule in rules[:-1]))}"

    @cached_property
    def place_of(self) -> Ints:
        """Per row of the tables."""
        return np.array([*range(len(self.targets)), *(rule.place for rule in self.rules)])

    @cached_property
    def forecasts(self) -> Floats:
        """Per row of the tables, a distribution over the outcomes."""
        weights = self.other_weights * (self.targets == NO_ARROW)[self.place_of]
        fractions = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)
        return self.chances[:, :-1] + self.chances[:, -1:] * fractions

    def locate(self, log: EventLog, rows: Prefixes, *, names_only: bool = False) -> Located:
        """Where each prefix stands, and which rule applies to it.

        With `names_only`, tests on anything but the order of activities go unanswered.
        """
        place, jumped = _walk_log(log, rows, self.activities, self.targets, self.homes)
        ruled = np.zeros(len(self.targets), np.bool_)
        ruled[self.place_of[len(self.targets) :]] = True
        choice, asked = place.copy(), np.flatnonzero(ruled[place])
        if self.features is not None and len(asked):
            for part in np.array_split(asked, 1 + len(asked) // 100_000):
                choice[part] = self._apply_rules(log, rows.take(part), place[part], names_only)
        return Located(place, choice, jumped, ruled[place] & (choice == place))

    @cached_property
    def _feature_sets(self) -> tuple[Features, Features, Features]:
        """All features, those that need no times, and those that need only activity names."""
        assert self.features is not None
        untimed = replace(self.features, timed=False)
        return self.features, untimed, replace(untimed, columns=())

    def _apply_rules(self, log: EventLog, rows: Prefixes, place: Ints, names_only: bool) -> Ints:
        every, untimed, of_names = self._feature_sets
        features = of_names if names_only else every
        matrix, choice = feature_matrix(features, log, rows), place.copy()
        timed = _is_timed(log, rows) if features.timed else np.ones(len(place), np.bool_)
        for number, rule in enumerate(self.rules, len(self.targets)):
            some = np.flatnonzero(place == rule.place)
            for test, holds in rule.conditions if len(some) else ():
                if test.feature not in features.index:
                    some = some[:0]
                    break
                if test.feature not in untimed.index:
                    some = some[timed[some]]
                some = some[test.answers(matrix[some, features.index[test.feature]])[not holds]]
            choice[some] = number
        return choice

    def without_values(self) -> Self:
        """The same automaton for a page that must not name resources or other categories."""
        numbers: dict[str, int] = {}

        def hidden(test: Test) -> Test:
            if test.kind != AMONG or test.feature.unit == ACTIVITY:
                return test
            aliases = [numbers.setdefault(name, len(numbers) + 1) for name in test.names]
            return test._replace(names=tuple(f"[hidden {alias}]" for alias in aliases))

        rules = (
            Rule(place, tuple(Condition(hidden(test), holds) for test, holds in conditions))
            for place, conditions in self.rules
        )
        return replace(self, rules=tuple(rules))

    def conditions(self, choice: int, *, in_order: bool = False) -> list[str]:
        """In words; a place's own row has none.

        `in_order` leaves out what goes without saying once the place's earlier rules did not fit.
        """
        if (number := choice - len(self.targets)) < 0:
            return []
        place, conditions = self.rules[number]
        if in_order:
            later = [rule.conditions for rule in self.rules[number + 1 :] if rule.place == place]
            conditions = tuple(
                Condition(test, holds)
                for depth, (test, holds) in enumerate(conditions)
                if (*conditions[:depth], Condition(test, not holds))
                in (each[: depth + 1] for each in later)
            )
        return describe(conditions, self.activities)

    def likeliest(self, choice: int) -> str:
        """The likeliest step and its probability, in words."""
        chances = self.forecasts[choice]
        outcome = int(tied(chances).argmax())
        return f"{(*self.activities, 'the end')[outcome]}, {percent(chances[outcome])}"

    def to_polars(self) -> pl.DataFrame:
        """The whole model: a row per arrow of each place and rule, then the other steps' table."""
        labels, end, rows = (*self.activities, None, None), len(self.activities), []
        places = [*map(str, range(len(self.targets))), "end"]
        for choice in np.argsort(self.place_of, kind="stable").tolist():
            place = int(self.place_of[choice])
            rule = self.name_of(choice) if choice != place else None
            where = places[place], rule, " and ".join(self.conditions(choice)) or None
            drawn = np.flatnonzero(self.targets[place] != NO_ARROW)
            for outcome in [*drawn[np.argsort(-self.counts[choice, drawn], kind="stable")], -1]:
                step = "other" if outcome < 0 else "end" if outcome == end else "activity"
                target = places[self.targets[place, outcome]] if outcome >= 0 else None
                figures = self.chances[choice, outcome], self.counts[choice, outcome]
                rows.append((*where, step, labels[outcome], target, *figures))
        for outcome, home in enumerate([*self.homes.tolist(), len(self.targets)]):
            step, weight = "end" if outcome == end else "activity", self.other_weights[outcome]
            target = "same" if home == NO_ARROW else places[home]
            figures = weight / self.other_weights.sum(), weight - 1
            rows.append(("other", None, None, step, labels[outcome], target, *figures))
        texts = dict.fromkeys(("place", "rule", "when", "step", "activity", "to"), pl.String())
        schema = texts | {"probability": pl.Float64(), "events": pl.Int64()}
        return pl.DataFrame(rows, schema, orient="row")

    to_pandas = Tabular.to_pandas

    def to_state(self) -> State:
        rules = [
            [place, [[list(test.feature), *test[1:], holds] for test, holds in conditions]]
            for place, conditions in self.rules
        ]
        return {
            "activities": list(self.activities),
            "targets": self.targets,
            "homes": self.homes,
            "counts": self.counts,
            "chances": self.chances,
            "other_weights": self.other_weights,
            "rules": rules,
            "features": self.features and self.features.to_state(),
            "left_out": self.left_out,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        activities, places = tuple(map(str, state["activities"])), len(state["targets"])
        outcomes, inner = len(activities) + 1, range(NO_ARROW, places)
        targets = saved_array(state["targets"], np.int64, places, outcomes)
        saved_array(targets[:, :-1], np.int64, places, None, within=inner)
        features = state["features"] and Features.from_state(state["features"])
        rules = tuple(
            Rule(range(places)[place], tuple(_saved_condition(each, features) for each in saved))
            for place, saved in state["rules"]
        )
        shape = places + len(rules), outcomes + 1
        automaton = cls(
            activities,
            targets,
            saved_array(state["homes"], np.int64, len(activities), within=inner),
            saved_array(state["counts"], np.int64, *shape, within=_COUNTS),
            saved_array(state["chances"], np.float64, *shape, within=range(2)),
            saved_array(state["other_weights"], np.int64, outcomes, within=_COUNTS),
            rules,
            features,
            dict(state["left_out"]),
        )
        ends = np.isin(targets[:, -1], (NO_ARROW, places))
        if not (places and ends.all() and np.allclose(automaton.forecasts.sum(axis=1), 1)):
            raise ValueError("the automaton's arrows or chances are incomplete")
        automaton.to_polars()  # every rule can be put into words
        return automaton


def _saved_condition(saved: list[Any], features: Features) -> Condition:
    feature, kind, threshold, codes, names, blanks, holds = saved
    test = Test(
        features.table[features.table.index(Feature(*feature))],
        KINDS[KINDS.index(kind)],
        float(threshold),
        tuple(map(int, codes)),
        tuple(map(str, names)),
        bool(blanks),
    )
    return Condition(test, bool(holds))


def _is_timed(log: EventLog, rows: Prefixes) -> Bools:
    """Whether each prefix is empty or holds a timestamp."""
    timed = rows.position == 0
    if log.times is not None:
        for block in blocks(log, rows, log.activities):
            timed[block.asked] |= block.has_seen(log.times[block.events] != NO_TIME)
    return timed


def _walk_log(
    log: EventLog, rows: Prefixes, activities: tuple[str, ...], targets: Ints, homes: Ints
) -> tuple[Ints, Bools]:
    place, jumped = np.empty(len(rows.case), np.int64), np.empty(len(rows.case), np.bool_)
    for block in blocks(log, rows, activities):
        _walk(block, targets, homes, place, jumped)
    return place, jumped


@kernel
def _walk(block: Block, targets: Ints, homes: Ints, places: Ints, jumps: Bools) -> None:
    start = at = place = 0
    jumped = False
    for row in range(len(block.start)):
        if block.start[row] != start or block.position[row] == 0:
            start = at = block.start[row]
            place, jumped = 0, False
        while at < start + block.position[row]:
            code, at = block.codes[at], at + 1
            if code < len(homes) and targets[place, code] != NO_ARROW:
                place = targets[place, code]
            else:
                jumped = True
                if code < len(homes) and homes[code] != NO_ARROW:
                    place = homes[code]
        places[block.asked[row]], jumps[block.asked[row]] = place, jumped
