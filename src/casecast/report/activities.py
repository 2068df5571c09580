"""A log's activities, with what their labels say and what is wrong with them."""

from collections import defaultdict
from typing import Any

from casecast.eventlog.log import EventLog
from casecast.exploration.counts import activity_counts
from casecast.labels.lint.linter import lint_names
from casecast.labels.parsing import parse_labels


def activity_rows(log: EventLog) -> list[dict[str, Any]]:
    """Commonest first."""
    counts = activity_counts(log).sort("cases", "events", descending=True, maintain_order=True)
    parsed = dict(zip(log.activities, parse_labels(log.activities), strict=True))
    findings = defaultdict(list)
    for finding in lint_names(log.activities, strict=True).findings:
        findings[finding.label].append(finding)
    return [
        {
            "parsed": parsed[name],
            "fraction": cases / len(log),
            "events": events,
            "findings": [f for f in findings[name.strip()] if f.rule != "unsure"],
            "unsure": any(f.rule == "unsure" for f in findings[name.strip()]),
        }
        for name, cases, events in counts["activity", "cases", "events"].rows()
    ]
