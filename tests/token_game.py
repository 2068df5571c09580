"""Random BPMN diagrams, and their traces by the standard's rules, with no Petri net in between.

A state is a tree of instances, as in a process engine. It imports nothing from casecast.
"""

from dataclasses import dataclass, field
from functools import cache
from itertools import combinations, count
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

MANY = None


@dataclass(eq=False)
class Element:
    id: str
    tag: str
    name: str = ""
    trigger: str = ""
    code: str = ""
    interrupts: bool = True
    times: int | None = MANY
    loop: tuple | None = None  # fewest runs, most runs, and whether they run at once
    body: "Process | None" = None
    events: list = field(default_factory=list)  # on its boundary
    into: list = field(default_factory=list)
    out: list = field(default_factory=list)


@dataclass(eq=False)
class Process:
    elements: dict = field(default_factory=dict)
    flows: list = field(default_factory=list)  # (source, target)
    handlers: list = field(default_factory=list)  # event sub-processes

    @property
    def start(self):
        return next(iter(self.elements.values()))


class Generator:
    """Blocks whose splits and joins may differ, with stray flows and early ends."""

    def __init__(self, rng, size):
        self.rng, self.left, self.numbers = rng, size, count()
        self.tasks, self.events = (
            iter(ascii_lowercase + "αβγδεζηθικλμνξοπρστυφχψω"),
            iter(ascii_uppercase),
        )

    def chance(self, p):
        return self.rng.random() < p

    def add(self, process, tag, after=None, **fields):
        element = Element(f"n{next(self.numbers)}", tag, **fields)
        if tag.endswith("Event") and element.trigger != "escalation" and self.chance(0.2):
            element.name = next(self.events, "")
        process.elements[element.id] = element
        if after is not None:
            self.connect(process, after, element)
        return element

    def connect(self, process, source, target):
        source.out.append(len(process.flows))
        target.into.append(len(process.flows))
        process.flows.append((source, target))

    def task(self, process, after):
        self.left -= 1
        return self.add(process, "task", after, name=next(self.tasks))

    def process(self, depth=0, **start):
        """A process, and what it throws but does not catch."""
        process, thrown = Process(), set()
        last = self.task(process, self.add(process, "startEvent", **start))
        process.start.name *= not depth or bool(start)  # a sub-process begins unseen
        while self.left > 0 and self.chance(0.4 if depth else 0.8):
            last = self.block(process, last, depth, thrown)
        self.add(process, "endEvent", last)
        while self.left > 0 and depth < 2 and self.chance(0.3):
            event = self.catching(thrown)
            body, more = self.process(depth + 2, **event)
            process.handlers.append(Element(f"n{next(self.numbers)}", "subProcess", body=body))
            if more:  # one more handler might or might not catch these
                thrown |= more
                break
        return process, thrown

    def catching(self, thrown):
        if thrown and self.chance(0.7):
            trigger, code = self.rng.choice(sorted(thrown))
            thrown.remove((trigger, code))
            interrupts = trigger == "error" or self.chance(0.5)
            return {"trigger": trigger, "code": code, "interrupts": interrupts}
        times = self.rng.choice([1, 1, 2, MANY])
        return {"trigger": "timer", "interrupts": self.chance(0.5), "times": times}

    def block(self, process, after, depth, thrown):
        shape = self.rng.choice(
            ["activity"] * 4 + ["split"] * 3 + ["exit", "exit", "loop", "event"]
        )
        if self.left <= 0:
            return self.task(process, after)
        if shape == "activity":
            return self.activity(process, after, depth, thrown)
        if shape == "event":
            return self.add(process, "intermediateCatchEvent", after, trigger="message")
        if shape == "loop":
            again = self.add(process, "exclusiveGateway", after)
            last = self.block(process, self.task(process, again), depth, thrown)
            choice = self.add(process, "exclusiveGateway", last)
            self.connect(process, choice, again)
            return choice
        if shape == "exit":
            split = self.add(process, self.rng.choice(GATEWAYS[:2]), after)
            self.end(process, self.task(process, split) if self.chance(0.6) else split, thrown)
            return self.task(process, split)
        split = self.add(process, self.rng.choice(GATEWAYS), after)
        ends = [
            self.block(process, split, depth, thrown)
            if self.chance(0.5)
            else self.task(process, split)
            for _ in range(2)
        ]
        join = self.add(process, self.rng.choice([split.tag] * 5 + [GATEWAYS[2]] * 2 + GATEWAYS))
        for end in ends:
            self.connect(process, end, join)
        return join

    def end(self, process, after, thrown):
        trigger = self.rng.choice(["", "terminate", "terminate", "error", "error", "escalation"])
        code = f"code{next(self.numbers)}" if trigger in ("error", "escalation") else ""
        self.add(process, "endEvent", after, trigger=trigger, code=code)
        thrown.update([(trigger, code)] * bool(code))

    def activity(self, process, after, depth, thrown):
        inner = set()
        if depth < 2 and self.chance(0.6):
            body, inner = self.process(depth + 1)
            host = self.add(process, "subProcess", after, body=body)
        else:
            host = self.task(process, after)
        if self.chance(0.3):
            loops = [(1, 2, False), (0, 2, False), (1, MANY, False), (2, 2, False), (2, 2, True)]
            host.loop = self.rng.choice([*loops, (0, MANY, True)])
        last = host
        while len(host.events) < 2 and self.chance(0.8 if inner else 0.45):
            event = self.add(process, "boundaryEvent", **self.catching(inner))
            host.events.append(event)
            handler = self.task(process, event)
            if self.chance(0.5 if event.interrupts else 0.1):
                last = self.add(process, "exclusiveGateway", last)
                self.connect(process, handler, last)
            else:
                self.end(process, handler, thrown)
        if self.chance(0.2):  # rework, by a second flow into the activity
            last = self.add(process, "exclusiveGateway", last)
            self.connect(process, last, host)
        thrown |= inner
        return last


GATEWAYS = ["exclusiveGateway", "parallelGateway", "inclusiveGateway"]


def as_xml(process):
    hosts = {event: host for host in process.elements.values() for event in host.events}
    text = ""
    for e in [*process.elements.values(), *process.handlers]:
        attributes, inside = f'id="{e.id}" name="{e.name}"', as_xml(e.body) if e.body else ""
        if e in process.handlers:
            attributes += ' triggeredByEvent="true"'
        if e in hosts:
            attributes += f' attachedToRef="{hosts[e].id}"'
        if not e.interrupts:
            attributes += f' {"cancelActivity" if e in hosts else "isInterrupting"}="false"'
        if e.trigger:
            cycle = f"<timeCycle>R{e.times or ''}/P1D</timeCycle>" * (e.trigger == "timer")
            code = f' {e.trigger}Ref="{e.code}"' * bool(e.code)
            inside += f"<{e.trigger}EventDefinition{code}>{cycle}</{e.trigger}EventDefinition>"
        if e.loop and (e.loop[2] or e.loop[0] == 2):
            tag = "multiInstanceLoopCharacteristics"
            inside += f'<{tag} isSequential="{str(not e.loop[2]).lower()}">'
            inside += f"<loopCardinality>{e.loop[1] or 'n'}</loopCardinality></{tag}>"
        elif e.loop:
            most = f' loopMaximum="{e.loop[1]}"' * bool(e.loop[1])
            inside += f'<standardLoopCharacteristics testBefore="{1 - e.loop[0]}"{most}/>'
        text += f"<{e.tag} {attributes}>{inside}</{e.tag}>\n"
    for source, target in process.flows:
        text += f'<sequenceFlow sourceRef="{source.id}" targetRef="{target.id}"/>\n'
    return text


class Activity(NamedTuple):
    """A running activity, or a running event sub-process."""

    id: str
    finished: int  # runs
    running: tuple  # an `Instance` per run of a sub-process, or () per run of a task
    fired: tuple = ()  # non-interrupting events, once for each time


class Instance(NamedTuple):
    tokens: tuple = ()  # on flows; -1 is the one at the start event
    activities: tuple = ()
    fired: tuple = ()
    interrupted: bool = False

    def with_(self, tokens=(), activities=()):
        return self._replace(
            tokens=tuple(sorted((*self.tokens, *tokens))),
            activities=tuple(sorted((*self.activities, *activities))),
        )


ENDED, STARTED = Instance(), Instance((-1,))


def _without(items, *some):
    rest = list(items)
    for item in some:
        rest.remove(item)
    return tuple(rest)


def _first(events, thrown):
    return next((e for e in events if (e.trigger, e.code) == thrown), None)


class TooLarge(Exception):
    pass


class Game:
    """A move is a label or "", the next instance, and what it throws outwards, if anything."""

    def __init__(self, length):
        self.length = length  # of the longest trace; "any number" need be no more than that
        self.moves = cache(self._moves)

    def parts(self, process):
        return process.elements | {handler.id: handler for handler in process.handlers}

    def is_waiting(self, process, instance):
        targets = (process.flows[flow][1] for flow in instance.tokens if flow >= 0)
        return any(target.tag == "intermediateCatchEvent" for target in targets) or any(
            self.is_busy(self.parts(process)[a.id], a) for a in instance.activities
        )

    def is_busy(self, element, activity):
        return not element.body or any(self.is_waiting(element.body, i) for i in activity.running)

    def can_ring(self, event, fired):
        most = 1 if event.interrupts else event.times or self.length
        return event.trigger == "timer" and fired.count(event.id) < most

    def _moves(self, process, instance):
        found = [*self.flow(process, instance), *self.work(process, instance)]
        listening = [] if instance.interrupted else [h.body.start for h in process.handlers]
        for number, (label, after, thrown) in enumerate(found):
            if start := _first(listening, thrown):
                found[number] = label, self.handle(process, after, start, STARTED), None
        for start in listening if self.is_waiting(process, instance) else ():
            if self.can_ring(start, instance.fired):
                after = instance._replace(fired=tuple(sorted((*instance.fired, start.id))))
                begun = Instance(tuple(start.out))
                found.append((start.name, self.handle(process, after, start, begun), None))
        return [(a, i if i.tokens or i.activities else ENDED, t) for a, i, t in found]

    def handle(self, process, instance, start, begun):
        handler = next(h for h in process.handlers if h.body.start is start)
        rest = Instance(interrupted=True) if start.interrupts else instance
        return rest.with_(activities=[Activity(handler.id, 0, (begun,))])

    def flow(self, process, instance):
        """A token at -1 - n is at the n-th element: the start, or a boundary event."""
        for token in set(instance.tokens):
            rest = instance._replace(tokens=_without(instance.tokens, token))
            e = process.flows[token][1] if token >= 0 else [*process.elements.values()][-1 - token]
            if e.tag == "exclusiveGateway":
                yield from (("", rest.with_([flow]), None) for flow in e.out)
            elif e.tag in GATEWAYS:
                yield from self.gateway(process, instance, e)
            elif e.tag in ("task", "subProcess"):
                fewest, most, together = e.loop or (1, 1, False)
                run = STARTED if e.body else ()
                at_once = range(fewest, (most or self.length + 1) + 1)
                for n in at_once if together else {min(fewest, 1), 1}:
                    begun = rest.with_(activities=[Activity(e.id, 0, (run,) * n)])
                    yield "", begun if n else rest.with_(e.out), None
            elif e.tag == "endEvent" and e.trigger:
                thrown = (e.trigger, e.code) if e.code else None
                yield e.name, ENDED if e.trigger == "terminate" else rest, thrown
            else:
                yield e.name, rest.with_(e.out), None

    def gateway(self, process, instance, e):
        marked = set(e.into) & set(instance.tokens)
        rest = instance._replace(tokens=_without(instance.tokens, *marked))
        if e.tag == "parallelGateway":
            if len(marked) == len(e.into):
                yield "", rest.with_(e.out), None
            return
        elements = [*process.elements.values()]
        origins = [[flow] if flow >= 0 else elements[-1 - flow].out for flow in instance.tokens]
        origins += [self.onward(self.parts(process)[a.id]) for a in instance.activities]
        for flows in origins:
            reached, pending = set(), list(flows)
            while pending:
                if (flow := pending.pop()) not in reached:
                    reached.add(flow)
                    target = process.flows[flow][1]
                    pending += self.onward(target) if target is not e else ()
            if reached & set(e.into) and not reached & marked:
                return
        for size in range(1, len(e.out) + 1):
            yield from (("", rest.with_(flows), None) for flows in combinations(e.out, size))

    def onward(self, element):
        return element.out + [flow for e in element.events if e.interrupts for flow in e.out]

    def work(self, process, instance):
        for activity in set(instance.activities):
            e = self.parts(process)[activity.id]
            rest = instance._replace(activities=_without(instance.activities, activity))
            for event in e.events if self.is_busy(e, activity) else ():
                if self.can_ring(event, activity.fired):
                    on = activity._replace(fired=tuple(sorted((*activity.fired, event.id))))
                    yield event.name, rest.with_(event.out, [on] * (not event.interrupts)), None
            for run in set(activity.running):
                others = _without(activity.running, run)
                moves = self.moves(e.body, run) if e.body else [(e.name, ENDED, None)]
                for label, after, thrown in moves:
                    event, caught = _first(e.events, thrown), []
                    if event:
                        caught, thrown = [-1 - [*process.elements.values()].index(event)], None
                    if event and event.interrupts:
                        yield label, rest.with_(caught), None
                        continue
                    for tokens, on in self.proceed(e, activity, others, after):
                        yield label, rest.with_(tokens + caught, on), thrown

    def proceed(self, e, activity, others, after):
        """What becomes of an activity when one of its runs has moved."""
        running = others if after == ENDED else tuple(sorted((*others, after)))
        if running:
            yield [], [activity._replace(running=running)]
            return
        fewest, most, together = e.loop or (1, 1, False)
        finished = activity.finished + 1
        if together or finished >= fewest:
            yield e.out, []
        if not together and (most is MANY or finished < most):
            again = (STARTED if e.body else (),)
            yield [], [activity._replace(finished=finished if most else 0, running=again)]

    def traces(self, process, most_states):
        seen, pending = {(STARTED, "")}, [(STARTED, "")]
        while pending:
            instance, trace = pending.pop()
            for label, after, thrown in self.moves(process, instance) if instance != ENDED else ():
                state = ENDED if thrown and thrown[0] == "error" else after, trace + label
                if len(state[1]) <= self.length and state not in seen:
                    seen.add(state)
                    pending.append(state)
            if len(seen) > most_states:
                raise TooLarge
        return {trace for instance, trace in seen if instance == ENDED}
