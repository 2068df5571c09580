"""More English training labels: those of a corpus, reworded into the styles that it lacks."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from casecast.labels import lexicon as form
from casecast.labels.examples import Example
from casecast.labels.lexicon import Lexicon
from casecast.labels.tags import (
    ACTION,
    ADDITION,
    CONNECTIVE,
    DES,
    ING,
    IRR,
    MODIFIER,
    NA,
    NP,
    NUMBER,
    OBJECT,
    OF,
    PREPOSITION,
    SYMBOL,
    VO,
    bits,
)

# A style, how often to use the wording, and its parts.
_WORDINGS = (
    (VO, 2, "verb object rest"),
    (VO, 1, "verb object number"),
    (VO, 1, "other and verb object rest"),
    (VO, 1, "letter verb object"),
    (NP, 12, "object noun rest"),
    (NP, 1, "manner noun"),
    (NP, 1, "manner object noun"),
    (OF, 4, "noun of object rest"),
    (ING, 3, "gerund object rest"),
    (IRR, 1, "object colon noun"),
    (DES, 6, "object participle rest"),
    (DES, 2, "object participle by actor"),
    (DES, 1, "object auxiliary participle rest"),
    (DES, 1, "object manner participle"),
    (DES, 1, "participle rest"),
    (DES, 1, "letter participle"),
    (DES, 2, "actor third object rest"),
    (DES, 1, "third object rest"),
    (NA, 3, "thing"),
)
_FILLERS = {
    "of": (PREPOSITION, "of"),
    "and": (CONNECTIVE, "and,and,or"),
    "other": (
        ACTION,
        "create,check,review,print,sign,receive,prepare,update,test,plan,select,record",
    ),
    "by": (PREPOSITION, "by"),
    "colon": (SYMBOL, ":,-"),
    "number": (NUMBER, "1,2,3,10"),
    "letter": (NUMBER, ",".join("abcdefghklmnopqrstuvwz")),
    "auxiliary": (MODIFIER, "is,is,are,was,has been,not,to be,automatically,partially"),
    "manner": (MODIFIER, "manual,automatic,periodic,final,initial,preliminary,direct,annual"),
    "actor": (
        ADDITION,
        "clerk,customer,manager,system,supplier,sales department,team leader,applicant,user,"
        "the agent,accountant,bank,project manager,secretary,doctor,vendor,back office,engineer,"
        "the client,committee,officer,student,warehouse,operator,service desk,reviewer",
    ),
}
_VERB_FORMS = {
    "gerund": form.GERUND,
    "participle": form.PARTICIPLE,
    "third": form.THIRD_PERSON,
    "noun": form.ACTION_NOUN,
}

Parts = dict[str, list[tuple[str, int]]]


def reworded(examples: Sequence[Example], lexicon: Lexicon, seed: int) -> Iterator[Example]:
    """At most one new label for each plain verb-object or action-noun label."""
    chance = random.Random(seed)
    forms = _forms_of_verbs(lexicon)
    weights = [weight for _, weight, _ in _WORDINGS]
    for example in examples:
        parts = _parts(example, lexicon)
        if not parts:
            continue
        for name, letter in _VERB_FORMS.items():
            if options := forms.get((parts["verb"][0][0], letter)):
                parts[name] = [(chance.choice(options), ACTION)]
        style, _, wording = chance.choices(_WORDINGS, weights)[0]
        # "Booking confirmation" is seldom about booking.
        gerund, head = parts.get("gerund", parts["verb"])[0][0], parts["object"][-1][0]
        if style == ING and lexicon.entry(gerund).sense and lexicon.verb(head):
            continue
        for name in wording.split():
            if name in _FILLERS:
                item, texts = _FILLERS[name]
                parts[name] = [(word, item) for word in chance.choice(texts.split(",")).split()]
        if all(name in parts for name in wording.split()):
            tagged = [pair for name in wording.split() for pair in parts[name]]
            words = tuple(word for word, _ in tagged)
            yield Example(" ".join(words), words, bits(style), tuple(bits(i) for _, i in tagged))


def _parts(example: Example, lexicon: Lexicon) -> Parts | None:
    if not example.fully_tagged or example.styles not in (bits(VO), bits(NP)):
        return None
    tagged = [
        (word, item.bit_length() - 1)
        for word, item in zip(example.words, example.items, strict=True)
    ]
    cut = next((at for at, (_, item) in enumerate(tagged) if item == PREPOSITION), len(tagged))
    actions = [word for word, item in tagged if item == ACTION]
    objects = [pair for pair in tagged[:cut] if pair[1] == OBJECT]
    verb = lexicon.verb(actions[0]) if len(actions) == 1 else None
    if not verb or not 0 < len(objects) == cut - 1 <= 4:
        return None
    objects = [pair for pair in objects if not lexicon.entry(pair[0]).usual.isupper()]
    if not objects or "of" in example.words[:cut]:
        return None
    parts = {"verb": [(verb, ACTION)], "object": objects, "rest": tagged[cut:]}
    ends = (lexicon.entry(objects[end][0]).forms for end in (0, -1))
    if form.VERB not in next(ends) and {form.ACTION_NOUN, form.GERUND, form.PARTICIPLE}.isdisjoint(
        next(ends)
    ):
        parts["thing"] = objects
    return parts


def _forms_of_verbs(lexicon: Lexicon) -> dict[tuple[str, str], list[str]]:
    """The words for each verb and form. A gerund also serves as a noun."""
    forms = defaultdict(list)
    for word, entry in lexicon.entries.items():
        verb = lexicon.verb(word) if entry.lean else None
        for letter in _VERB_FORMS.values() if verb else ():
            if letter in entry.forms and (letter != form.ACTION_NOUN or form.NOUN in entry.forms):
                forms[verb or "", letter].append(word)
        if verb and form.GERUND in entry.forms:
            forms[verb, form.ACTION_NOUN].append(word)
    return forms
