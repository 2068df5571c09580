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
# What each command calls by default. It is worth compiling on the other cores.
USUAL = [
    ["discover", "log.csv", "-o", "net.pnml"],
    ["check", "log.csv", "net.pnml"],
    ["train", "log.csv", RULE, "-o", "model"],
    ["predict", "model", "log.csv", "--all-cases", RISK, "--remaining-time"],
    ["backtest", "log.csv", RULE, RISK, "--mornings=1"],
    ["compare", "log.csv", "--repeats=1", "--methods=imf20,flower,automaton,context,auto"],
]
ALIKE = {"compare": ["demo"], "predict": ["serve"]}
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
    cc.write_log(cc.EventLog.from_traces(["a", "aba", "ababa"]), "loops.csv")
    Path("labels.txt").write_text("Pay/A-VO rent/BO-VO")
    commands: dict[str, dict[str, int]] = {}
    for arguments in USUAL + OTHERS:
        for place, call in enumerate(calls_of(arguments)):
            names = [arguments[0], *ALIKE.get(arguments[0], ())] * (arguments in USUAL)
            commands.setdefault(call, {}).update(dict.fromkeys(names, place))
    for call in sorted(commands):
        print(json.dumps(json.loads(call) | {"commands": commands[call]}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main()
