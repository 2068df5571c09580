"""The page of `labels lint`."""

from collections import Counter
from collections.abc import Sequence

from casecast.labels.lint.results import RULES, SEVERITIES, LintResult
from casecast.report.page import write_page
from casecast.support.files import StrPath

MAX_LISTED_FINDINGS = 5_000


def write_lint_report(
    result: LintResult, path: StrPath, *, command: Sequence[str] | None = None
) -> None:
    """Write the findings, their rules and each collection's styles as one offline page."""
    listed = result.findings[:MAX_LISTED_FINDINGS]
    # Editors give the model of every file the same name, such as "Process_1".
    files = Counter(model for model, _ in {(finding.model, finding.file) for finding in listed})
    write_page(
        "lint.html",
        path,
        command=command,
        result=result,
        rules=RULES,
        severities=SEVERITIES,
        counts=sorted(result.rule_counts.items(), key=lambda pair: -pair[1]),
        listed=listed,
        reused={model for model, count in files.items() if model and count > 1},
    )
