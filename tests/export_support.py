"""Simulated exports, with columns as a source system would write them on the export's day.

A case's whole history is drawn first. An after-the-fact column is then made from the events up to
the export and from nothing later, so only an open case's column is blind to its future.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

START = datetime(2024, 1, 1)
HOURS = 24


class Process(NamedTuple):
    days: int  # until the export
    wait: float  # mean days between steps
    spread: float  # of the waits' logarithm
    rework: float
    closes: bool  # whether every case ends alike, or with its outcome

    @property
    def endings(self) -> str:
        return "Close" if self.closes else "Pay,Reject"


PROCESSES = {
    "claims": Process(days=240, wait=5, spread=0.6, rework=0.3, closes=True),
    "permits": Process(days=400, wait=9, spread=1.0, rework=0.15, closes=False),
    "tickets": Process(days=90, wait=1.5, spread=0.8, rework=0.45, closes=True),
}


@dataclass
class Case:
    """`steps` and `days` hold only what had happened by the export."""

    number: int
    steps: list[str]
    days: list[float]
    finished: bool
    today: float
    known: dict[str, object]  # what was true at the time
    random: np.random.Generator

    @property
    def age(self) -> float:
        return (self.days[-1] if self.finished else self.today) - self.days[0]

    def status(self, day: float = np.inf) -> str:
        done = [step for step, at in zip(self.steps, self.days, strict=True) if at <= day]
        return "approved" if "Approve" in done else "rejected" if "Reject" in done else "pending"

    def waits(self, last: float | None) -> list[float | None]:
        return [*np.round(np.diff(self.days) * HOURS, 1).tolist(), last]


def date(day: float) -> datetime:
    return START + timedelta(seconds=round(day * 86_400))


def _month_end(day: float) -> float:
    first = date(day).replace(day=1, hour=0, minute=0, second=0)
    return ((first + timedelta(days=32)).replace(day=1) - START).days


def _owner(case: Case) -> str:
    team = {"pending": "intake", "approved": "payments", "rejected": "appeals"}[case.status()]
    return f"{team} {case.random.integers(6)}"


# Each gives a value for all of a case's rows, or a list with one per row.
LEAKS: dict[str, Callable[[Case], object]] = {
    "status now": Case.status,
    "decision": lambda c: c.status() if c.finished else None,
    "is approved": lambda c: "Approve" in c.steps,
    "flag on first row": lambda c: ["Reject" in c.steps, *[None] * (len(c.steps) - 1)],
    "last row closed": lambda c: (
        [c.status()] * (len(c.steps) - 1) + ["closed" if c.finished else c.status()]
    ),
    "month-end state": lambda c: [c.status(_month_end(day)) for day in c.days],
    "state in batches": lambda c: [c.status((day // 45 + 1) * 45) for day in c.days],
    "hours in step": lambda c: c.waits(None),
    "hours so far": lambda c: c.waits(0 if c.finished else (c.today - c.days[-1]) * HOURS),
    "next activity": lambda c: [*c.steps[1:], None],
    "next clerk": lambda c: [*c.known["clerks"][1 : len(c.steps)], None],
    "is current": lambda c: [False] * (len(c.steps) - 1) + [True],
    "steps to go": lambda c: list(range(len(c.steps)))[::-1],
    "days to go": lambda c: [round(c.days[-1] - day, 1) for day in c.days],
    "valid to": lambda c: [*map(date, c.days[1:]), None],
    "modified": lambda c: date(c.days[-1]),
    "duration": lambda c: round(c.age, 2),
    "breached": lambda c: c.age > c.known["usual"],
    "reworks": lambda c: c.steps.count("Rework"),
    "total cost": lambda c: round(20 * len(c.steps) + 10 * c.random.random(), 2),
    "paid": lambda c: c.known["sum"] * ("Approve" in c.steps),
    "rating": lambda c: round(c.age) % 5 if c.finished and c.number % 3 == 0 else None,
    "events": lambda c: len(c.steps),
    "owner now": _owner,
    "urgency now": lambda c: "High" if "Escalate" in c.steps or c.number % 5 == 0 else "Normal",
}
HONEST: dict[str, Callable[[Case], object]] = {
    "priority": lambda c: c.known["priority"],  # sets the pace
    "channel": lambda c: [c.known["channel"], *[None] * (len(c.steps) - 1)],  # sways the outcome
    "amount": lambda c: c.known["amount"],  # a limit decides an audit
    "case:product": lambda c: c.known["product"],  # decides an inspection
    "clerk": lambda c: c.known["clerks"][: len(c.steps)],  # sways the next step
    "estimate": lambda c: c.known["estimates"][: len(c.steps)],  # of the next wait
    "score": lambda c: [c.known["score"] if s == "Check" else None for s in c.steps],  # escalation
}
COUNTERS: dict[str, Callable[[Case], object]] = {
    "position": lambda c: list(range(len(c.steps))),
    "every other": lambda c: list(range(1, 2 * len(c.steps), 2)),
    "sequence": lambda c: 1_000 + 3 * c.number,
    "audit id": lambda c: [int(day * 86_400) for day in c.days],
}


def export(process: Process, seed: int, cases: int = 1_200, *, complete: bool = False):
    """A frame with every kind of column. A `complete` one is taken after all cases have ended."""
    random, rows = np.random.default_rng(seed), []
    today = np.inf if complete else process.days
    for number, start in enumerate(np.sort(random.uniform(0, process.days, cases))):
        steps, days, known = _history(process, random, start)
        seen = int(np.searchsorted(days, today))
        case = Case(number, steps[:seen], days[:seen], seen == len(steps), today, known, random)
        columns = {"case": f"c{number}", "activity": case.steps, "time": [*map(date, case.days)]}
        columns |= {name: write(case) for name, write in (LEAKS | HONEST | COUNTERS).items()}
        lists = [value if isinstance(value, list) else [value] * seen for value in columns.values()]
        rows += zip(*lists, strict=True)
    return pl.DataFrame(rows, list(columns), orient="row", infer_schema_length=None)


def _history(process: Process, random: np.random.Generator, start: float):
    known = {
        "priority": str(random.choice(["Low", "Medium", "High"])),
        "channel": str(random.choice(["web", "phone"])),
        "amount": round(random.lognormal(6, 1), 2),
        "product": str(random.choice(["car", "home", "travel", "life"])),
        "score": round(random.random(), 2),
        "sum": round(random.lognormal(6, 1), 2),
        "clerks": random.choice(["ann", "bo", "cy", "trainee"], 60).tolist(),
        "usual": 7 * process.wait,
    }
    steps = ["Open", "Check", "Review"]
    while len(steps) < 20 and random.random() < process.rework * (
        2 if known["clerks"][len(steps) - 1] == "trainee" else 0.6
    ):
        steps += ["Rework", "Review"]
    steps += ["Escalate"] * (random.random() < (0.75 if known["score"] > 0.6 else 0.1))
    steps += ["Inspect"] * (known["product"] in ("car", "home"))
    steps += ["Audit"] * (known["amount"] > 600)
    approved = random.random() < (0.85 if known["channel"] == "web" else 0.2)
    steps += ["Approve", "Pay"] if approved else ["Reject"]
    steps += ["Close"] * process.closes
    pace = process.wait * {"Low": 1.8, "Medium": 1, "High": 0.3}[known["priority"]]
    waits = pace * random.lognormal(-(process.spread**2) / 2, process.spread, len(steps) - 1)
    known["estimates"] = np.round(
        np.append(waits, pace) * random.lognormal(0, 0.6, len(steps)), 2
    ).tolist()
    return steps, (start + np.append(0, np.cumsum(waits))).tolist(), known
