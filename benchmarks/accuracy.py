"""The accuracy tables of docs/results.md.

python benchmarks/accuracy.py margins|logs|folds [--logs receipt,sepsis]
"""

import argparse

from harness import DATA, PAPER_LOGS, print_header, print_row

import casecast as cc

NETWORKS = ("rnn", "lstm", "gru", "rnn3", "lstm3", "gru3")
SINGLE = ("akom", "gru", "context", "boosted")
FILES = {path.name.split(".")[0]: path for path in sorted((DATA / "logs").glob("*.gz"))}


def scores(log, methods, measure="squared_error", **design):
    """Per method, the mean over the splits."""
    runs = cc.compare(log, list(methods), all_finished=True, **design).runs
    if failed := [f"{run.method}: {run.error}" for run in runs if run.error]:
        raise SystemExit("\n".join(failed))
    values = {
        name: [getattr(run, measure) for run in runs if run.method == name] for name in methods
    }
    return {name: sum(each) / len(each) for name, each in values.items()}


def margins(logs):
    """S / N on three splits, against the best of the six networks."""
    print_header("log", "best network", "auto", "auto --control-flow-only", "context")
    for name, log in logs:
        score = scores(log, (*NETWORKS, "auto", "context"))
        flow = scores(log, ["auto"], control_flow_only=True)["auto"]
        best = min(NETWORKS, key=score.get)
        ours = score["auto"], flow, score["context"]
        cells = (f"{each:.4f} ({each / score[best] - 1:+.1%})" for each in ours)
        print_row(name, f"{score[best]:.4f} (`{best}`)", *cells)


def every_log(logs):
    """S / N on one split: `auto` against the best single method."""
    print_header("log", *SINGLE, "auto", "against the best")
    for name, log in logs:
        score = scores(log, (*SINGLE, "auto"), repeats=1)
        gap = score["auto"] / min(map(score.get, SINGLE)) - 1
        print_row(name, *(f"{each:.4f}" for each in score.values()), f"{gap:+.1%}")


def folds(logs):
    """How often the next step was the likeliest forecast, over five folds."""
    methods = ("akom", "context", "auto")
    print_header("log", *methods)
    for name, log in logs:
        accuracy = scores(log, methods, "accuracy", folds=5)
        print_row(name, *(f"{each:.1%}" for each in accuracy.values()))


TABLES = {
    "margins": (margins, [*PAPER_LOGS.values()]),
    "logs": (every_log, [*FILES]),
    "folds": (folds, [*PAPER_LOGS.values(), "helpdesk"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--logs", type=lambda names: names.split(","))
    options = parser.parse_args()
    table, names = TABLES[options.table]
    table((name, cc.read_log(FILES[name])) for name in options.logs or names)


if __name__ == "__main__":
    main()
