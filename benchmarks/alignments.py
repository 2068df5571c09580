"""Full alignments with moves against r4pm, and fitness with precision against pm4py.

Both sides start from a log in memory whose variants are counted, and use every core.
"""

import argparse
import random
import statistics
import tempfile
from itertools import chain
from pathlib import Path

from harness import DATA, PAPER_LOGS, TIMING, best_of, best_of_limited, print_header, print_row

import casecast as cc
from casecast.conformance.alignments import Outcome
from casecast.models.tree import TAU, Operator, leaf, node

PEER_LIMIT = 20.0


def public_pairs():
    for net in sorted((DATA / "nets").glob("*.pnml")):
        name = net.stem.partition("-")[0]
        logs = [*(DATA / "logs").glob(f"{name}.*"), *(DATA / "nets").glob(f"{name}.xes*")]
        yield net.stem, cc.read_log(logs[0], lifecycle="all"), cc.read_model(net)


def hard_pairs():
    chance = random.Random(0)

    def steps(prefix, count):
        return [f"{prefix}{number}" for number in range(count)]

    def noisy(trace, names, fraction):
        kept = [name for name in trace if chance.random() > fraction]
        for _ in range(round(fraction * len(trace))):
            kept.insert(chance.randrange(len(kept) + 1), chance.choice(names))
        return kept

    def log_of(play, names, cases, fraction):
        return cc.EventLog.from_traces(noisy(play(), names, fraction) for _ in range(cases))

    branches = [steps(f"b{number}.", 2) for number in range(10)]

    def interleaved():
        turns = chance.sample([number for number in range(10) for _ in range(2)], 20)
        return [branches[turn][turns[:at].count(turn)] for at, turn in enumerate(turns)]

    wide = node(Operator.PARALLEL, *(node(Operator.SEQUENCE, *map(leaf, b)) for b in branches))
    yield "wide concurrency", log_of(interleaved, [*chain(*branches)], 60, 0.05), wide

    choices = [steps(f"s{number}.", 3) for number in range(8)]
    body = node(Operator.SEQUENCE, *(node(Operator.CHOICE, *map(leaf, c)) for c in choices))

    def rounds():
        return [chance.choice(options) for options in choices * 60]

    names = [*chain(*choices)]
    yield "long noisy traces", log_of(rounds, names, 100, 0.1), node(Operator.LOOP, body, TAU)

    letters = steps("d", 5)
    words = [[chance.choices(letters, k=6) for _ in range(4)] for _ in range(6)]

    def either(options):
        return node(Operator.CHOICE, *(node(Operator.SEQUENCE, *map(leaf, w)) for w in options))

    def spelled():
        return [letter for options in words for letter in chance.choice(options)]

    duplicates = node(Operator.SEQUENCE, *map(either, words))
    yield "duplicate labels", log_of(spelled, letters, 1000, 0.1), duplicates


def r4pm_job(log_path, net_path):
    import r4pm

    net = r4pm.petri_net.import_pnml(str(net_path))
    variants = r4pm.bindings.log_to_activity_projection(r4pm.import_item("EventLog", str(log_path)))

    def costs():
        results = r4pm.bindings.align_variants(net, variants)
        done = (each for each in results if "Ok" in each["result"])
        return {tuple(each["activities"]): each["result"]["Ok"]["cost"] for each in done}

    return costs


def pm4py_job(log_path, net_path):
    import pm4py

    log = pm4py.read_xes(str(log_path), show_progress_bar=False)
    net = pm4py.read_pnml(str(net_path))
    return lambda: (pm4py.fitness_alignments(log, *net), pm4py.precision_alignments(log, *net))[1]


def by_peer(prepare, log, model, limit):
    """The peer's seconds and result, or None twice past the limit."""
    with tempfile.TemporaryDirectory() as folder:
        log_path, net_path = Path(folder, "log.xes"), Path(folder, "net.pnml")
        cc.write_log(log, log_path)
        cc.write_model(model, net_path)
        return best_of_limited(prepare, log_path, net_path, limit=limit)


def row(job, name, ours, peer, theirs, limit):
    bound, seconds = (">", limit) if theirs is None else ("", theirs)
    figures = f"{bound}{seconds:.3f}", f"{bound}{seconds / ours:.1f}"
    print_row(job, name, f"{ours:.4f}", peer, *figures)


def race(name, log, net):
    """Print a row. Gives the ratio, whether r4pm was stopped, and the traces that both aligned."""
    cc.align(log.take([0]), net)  # loads the compiled code
    ours, aligned = best_of(lambda: cc.align(log, net))
    traces = [tuple(trace) for trace in log.traces()]
    theirs, costs = by_peer(r4pm_job, cc.EventLog.from_traces(traces), net, PEER_LIMIT)
    both = traces
    if costs is not None:
        variant = log.variants.of_case
        optimal = aligned.outcomes[variant] == Outcome.OPTIMAL
        done = [case for case, trace in enumerate(traces) if optimal[case] and trace in costs]
        assert all(aligned.costs[variant[case]] == costs[traces[case]] for case in done), name
        both, failed = [traces[case] for case in done], sum(t not in costs for t in traces)
        if len(both) < len(traces):
            name += f"; cases given up: {aligned.unaligned} by us, {failed} by r4pm"
    row("align", name, ours, "r4pm", theirs, PEER_LIMIT)
    return (theirs or PEER_LIMIT) / ours, theirs is None, both


def time_alignments(pairs, title):
    ratios, on_both, stopped = {}, {}, 0
    for name, log, model in pairs:
        ratios[name], late, both = race(name, log, model.to_net())
        on_both[name], stopped = ratios[name], stopped + late
        if len(both) < len(log):
            common = cc.EventLog.from_traces(both)
            on_both[name] = race(f"{name}, the cases that both align", common, model.to_net())[0]
    least, most = min(ratios, key=ratios.get), max(ratios, key=ratios.get)
    closest = min(on_both, key=on_both.get)
    print(
        f"{title}: geometric mean {statistics.geometric_mean(ratios.values()):.1f} over all"
        f" {len(ratios)} with all their cases, from {ratios[least]:.1f} ({least}) to"
        f" {ratios[most]:.1f} ({most}). On the cases that both align, the costs agree and the"
        f" least ratio is {on_both[closest]:.1f} ({closest})."
        f" r4pm was stopped on {stopped}, each counted as {PEER_LIMIT:g} s."
    )


def time_checks():
    for name, file in PAPER_LOGS.items():
        log = cc.read_log(DATA / "logs" / f"{file}.xes.gz")
        net = cc.discover_inductive(log, noise=0.2).to_net()
        cc.check(log, net).precision  # noqa: B018
        ours, _ = best_of(lambda: ((c := cc.check(log, net)).fitness, c.precision))  # noqa: B023
        limit = max(PEER_LIMIT, 100 * ours)
        theirs, _ = by_peer(pm4py_job, log, net, limit)
        row("fitness and precision", f"{name}, imf20", ours, "pm4py", theirs, limit)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    print_header(*TIMING)
    time_alignments(public_pairs(), "Public pairs")
    time_alignments(hard_pairs(), "Hard pairs")
    time_checks()
