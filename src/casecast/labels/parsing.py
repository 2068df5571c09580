"""`parse_labels`: the tagger, the language and a team's glossary together."""

from collections.abc import Hashable, Iterable
from itertools import compress

from casecast.errors import UsageError
from casecast.labels.german.parsing import parse_german
from casecast.labels.languages import Language, find_german, language_for
from casecast.labels.lint.glossary import with_glossary
from casecast.labels.lint.settings import LintSettings, as_settings
from casecast.labels.parsed import ParsedLabels
from casecast.labels.tagging.parsing import gc_paused, tag_labels
from casecast.labels.tagging.storage import load_tagger
from casecast.labels.tagging.tagger import Tagger
from casecast.support.files import StrPath


@gc_paused()
def parse_labels(
    labels: Iterable[str],
    *,
    tagger: Tagger | StrPath = "default",
    groups: Iterable[Hashable] | None = None,
    context: bool = True,
    language: Language | None = None,
    settings: LintSettings | StrPath | None = None,
) -> ParsedLabels:
    """The style, action, business object and addition of each label, in order.

    The labels are read as those of one model or log, so they help to settle each other's language
    and ambiguous words. `groups` instead names each label's model or log; without `context`, each
    is read alone. `language` is "en", "de" or "auto". `settings` is a TOML file with a glossary,
    and perhaps the language. A label without words has the style NA and confidence 0.

    >>> parsed = parse_labels(["Product delivery to client"])[0]
    >>> parsed.style, parsed.action, parsed.object, parsed.addition
    ('AN-NP', 'deliver', 'product', 'to client')
    """
    model, rules = load_tagger(tagger), as_settings(settings, language)
    texts = [labels] if isinstance(labels, str) else list(labels)
    names: list[Hashable] = [None] * len(texts) if groups is None else list(groups)
    if len(names) != len(texts):
        raise UsageError(f"There are {len(texts)} labels and {len(names)} `groups`; give one each.")
    names = names if context else list(range(len(texts)))
    is_german = find_german(texts, names, language_for(model, rules.language))
    is_other, glossary = [not own for own in is_german], rules.glossary
    team = with_glossary(model, glossary)
    others = tag_labels(list(compress(texts, is_other)), compress(names, is_other), team)
    if not any(is_german):  # then the German lexicon is not loaded
        return others
    german = parse_german(compress(texts, is_german), glossary.verbs, glossary.names)
    sources = iter(others), iter(german)
    return ParsedLabels(next(sources[own]) for own in is_german)
