"""More English training labels: those of a corpus, reworded into the styles that it lacks."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from casecast.labels import lexicon as form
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
from casecast.labels.training.examples import Example

# A style, how often to use the template, and its parts.
_TEMPLATES = (
    (VO, 2, "verb object rest"),
    (VO, 1, "verb object number"),
    (VO, 1, "other and verb object rest"),
    (VO, 1, "letter verb object"),
    (VO, 1, "verb object and other second"),
    (VO, 1, "phrasal object rest"),
    (VO, 1, "heading colon verb object rest"),
    (VO, 0.5, "step number colon verb object rest"),
    (VO, 1, "verb link place"),
    (VO, 1, "phase task"),
    (VO, 1, "phase object task"),
    (VO, 0.5, "adverb verb object rest"),
    (VO, 0.5, "verb compound rest"),
    (NP, 1, "compound noun"),
    (NP, 12, "object noun rest"),
    (NP, 1.5, "noun link place"),
    (NP, 1, "object noun link place"),
    (NP, 0.5, "manner noun"),
    (NP, 1, "adjective noun"),
    (NP, 1, "manner object noun"),
    (NP, 1, "role noun"),
    (NP, 0.5, "system object noun"),
    (NP, 0.3, "system colon object noun"),
    (VO, 1.5, "system verb object rest"),
    (VO, 0.5, "system colon verb object rest"),
    (DES, 0.5, "system colon object participle"),
    (OF, 4, "noun of object rest"),
    (ING, 3, "gerund object rest"),
    (ING, 0.5, "heading colon gerund object"),
    (IRR, 1, "object colon noun"),
    (DES, 6, "object participle rest"),
    (DES, 2, "object participle by actor"),
    (DES, 1, "object auxiliary participle rest"),
    (DES, 1, "object manner participle"),
    (DES, 1, "object for second participle"),
    (DES, 0.5, "object for second auxiliary participle"),
    (DES, 0.5, "object participle and done"),
    (DES, 1, "object participle link place"),
    (DES, 0.5, "object participle adverb rest"),
    (DES, 1, "participle rest"),
    (DES, 1, "letter participle"),
    (DES, 2, "actor third object rest"),
    (DES, 1, "third object rest"),
    (DES, 0.4, "object complete"),
    (VO, 0.3, "inform party about place"),
    (NA, 0.7, "object within state"),
    (NA, 0.4, "object status"),
    (NA, 3, "thing"),
    (NA, 3, "head"),
)
_FILLERS = {
    "of": (PREPOSITION, "of"),
    "and": (CONNECTIVE, "and,and,or"),
    "other": (
        ACTION,
        "create,check,review,print,sign,receive,prepare,update,test,plan,select,record",
    ),
    "done": (ACTION, "sent,signed,checked,approved,filed,closed,released,stored"),
    "phase": (
        ACTION,
        "start,continue,stop,finish,complete,resume,schedule,request,trigger,await,repeat",
    ),
    "phrasal": (
        ACTION,
        "hand over,take over,hand in,fill in,check in,turn on,switch on,pass on,carry over,"
        "go through,send in,key in,call in,set up,send out,write down,take back",
    ),
    "complete": (ACTION, "complete"),
    "inform": (ACTION, "inform,notify,advise,remind,warn,alert"),
    "party": (OBJECT, "customer,applicant,supplier,employee,manager,user,client,owner,team,bank"),
    "about": (PREPOSITION, "of,of,about"),
    "within": (PREPOSITION, "in,on,under"),
    "state": (ADDITION, "progress,hold,review,transit,process"),
    "status": (OBJECT, "pending,ready,overdue,available,incomplete,missing,invalid,due,unknown"),
    "step": (ADDITION, "step,task,phase,stage,option"),
    "for": (OBJECT, "for,for,of"),
    "link": (PREPOSITION, "in,on,for,to,from,with,at,after,via"),
    "by": (PREPOSITION, "by"),
    "adverb": (MODIFIER, "manually,automatically,partially,finally,periodically,re,do not,don't"),
    "colon": (SYMBOL, ":,-"),
    "number": (NUMBER, "1,2,3,10"),
    "letter": (
        NUMBER,
        ",".join([*"abcdefghklmnopqrstuvwz", "a1", "p2", "s3", "tk4", "wp5", "uc6"]),
    ),
    "auxiliary": (MODIFIER, "is,is,are,was,has been,not,to be,automatically,partially"),
    "manner": (
        MODIFIER,
        "manual,automatic,automated,periodic,final,initial,preliminary,direct,annual,daily,weekly,"
        "monthly,quarterly,online,remote,electronic,partial,internal,external,formal,second,"
        "onsite,on-site,in-house,year-end,month-end,second-level,real-time,emergency,offline",
    ),
    "system": (
        ADDITION,
        "erp,crm,sap,wf,hr,fi,mm,sd,qm,pm,scm,mes,plm,ecm,itsm,wms,sys,ops,fin,acc,srv,svc,adm,mdm,"
        "bpm,rpa,etl,api,ui,db,gl,ap,ar,cs,bo,fo,xy,ext,int,usr,evt,tsk,mgr,prd,inv,ord,app",
    ),
    "role": (
        ADDITION,
        "manager,supervisor,director,executive,officer,analyst,specialist,expert,engineer,auditor,"
        "committee,board,panel,team lead,department head,peer,owner,approver,reviewer,controller,"
        "coo,cio,ciso,svp,administrator,physician,counsel,inspector,examiner,coordinator",
    ),
    "actor": (
        ADDITION,
        "clerk,customer,manager,system,supplier,sales department,team leader,applicant,user,"
        "the agent,accountant,bank,project manager,secretary,doctor,vendor,back office,engineer,"
        "the client,committee,officer,student,warehouse,operator,service desk,reviewer",
    ),
}
_CLOSING_MARK_RATE = 0.03
_ASIDE_RATE = 0.05
_OBJECT_TO_ACTION_RATIO = 8
_VERB_FORMS = {
    "gerund": form.GERUND,
    "participle": form.PARTICIPLE,
    "third": form.THIRD_PERSON,
    "noun": form.ACTION_NOUN,
}

Parts = dict[str, list[tuple[str, int]]]


def reworded(examples: Sequence[Example], lexicon: Lexicon, seed: int) -> Iterator[Example]:
    """At most one new label for each plain verb-object or action-noun label."""
    rng = random.Random(seed)
    forms = _forms_of_verbs(lexicon)
    adjectives = [
        word
        for word, entry in lexicon.entries.items()
        if entry.forms == form.ADJECTIVE and entry.verb_bias
    ]
    weights = [weight for _, weight, _ in _TEMPLATES]
    plain = [parts for example in examples if (parts := _parts(example, lexicon))]
    as_action = Counter(parts["verb"][0][0] for parts in plain)
    as_object = Counter(parts["object"][-1][0] for parts in plain)
    for parts in plain:
        parts["second"] = rng.choice(plain)["object"][-2:]
        parts["place"] = [(word, ADDITION) for word, _ in parts["second"]]
        parts["heading"] = parts["place"][:1]
        if adjectives:
            parts["adjective"] = [(rng.choice(adjectives), MODIFIER)]
        for name, letter in _VERB_FORMS.items():
            if options := forms.get((parts["verb"][0][0], letter)):
                parts[name] = [(rng.choice(options), ACTION)]
        if "noun" in parts:
            parts["task"] = [(parts["noun"][0][0], OBJECT)]
        head = parts["object"][-1][0]
        # Alone, a word is a thing if the corpus seldom uses it for an action.
        is_plain = lexicon.verb(head) in (None, head) and form.NOUN in lexicon.entry(head).forms
        if is_plain and as_action[head] * _OBJECT_TO_ACTION_RATIO < as_object[head]:
            parts["head"] = [(head, OBJECT)]
            parts["compound"] = [(head, OBJECT), ("of", OBJECT), parts["second"][-1]]
        style, _, template = rng.choices(_TEMPLATES, weights)[0]
        # "Booking confirmation" is seldom about booking.
        gerund = parts.get("gerund", parts["verb"])[0][0]
        if style == ING and lexicon.entry(gerund).sense and lexicon.verb(head):
            continue
        for name in template.split():
            if name in _FILLERS:
                item, texts = _FILLERS[name]
                parts[name] = [(word, item) for word in rng.choice(texts.split(",")).split()]
        if all(name in parts for name in template.split()):
            tagged = [pair for name in template.split() for pair in parts[name]]
            # "Call after lunch" and "Review" are commands, although they could be nouns.
            is_verb = form.VERB in lexicon.entry(tagged[0][0]).forms
            if style == NP and tagged[0][1] == ACTION and is_verb:
                continue
            # Brackets say nothing of the style, whichever collection happens to use them.
            if rng.random() < _ASIDE_RATE:
                opening, closing = rng.choice((("(", ")"), ("[", "]")))
                tagged += [(opening, SYMBOL), *parts["place"], (closing, SYMBOL)]
            elif rng.random() < _CLOSING_MARK_RATE:
                tagged.append((rng.choice(".!?"), SYMBOL))
            words = tuple(word for word, _ in tagged)
            yield Example(" ".join(words), words, bits(style), tuple(bits(i) for _, i in tagged))


def _parts(example: Example, lexicon: Lexicon) -> Parts | None:
    if not example.fully_tagged or example.styles not in (bits(VO), bits(NP)):
        return None
    items = [options.bit_length() - 1 for options in example.items]
    tagged = list(zip(example.words, items, strict=True))
    cut = items.index(PREPOSITION) if PREPOSITION in items else len(items)
    actions = [word for word, item in tagged if item == ACTION]
    objects = [pair for pair in tagged[:cut] if pair[1] == OBJECT]
    verb = lexicon.verb(actions[0]) if len(actions) == 1 else None
    if not verb or " " in verb or not 0 < len(objects) == cut - 1 <= 4:
        return None
    objects = [pair for pair in objects if not lexicon.entry(pair[0]).is_function_word]
    if not objects or "of" in example.words[:cut]:
        return None
    parts = {"verb": [(verb, ACTION)], "object": objects, "rest": tagged[cut:]}
    first, last = (lexicon.entry(objects[end][0]).forms for end in (0, -1))
    if form.VERB not in first and {form.ACTION_NOUN, form.GERUND, form.PARTICIPLE}.isdisjoint(last):
        parts["thing"] = objects
    return parts


def _forms_of_verbs(lexicon: Lexicon) -> dict[tuple[str, str], list[str]]:
    """The words for each verb and form. A gerund also serves as a noun."""
    forms = defaultdict(list)
    for word, entry in lexicon.entries.items():
        if entry.verb_bias and (verb := lexicon.verb(word)):
            for letter in set(_VERB_FORMS.values()).intersection(entry.forms):
                if letter != form.ACTION_NOUN or form.NOUN in entry.forms:
                    forms[verb, letter].append(word)
            if form.GERUND in entry.forms:
                forms[verb, form.ACTION_NOUN].append(word)
    return forms
