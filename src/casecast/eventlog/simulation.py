"""A seeded order-to-cash process, to try casecast without a log of one's own."""

import random
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.eventlog.log import EventLog
from casecast.support.limits import whole_number

_OPENING = datetime(2025, 1, 6, 8, tzinfo=UTC)
_TEAMS = {
    "sales": ("Sales 1", "Sales 2", "Sales 3"),
    "finance": ("Finance 1", "Finance 2"),
    "warehouse": ("Packer 1", "Packer 2", "Trainee"),
    "system": ("System",),
}
_PAYMENT_TERM_HOURS = 14 * 24


class _Event(NamedTuple):
    time: datetime
    activity: str
    resource: str


def simulate_orders(cases: int = 1_000, *, seed: int = 0) -> EventLog:
    """Orders with choices, concurrency, rework, resources, times and labels in mixed styles.

    How an order came in decides, many steps later, how it is delivered. The trainee's parcels
    need repacking more often, and invoices that are not paid in time get reminders.

    >>> next(simulate_orders(5).traces())[0] in ("Receive web order", "Take phone order")
    True
    """
    cases, seed = whole_number(cases, "cases", 1), whole_number(seed, "seed", 0)
    chance = random.Random(seed)
    orders, amounts, arrival = [], [], _OPENING
    for _ in range(cases):
        arrival += timedelta(hours=chance.expovariate(cases / (365 * 24)))
        amounts.append(round(chance.lognormvariate(5.5, 0.9), 2))
        orders.append(list(_Order(chance, arrival, amounts[-1]).events()))
    events = [event for order in orders for event in order]
    flow = EventLog.from_traces([event.activity for event in order] for order in orders)
    return replace(
        flow,
        case_ids=pl.Series("case", [f"order-{number + 1:05}" for number in range(cases)]),
        times=np.array([int(event.time.timestamp()) * 1_000_000 for event in events]),
        utc_offsets=np.zeros(len(events), np.int32),
        event_attributes=pl.DataFrame({"org:resource": [event.resource for event in events]}),
        case_attributes=pl.DataFrame({"amount": amounts}),
    )


class _Order:
    def __init__(self, chance: random.Random, arrival: datetime, amount: float) -> None:
        self.chance, self.now, self.amount = chance, arrival, amount

    def events(self) -> Iterator[_Event]:
        by_web = self.happens(0.65)
        if by_web:
            yield self.step("Receive web order", "system", 0)
        else:
            yield self.step("Take phone order", "sales", 0)
        if self.amount > 300:
            yield self.step("Credit check", "finance", 5)
            if self.happens(0.2):
                yield self.step("Order rejected", "sales", 3)
                return
        yield self.step("Confirm order", "sales", 2)
        while self.happens(0.1):
            yield self.step("Change of order", "sales", 6)
            if self.happens(0.3):
                yield self.step("Cancel order", "sales", 4)
                return
            yield self.step("Confirm order", "sales", 2)

        start = self.now
        goods = list(self.prepare_goods())
        self.now = start
        invoice = [
            self.step("Invoice creation", "finance", 5),
            self.step("Send invoice", "system", 4),
        ]
        together = sorted(goods + invoice, key=lambda event: event.time)
        yield from together
        self.now = together[-1].time

        if self.happens(0.95 if by_web else 0.1):
            yield self.step("Ship parcel", "warehouse", 10)
        else:
            yield self.step("Delivery by courier", "warehouse", 20)
        yield from self.collect_payment()

    def prepare_goods(self) -> Iterator[_Event]:
        yield self.step("Pick items", "warehouse", 4)
        while True:
            packed = self.step("Packing goods", "warehouse", 2)
            yield packed
            yield self.step("Quality inspection", "warehouse", 2)
            if not self.happens(0.55 if packed.resource == "Trainee" else 0.04):
                return

    def collect_payment(self) -> Iterator[_Event]:
        hours = self.chance.lognormvariate(5.3, 0.9)
        for _ in range(3):
            if hours < _PAYMENT_TERM_HOURS:
                self.now += timedelta(hours=hours)
                yield self.step("Payment received", "finance", 0)
                yield self.step("Archive order", "system", 12)
                return
            hours -= _PAYMENT_TERM_HOURS
            self.now += timedelta(hours=_PAYMENT_TERM_HOURS)
            yield self.step("Send payment reminder", "system", 0)
        yield self.step("Hand over to debt collection", "finance", 48)

    def happens(self, probability: float) -> bool:
        return self.chance.random() < probability

    def step(self, activity: str, team: str, mean_hours: float) -> _Event:
        self.now += timedelta(hours=mean_hours * self.chance.gammavariate(2, 0.5))
        if team != "system":
            self.now = _next_working_hour(self.now)
        return _Event(self.now, activity, self.chance.choice(_TEAMS[team]))


def _next_working_hour(timestamp: datetime) -> datetime:
    """People work on weekdays from 8 to 18."""
    while timestamp.weekday() >= 5 or not 8 <= timestamp.hour < 18:
        timestamp += timedelta(hours=1)
    return timestamp
