"""The activities that would fill a gap in a case as well as the one that its alignment chose."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from casecast.conformance.alignments import Alignments
from casecast.models.petri import Arcs, PetriNet, Transition
from casecast.support.graphs import reachable

Options = tuple[int, ...]  # indices of transitions
_Tokens = tuple[int, ...]  # their places, in order

_MOST_STATES = 4_096  # of one inclusive choice; about seven branches


def alternatives(alignments: Alignments) -> dict[int, Options]:
    """For each model move that another activity could replace, all transitions that would do.

    Such a transition takes the move's token from where a visible step left it to where the next
    needs it, with the help of silent steps that only pass a token on, or that make an inclusive
    choice. The rest of the alignment stays, and so does its cost. The keys index the moves.
    """
    net, offsets = alignments.net, alignments.offsets.tolist()
    ends = [_ends(t.inputs, t.outputs) for t in net.transitions]
    visible = [t.label is not None for t in net.transitions]
    missing, moves = alignments.is_missing, np.flatnonzero(alignments.is_missing).tolist()
    spans: dict[int, tuple[int, int]] = {}
    detours = _detours(net) if moves else {}
    for variant in dict.fromkeys(alignments.move_variants[missing].tolist()):
        start, stop = offsets[variant : variant + 2]
        # Per place, where one of its tokens set out, and the model move that made it.
        tokens: dict[int, tuple[int, int | None]] = {}
        fired = alignments.transitions[start:stop].tolist()
        for move, number in enumerate(fired, start):
            if number < 0:
                continue
            if (passed := ends[number]) is None:
                for place, _ in net.transitions[number].inputs:
                    tokens.pop(place, None)
                continue
            source, target = passed
            origin, maker = tokens.pop(source, (source, None))
            if not visible[number]:
                tokens[target] = origin, maker
                if maker is not None:
                    spans[maker] = spans[maker][0], target
            elif missing[move]:
                tokens[target], spans[move] = (target, move), (origin, target)
            else:
                tokens[target] = target, None
        for at in np.flatnonzero(missing[start:stop]).tolist():
            for detour in detours.get(fired[at], ()):
                if detour.is_taken(net, fired, at):
                    spans[start + at] = detour.source, detour.target

    between, twins = _bridges(net, ends, detours), dict[tuple[Arcs, Arcs], list[int]]()
    for number, transition in enumerate(net.transitions):
        if visible[number]:
            twins.setdefault((transition.inputs, transition.outputs), []).append(number)

    @cache
    def options(number: int, span: tuple[int, int] | None) -> Options:
        own = net.transitions[number]
        found = twins[own.inputs, own.outputs] if span is None else between(*span)
        return tuple(found) if len({net.transitions[n].label for n in found}) > 1 else ()

    steps = zip(moves, alignments.transitions[missing].tolist(), strict=True)
    return {move: found for move, number in steps if (found := options(number, spans.get(move)))}


def _ends(inputs: Arcs, outputs: Arcs) -> tuple[int, int] | None:
    """The two places of a transition that moves a single token."""
    match inputs, outputs:
        case [(source, 1)], [(target, 1)]:
            return source, target
    return None


class _Detour(NamedTuple):
    """A token splits at one place and is whole again at another, as in an inclusive choice."""

    source: int
    target: int

    def is_taken(self, net: PetriNet, fired: Sequence[int], at: int) -> bool:
        """Whether `fired[at]` is the only visible step of the run between the two places."""
        splits = (n for n in reversed(range(at)) if fired[n] >= 0 and self._starts(net, fired[n]))
        tokens: _Tokens = (self.source,)
        seen: list[int] = []
        for move in range(next(splits, len(fired)), len(fired)):
            step = net.transitions[fired[move]]
            if fired[move] >= 0 and (after := _fired(tokens, step)) is not None:
                tokens, seen = after, seen + [move] * (step.label is not None)
                if tokens == (self.target,):
                    return seen == [at]
        return False

    def _starts(self, net: PetriNet, number: int) -> bool:
        return net.transitions[number].inputs == ((self.source, 1),)


def _fired(tokens: _Tokens, step: Transition) -> _Tokens | None:
    left = [*tokens]
    for place, weight in step.inputs:
        if left.count(place) < weight:
            return None
        for _ in range(weight):
            left.remove(place)
    return (*sorted(left + [place for place, weight in step.outputs for _ in range(weight)]),)


def _detours(net: PetriNet) -> dict[int, list[_Detour]]:
    """Per visible transition, the choices between silent forks that it alone can get through."""
    takers: list[list[int]] = [[] for _ in net.places]
    for number, step in enumerate(net.transitions):
        for place, _ in step.inputs[:1]:
            takers[place].append(number)
    found: dict[int, list[_Detour]] = {}
    for source, numbers in enumerate(takers):
        steps = (net.transitions[number] for number in numbers)
        if sum(step.label is None and len(step.outputs) > 1 for step in steps) < 2:
            continue
        # A state is the tokens, and the one visible transition so far or else -1.
        states: list[tuple[_Tokens, int]] = [((source,), -1)]
        seen = set(states)
        for places, shown in states:
            if len(places) == 1 and shown >= 0:
                found.setdefault(shown, []).append(_Detour(source, places[0]))
                continue
            if len(states) > _MOST_STATES:
                continue
            for number in (n for place in dict.fromkeys(places) for n in takers[place]):
                step = net.transitions[number]
                after = _fired(places, step)
                if after is None or (step.label is not None and shown >= 0):
                    continue
                state = after, shown if step.label is None else number
                if state not in seen and len(after) <= len(net.places):
                    seen.add(state)
                    states.append(state)
    return found


def _bridges(
    net: PetriNet, ends: Sequence[tuple[int, int] | None], detours: Mapping[int, Sequence[_Detour]]
) -> Callable[[int, int], list[int]]:
    """For two places, the visible transitions that carry a token between them, with silent help."""
    silent: list[list[int]] = [[] for _ in net.places]
    visible: list[list[tuple[int, int]]] = [[] for _ in net.places]
    for number, passed in enumerate(ends):
        if passed and net.transitions[number].label is None:
            silent[passed[0]].append(passed[1])
        elif passed:
            visible[passed[0]].append((number, passed[1]))
        for detour in detours.get(number, ()):
            visible[detour.source].append((number, detour.target))
    silently = cache(lambda place: reachable([place], silent.__getitem__))

    def between(source: int, target: int) -> list[int]:
        steps = (step for place in silently(source) for step in visible[place])
        return sorted({number for number, after in steps if target in silently(after)})

    return between
