"""How many BPMN files `check` takes with no option, against logs of their tasks.

python benchmarks/interchange.py [FOLDER ...]

Each pool gets a log of its tasks, read from the XML without casecast's reader: one case in the
file's order and one in reverse. A file with several pools also gets a log of all its tasks. A file
counts if every one of these gives a verdict on soundness, and a cost, a fitness and a precision or
the proof that no run of the pool can finish.
"""

import sys
from pathlib import Path

from harness import DATA, print_header, print_row
from lxml import etree

import casecast as cc
from casecast.conformance.alignments import Outcome


def task_names(element):
    tasks = (e for e in element.iter("{*}*") if e.tag.lower().endswith("task"))
    return [name for task in tasks if (name := " ".join(task.get("name", "").split()))]


def logs_of(path):
    root = etree.parse(path).getroot()
    called = {call.get("calledElement", "").rpartition(":")[2] for call in root.iter("{*}*")}
    pools = [task_names(p) for p in root.iterfind("{*}process") if p.get("id") not in called]
    for names in dict.fromkeys(map(tuple, [*pools, task_names(root)])):
        if names:
            yield cc.EventLog.from_traces([names, names[::-1]])


def obstacle(path):
    try:
        model = cc.read_model(path)
        for log in logs_of(path):
            result = cc.check(log, model)
            figures = ["sound", "total_cost", "fitness", "precision"]
            if (result.alignments.outcomes == Outcome.UNREACHABLE).all():
                print(f"{path.name}: a pool cannot finish; {result.soundness}")
                figures = ["sound"]
            for figure in figures:
                if getattr(result, figure) is None:
                    return f"no {figure}; {result.soundness}"
    except cc.CasecastError as error:
        return f"refused: {str(error).removeprefix(str(path)).lstrip(',: ')}"
    return None


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:] or [DATA / "formats" / "bpmn"]):
        found = {path.name: obstacle(path) for path in sorted(folder.rglob("*.bpmn"))}
        left = {name: cause for name, cause in found.items() if cause}
        print(f"{folder.name}: {len(found) - len(left)} of {len(found)} files checked\n")
        if left:
            print_header("file", "why not")
            for name, cause in left.items():
                print_row(name, cause)
