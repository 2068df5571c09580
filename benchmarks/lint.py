"""The speed of `labels lint`, `fix` and `merge`. No peer checks how labels are worded."""

import subprocess
import sys
from functools import partial

from harness import DATA, TIMING, best_of, print_header, print_row

import casecast
from casecast.labels.lint.fixing import fix_labels
from casecast.labels.lint.linter import lint_labels
from casecast.labels.merging.proposals import propose_merges

SAP = DATA / "collections" / "sap-reference-model.epml"


def command(*arguments):
    done = subprocess.run([sys.executable, "-m", "casecast", *arguments], capture_output=True)
    assert done.returncode in (0, 1) and done.stdout, done.stderr


def main():
    model = DATA / "formats" / "bpmn" / "reference-C.1.0.bpmn"
    log = casecast.read_log(DATA / "logs" / "bpic2015_1.xes.gz", activity="activityNameEN")
    print_header(*TIMING)
    for job, source, work in (
        ("`casecast labels lint`", "one BPMN model", partial(command, "labels", "lint", model)),
        ("`lint_labels`", "604 SAP models", partial(lint_labels, SAP)),
        ("`fix_labels`", "604 SAP models", partial(fix_labels, SAP)),
        ("`propose_merges`", "BPIC 2015 (1), 289 activities", partial(propose_merges, log)),
    ):
        print_row(job, source, f"{best_of(work, patience=4)[0]:.2f}", "none", "-", "-")


if __name__ == "__main__":
    main()
