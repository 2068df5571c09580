"""A log's activities, with what their labels say and what is wrong with them."""

from collections import defaultdict
from typing import Any

import numpy as np

from casecast.eventlog.log import EventLog
from casecast.labels.lint.linter import lint_names
from casecast.labels.tagging.parsing import parse_labels


def activity_rows(log: EventLog) -> list[dict[str, Any]]:
    """Commonest first."""
    size, variants = len(log.activities), log.variants
    variant = np.repeat(np.arange(len(variants)), variants.lengths)
    variant, code = np.divmod(np.unique(variant * size + variants.codes), size)
    cases = np.bincount(code, variants.counts[variant], size)
    events = np.bincount(log.codes, minlength=size)
    parsed, findings = parse_labels(log.activities), defaultdict(list)
    for finding in lint_names(log.activities, strict=True).findings:
        findings[finding.label].append(finding)
    return [
        {
            "parsed": parsed[code],
            "fraction": float(cases[code] / len(log)),
            "events": int(events[code]),
            "findings": [f for f in findings[parsed[code].label.strip()] if f.rule != "unsure"],
            "unsure": any(f.rule == "unsure" for f in findings[parsed[code].label.strip()]),
        }
        for code in np.lexsort((-events, -cases))
    ]
