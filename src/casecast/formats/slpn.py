"""Ebi's format for stochastic labelled Petri nets."""

import numpy as np

from casecast.errors import UsageError
from casecast.models.stochastic import StochasticNet
from casecast.support.wording import quoted


def write_slpn(model: StochasticNet) -> bytes:
    net = model.net
    lines: list[object] = ["stochastic labelled Petri net", "# number of places", len(net.places)]
    lines += ["# initial marking", *net.initial, "# number of transitions", len(net.transitions)]
    for number, (transition, weight) in enumerate(zip(net.transitions, model.weights, strict=True)):
        label = transition.label
        if label is not None and (not label or "\n" in label or "\r" in label):
            raise UsageError(f"A .slpn file cannot hold the label {quoted(label)}; write .pnml.")
        lines += [f"# transition {number}", "silent" if label is None else f"label {label}"]
        lines += ["# weight", np.format_float_positional(weight, trim="-")]
        for side, arcs in (("input", transition.inputs), ("output", transition.outputs)):
            places = [place for place, tokens in arcs for _ in range(tokens)]
            lines += [f"# number of {side} places", len(places), *places]
    return "".join(f"{line}\n" for line in lines).encode()
