"""The token rules of BPMN 2.0 (chapter 13), as a Petri net.

Each node has a place before it, or one per flow if it joins. A sub-process is spelt out in place.
"""

from collections import defaultdict
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from casecast.models.bpmn_level import Level
from casecast.models.bpmn_parts import Catcher, Labeller, Parts, Region, overlapping
from casecast.models.flowgraph import CONTAINERS, FlowGraph, Kind, Node, Runs, Trigger
from casecast.models.inclusive import choose_some, wait_for_all
from casecast.models.petri import PetriNet


class Audit(NamedTuple):
    """A net to decide a diagram's soundness by, and the elements that its parts stand for.

    Tokens are meant to pile up behind non-interrupting events and in multi-instance sub-processes,
    so here such an event happens once at most, and instances run one after the other.
    """

    net: PetriNet
    steps: dict[str, Node]  # by transition: the task or event that happens
    places: dict[str, Node]  # by place: where its token waits
    alarms: dict[str, Node]  # by transition: it fires if two tokens reach this end by one flow


@dataclass(frozen=True)
class _Context:
    reentrant: bool = False  # several runs can be here at once
    catchers: tuple[list[Catcher], ...] = ()  # the innermost first

    def under(self, catchers: list[Catcher]) -> "_Context":
        return replace(self, catchers=(catchers, *self.catchers))

    def reentrant_if(self, overlaps: bool) -> "_Context":
        return replace(self, reentrant=self.reentrant or overlaps)

    def catcher_of(self, thrown: Trigger) -> Catcher | None:
        """The innermost one, and there the one for this very code ahead of one for any."""
        for catchers in self.catchers:
            for code in (thrown.code, ""):
                for catcher in catchers:
                    if catcher.event.trigger[:2] == (thrown.type, code):
                        return catcher
        return None


class Translation:
    def __init__(
        self, graph: FlowGraph, label: Labeller, *, audit: bool = False, plain: bool = False
    ) -> None:
        """For `audit` see `Audit`, and for `plain` see `Bpmn.is_plain`."""
        self.graph, self.audit = graph, audit
        self.children: dict[str | None, list[Node]] = defaultdict(list)
        for node in graph.nodes.values():
            self.children[node.parent].append(node)
        self._label, self._levels = label, dict[str | None, Level]()
        self.net = net = Parts(graph, label, self.level(None).end, audit=audit)
        self.alarms: dict[str, Node] = {}
        memory = self._remember()
        # Counters hide from a search that tokens grow, so an audit does without them if it can.
        counts = audit and not (plain and not self.level(None).waiting_joins)
        self.process = Region(None, False)
        self.end = [net.fresh("ended")] if counts else [] if audit else [net.sink]
        with net.filling(self.process):
            self.scope(None, _Context(), net.source, self.end, free=not counts)
        if counts:
            net.silent("finish", self.end, [net.sink]).empty = memory
        elif audit:
            net.final.clear()
        elif not self.level(None).ends_once:
            net.silent("end_together", [net.sink, net.sink], [net.sink])
        for place in memory:
            net.silent("forget", [place], []).empty = self.process.places
        net.settle()

    def to_net(self) -> PetriNet:
        self.net.fuse()
        return self.net.to_net()

    def to_audit(self) -> Audit:
        owners, waits = self.net.owners, self.net.fuse(spared=self.net.happenings)
        owners = owners | {place: owners[at] for place, at in waits.items() if at in owners}
        drawn = {node.element or node.id: node for node in reversed(self.graph.nodes.values())}
        steps, places, alarms = (
            {id: drawn[key] for id, node in of.items() if (key := node.element or node.id) in drawn}
            for of in (self.net.happenings, owners, self.alarms)
        )
        return Audit(self.net.to_net(), steps, places, alarms)

    def _remember(self) -> list[str]:
        """Make the places that outlast sub-processes, such as those for work that can be undone."""
        net, nodes = self.net, self.graph.nodes.values()
        thrown = {node.trigger[:2] for node in nodes if node.trigger.throws}
        undoes = any(type in ("compensate", "cancel") for type, _ in thrown)
        self.handlers = {node.compensates: node for node in nodes if node.compensates and undoes}
        self.done = {activity: net.fresh(f"{activity}_was_done") for activity in self.handlers}
        for node in nodes:
            trigger = node.trigger
            catches = not trigger.throws and (node.kind is Kind.EVENT or self._is_triggered(node))
            if catches and trigger.type == "signal" and trigger.code and trigger[:2] in thrown:
                net.signals[node.id] = net.fresh(f"{node.id}_signalled")
            if catches and self.audit and not trigger.interrupts:
                net.tickets[node.id] = net.fresh(f"{node.id}_unused")
        net.initial.update(net.tickets.values())
        return [*self.done.values(), *net.signals.values(), *net.tickets.values()]

    def _is_triggered(self, node: Node) -> bool:
        """Whether this is the start of an event sub-process, other than one that compensates."""
        if node.kind is not Kind.START or node.parent is None:
            return False
        parent = self.graph.nodes[node.parent]
        return parent.kind is Kind.EVENT_SUBPROCESS and not parent.compensates

    def _event_starts(self, parent: str | None) -> list[Node]:
        inner = (node for one in self.children[parent] for node in self.children.get(one.id, ()))
        return list(filter(self._is_triggered, inner))

    def level(self, parent: str | None) -> Level:
        def keeps(node: Node) -> bool:
            return self.audit or bool(node.trigger.type) or self._label(node) is not None

        if parent not in self._levels:
            part = self.graph.part(
                node.id
                for node in self.children[parent]
                if node.kind is not Kind.EVENT_SUBPROCESS and not node.compensates
            )
            spawns = any(not start.trigger.interrupts for start in self._event_starts(parent))
            self._levels[parent] = Level(part, spawns=spawns, keeps=keeps)
        return self._levels[parent]

    def scope(
        self, owner: Node | None, context: _Context, entry: str, outputs: list[str], *, free: bool
    ) -> None:
        """Add a process or sub-process. Unless `free`, it waits for all its tokens to end."""
        net, parent = self.net, owner.id if owner else None
        level, starts = self.level(parent), self._event_starts(parent)
        if context.reentrant and (level.joins or (level.skips and not free)):
            raise overlapping(owner, "inclusive branches")
        whole = Region(owner, context.reentrant)
        with ExitStack() as stack:
            if free or level.ends_once:
                stack.enter_context(net.filling(whole))
            else:
                entry, outputs = stack.enter_context(net.until_empty(whole, entry, outputs)), []
            entry, chosen = self._begin(level, entry, early=bool(starts))
            stopping = self._catchers([s for s in starts if s.trigger.interrupts], whole)
            with net.listening(stopping, entry) as (entry, _):
                inner = context.under(stopping)
                beside = self._catchers([s for s in starts if not s.trigger.interrupts], whole)
                with net.listening(beside, entry) as (entry, _):
                    flows = _Flows(self, level, inner.under(beside), whole, entry, outputs, chosen)
                    flows.translate()
                    for catcher in beside:
                        repeats = catcher.event.trigger.times != 1 and not self.audit
                        self._handle(catcher, inner.reentrant_if(repeats), [])
            for catcher in stopping:
                self._handle(catcher, context, outputs)

    def _begin(self, level: Level, entry: str, *, early: bool) -> tuple[str, dict[str, list[str]]]:
        """With `early`, fire visible start events first, since event sub-processes follow them.

        Gives the place to go on from, and per start event fired here the places that record it.
        """
        starts = [level.graph.nodes[start] for start in level.graph.of_kind(Kind.START)]
        if self._is_triggered(starts[0]):
            return entry, {starts[0].id: []}
        if not (early and any(map(self.net.label, starts))):
            return entry, {}
        begun = self.net.place("begun")
        chosen = {s.id: [self.net.place(s.id)] if len(starts) > 1 else [] for s in starts}
        for start in starts:
            self.net.happen(start, [entry], [begun, *chosen[start.id]])
        return begun, chosen

    def _catchers(self, starts: list[Node], whole: Region) -> list[Catcher]:
        place, region = self.net.place, Region(whole.owner, whole.reentrant)
        return [Catcher(s, place(f"before_{s.id}", s), [place(s.id, s)], region) for s in starts]

    def _handle(self, catcher: Catcher, context: _Context, outputs: list[str]) -> None:
        owner = self.graph.nodes[catcher.event.parent or ""]
        self.scope(owner, context, catcher.outputs[0], outputs, free=not outputs)

    def activity(
        self, node: Node, context: _Context, entry: str, outputs: list[str], events: list[Catcher]
    ) -> None:
        """All runs of an activity, and the boundary `events` that can happen meanwhile."""
        runs = node.runs if node.loops else Runs(1, 1)
        if self.audit and node.loops:
            runs = Runs(min(runs.least, 1))
        if not runs.least:
            self.net.silent(f"skip_{node.id}", [entry], outputs)
        with self.net.listening(events, entry, outputs) as (entry, outputs):
            together = runs.parallel and node.kind in CONTAINERS and runs.most != 1
            repeat = self._run_together if together else self._run_in_turn
            repeat(node, runs, context.under(events), entry, outputs)

    def _run_in_turn(
        self, node: Node, runs: Runs, context: _Context, entry: str, outputs: list[str]
    ) -> None:
        net = self.net
        for run in range(1, runs.most or 2):
            done = net.place(f"after_{node.id}", node)
            self._run(node, context, entry, [done])
            if runs.most:
                entry = net.place(f"before_{node.id}", node)
            net.silent(f"{node.id}_again", [done], [entry])
            if run >= runs.least:
                net.silent(f"{node.id}_done", [done], outputs)
        if runs.most:
            self._run(node, context, entry, outputs)

    def _run_together(
        self, node: Node, runs: Runs, context: _Context, entry: str, outputs: list[str]
    ) -> None:
        net, region = self.net, Region(node, context.reentrant)
        with ExitStack() as stack:
            if runs.most or runs.stops_early:
                stack.enter_context(net.filling(region))
                done = [net.place(f"after_{node.id}")]
            else:
                entry, done = stack.enter_context(net.until_empty(region, entry, outputs)), []
            copies = 1 if runs.most is None or self._is_simple(node) else runs.most
            starts = [net.place(f"start_{node.id}", node) for _ in range(copies)]
            more = starts * (runs.most - copies) if runs.most else net.any_number(node, starts[0])
            net.silent(f"all_{node.id}", [entry], starts + more)
            for start in starts:
                self._run(node, context.reentrant_if(not runs.most), start, done)
        if runs.stops_early:
            net.cancel(net.silent(f"{node.id}_done", done, outputs), region)
        elif runs.most:
            net.silent(f"{node.id}_done", done * runs.most, outputs)

    def _is_simple(self, container: Node) -> bool:
        """Whether its runs can use one part of the net, as none must tell its tokens apart."""
        level = self.level(container.id)
        return (level.ends_once and not (level.joins or level.skips or level.boundaries)) and all(
            node.kind not in CONTAINERS and not node.trigger.type
            for node in self.children[container.id]
        )

    def _run(self, node: Node, context: _Context, entry: str, outputs: list[str]) -> None:
        outputs = [*outputs, self.done[node.id]] if node.id in self.done else outputs
        if node.kind in CONTAINERS:
            self.scope(node, context, entry, outputs, free=not outputs)
        else:
            self.net.waits.append(entry)
            self.net.happen(node, [entry], outputs)

    def compensate(self, node: Node, context: _Context, outputs: list[str]) -> list[str]:
        """What to mark so that finished activities are undone, in any order, before `outputs`."""
        net, parent = self.net, node.parent
        if parent is not None and self.graph.nodes[parent].kind is Kind.EVENT_SUBPROCESS:
            parent = self.graph.nodes[parent].parent
        code = node.trigger.code
        pending = [n for n in self.children[parent] if code in ("", n.element or n.id)]
        undone = []
        for activity in pending:
            if activity.id in self.handlers:
                undone.append(activity.id)
            elif activity.kind is Kind.SUBPROCESS and not activity.compensates:
                pending += self.children[activity.id]
        if not undone:
            return outputs
        undoing = net.place(f"undoing_{node.id}", node)
        for id in undone:
            handler = self.handlers[id]
            entry = net.place(f"before_{handler.id}", handler)
            net.silent(f"undo_{handler.id}", [undoing, self.done[id]], [entry])
            self.activity(handler, context, entry, [undoing], [])
        net.silent("undone", [undoing], outputs).empty = [self.done[id] for id in undone]
        return [undoing]


@dataclass
class _Flows:
    """The nodes and flows of one run of a level. Its tokens end in `outputs`."""

    diagram: Translation
    level: Level
    context: _Context
    whole: Region
    entry: str
    outputs: list[str]
    chosen: dict[str, list[str]]  # see `Translation._begin`

    def translate(self) -> None:
        net, graph, end = self.diagram.net, self.level.graph, self.level.end
        region = Region(None, False)
        self.leads_to: dict[str, list[str]] = defaultdict(list)  # by place: insides of activities
        with net.filling(region):
            self.before = {
                node.id: net.place(f"before_{node.id}", node) for node in graph.nodes.values()
            }
            if len(self.outputs) == 1:
                self.before[end] = self.outputs[0]
            else:
                net.silent("end", [self.before[end]], self.outputs)
            self.arrival = {number: self._arrival(number) for number in graph.flows}
            for node in graph.nodes.values():
                if node.id != end and not node.trigger.host:
                    self._translate(node)
        waiting = (node for node in self.level.joins if node in self.level.waiting_joins)
        joins = {self.before[j]: [self.arrival[f] for f in graph.inflows[j]] for j in waiting}
        wait_for_all(net, region, joins, self.leads_to)

    def _arrival(self, number: int) -> str:
        net, nodes = self.diagram.net, self.level.graph.nodes
        source, target, _ = self.level.graph.flows[number]
        if nodes[target].kind is Kind.AND or target in self.level.waiting_joins:
            return net.place(f"{source}_to_{target}", nodes[target])
        if nodes[target].kind is Kind.END and self.diagram.audit and not self.level.safe:
            ending = nodes[source if target == self.level.end else target]
            place = net.place(f"after_{source}", ending)
            net.silent("end", [place], [self.before[target]])
            alarm = net.silent("alarm", [place] * 2, [place, place, net.fresh("alarmed")])
            self.diagram.alarms[alarm.id] = ending
            return place
        return self.before[target]

    def _leaving(self, node: Node) -> dict[int, str]:
        flows = self.level.graph.outflows[node.id]
        return {flow: self.arrival[flow] for flow in flows if flow not in self.level.hidden}

    def _translate(self, node: Node) -> None:
        net, leaving = self.diagram.net, self._leaving(node)
        before, outputs = self.before[node.id], list(leaving.values())
        if node.kind is Kind.XOR:
            for flow, output in leaving.items():
                net.silent(f"flow{flow}", [before], [output])
        elif node.kind is Kind.OR:
            skips = {f: self.arrival[self.level.skips[f]] for f in leaving if f in self.level.skips}
            choose_some(net, node, before, leaving, skips)
        elif node.kind is Kind.AND:
            inputs = [self.arrival[flow] for flow in self.level.graph.inflows[node.id]]
            net.happen(node, inputs or [before], outputs)
        elif node.id in self.chosen:
            net.silent(node.id, [self.entry, *self.chosen[node.id]], outputs)
        elif node.kind is Kind.START:
            net.happen(node, [self.entry], outputs)
        elif node.trigger.throws or node.kind is Kind.END:
            self._throw(node, outputs)
        elif node.kind is Kind.EVENT:
            net.waits.append(before)
            net.happen(node, [before], outputs)
        else:
            events = self.level.boundaries.get(node.id, [])
            matters = bool(events) or node.kind in CONTAINERS
            context = self.context.reentrant_if(matters and self.level.is_crowded(node.id))
            region = Region(node, context.reentrant)
            catchers = [
                Catcher(event, self.before[event.id], list(self._leaving(event).values()), region)
                for event in events
            ]
            with nullcontext() if catchers else net.filling(region):
                self.diagram.activity(node, context, before, outputs, catchers)
            exits = (c.outputs for c in catchers if c.event.trigger.interrupts)
            for place in chain(outputs, *exits):
                self.leads_to[place] += region.places

    def _throw(self, node: Node, outputs: list[str]) -> None:
        diagram, net, trigger = self.diagram, self.diagram.net, node.trigger
        caught = trigger.type in ("error", "escalation", "cancel")
        catcher, cancelled = self.context.catcher_of(trigger) if caught else None, None
        if catcher is not None and catcher.event.id not in net.tickets:
            catcher.thrown = True
            if catcher.event.trigger.interrupts:
                cancelled, outputs = catcher.region, []
            outputs = [*outputs, catcher.place]
        elif trigger.type == "error" and node.parent is not None:
            cancelled, outputs = diagram.process, diagram.end
        elif trigger.type in ("error", "cancel", "terminate") and node.id in self.level.accompanied:
            cancelled, outputs = self.whole, self.outputs
        elif trigger.type == "signal":
            nodes, signals = diagram.graph.nodes, net.signals
            outputs += [signals[id] for id in signals if nodes[id].trigger.code == trigger.code]
        if trigger.type in ("compensate", "cancel"):
            outputs = diagram.compensate(node, self.context, outputs)
        step = net.happen(node, [self.before[node.id]], outputs)
        if cancelled is not None:
            net.cancel(step, cancelled)
