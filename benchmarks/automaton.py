"""The tables and the chart of docs/results.md.

python benchmarks/automaton.py margins|miners|sizes|starts|seconds [--logs receipt,sepsis]

`sizes` and `starts` need ALERGIA from AALpy: pip install aalpy. Every case counts as finished.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from accuracy import FILES, NETWORKS, scores
from harness import PAPER_LOGS, print_header, print_row

import casecast as cc
from casecast.eventlog.splits import fold_split, random_split
from casecast.predictors.automaton import places
from casecast.predictors.automaton.model import NO_ARROW
from casecast.predictors.catalog import METHODS, MINERS

SIZES = (10, 20, 30, 45, 60, 120)
EPSILONS = (1e-9, 1e-4, 0.05, 0.5, 1.0, 1.5)  # of ALERGIA's test; a larger one merges fewer states
CHART = Path(__file__).parents[1] / "docs" / "automaton-sizes.svg"


def through_pnml(automaton):
    with tempfile.TemporaryDirectory() as folder:
        cc.write_model(automaton, path := Path(folder, "net.pnml"))
        return cc.read_model(path)


def margins(logs, results):
    """S / N on three splits, against the best of the six networks."""
    print_header("log", "best network", "bare net", "--control-flow-only", "all rules", "largest")
    for name, log in logs:
        networks = scores({name: log}, NETWORKS, results=results(f"networks-{name}"))
        best, fitted = min(networks.values()), []
        runs = [
            cc.compare(log, "automaton", all_finished=True, control_flow_only=flow).runs
            for flow in (True, False)
        ]
        for repeat in range(3):  # what `discover` finds in that split's training cases
            train = log.take(random_split(len(log), seed=0, repeat=repeat).train)
            net = through_pnml(cc.discover_automaton(train, seed=repeat, control_flow_only=True))
            given = cc.compare(log, [], net=net, repeats=repeat + 1, all_finished=True).runs
            fitted += [run for run in given if (run.method, run.repeat) == ("net", repeat)]
        ours = (np.mean([run.squared_error for run in each]) for each in (fitted, *runs))
        sizes = [run.summary.split(";")[0].split()[::2] for each in runs for run in each]
        largest = "{} places, {} transitions, {} tests".format(*np.array(sizes, int).max(axis=0))
        cells = (f"{each:.4f} ({each / best - 1:+.1%})" for each in ours)
        print_row(name, f"{best:.4f}", *cells, largest)


def miners(logs, results):
    """S / N on one split, against the best other miner that gives a score."""
    print_header("log", "best other miner", "bare net", "--control-flow-only", "all rules")
    others = [name for name in MINERS if name != "automaton"]
    for name, log in logs:
        design = {"repeats": 1, "all_finished": True}
        runs = cc.compare({name: log}, others, results=results(f"miners-{name}"), **design).runs
        best = min((run for run in runs if not run.error), key=lambda run: run.squared_error)
        ours = cc.compare(log, "automaton", **design).runs[0]
        net = ours.predictor.net_
        bare = cc.compare(log, {"bare": lambda _, net=net: net}, **design).runs[0]
        flow = cc.compare(log, "automaton", control_flow_only=True, **design).runs[0]
        size = best.summary.split(" transitions")[0].split()[-1]
        errors = (run.squared_error for run in (bare, flow, ours))
        cells = (f"{each:.4f} ({each / best.squared_error - 1:+.0%})" for each in errors)
        print_row(name, f"{best.squared_error:.4f} (`{best.method}`, {int(size):,})", *cells)


def alergia(log, epsilon):
    """AALpy's states, as targets by activity. State 0 is the start."""
    from aalpy.learning_algs import run_Alergia

    end = len(log.activities)
    traces = np.split(log.codes, log.offsets[1:-1])
    chain = run_Alergia([[-1, *trace.tolist(), end] for trace in traces], "mc", eps=epsilon)
    states = [state for state in chain.states if state.output != end]
    number = {state.state_id: n for n, state in enumerate(states)}
    targets = np.full((len(states), end + 1), NO_ARROW)
    for n, state in enumerate(states):
        for following, _ in state.transitions:
            targets[n, following.output] = number.get(following.state_id, len(states))
    return targets


def with_frequencies(log, targets):
    """ALERGIA's automaton gets the same smoothing and the same rule for missing steps as ours."""
    homes = np.full(len(log.activities), NO_ARROW)
    counts = cc.Automaton.counted_on(log, targets, homes).counts[:, : len(homes)]
    homes = targets[counts.argmax(axis=0), np.arange(len(homes))]
    return cc.Automaton.counted_on(log, targets, homes)


def alergia_curve(log):
    """Ever larger automata, up to the first past 100 states."""
    for epsilon in EPSILONS:
        yield with_frequencies(log, targets := alergia(log, epsilon))
        if len(targets) > 100:
            return


def error(automaton, log):
    log = log.recode(automaton.activities)
    rows, known = log.rows(), len(automaton.activities)
    chances = np.insert(automaton.forecasts, known, 0, axis=1)  # for an unseen activity
    outcome = np.minimum(log.targets(rows), known) + (log.targets(rows) == len(log.activities))
    chances = chances[automaton.locate(log, rows).choice]
    return ((chances**2).sum(axis=1) - 2 * chances[np.arange(len(outcome)), outcome] + 1).mean()


def sizes(logs, results):
    """S / N by the number of places on the first split. Also draws the chart."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    logs = list(logs)
    figure = Figure(figsize=(3.6 * len(logs), 3.4), layout="constrained")
    print_header("log", "model", "places: S / N")
    for (name, log), axes in zip(
        logs, figure.subplots(1, len(logs), squeeze=False)[0], strict=True
    ):
        split = random_split(len(log), seed=0)
        train, test = log.take(split.train), log.take(split.test)
        ruled = [cc.discover_automaton(train, max_places=size) for size in SIZES]
        curves = {
            "ALERGIA (AALpy)": list(alergia_curve(train)),
            "automaton, no rules": [
                cc.Automaton.counted_on(train, each.targets, each.homes) for each in ruled
            ],
            "automaton, all rules": ruled,
        }
        for label, models in curves.items():
            points = sorted({(len(each.targets) + 1, error(each, test)) for each in models})
            print_row(name, label, ", ".join(f"{size}: {score:.4f}" for size, score in points))
            axes.plot(*zip(*points, strict=True), "o-", markersize=4, label=label)
        runs = cc.compare(
            {name: log}, NETWORKS, all_finished=True, results=results(f"networks-{name}")
        ).runs
        best = min(run.squared_error for run in runs if not run.repeat)
        print_row(name, "best network", f"{best:.4f}")
        axes.axhline(best, color="grey", linestyle=":", label="best network")
        title = next((title for title, file in PAPER_LOGS.items() if file == name), name)
        axes.set(title=title, xlabel="places", xscale="log", ylim=(0.8 * best, 1.5 * best))
        axes.set_xticks(ticks := [10, 20, 60, 200], map(str, ticks))
        axes.minorticks_off()
    figure.axes[0].set_ylabel("S / N on test cases")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "casecast"}):
        figure.savefig(CHART, metadata={"Date": None})


def starts(logs, _):
    """S / N on validation cases, when the search starts from last activities or from ALERGIA."""
    print_header("log", "a place per activity", "ALERGIA")
    for name, log in logs:
        log, found = log.take(random_split(len(log), seed=0).train), []
        for fold in range(5 if len(log) < 5_000 else 2):
            split = fold_split(len(log), seed=1, fold=fold, folds=5)
            train, held = log.take(split.train), log.take(split.test)
            search = places._Search(train, np.arange(len(train.activities)), 60, fold)
            candidates = (alergia(train, epsilon) for epsilon in EPSILONS[2::-1])
            merged = next((each for each in candidates if len(each) < 60), None)
            if merged is None:
                continue
            merged = np.where(merged == NO_ARROW, 1, merged)[:, :-1]
            runs = (search.start, np.pad(merged, ((0, 0), (0, 2)), constant_values=1))
            models = (search.automaton(train, *search.run(s, 1, search.work)) for s in runs)
            found.append([error(model, held) for model in models])
        print_row(name, *(f"{each:.4f}" for each in np.mean(found, axis=0)))


def seconds(logs, _):
    """CPU seconds of a fit on the first split, after one that has compiled the code."""
    print_header("log", "automaton", "lstm")
    for name, log in logs:
        train, cells = log.take(random_split(len(log), seed=0).train), []
        for method in ("automaton", "lstm"):
            for _ in range(2):
                start = time.process_time()
                METHODS[method].predictor().fit(train)
            cells.append(f"{time.process_time() - start:.1f}")
        print_row(name, *cells)


def main():
    tables = {table.__name__: table for table in (margins, miners, sizes, starts, seconds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--logs", type=lambda names: names.split(","))
    parser.add_argument("--results", type=Path, help="a folder that keeps other methods' scores")
    options = parser.parse_args()
    names = options.logs or (FILES if options.table == "miners" else PAPER_LOGS.values())
    tables[options.table](
        ((name, cc.read_log(FILES[name])) for name in names),
        lambda name: options.results and options.results / f"{name}.csv",
    )


if __name__ == "__main__":
    main()
