"""`parse_labels`: the tagger, the language and a team's glossary together."""

from collections.abc import Hashable, Iterable

from casecast.labels.languages import Language, language_for, parse_mixed
from casecast.labels.lint.glossary import with_glossary
from casecast.labels.lint.settings import LintSettings, as_settings
from casecast.labels.parsed import ParsedLabels
from casecast.labels.tagging.parsing import gc_paused, grouped_texts
from casecast.labels.tagging.storage import load_tagger
from casecast.labels.tagging.tagger import Tagger
from casecast.support.files import StrPath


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
    texts, names = grouped_texts(labels, groups, context=context)
    chosen, glossary = language_for(model, rules.language), rules.glossary
    team = with_glossary(model, glossary)
    with gc_paused():
        return parse_mixed(texts, names, team, chosen, glossary.verbs, glossary.names)
