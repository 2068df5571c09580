"""One weight per transition for a net that was trained per marking, as other tools need it."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from casecast.conformance.net_arrays import marking_key
from casecast.errors import UsageError
from casecast.models.flowgraph import UniqueIds
from casecast.models.petri import Marking, PetriNet, Transition
from casecast.models.stochastic import StochasticNet
from casecast.predictors.automaton.predictor import AutomatonPredictor
from casecast.predictors.nets import PetriNetPredictor
from casecast.predictors.protocol import Predictor
from casecast.support.arrays import Floats, Ints

_SWEEPS = 2_000  # a fixed number, so that no rounding decides when to stop
_DIGITS = 10

Choices = dict[Marking, dict[int, int]]  # as in `ChoiceCounts`


def stochastic_net(predictor: Predictor) -> StochasticNet:
    """The weights under which the choices of training are likeliest."""
    if isinstance(predictor, AutomatonPredictor):
        counts = predictor.automaton_.frequencies()
        return StochasticNet(predictor.net_, tuple(map(float, counts.values())))
    if not isinstance(predictor, PetriNetPredictor):
        raise UsageError("This model has no net; train a miner such as imf20, or give `net`.")
    net = predictor.net_
    if not predictor.trained:
        net = _with_endings(net, [net.final])
        return StochasticNet(net, (1.0,) * len(net.transitions))

    choices, end = _choices(predictor), len(net.transitions)
    whole = _with_endings(net, [marking for marking, made in choices.items() if end in made])
    number = {transition.id: index for index, transition in enumerate(whole.transitions)}
    cells = []  # a marking, a transition that it enables, and how often it chose that
    for row, (marking, made) in enumerate(choices.items()):
        ending = made.pop(end, 0)  # goes to the first transition that ends the run
        for index in (number[t.id] for t in whole.enabled((*marking, 1))):
            cells.append((row, index, made.get(index, 0) if index < end else ending))
            ending *= index < end
    weights, distance = _likeliest(np.array(cells, np.int64).reshape(-1, 3), len(number))
    rounded = tuple(float(f"{weight:.{_DIGITS}g}") for weight in weights)
    return StochasticNet(whole, rounded, round(distance, 6))


def _choices(predictor: PetriNetPredictor) -> Choices:
    """The counts hold only keys of markings, so those are found again by making each choice."""
    net, by_key = predictor.net_, defaultdict[int, dict[int, int]](dict)
    for key, choice, cases in zip(*(part.tolist() for part in predictor.counts_), strict=True):
        by_key[key][choice] = cases
    found, pending = Choices(), [net.initial]
    for marking in pending:
        if made := by_key.pop(marking_key(marking), None):
            found[marking] = made
            fired = [net.transitions[choice] for choice in made if choice < len(net.transitions)]
            pending += [net.fire(marking, transition) for transition in fired]
    return found


def _with_endings(net: PetriNet, ends: list[Marking]) -> PetriNet:
    """Other tools end a run only in a deadlock. Where cases end although they could go on, a
    silent transition takes the token of a new place, which all others need."""
    least: list[Marking] = []
    for marking in sorted(filter(net.enabled, ends), key=sum):
        if not any(all(map(int.__le__, other, marking)) for other in least):
            least.append(marking)
    if not least:
        return net
    names = UniqueIds([*net.places, *(t.id for t in net.transitions)])
    running = len(net.places), 1
    transitions = [
        replace(t, inputs=(*t.inputs, running), outputs=(*t.outputs, running))
        for t in net.transitions
    ]
    for marking in least:
        arcs = tuple((place, tokens) for place, tokens in enumerate(marking) if tokens)
        transitions.append(Transition(names.fresh("end"), None, (*arcs, running), arcs))
    places = (*net.places, names.fresh("running"))
    return PetriNet(places, tuple(transitions), (*net.initial, 1), (*net.final, 0))


def _likeliest(cells: Ints, size: int) -> tuple[Floats, float]:
    """Luce's choice model by minorisation-maximisation, and its distance from the counts."""
    marking, transition, count = cells.T
    fired = np.bincount(transition, count, size).astype(np.float64)
    visits, weights = np.bincount(marking, count)[marking], fired
    for _ in range(_SWEEPS):
        rates = visits / np.maximum(np.bincount(marking, weights[transition])[marking], 1e-300)
        weights = fired / np.maximum(np.bincount(transition, rates, size), 1e-300)
    missed = np.abs(rates * weights[transition] - count).sum() / 2
    return weights, float(missed / max(count.sum(), 1))
