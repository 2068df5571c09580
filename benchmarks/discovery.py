"""Discovery beside pm4py and Ebi.

The argument `known` runs ETM on known trees instead, and `sparse` logs of many rare activities.

Each miner starts from its library's own log in memory, with nothing derived from it yet.
"""

import contextlib
import io
import sys
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np
from harness import DATA, PAPER_LOGS, TIMING, best_of, best_of_limited, print_header, print_row

import casecast as cc
from casecast.conformance.checking import check
from casecast.models.tree import Operator, leaf, node
from casecast.predictors.catalog import MINERS

ILP_LIMIT = 10  # seconds for pm4py


def read(name):
    return cc.read_log(DATA / "logs" / f"{PAPER_LOGS[name]}.xes.gz")


def ours(miner, log):
    discover = MINERS[miner].load()
    discover(log)  # loads the compiled code
    return lambda: discover(replace(log))  # a copy has no cached variants


def pm4py_jobs(log):
    """Per miner, a job on a data frame and a job on pm4py's own log."""
    import pandas as pd

    with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
        import pm4py
    frame = pd.DataFrame(
        {
            "case:concept:name": np.repeat(np.arange(len(log)), log.lengths).astype(str),
            "concept:name": np.array(log.activities)[log.codes],
            "time:timestamp": pd.to_datetime(np.arange(len(log.codes)), unit="s", utc=True),
        }
    )
    miners = {
        "im": pm4py.discover_process_tree_inductive,
        "imf20": partial(pm4py.discover_process_tree_inductive, noise_threshold=0.2),
        "heuristics": partial(pm4py.discover_petri_net_heuristics, dependency_threshold=0.9),
        "split": pm4py.discover_bpmn_split_miner,
        "ilp": pm4py.discover_petri_net_ilp,
    }
    forms = frame, pm4py.convert_to_event_log(frame)
    return {name: [partial(miner, form) for form in forms] for name, miner in miners.items()}


def pm4py_ilp(name):
    sys.stderr = io.StringIO()  # its progress bar would break the table
    job = pm4py_jobs(read(name))["ilp"][0]
    return lambda: len(job()[0].places)


def ebi_jobs(log):
    """Ebi gets the variants already counted, in its own text format: its quickest input."""
    import ebi

    lines = ["finite stochastic language", len(log.variants)]
    for variant, count in enumerate(log.variants.counts):
        trace = [log.activities[code] for code in log.variants.trace(variant)]
        lines += [f"{count}/{len(log)}", len(trace), *trace]
    text = "".join(f"{line}\n" for line in lines)
    return {
        "im": partial(ebi.discover_non_stochastic_inductive_miner, text),
        "imf20": partial(ebi.discover_non_stochastic_inductive_miner_infrequent, text, "1/5"),
    }


def quickest(on_frame, on_log):
    """The form of pm4py's input matters only for jobs that are short."""
    seconds = best_of(on_frame, patience=0.3)[0]
    return seconds if seconds > 2 else min(seconds, best_of(on_log, patience=0.3)[0])


def peers():
    print_header(*TIMING)
    for name in PAPER_LOGS:
        log = read(name)
        python, rust = pm4py_jobs(log), ebi_jobs(log)
        for miner, jobs in python.items():
            own = best_of(ours(miner, log), runs=20, patience=0.5)[0]
            if miner == "ilp":
                times = {"pm4py": best_of_limited(pm4py_ilp, name, limit=ILP_LIMIT)[0]}
            else:
                times = {"pm4py": quickest(*jobs)}
            if miner in rust:
                times["Ebi"] = best_of(rust[miner], patience=0.3)[0]
            for peer, seconds in times.items():
                bound, seconds = ("", seconds) if seconds else ("> ", ILP_LIMIT)
                ratio = f"{bound}{seconds / own:.1f}"
                print_row(miner, name, f"{own:.4f}", peer, f"{bound}{seconds:.4f}", ratio)


def random_tree(random, labels):
    if len(labels) == 1:
        return leaf(labels[0])
    middle = random.randrange(1, len(labels))
    parts = [random_tree(random, part) for part in (labels[:middle], labels[middle:])]
    usual = Operator.SEQUENCE, Operator.CHOICE
    return node(random.choice((*usual, *usual, Operator.PARALLEL, Operator.LOOP)), *parts)


def play(tree, random):
    if tree.operator is None:
        return [tree.label]
    if tree.operator is Operator.CHOICE:
        return play(random.choice(tree.children), random)
    first, second = tree.children
    trace = play(first, random)
    if tree.operator is Operator.LOOP:
        while random.random() < 0.3:
            trace += play(second, random) + play(first, random)
        return trace
    other = play(second, random)
    if tree.operator is Operator.SEQUENCE:
        return trace + other
    steps = range(len(trace + other))
    return [random.choice([side for side in (trace, other) if side]).pop(0) for _ in steps]


def known():
    """ETM on 500 cases each of 20 random trees with four to six activities."""
    print_header("tree", "its own precision", "ETM's fitness", "ETM's precision")
    for seed in range(200, 220):
        random = Random(seed)
        tree = random_tree(random, "abcdef"[: 4 + seed % 3])
        log = cc.EventLog.from_traces(play(tree, random) for _ in range(500))
        own, found = check(log, tree), check(log, cc.discover_evolutionary(log))
        print_row(tree, *(f"{x:.3f}" for x in (own.precision, found.fitness, found.precision)))


def sparse():
    """Each activity is in one case in order, and half of the cases draw five at random.

    From 1,000 activities on, Inductive Miner reaches its budget.
    """
    miners = "imf20", "heuristics", "split", "ilp"
    print_header("activities", "events", *(f"{miner} s" for miner in miners))
    for size in (500, 1_000, 2_000, 4_000):
        random, names = Random(0), [f"Step {number}" for number in range(size)]
        middles = [names[start : start + 5] for start in range(0, size, 5)]
        middles += [random.sample(names, 5) for _ in middles]
        log = cc.EventLog.from_traces(["Open", *middle, "Close"] for middle in middles)
        print_row(size, len(log.codes), *(f"{best_of(ours(m, log))[0]:.2f}" for m in miners))


if __name__ == "__main__":
    {"known": known, "sparse": sparse, "": peers}["".join(sys.argv[1:])]()
