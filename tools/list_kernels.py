"""Print cli/kernels.jsonl: the kernels that the commands call, found by running them.

Run it after adding a kernel or changing the types of one:

    python tools/list_kernels.py > src/casecast/cli/kernels.jsonl
"""

import json
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Any

from numba.core.registry import CPUDispatcher

import casecast as cc
from casecast.cli import run
from casecast.cli.kernels import described
from casecast.support import workers

RULE = "--ends-with=Archive order,Cancel order,Order rejected"
RISK = "--risk-of=Send payment reminder"
MINERS = "heuristics(long_distance=0.9),split,ilp,etm(generations=2)"
METHODS = "--methods=imf20,flower,automaton,context,auto"
# Commands, and a run that calls what they call by default. That is worth compiling on other cores.
USUAL = {
    "discover": ["discover", "log.csv", "-o", "net.pnml"],
    "check": ["check", "log.csv", "net.pnml"],
    "train": ["train", "log.csv", RULE, "-o", "model"],
    "predict serve": ["predict", "model", "log.csv", "--all-cases", RISK, "--remaining-time"],
    "backtest": ["backtest", "log.csv", RULE, RISK, "--mornings=1"],
    "compare demo": ["compare", "log.csv", "--repeats=1", METHODS],
    "demo": ["compare", "demo.csv", "--repeats=1", "--methods=imf20,automaton", "--report=r.html"],
}
OTHERS = [
    ["compare", "log.csv", "--repeats=1", f"--methods={MINERS}"],
    ["discover", "loops.csv", "-o", "loops.pnml"],
    ["discover", "log.csv", "--miner=heuristics", "-o", "unsound.pnml"],
    ["check", "log.csv", "unsound.pnml"],
    ["predict", "model", "log.csv", "--all-cases", "--reasons"],
    ["labels", "train", "labels.txt", "--no-lexicon", "-o", "tagger"],
]


def calls_of(arguments: list[str]) -> list[str]:
    calls: dict[tuple[Any, ...], None] = {}
    call = CPUDispatcher.__call__

    def recorded(kernel: Any, *values: Any) -> Any:
        calls[kernel.py_func, tuple(map(kernel.typeof_pyval, values))] = None
        return call(kernel, *values)

    CPUDispatcher.__call__ = recorded  # type: ignore[method-assign, assignment]
    with redirect_stdout(sys.stderr):
        if run(arguments):
            sys.exit(f"{arguments} failed")
    del CPUDispatcher.__call__
    return [
        json.dumps(
            {"kernel": f"{function.__module__}:{function.__name__}", "types": described(kinds)}
        )
        for function, kinds in calls
    ]


def main() -> None:
    workers._usable_cores = lambda: 1  # so that the calls come in one order
    cc.write_log(cc.simulate_orders(80), "log.csv")
    cc.write_log(cc.simulate_orders(), "demo.csv")  # only its automaton needs the search
    cc.write_log(cc.EventLog.from_traces(["a", "aba", "ababa"]), "loops.csv")
    Path("labels.txt").write_text("Pay/A-VO rent/BO-VO")
    commands: dict[str, dict[str, int]] = {}
    for names, arguments in [*USUAL.items(), *(("", other) for other in OTHERS)]:
        for call in calls_of(arguments):
            places = commands.setdefault(call, {})
            for name in names.split():
                places.setdefault(name, sum(name in others for others in commands.values()))
    for call in sorted(commands):
        print(json.dumps(json.loads(call) | {"commands": commands[call]}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main()
