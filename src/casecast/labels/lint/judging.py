"""Running the rules over the elements of models, each label in its language."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from casecast.labels.canonical import Normalizer
from casecast.labels.german.parsing import parse_german
from casecast.labels.languages import find_german, is_foreign, language_for
from casecast.labels.lint.consistency import Forms, usual_wordings
from casecast.labels.lint.german import GermanChecker
from casecast.labels.lint.glossary import with_glossary
from casecast.labels.lint.results import RULES, Finding
from casecast.labels.lint.rules import UNSURE, RuleChecker, Violation
from casecast.labels.lint.settings import LintSettings
from casecast.labels.parsed import ParsedLabel
from casecast.labels.rewriting.rewording import Rewording, Rewriter
from casecast.labels.sources import Document, Kind, Node
from casecast.labels.tagging.parsing import ParseCache, tag_labels
from casecast.labels.tagging.tagger import Tagger
from casecast.labels.words import spaced


class Verdict(NamedTuple):
    """What is known of an element from its own model alone."""

    parsed: ParsedLabel | None
    style: str | None
    """An activity's style, if that is sure."""
    reworded: Rewording
    violations: list[Violation]
    is_foreign: bool = False
    """Neither English nor German."""

    @property
    def is_german(self) -> bool:
        return self.parsed is not None and self.parsed.language == "de"


class Element(NamedTuple):
    document: Document
    node: Node
    verdict: Verdict
    violations: list[Violation]
    """The verdict's, and those of the rules that compare labels."""

    def finding(self, violation: Violation, settings: LintSettings) -> Finding:
        node, (rule, *advice) = self.node, violation
        place = str(self.document.path), node.line, node.model, node.id, node.kind.value
        verdict = rule, settings.severity(violation.rule), RULES[violation.rule].reason
        return Finding._make((*place, node.label, *verdict, *advice))


class Judge:
    """It remembers its verdicts, so that a second call judges only the models that have changed."""

    def __init__(self, settings: LintSettings, tagger: Tagger) -> None:
        self._settings, self._language = settings, language_for(tagger, settings.language)
        glossary = settings.glossary
        self._tagger = with_glossary(tagger, glossary)
        self._checker = RuleChecker(self._tagger.lexicon, glossary)
        self._normalizer = Normalizer(self._tagger.lexicon, glossary.preferred)
        self._parses = ParseCache(self._tagger)
        self._rewriter = Rewriter(self._parses, glossary.names, glossary.verbs)
        self._known: dict[tuple[Node, ...], list[Verdict]] = {}
        self._forms: Forms = {}
        self._broken_rules = cache(self._find_broken_rules)

    def elements(
        self, documents: Sequence[Document], context: Sequence[Document] = ()
    ) -> list[Element]:
        """Each element of the documents, in order. Those of `context` only count as wordings."""
        places = [(document, node) for document in documents for node in document.nodes]
        count = len(places)
        places += [(document, node) for document in context for node in document.activities]
        verdicts = self._verdicts(places)

        sure = {at: own.parsed for at, own in enumerate(verdicts) if own.style and own.parsed}
        settled = [at >= count for at in sure]
        wordings = usual_wordings(list(sure.values()), self._normalizer, settled, self._forms)
        usual = dict(zip(sure, wordings, strict=True))
        # One rule must not recommend a wording that another rejects.
        instead = {
            spaced(parsed.label): spaced(new)
            for at, parsed in sure.items()
            if (new := verdicts[at].reworded.label) and self._settings.is_on("not-verb-object")
        }

        elements, first_uses = [], dict[tuple[Path, str, Kind, str], Node]()
        for at, (document, node) in enumerate(places[:count]):
            violations = list(verdicts[at].violations)
            if wording := usual.get(at):
                advice = f'Keep to one wording; the usual one is "{wording}".'
                if wording in instead:
                    advice = f'"{wording}" is the same step; write "{instead[wording]}" for both.'
                violations.append(Violation("same-step", advice, instead.get(wording, wording)))
            name = document.path, node.model, node.kind, spaced(node.label).lower()
            if node.label and (first := first_uses.setdefault(name, node)) is not node:
                which = "the one" if first.id in ("", first.label) else first.id
                advice = f"Tell it apart from {which} on line {first.line}."
                violations.append(Violation("duplicate-name", advice))
            elements.append(Element(document, node, verdicts[at], violations))
        return elements

    def _verdicts(self, places: Sequence[tuple[Document, Node]]) -> list[Verdict]:
        members = defaultdict(list)
        for document, node in places:
            members[document.path, node.model].append(node)
        models = {name: tuple(nodes) for name, nodes in members.items()}
        new = [model for model in dict.fromkeys(models.values()) if model not in self._known]
        nodes = [node for model in new for node in model]
        model_of = [number for number, model in enumerate(new) for _ in model]
        german = self._german(nodes, model_of)
        others = [at for at in range(len(nodes)) if at not in german]
        english = iter(self._english([nodes[at] for at in others], [model_of[at] for at in others]))
        judged = (german.get(at) or next(english) for at in range(len(nodes)))
        self._known |= {model: list(islice(judged, len(model))) for model in new}
        unused = {name: iter(self._known[model]) for name, model in models.items()}
        return [next(unused[document.path, node.model]) for document, node in places]

    def _english(self, nodes: Sequence[Node], model_of: Sequence[int]) -> list[Verdict]:
        tasks = [at for at, node in enumerate(nodes) if node.label and node.kind is Kind.ACTIVITY]
        groups = [model_of[at] for at in tasks]
        activities = tag_labels([nodes[at].label for at in tasks], groups, self._tagger)
        rewordings = self._without_flaws(activities, self._rewriter.reword(activities, groups))
        read = dict(zip(tasks, zip(activities, rewordings, strict=True), strict=True))
        # An event is read alone: one that is worded like a task must not hide among the others.
        events = (node.label for node in nodes if node.label and node.kind is not Kind.ACTIVITY)
        alone = self._parses.alone(events)
        verdicts = []
        for at, node in enumerate(nodes):
            parsed, new = read.get(at) or (alone.get(node.label), Rewording(None))
            # A team's own tagger may be for another language.
            may_be_foreign = at in read and self._language == "auto"
            if may_be_foreign and is_foreign(node.label, self._tagger.lexicon):
                new = Rewording(None, "it is not English")
                verdicts.append(Verdict(parsed, None, new, [UNSURE], is_foreign=True))
                continue
            style = self._checker.style(parsed) if parsed and at in read else None
            violations = list(self._checker.violations(node, parsed, new))
            verdicts.append(Verdict(parsed, style, new, violations))
        return verdicts

    def _german(self, nodes: Sequence[Node], model_of: Sequence[int]) -> dict[int, Verdict]:
        """The elements with a German label, by their place."""
        named = tuple(at for at, node in enumerate(nodes) if node.label)
        tasks = tuple(at for at in named if nodes[at].kind is Kind.ACTIVITY)
        is_german: dict[int, bool] = {}
        # `fix` sees only the activities, so nothing else may settle their language.
        for own in dict.fromkeys((named, tasks)):
            labels, groups = [nodes[at].label for at in own], [model_of[at] for at in own]
            is_german.update(zip(own, find_german(labels, groups, self._language), strict=True))
        if not (places := [at for at in named if is_german[at]]):
            return {}
        glossary, verdicts = self._settings.glossary, {}
        checker = GermanChecker(glossary)
        parses = parse_german((nodes[at].label for at in places), glossary.verbs, glossary.names)
        for at, parsed in zip(places, parses, strict=True):
            violations = list(checker.violations(nodes[at], parsed))
            style = checker.style(parsed) if nodes[at].kind is Kind.ACTIVITY else None
            new = next((own.replacement for own in violations if own.replacement), None)
            verdicts[at] = Verdict(parsed, style, Rewording(new), violations)
        return verdicts

    def _without_flaws(self, labels: list[ParsedLabel], drafts: list[Rewording]) -> list[Rewording]:
        """ "Process order" is no fix for "Order processing": it would be the next finding."""
        alone = self._parses.alone(new.label for new in drafts if new.label)
        for at, (parsed, new) in enumerate(zip(labels, drafts, strict=True)):
            if new.label:
                before, after = self._broken_rules(parsed), self._broken_rules(alone[new.label])
                flaws = (after - before) | (before & {"vague-verb"}) | (after & {"not-verb-object"})
                if flaws:
                    drafts[at] = Rewording(None, f"the new wording would break {min(flaws)}")
        return drafts

    def _find_broken_rules(self, parsed: ParsedLabel) -> set[str]:
        node = Node("", "", parsed.label, None)
        rules = {own.rule for own in self._checker.violations(node, parsed, Rewording(None))}
        return set(filter(self._settings.is_on, rules - {"unsure"}))
