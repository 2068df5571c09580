"""`casecast labels fix`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from casecast.cli.labels.reading import element, one_line, report_problems
from casecast.cli.output import note, print_json, printable
from casecast.cli.parameters import SHORT_O, Config, TaggerName
from casecast.errors import CasecastError, UsageError
from casecast.labels.lint.fixing import GERMAN, Fix, apply_changes, plan_changes, refuse_log
from casecast.labels.lint.settings import find_settings
from casecast.labels.sources import Problem, read_collection
from casecast.labels.tagging.storage import load_tagger
from casecast.support.files import check_output
from casecast.support.wording import counted


def fix(
    *paths: Path,
    output: Annotated[Path | None, SHORT_O] = None,
    write: bool = False,
    unsafe: bool = False,
    only: list[str] | None = None,
    baseline: Path | None = None,
    ignore_baseline: bool = False,
    strict: bool = False,
    config: Config = None,
    tagger: TaggerName = "default",
    encoding: str | None = None,
    json: bool = False,
) -> int:
    """Reword the activities of models as verb and object. Shows the changes, and writes if asked.

    Args:
        paths: BPMN, EPML, Signavio JSON, PNML and PTML models, .txt lists of labels, or folders.
        output: Write the one file given, with its new labels, here.
        write: Change the files themselves.
        unsafe: Also make the suggested changes, which may alter what a label says.
        only: Change just the activity with this id or label, safe or not. Can be repeated.
        baseline: Leave the labels that have a finding in this file; by default the settings'.
        ignore_baseline: Also change the labels that are in the baseline.
        strict: Also list the labels that stay though they are not verb-object, with the cause.
        encoding: A list's text encoding, if it is not UTF-8.
        json: Print a JSON object for each change.
    """
    if not paths:
        raise UsageError("Give a model, a .txt file of labels or a folder.")
    if output and write:
        raise UsageError("-o writes a copy and --write changes the file itself; choose one.")
    if output:
        if len(paths) > 1 or paths[0].is_dir():
            raise UsageError("-o takes the result of one file; use --write for several.")
        check_output(output, *paths)
    settings, model = find_settings(config), load_tagger(tagger)
    remedy = "write a mapping with `labels merge --verb-object` and pass it to --map"
    refuse = partial(refuse_log, remedy)
    collection = read_collection(
        paths,
        refuse,
        encoding,
        excluded=settings.excludes,
        in_folders=("diagram", "signavio", "list"),
    )
    if ignore_baseline:
        settings, baseline = replace(settings, baseline=None), None
    documents, chosen = collection.documents, only or ()
    plans = plan_changes(documents, settings, model, baseline, unsafe=unsafe, only=chosen)
    changed = left = suggested = german = 0
    for document, changes in zip(documents, plans, strict=True):
        try:
            fixed = apply_changes(document, changes)
            if output or (write and fixed.changes):
                fixed.write(output or fixed.path)
        except CasecastError as error:
            collection.problems.append(Problem(str(document.path), None, str(error)))
            continue
        _print(fixed, strict=strict or bool(only), json=json)
        changed, left = changed + len(fixed.changes), left + len(fixed.left)
        suggested += sum(bool(change.suggestion) for change in fixed.left)
        german += sum(change.obstacle == GERMAN for change in fixed.left)
    if output and not collection.documents and not collection.problems:
        raise UsageError(f"The settings exclude {paths[0]}; nothing was written.")
    if collection.documents:
        summary = f"{'Reworded' if output or write else 'Would reword'} {counted(changed, 'label')}"
        if left:
            summary += f", and {'left' if output or write else 'leave'} {left:,}"
            summary += (not strict) * " (see --strict)"
        hint = " Add --write or -o FILE to save them." if changed and not (output or write) else ""
        note(f"{summary}.{hint}")
        if german:
            note(
                f"Only English is reworded, so {counted(german, 'German label')} stayed;"
                " `labels lint` has suggestions."
            )
        if suggested:
            note(
                f"Read the {counted(suggested, 'suggestion')}, which may change the meaning."
                " Take one with --only ID, or all with --unsafe."
            )
    return report_problems(collection.problems)


def _print(fixed: Fix, *, strict: bool, json: bool) -> None:
    """A diff of labels and not of lines, since many tools write a model as one line."""
    left = [change for change in fixed.left if strict or (change.suggestion and not json)]
    shown = sorted([*fixed.changes, *left], key=lambda change: change.line or 0)
    if shown and not json:
        print(f"--- {printable(fixed.path)}\n+++ {printable(fixed.path)}")
    for change in shown:
        if json:
            print_json({"file": str(fixed.path), **change._asdict()})
            continue
        where = element(change.model, change.id, change.label)
        print(f"@@ line {change.line} @@ {where}".rstrip())
        if change.replacement:
            print(f"-{one_line(change.label)}\n+{one_line(change.replacement)}")
        elif change.suggestion:
            print(f" {one_line(change.label)}  (suggestion: {one_line(change.suggestion)})")
        else:
            print(f" {one_line(change.label)}  (stays: {printable(change.obstacle)})")
