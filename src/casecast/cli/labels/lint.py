"""`casecast labels lint`."""

import sys
from contextlib import nullcontext, redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from casecast.cli.labels.reading import element, one_line, report_problems
from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import note, print_json, print_table, printable
from casecast.cli.parameters import Config, LabelLanguage, Report, TaggerName
from casecast.errors import UsageError
from casecast.labels.lint.baseline import write_baseline
from casecast.labels.lint.linter import lint_collection
from casecast.labels.lint.results import RULES, Finding, LintResult
from casecast.labels.lint.sarif import to_sarif
from casecast.labels.lint.settings import as_settings, find_settings
from casecast.labels.sources import read_collection
from casecast.labels.tagging.storage import load_tagger
from casecast.labels.tags import STYLES
from casecast.labels.words import spaced
from casecast.support.files import check_output
from casecast.support.wording import as_flags, counted

FINDINGS = 1


def lint(
    *paths: Path,
    config: Config = None,
    fail_on: Literal["info", "warning", "error", "never"] | None = None,
    baseline: Path | None = None,
    update_baseline: bool = False,
    compare_with: Path | None = None,
    strict: bool = False,
    tagger: TaggerName = "default",
    language: LabelLanguage = None,
    json: bool = False,
    sarif: bool = False,
    report: Report = None,
    reading: ReadOptions = DEFAULT_READING,
) -> int:
    """Check the labels of models and logs against naming rules.

    Args:
        paths: BPMN, EPML, Signavio JSON, PNML and PTML models, logs, .txt lists of labels, or
            folders.
        fail_on: Exit with 1 if a finding is this severe or more; by default warning.
        baseline: Leave out the findings in this file, so that only new ones fail.
        update_baseline: Write today's findings to the baseline.
        compare_with: Also compare wordings with the models in this folder, without checking those.
        strict: Also list the labels that are too unsure to judge.
        json: Print a JSON object for each finding.
        sarif: Print the findings as SARIF 2.1.0.
    """
    if not paths:
        raise UsageError("Give a model, a log, a .txt file of labels or a folder.")
    if json and sarif:
        raise UsageError("--json and --sarif both print the findings; choose one.")
    settings = as_settings(find_settings(config), language)
    baseline = baseline or settings.baseline
    if update_baseline:
        if baseline is None:
            raise UsageError("--update-baseline needs a file; add --baseline FILE.")
        check_output(baseline, *paths, *reading.inputs)
    if report:
        from casecast.report.page import check_report

        check_report(report, *paths, *reading.inputs, *filter(None, (baseline, config)))

    read_log = partial(reading.read, named=True)
    collection = read_collection(paths, read_log, reading.encoding, excluded=settings.excludes)
    for problems in (collection.problems, collection.skipped):  # SARIF and the page show them too
        problems[:] = [problem._replace(message=as_flags(problem.message)) for problem in problems]
    accepted = None if update_baseline else baseline
    result = lint_collection(
        collection,
        settings,
        load_tagger(tagger),
        accepted,
        strict=strict,
        compare_with=compare_with,
    )
    if update_baseline and baseline:
        write_baseline(result.findings, [*result.files, *filter(Path.is_dir, paths)], baseline)
        note(f"Accepted {counted(len(result.findings), 'finding')} in {baseline}.")
        result = replace(result, findings=[], in_baseline=len(result.findings))
    if report:
        from casecast.report.lint_page import write_lint_report

        write_lint_report(result, report, command=sys.argv[1:])

    if sarif:
        print_json(to_sarif(result))
    for finding in () if sarif else result.findings:
        if json:
            print_json(finding._asdict())
        else:
            print(_line(finding))
    if result.files:
        with redirect_stdout(sys.stderr) if json or sarif else nullcontext():
            _print_summary(result, strict=strict)
    if result.files and not (result.findings or any(mix.labels for mix in result.collections)):
        note("There are no named activities to check.")
    for waiver in result.unused_waivers:
        note(f"This waiver matches no finding: {waiver}")
    failed = FINDINGS if result.fails(fail_on or settings.fail_on) else 0
    return report_problems(result.problems, result.skipped) or failed


def _line(finding: Finding) -> str:
    place = printable(finding.file) + (f":{finding.line}" if finding.line else "")
    subject = f'"{one_line(finding.label)}"' if finding.label else finding.kind
    if where := element(finding.model, finding.id, finding.label):
        subject += f" ({where})"
    is_label = finding.suggestion == spaced(finding.replacement)
    advice = f'Write "{finding.suggestion}".' if is_label else finding.suggestion
    if finding.kind == "file":
        return f"{place}: {finding.severity} {finding.rule}: {advice}"
    if is_label and not finding.safe:
        advice = f'Write "{finding.suggestion}", if that says the same.'
    return f"{place}: {finding.severity} {finding.rule}: {subject}. {printable(advice)}"


def _print_summary(result: LintResult, *, strict: bool) -> None:
    if counts := result.rule_counts:
        print()
        rows = [(rule, f"{count:,}", RULES[rule].reason) for rule, count in counts.items()]
        print_table(("rule", "findings", "reason"), rows, align="<><")
        print()
    if mixes := [mix for mix in result.collections if mix.labels]:
        print_table(
            ("collection", "models", "activities", *STYLES, "unsure"),
            (
                [mix.name, f"{mix.models:,}", f"{mix.labels:,}"]
                + [f"{count / mix.labels:.0%}" for count in (*mix.styles.values(), mix.unsure)]
                for mix in mixes
            ),
            align="<" + ">" * (len(STYLES) + 3),
        )
        print()
    parts = [f"{counted(len(result.findings), 'finding')} in {counted(len(result.files), 'file')}"]
    if result.in_baseline:
        parts.append(f"{result.in_baseline:,} more in the baseline")
    if result.waived:
        parts.append(f"{result.waived:,} waived")
    if result.unsure:
        parts.append(counted(result.unsure, "unsure label") + (not strict) * " (see --strict)")
    print("; ".join(parts) + ".")
