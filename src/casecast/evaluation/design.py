"""The design of a comparison: how cases are split and which forecasts are scored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from casecast.errors import InputError, UsageError
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.splits import Split, fold_split, random_split, temporal_split
from casecast.support.limits import whole_number

SCORINGS = ("full", "paper")
MAX_REPEATS = 1_000
MAX_SEED = 2**32 - MAX_REPEATS  # a repeat adds its number, and libraries take 32 bits


@dataclass(frozen=True)
class Design:
    split: str
    repeats: int  # or folds
    seed: int
    scoring: str
    settings: Mapping[str, Any] = field(default_factory=dict)  # of methods that read attributes

    @classmethod
    def of(
        cls, *, split: str, repeats: int | None, folds: int | None, seed: int, scoring: str
    ) -> "Design":
        if split not in ("random", "temporal"):
            raise UsageError(f"Unknown split {split!r}; choose random or temporal.")
        if scoring not in SCORINGS:
            raise UsageError(f"Unknown scoring {scoring!r}; choose full or paper.")
        seed = whole_number(seed, "seed", 0, MAX_SEED)
        if folds is not None:
            if repeats is not None or split == "temporal":
                raise UsageError("Folds replace repeats and the temporal split; give only one.")
            return cls("folds", whole_number(folds, "folds", 2, MAX_REPEATS), seed, scoring)
        if repeats is None:
            repeats = 3 if split == "random" else 1
        return cls(split, whole_number(repeats, "repeats", 1, MAX_REPEATS), seed, scoring)

    def split_of(self, log: EventLog, repeat: int) -> Split:
        if not len(log.codes):
            raise InputError("The log has no events, so there is nothing to forecast.")
        if self.split == "temporal":
            return temporal_split(log)
        if self.split == "folds":
            return fold_split(len(log), seed=self.seed, fold=repeat, folds=self.repeats)
        return random_split(len(log), seed=self.seed, repeat=repeat)

    def rows(self, test: EventLog) -> Prefixes:
        """The paper's authors did not score the end of a case."""
        return test.rows(whole_traces=self.scoring != "paper")

    def describe(self) -> str:
        """
        >>> Design("random", 3, 0, "full").describe()
        '3 random 70/30 splits by case, seed 0'
        """
        plural = "s" * (self.repeats > 1)
        splits = {
            "random": f"{self.repeats} random 70/30 split{plural} by case",
            "temporal": f"{self.repeats} run{plural} on the last 30% of cases to start",
            "folds": f"{self.repeats} folds by case",
        }
        paper = ", scored as in the paper (no END)" * (self.scoring == "paper")
        return f"{splits[self.split]}, seed {self.seed}{paper}"
