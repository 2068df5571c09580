"""Finding the activities that are one step under several names."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from casecast.eventlog.log import EventLog
from casecast.formats.logs import LogLike, as_log
from casecast.labels.canonical import (
    LIGHT_VERBS,
    PREPOSITION_OF,
    CanonicalForm,
    Normalizer,
    without_synonyms,
)
from casecast.labels.german.wording import as_object_and_verb
from casecast.labels.languages import Language
from casecast.labels.lint.glossary import with_glossary
from casecast.labels.lint.settings import LintSettings, as_settings
from casecast.labels.merging.neighbours import Neighbours
from casecast.labels.merging.respelling import Respeller
from casecast.labels.parsed import CONFIDENT, ParsedLabel
from casecast.labels.parsing import parse_labels
from casecast.labels.rewriting.rewording import Rewording, Rewriter
from casecast.labels.tagging.parsing import ParseCache
from casecast.labels.tagging.storage import load_tagger
from casecast.labels.tagging.tagger import Tagger
from casecast.support.files import StrPath
from casecast.support.names import names_of

SAME_WORDS = "same action and object"
SAME_PLACE = "like words, same place in the process"
RESPELT = "typo or abbreviation, same place in the process"
REWORDED = "as verb and object"
SUGGESTED = "as verb and object, if that says the same"

_TWO_SENSES = {("apply",), ("appeal",), ("ask",)}  # "Apply discount", "Apply for discount"
_MIN_SIMILARITY = 0.4
_MAX_CANDIDATES = 50  # steps that differ only in their code


class Merge(NamedTuple):
    activity: str
    merge_into: str
    events: int
    reason: str


@dataclass(frozen=True)
class _Activity:
    parsed: ParsedLabel
    canonical: CanonicalForm
    stem_bag: tuple[str, ...]
    directions: dict[str, str]
    stems: tuple[str, ...]
    """Its words in order. Only plurals are undone."""

    @property
    def confident_verbs(self) -> set[str]:
        """The actions, if the label has them as verbs and not as nouns."""
        parsed = self.parsed
        is_verbal = parsed.style == "DES" or (parsed.style == "VO" and bool(parsed.objects))
        is_verbal &= parsed.style_confidence >= CONFIDENT
        return set(without_synonyms(self.canonical).actions) - LIGHT_VERBS if is_verbal else set()

    def swaps(self, other: "_Activity") -> bool:
        """Whether only their order tells the words' roles: "Review schedule", "Schedule review"."""
        return self.stems != other.stems and sorted(self.stems) == sorted(other.stems)

    def is_compatible(self, other: "_Activity") -> bool:
        """Whether two names with one bag of stems can be one step. Word order alone may say no."""
        mine, theirs = self.canonical, other.canonical
        if mine.code and theirs.code and mine.code != theirs.code:
            return False
        if any(other.directions.get(link, word) != word for link, word in self.directions.items()):
            return False  # "from store to shop", "from shop to store"
        verbs = self.confident_verbs, other.confident_verbs
        if all(verbs) and verbs[0].isdisjoint(verbs[1]):
            return False  # "Request payment", "Pay request"
        for order, sentence in ((self, other), (other, self)):
            as_actor = ("by", *order.canonical.rest)
            if order.parsed.style == "VO" and sentence.canonical.rest == as_actor:
                return False  # "Call customer", "Customer calls"
        same_form = (self.parsed.style, mine.actions) == (other.parsed.style, theirs.actions)
        if not same_form or mine.rest == theirs.rest:
            return True
        differences = set(mine.rest) ^ set(theirs.rest)
        if self.parsed.style == "VO" and mine.actions in _TWO_SENSES:
            differences -= set(PREPOSITION_OF.values())
        return bool(differences)


class _Reader:
    """Reads names with a team's glossary and its further `preferred` terms."""

    def __init__(
        self, tagger: Tagger | StrPath, settings: LintSettings, preferred: Mapping[str, str]
    ) -> None:
        self._tagger, self._settings, glossary = load_tagger(tagger), settings, settings.glossary
        team = with_glossary(self._tagger, glossary)
        self.normalizer = Normalizer(team.lexicon, {**glossary.preferred, **preferred})
        self.rewriter = Rewriter(ParseCache(team), glossary.names, glossary.verbs)

    def read(self, labels: Iterable[str], language: Language | None = None) -> list[_Activity]:
        settings = as_settings(self._settings, language)
        parses = parse_labels(labels, tagger=self._tagger, settings=settings)
        return list(map(self._activity, parses))

    def _activity(self, parsed: ParsedLabel) -> _Activity:
        normalizer, canonical = self.normalizer, self.normalizer.canonical(parsed)
        stem_bag, directions = normalizer.stem_bag(parsed), normalizer.directions(canonical)
        words = (word.text.lower() for word in parsed.words if word.role not in ("code", "symbol"))
        stems = tuple(normalizer.singular(word) for word in words if word != "the")
        return _Activity(parsed, canonical, stem_bag, directions, stems)


class _Steps:
    """Sorts a log's activities into steps. A step is a list of them, the most frequent first."""

    def __init__(self, log: EventLog, names: list[_Activity], meanings: dict[int, list[int]]):
        stem_bags: dict[tuple[str, ...], int] = {}
        classes = [stem_bags.setdefault(name.stem_bag, len(stem_bags)) for name in names]
        for at, others in meanings.items():
            classes[at] = classes[others[0]]
        self._names, self._neighbours = names, Neighbours(log, classes)
        self.counts = counts = self._neighbours.counts.tolist()
        self.leaders: dict[int, tuple[int, str]] = {}
        """For each activity, the first of its step, and why it is in that step."""
        self.apart: dict[tuple[str, ...], None] = {}
        """The pairs of names that read alike, but that cases go through in turn."""
        order = sorted(range(len(names)), key=lambda n: (-counts[n], names[n].parsed.style != "VO"))
        self._join_like_words(self._by_canonical_form(order))
        self._join_respelt({at: meanings[at] for at in order if at in meanings})

    def _by_canonical_form(self, order: list[int]) -> list[list[int]]:
        names, steps = self._names, defaultdict[CanonicalForm, list[list[int]]](list)
        for at in (at for at in order if self.counts[at] and names[at].stem_bag):
            name, own = names[at], steps[names[at].canonical]
            alike = (s for s in own if not name.swaps(names[s[0]]) or self._same_place(s[:1], [at]))
            if step := next((step for step in alike if self._may_join(step[:1], [at])), None):
                step.append(at)
            else:
                own.append([at])
        return list(chain(*steps.values()))

    def _join_like_words(self, steps: list[list[int]]) -> None:
        by_stem_bag: defaultdict[tuple[str, ...], list[list[int]]] = defaultdict(list)
        for step in sorted(steps, key=lambda step: -self.counts[step[0]]):
            name = self._names[step[0]]
            matches = [
                other
                for other in by_stem_bag[name.stem_bag][:_MAX_CANDIDATES]
                if self._names[other[0]].is_compatible(name)
                if self._same_place(other, step) and self._may_join(other, step)
            ]
            if len(matches) == 1:
                self.leaders |= dict.fromkeys(step, (matches[0][0], SAME_PLACE))
            else:
                self.leaders |= dict.fromkeys(step, (step[0], SAME_WORDS))
                by_stem_bag[name.stem_bag].append(step)

    def _join_respelt(self, meanings: dict[int, list[int]]) -> None:
        leaders, members = self.leaders, defaultdict(list)
        for at, (leader, _) in leaders.items():
            members[leader].append(at)
        for at in (at for at in meanings if at in members):
            options = {leaders[other][0] for other in meanings[at] if other in leaders} - {at}
            fitting = [o for o in sorted(options) if self._same_place(members[o], members[at])]
            if len(fitting) == 1 and self._may_join(members[fitting[0]], members[at]):
                leaders |= dict.fromkeys(members[at], (fitting[0], RESPELT))
                members[fitting[0]] += members.pop(at)

    def _may_join(self, step: list[int], other: list[int]) -> bool:
        if are_stages := self._neighbours.are_stages(step, other):
            self.apart[tuple(self._names[own[0]].parsed.label for own in (step, other))] = None
        return not are_stages

    def _same_place(self, step: list[int], other: list[int]) -> bool:
        return self._neighbours.similarity(step, other) >= _MIN_SIMILARITY


def propose_merges(
    log: LogLike,
    *,
    tagger: Tagger | StrPath = "default",
    preferred: Mapping[str, str] | None = None,
    verb_object: bool = False,
    notes: list[str] | None = None,
    language: Language | None = None,
    settings: LintSettings | StrPath | None = None,
) -> list[Merge]:
    """Activities that mean the same as a more frequent one. The log is not changed.

    Names with the same action, object and addition are one step, unless cases go through one and
    then the other. Names that only have like words (a synonym, another order, no code) must also
    stand between the same activities. So must a name with a typo or an abbreviation, which merges
    into the one that spells it out. Every other word must agree, so opposites never merge.
    `preferred` maps a team's terms to those that mean the same. With `verb_object`, names in
    another style are also reworded. `notes` gets a line for each pair that the log keeps apart.
    `language` is "en", "de" or "auto". `settings` is a TOML file with a glossary.

    >>> from casecast import EventLog
    >>> log = EventLog.from_traces([["Send invoice"]] * 2 + [["Invoice sent"], ["Receive invoice"]])
    >>> [tuple(merge) for merge in propose_merges(log)]
    [('Invoice sent', 'Send invoice', 1, 'same action and object')]
    """
    log = as_log(log)
    reader = _Reader(tagger, as_settings(settings, language), preferred or {})
    names = reader.read(log.activities)
    steps = _Steps(log, names, _meanings(names, reader))
    merges = [
        Merge(log.activities[at], log.activities[leader], steps.counts[at], reason)
        for at, (leader, reason) in steps.leaders.items()
        if at != leader
    ]
    if verb_object:
        merges = _with_rewordings(merges, [name.parsed for name in names], steps.counts, reader)
    if notes is not None:
        notes += [f"{a!r} and {b!r} read alike, but cases go through both." for a, b in steps.apart]
    return sorted(merges, key=lambda merge: (merge.merge_into, -merge.events, merge.activity))


def suggest_mapping(
    unknown: Iterable[str], known: Iterable[str], *, tagger: Tagger | StrPath = "default"
) -> dict[str, str]:
    """For each unknown activity, the known one that means the same, if there is exactly one.

    >>> suggest_mapping(["Approval of order", "Order rejected"], ["Approve order", "Ship order"])
    {'Approval of order': 'Approve order'}
    """
    old = dict.fromkeys(names_of(known))
    names = _Reader(tagger, LintSettings(), {}).read(old | dict.fromkeys(names_of(unknown)))
    by_canonical, by_stem_bag = defaultdict(list), defaultdict(list)
    for name in names[: len(old)]:
        by_canonical[name.canonical].append(name)
        by_stem_bag[name.stem_bag].append(name)
    mapping = {}
    for name in names[len(old) :]:
        alike = filter(name.is_compatible, by_stem_bag[name.stem_bag])
        matches = by_canonical[name.canonical] or list(alike)
        matches = [match for match in matches if not match.swaps(name)]
        if name.stem_bag and len(matches) == 1:
            mapping[name.parsed.label] = matches[0].parsed.label
    return mapping


def _meanings(names: list[_Activity], reader: _Reader) -> dict[int, list[int]]:
    """For each name with a typo or an abbreviation, the names that may spell it out."""
    labels = [name.parsed.label for name in names]
    respeller, by_stem_bag = Respeller(labels, reader.normalizer.lexicon), defaultdict(list)
    for at, name in enumerate(names):
        by_stem_bag[name.stem_bag].append(at)
    respelt: list[tuple[int, _Activity]] = []
    for language in ("en", "de"):
        own = (at for at, name in enumerate(names) if name.parsed.language == language)
        is_german = language == "de"
        texts = [
            (at, t) for at in own for t in respeller.respellings(labels[at], is_german=is_german)
        ]
        read = reader.read((text for _, text in texts), language)
        respelt += zip((at for at, _ in texts), read, strict=True)
    meanings = defaultdict(list)
    for at, new in respelt:
        for other in by_stem_bag.get(new.stem_bag, [])[:_MAX_CANDIDATES]:
            if other != at and new.is_compatible(names[other]) and not new.swaps(names[other]):
                meanings[at].append(other)
    return dict(meanings)


def _with_rewordings(
    merges: list[Merge], labels: list[ParsedLabel], counts: list[int], reader: _Reader
) -> list[Merge]:
    """A new wording must not join activities that were kept apart."""
    leader = {merge.activity: merge.merge_into for merge in merges}
    owner = {parsed.label: leader.get(parsed.label, parsed.label) for parsed in labels}
    english = [parsed for parsed in labels if parsed.language == "en"]
    rewordings = iter(reader.rewriter.reword(english, [None] * len(english)))
    renames = {}
    for parsed, count in zip(labels, counts, strict=True):
        is_english = parsed.language == "en"
        new, _, safe = next(rewordings) if is_english else Rewording(as_object_and_verb(parsed))
        old = parsed.label
        if new and old not in leader and owner.setdefault(new, old) == old:
            renames[old] = Merge(old, new, count, REWORDED if safe else SUGGESTED)
    merges = [m._replace(merge_into=renames.get(m.merge_into, m).merge_into) for m in merges]
    return [m for m in (*merges, *renames.values()) if m.activity != m.merge_into]
