"""The style and tags of a German label, from the order of its words.

German marks what English leaves open: a verb has its own endings and its fixed place. So rules do
the work of a trained tagger.
"""

from casecast.labels.german.nominal import has_object, tag_nominal
from casecast.labels.german.phrases import tag_phrases
from casecast.labels.german.sentence import DOUBTFUL, LIKELY, Part, Sentence
from casecast.labels.german.verbal import tag_verbal
from casecast.labels.tags import IRR, NP, SYMBOL
from casecast.labels.words import DASHES, JOINERS

_SEPARATORS = DASHES | set(":|")
_MOST_WORDS = 60  # the rules look at some stretches many times


def tag(label: Sentence) -> None:
    """A verb anywhere comes before an action noun, and a later part before a prefix."""
    parts = _parts(label)
    if not parts or len(label.keys) > _MOST_WORDS:
        label.confidence = 0
        return
    for rule in (tag_verbal, tag_nominal):
        for part in reversed(parts):
            if rule(label, part):
                others = [own for own in parts if own is not part]
                if others and not has_object(label) and (label.style == NP or len(part) == 1):
                    tag_phrases(label, others[-1])  # "Rechnung: Prüfung"
                    label.style = IRR if label.style == NP else label.style
                return
    tag_phrases(label, parts[-1])
    known = [label.words[at].is_known for at in parts[-1] if label.keys[at][0].isalpha()]
    label.confidence = LIKELY if known and all(known) else DOUBTFUL


def _parts(label: Sentence) -> list[Part]:
    """The stretches between colons and dashes, without brackets and subordinate clauses."""
    keys, parts = label.keys, [Part()]
    depth, in_clause = 0, False
    for at, key in enumerate(keys):
        depth += key in ("(", "[")
        in_clause |= label.is_in(at, "subordinators") or (key == "um" and keys[at - 1] == ",")
        if depth or in_clause:
            in_clause &= key not in (",", ":")
        elif key in _SEPARATORS:
            # The hyphen of "Ein- und Ausgang" separates nothing.
            if label.lexicon.lists["connectives"].isdisjoint(keys[max(at - 1, 0) : at + 2]):
                parts.append([])
        elif label.items[at] != SYMBOL or (key in JOINERS and parts[-1]):
            parts[-1].append(at)
        depth -= depth > 0 and key in (")", "]")
    for part in parts:
        while part and label.items[part[-1]] == SYMBOL:
            part.pop()
    words = [at for at, item in enumerate(label.items) if item != SYMBOL]
    return list(filter(None, parts)) or list(filter(None, [words]))
