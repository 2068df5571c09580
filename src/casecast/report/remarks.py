"""A comparison's methods and remarks in words for a reader who does not know them."""

import re
from collections.abc import Mapping
from typing import Any

from casecast.predictors.automaton.predictor import NO_ARROW, NO_VALUE
from casecast.predictors.boosted.predictor import NO_TIMES
from casecast.predictors.catalog import MARKOV, NEURAL, TRAINED_NET, UNIFORM_NET
from casecast.predictors.nets import DEAD_END, SAMPLED, SEARCH_BUDGET, UNSEEN_MARKING
from casecast.predictors.protocol import UNSEEN_ACTIVITY, UNSEEN_VALUE
from casecast.support.wording import counted

# By a method's name without its settings, or else by its family.
_DESCRIPTIONS = {
    "flower": "a baseline that knows how common each step is, but not their order",
    "flower-uniform": "a baseline that gives every step the same chance",
    "automaton": "a small diagram of the process, with rules at its choices",
    "context": "a method that averages what cases with a similar history did next",
    "boosted": "a method that looks at similar cases, and corrects that with decision trees",
    "auto": "casecast's default, which blends similar cases, decision trees and neural networks",
    TRAINED_NET: "a process model (a Petri net) with a learnt chance for each branch",
    UNIFORM_NET: "a process model (a Petri net) whose branches all have the same chance",
    MARKOV: "a Markov model, which looks up what followed the last few steps",
    NEURAL: "a neural network that reads the whole case so far",
}
# Each goes on from "In 12 forecasts, ".
_FALLBACKS = {
    UNSEEN_ACTIVITY: "the case had an activity that training lacked",
    UNSEEN_VALUE: "an attribute had a value that training lacked",
    NO_TIMES: "the case had no times",
    NO_ARROW: "the case had taken a step that the diagram lacks",
    NO_VALUE: "a rule lacked the value that it tests",
    DEAD_END: "the model could get stuck, which counts as the end of the case",
    SEARCH_BUDGET: "it had to guess where in the model the case stood",
    SAMPLED: "its chances come from simulation",
    UNSEEN_MARKING: "no training case had stood where this one did, so all branches counted alike",
}
_CAVEATS = {
    "too hard to align.*": "the model is so tangled that it guesses where a case stands",
    "(.*) training cases past the search budget": r"it guessed the way of \1 training cases",
    ".* batches, stopped by the limit": "training stopped at its limit",
    "^a sample of": "it learnt from a sample of",
}


def description(row: Mapping[str, Any]) -> str | None:
    """What a built-in method is."""
    name = row["method"].partition("(")[0]
    return _DESCRIPTIONS.get(name, _DESCRIPTIONS.get(row["family"])) if row["built_in"] else None


def remarks(row: Mapping[str, Any]) -> list[str]:
    """What bears on a method's score. The sizes and weights that it chose do not."""
    first, *notes = (row["summary"] or "").removesuffix(" (first split)").split("; ")
    if (not row["built_in"] and not row["is_net"]) or first.endswith("by the limit"):
        notes.insert(0, first)
    elif order := re.fullmatch(r"order (\d+)", first):
        notes.insert(0, f"it looks back up to {counted(int(order[1]), 'step')}")
    for pattern, words in _CAVEATS.items():
        notes = [re.sub(pattern, words, note) for note in notes]
    if row["clipped"]:
        notes.append(f"it had all but ruled out {counted(row['clipped'], 'step')} that happened")
    for fallback in row["fallbacks"]:
        why = _FALLBACKS.get(fallback["reason"], f"it fell back: {fallback['reason']}")
        notes.append(f"in {counted(fallback['predictions'], 'forecast')}, {why}")
    return [f"{note[0].upper()}{note[1:]}." for note in notes if note]
