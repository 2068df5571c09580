"""From German text to parsed labels."""

from collections.abc import Iterable

from casecast.labels.german.lexicon import GermanLexicon, Readings, fold, german_lexicon
from casecast.labels.german.sentence import Sentence
from casecast.labels.german.tagging import tag
from casecast.labels.parsed import ParsedLabel
from casecast.labels.tagging.components import assemble
from casecast.labels.tags import ACTION, MODIFIER, OBJECT, OF, PREPOSITION
from casecast.labels.words import Words, split_words


def parse_german(
    labels: Iterable[str], verbs: Iterable[str] = (), names: Iterable[str] = ()
) -> list[ParsedLabel]:
    """`verbs` are a team's own infinitives, and the words of `names` are never actions.

    >>> parsed = parse_german(["Rechnungsprüfung", "Lege Auftrag an"])
    >>> [(own.style, own.action, own.object) for own in parsed]
    [('AN-NP', 'prüfen', 'rechnung'), ('VO', 'anlegen', 'auftrag')]
    """
    lexicon, labels = german_lexicon(), list(labels)
    own = {verb.lower(): Readings(fold(verb), infinitive=verb.lower()) for verb in verbs}
    for key in (key for name in names for key in split_words(name, lexicon).keys):
        if not lexicon.read(key).is_closed:
            own[key] = Readings(fold(key), noun=fold(key))
    parsed = {label: _parse(label, lexicon, own) for label in dict.fromkeys(labels)}
    return [parsed[label] for label in labels]


def _parse(label: str, lexicon: GermanLexicon, own: dict[str, Readings]) -> ParsedLabel:
    spans, keys, codes = split_german(label, lexicon)
    words = [own.get(key) or lexicon.read(key) for key in keys[codes:]]
    sentence = Sentence([label[start:end] for start, end in spans[codes:]], words, lexicon)
    tag(sentence)
    items, plain = sentence.items, list(keys)
    if sentence.style == OF:
        _drop_genitive_ending(plain, codes, items, words)
    for at in sorted(sentence.compounds, reverse=True):
        noun, (start, end), key = words[at].action, spans[codes + at], keys[codes + at]
        assert noun
        # The key may be shorter than the text, by a line break.
        cut = max(end - len(key) + noun.cut, start + 1)
        front = start, start + len(label[start:cut].rstrip("-\r\n \u00ad"))
        spans[codes + at : codes + at + 1] = front, (cut, end)
        plain[codes + at : codes + at + 1] = noun.object or key[: noun.cut], key[noun.cut :]
        items[at : at + 1] = OBJECT if noun.object else MODIFIER, ACTION
    sure = sentence.confidence
    split = Words(spans, tuple(plain), codes)
    parsed = assemble(label, split, sentence.style, items, sure, sure, lexicon)
    actions = tuple(verb for _, verb in sorted(sentence.verbs.items()))
    return parsed._replace(actions=actions, language="de")


def split_german(label: str, lexicon: GermanLexicon) -> Words:
    """Also cuts kebab-case, if that is the whole label and has a verb or an article."""
    words = split_words(label, lexicon)
    if (
        len(words.keys) == 1
        and "-" in words.keys[0][1:]
        and not lexicon.read(words.keys[0]).is_verb
    ):
        cut = split_words(label.replace("-", " "), lexicon)
        readings = list(map(lexicon.read, cut.keys))
        ends_in_verb = readings[-1].infinitive or readings[-1].participle
        is_lower = label.islower() and (
            readings[0].imperative or any(r.is_closed for r in readings)
        )
        if is_lower or (ends_in_verb and readings[-1].key not in lexicon.lists["nouns"]):
            return cut
    return words


def _drop_genitive_ending(
    keys: list[str], codes: int, items: list[int], words: list[Readings]
) -> None:
    """ "Prüfung des Antrags" has the object of "Antrag prüfen"."""
    for at in range(1, len(words)):
        if items[at - 1] == PREPOSITION and words[at - 1].key.endswith("es"):
            while at + 1 < len(words) and items[at + 1] == OBJECT and not words[at + 1].is_closed:
                at += 1
            key, noun = keys[codes + at], words[at].noun
            if items[at] == OBJECT and key.endswith("s"):
                ending = words[at].key.removeprefix(noun) if noun else "s"
                keys[codes + at] = key.removesuffix(ending) if ending in ("s", "es", "ses") else key
            return
