"""The rules' names, and what linting finds."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from casecast.errors import UsageError
from casecast.labels.sources import Problem
from casecast.support.display import Tabular
from casecast.support.wording import listed

if TYPE_CHECKING:
    import polars as pl

SEVERITIES = ("info", "warning", "error")
THRESHOLDS = (*SEVERITIES, "never")


class Rule(NamedTuple):
    severity: str
    reason: str
    help: str


RULES = {
    "not-judged": Rule(
        "warning",
        "Most labels cannot be judged; the rules are for English and German.",
        "Word the labels in English or German, or exclude the file.",
    ),
    "no-name": Rule(
        "error",
        "The element has no name, so readers must guess what it stands for.",
        "Name the element, or each branch of a decision.",
    ),
    "not-verb-object": Rule(
        "warning",
        "An activity is easiest to read as a verb and its object.",
        'Write "Create invoice" for "Creation of invoice".',
    ),
    "no-action": Rule(
        "warning",
        "The label does not say what is done.",
        'Write "Check customer data" for "Customer data".',
    ),
    "no-object": Rule(
        "warning",
        "The label does not say what the action is done to.",
        'Write "Approve order" for "Approve".',
    ),
    "vague-verb": Rule(
        "warning",
        "The verb could stand for any work.",
        'Write "Answer complaint" for "Handle complaint".',
    ),
    "two-actions": Rule(
        "warning",
        "Two actions in one task hide their order and who does each.",
        "Make a task of each action.",
    ),
    "same-step": Rule(
        "warning",
        "The same step is worded differently elsewhere.",
        "Keep to one wording in all models.",
    ),
    "event-not-state": Rule(
        "warning",
        "An event is something that has happened, not work to do.",
        'Write "Invoice sent" for "Send invoice".',
    ),
    "decision-not-question": Rule(
        "warning",
        "Neither a question nor its branches say what is decided.",
        'Ask a question, as in "Order complete?", or name each branch.',
    ),
    "glossary": Rule(
        "warning", "The glossary has another term for this.", "Use the glossary's term."
    ),
    "typo": Rule(
        "warning",
        "A word seems to be misspelt.",
        "Correct the word, or add it to the glossary's verbs or names.",
    ),
    "placeholder": Rule(
        "warning",
        "The name is an editor's default or a note to fill it in.",
        'Replace a name such as "Task 29" by what happens there.',
    ),
    "duplicate-name": Rule(
        "off",
        "Two elements of one model have the same name.",
        "Say in each name what sets the element apart.",
    ),
    "unnamed-boundary-event": Rule(
        "off",
        "Readers must guess what interrupts the activity.",
        'Name the event after its trigger, as in "After 2 days".',
    ),
    "unsure": Rule(
        "info",
        "The label's reading is unsure, so its wording was not judged.",
        "Check the spelling, or word it more plainly.",
    ),
}


class Finding(NamedTuple):
    file: str
    line: int | None
    """None in a log."""
    model: str
    id: str
    kind: str
    label: str
    rule: str
    severity: str
    reason: str
    suggestion: str
    """A better label, or a sentence of advice."""
    replacement: str | None
    """The better label, if there is one."""
    safe: bool = False
    """Whether `fix` writes the better label unasked."""


class StyleMix(NamedTuple):
    """The named activities of one collection: a folder, or a file of several models or labels."""

    name: str
    models: int
    labels: int
    styles: dict[str, int]
    unsure: int
    """Labels that are in none of the styles' counts."""


@dataclass(frozen=True)
class LintResult(Tabular):
    findings: list[Finding]
    """In the files' order, without those that are waived or in the baseline."""
    collections: list[StyleMix]
    files: list[str]
    problems: list[Problem]
    skipped: list[Problem]
    unsure: int
    waived: int
    in_baseline: int
    unused_waivers: list[str]

    @property
    def rule_counts(self) -> dict[str, int]:
        counts = Counter(finding.rule for finding in self.findings)
        return {rule: counts[rule] for rule in RULES if counts[rule]}

    def fails(self, threshold: str = "warning") -> bool:
        """Whether a finding is at least this severe."""
        if threshold not in THRESHOLDS:
            raise UsageError(
                f"`threshold` cannot be {threshold!r}; choose from {listed(THRESHOLDS)}."
            )
        failing = THRESHOLDS[THRESHOLDS.index(threshold) :]
        return any(finding.severity in failing for finding in self.findings)

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        types = {"line": pl.Int64, "safe": pl.Boolean}
        schema = {name: types.get(name, pl.String) for name in Finding._fields}
        return pl.DataFrame(self.findings, schema, orient="row")
