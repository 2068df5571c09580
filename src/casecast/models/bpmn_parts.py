"""The parts of a diagram's net that span several nodes: boundary events, and cancellation.

Events can interrupt or accompany an activity or a process while a task or a catching event in it
is waiting.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from casecast.errors import InputError
from casecast.models.flowgraph import FlowGraph, Kind, Node
from casecast.models.reset_net import ResetNet, Step
from casecast.support.limits import check_limit

MAX_STEPS = 500_000

Labeller = Callable[[Node], str | None]  # the activity of a node that is a visible step


@dataclass
class Region:
    """A part of the net. It is filled in once that part is built."""

    owner: Node | None
    reentrant: bool  # several runs can be in it at once
    places: list[str] = field(default_factory=list)
    waits: list[str] = field(default_factory=list)  # the places before tasks and catching events
    steps: list[Step] = field(default_factory=list)


@dataclass
class Catcher:
    """A boundary event, or the start event of an event sub-process."""

    event: Node
    place: str  # a token here makes the event happen
    outputs: list[str]
    region: Region  # what it listens to
    thrown: bool = False  # a throwing event in the diagram sets it off, and nothing outside does


def overlapping(node: Node | None, construct: str) -> InputError:
    return InputError(
        f"casecast cannot turn {construct} into a net where runs of the {node} can overlap;"
        " let them run one after the other."
    )


class Parts(ResetNet):
    def __init__(self, graph: FlowGraph, label: Labeller, sink: str, *, audit: bool) -> None:
        super().__init__(graph.ids, graph.ids.fresh("source"), sink)
        self.label, self.audit = label, audit
        self.places: list[str] = []
        self.waits: list[str] = []
        self.owners: dict[str, Node] = {}  # of places
        self.happenings: dict[str, Node] = {}  # by step: its task or event
        self.signals: dict[str, str] = {}  # by event: the place of the signals sent to it
        self.tickets: dict[str, str] = {}  # by event: the one token that an `Audit` lets it take
        self._cancellations: list[tuple[Step, Region]] = []
        self._paced: list[tuple[Step, str]] = []
        self._named: set[str] = set()

    def place(self, name: str, owner: Node | None = None) -> str:
        self.places.append(self.fresh(name))
        if owner is not None:
            self.owners[self.places[-1]] = owner
        return self.places[-1]

    def happen(self, node: Node, inputs: list[str], outputs: list[str]) -> Step:
        """A step of the node. The first one has the node's id."""
        check_limit(len(self.steps), MAX_STEPS, "the diagram's net", "steps", "simplify it")
        id, label = self.fresh(node.id) if node.id in self._named else node.id, self.label(node)
        self._named.add(node.id)
        inputs = inputs + [of[node.id] for of in (self.signals, self.tickets) if node.id in of]
        element = None if label is None else node.element or node.id
        self.steps.append(Step(id, inputs, outputs, label, element))
        if label is not None or node.kind in (Kind.TASK, Kind.EVENT):
            self.happenings[id] = node
        return self.steps[-1]

    @contextmanager
    def filling(self, region: Region) -> Iterator[None]:
        places, waits, steps = len(self.places), len(self.waits), len(self.steps)
        yield
        region.places, region.waits = self.places[places:], self.waits[waits:]
        region.steps = self.steps[steps:]

    def cancel(self, step: Step, region: Region) -> None:
        """The step, which takes a token from the region, also takes any others."""
        self._cancellations.append((step, region))

    def any_number(self, node: Node, target: str) -> list[str]:
        """Places to mark so that any number of tokens come to `target`, now or later."""
        more, credit = self.place(f"more_{node.id}", node), self.fresh(f"{node.id}_credit")
        source = self.silent(f"another_{node.id}", [credit, more], [target, more])
        self._paced.append((source, credit))
        for place in (more, credit):
            self.silent(f"no_more_{node.id}", [place], [])
        return [more, credit]

    @contextmanager
    def until_empty(self, region: Region, entry: str, outputs: list[str]) -> Iterator[str]:
        """Give the first place of a part whose tokens vanish, and go on when all of them have."""
        if region.reentrant:
            raise overlapping(region.owner, "branches that end apart")
        running = self.place("running")
        with self.filling(region):
            started = self.place("started")
            self.silent("begin", [entry], [started, running])
            yield started
        self.silent("complete", [running], outputs).empty = region.places

    @contextmanager
    def listening(
        self, catchers: list[Catcher], entry: str, outputs: list[str] | None = None
    ) -> Iterator[tuple[str, list[str]]]:
        """Wrap a part so that these events can happen while it runs; give its entry and outputs."""
        if not catchers:
            yield entry, outputs or []
            return
        region = catchers[0].region
        with self.filling(region):
            started, left, spent = self.place("started", region.owner), [], []
            budgets: dict[str, tuple[list[str], list[str]]] = {}
            for event in (catcher.event for catcher in catchers):
                if event.trigger.times and self._is_timed(event) and not self.audit:
                    budget = budgets[event.id] = [self.place("left")], [self.place("spent")]
                    self.silent("unspent", *budget)
                    left += budget[0] * event.trigger.times
                    spent += budget[1] * event.trigger.times
            begin = self.silent("begin", [entry], [started, *left])
            finished = outputs or []
            if budgets:
                finished = [] if outputs is None else [self.place("finished")]
                self.silent("leave", finished + spent, outputs or [])
            yield started, finished
        for catcher in catchers:
            event, trigger = catcher.event, catcher.event.trigger
            if catcher.thrown or not (trigger.interrupts or self._is_timed(event)):
                begin.outputs += self._queue(catcher)
                continue
            takes, gives = budgets.get(event.id, ([], []))
            for wait in region.waits:
                if trigger.interrupts:
                    self.cancel(self.happen(event, [wait], catcher.outputs), region)
                else:
                    self.happen(event, takes, catcher.outputs + gives).reads = [wait]

    def _is_timed(self, event: Node) -> bool:
        """Whether it interrupts nothing, yet shows when it happens. Silent ones can fire early."""
        seen = self.audit or self.label(event) is not None or event.id in self.signals
        return seen and not event.trigger.interrupts

    def _queue(self, catcher: Catcher) -> list[str]:
        """Let the event happen for each token before it; give the places to mark at the start."""
        event, times = catcher.event, catcher.event.trigger.times
        self.happen(event, [catcher.place], catcher.outputs)
        if catcher.thrown:
            return []
        if times:
            self.silent(f"without_{event.id}", [catcher.place], [])
        return [catcher.place] * times if times else self.any_number(event, catcher.place)

    def settle(self) -> None:
        """Once all regions are built, make cancelling steps clear the concurrent ones."""
        concurrent: dict[int, bool] = {}
        for step, region in self._cancellations:
            if id(region) not in concurrent:
                inside = set(region.places)
                given = (sum(p in inside for p in s.outputs + s.reads) for s in region.steps)
                concurrent[id(region)] = any(tokens > 1 for tokens in given)
            if concurrent[id(region)]:
                if region.reentrant:
                    raise overlapping(region.owner, "the cancelling of concurrent branches")
                step.clears = region.places
        self.pace(self._paced)
