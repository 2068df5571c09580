"""Building the English lexicon from WordNet 3.0's database files (see wndb(5), cntlist(5))."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from casecast.labels import lexicon as form
from casecast.labels.lexicon import Entry, Lexicon
from casecast.support.files import StrPath, open_input

# WordNet has only nouns, verbs, adjectives and adverbs.
_CLOSED_CLASSES = {
    form.LINK: "about above according across after against along among around as at because "
    "before behind below between beyond by despite during except for from in including inside "
    "into of on onto over per regarding since than through throughout till to toward towards "
    "under unless until upon using versus via vs when where which while who with within without",
    form.GENITIVE: "of",
    form.AGENT: "by",
    form.CONJUNCTION: "and but nor or then",
    form.ARTICLE: "a an the",
    form.AUXILIARY: "am are be been being can cannot could had has have is may might must not "
    "shall should was were will would",
    form.PARTICLE: "away back down off out up",
    form.PHRASAL: "in on over through",
    form.PREFIX: "auto co de dis mis non pre re sub un",
    "Q": "all another any anything each every everything he her him his how i if it its me my no "
    "our she some something that their them these they this those we what whether whom why you "
    "your",
}
# Particles that are more often something else: "carry forward", but "forward mail".
_OPEN_PARTICLES = "apart aside forward together"
_NEW_VERBS = (
    "aliquot allowlist annuitize anonymize apostille autosave backfill backflush backorder "
    "backtest barcode baseline benchmark biopsy blocklist bookmark cordon courier credential "
    "crossmatch crowdsource curate deallocate deauthorize debride decommission deconsolidate "
    "dedupe deduplicate deescalate defragment delist denylist depalletize deprescribe "
    "deprioritize deprovision deregister deselect devan downsample downselect dropship escrow "
    "extubate fuzz gamify geocode geofence geotag hotfix hotlist incentivize incept intake "
    "journalize lint livestream microchip monetize offboard offshore onboard onshore "
    "operationalize paginate palletize parallelize pend ping preauthorize precertify prefill prep "
    "prequalify prescreen prototype provision pseudonymize reclass reconfigure reforecast reimage "
    "reindex reprovision requeue rerate reskill retarget rightsize sandbox scope screenshot "
    "securitize shortlist snapshot sunset sync template text timebox timestamp tokenize torque "
    "transcode transload triage troubleshoot unarchive unassign unblock undelete unenroll unflag "
    "unfollow unhide uninstall unlink unmerge unmount unpause unpublish unreserve unshare "
    "unsubscribe unsuspend upcycle uprate upsell upsert upskill virtualize waitlist watermark "
    "whitelist wireframe"
)
_PHRASAL_VERBS = (
    "back up,call back,call off,change over,check in,check out,check up,clean up,close out,"
    "cut over,draw down,drop off,fail over,follow up,hand off,hand over,kick off,lay off,lock out,"
    "log in,log off,log on,log out,look up,mark down,opt in,opt out,pay off,pay out,pick up,"
    "put away,roll back,roll out,roll over,roll up,set up,shut down,sign in,sign off,sign out,"
    "sign up,start up,switch over,tear down,time out,top up,walk through,wrap up,write back,"
    "write down,write off,write up"
)
# Labels also spell these as one word, both as verbs and as nouns: "setup", "sign-off".
_FUSED = {
    verb.replace(" ", joint): verb for verb in _PHRASAL_VERBS.split(",") for joint in ("", "-")
}
_NEW_NOUNS = (
    "admin analytics app backend barcode changelog chargeback chatbot config copay dashboard "
    "dataset endpoint faq forwarder frontend helpdesk hotfix hotline id inbox installer kanban "
    "keyword malware metadata mgmt mgt microservice onboarding payslip playbook promo ransomware "
    "roadmap runbook screenshot smartphone sms timecard timesheet timestamp todo username "
    "voicemail waitlist webhook webinar webshop wireframe workflow"
)
# Where WordNet links a noun to no verb, or first to one that a process does not mean.
_VERB_OF_NOUN = {
    "acknowledgement": "acknowledge",
    "acquisition": "acquire",
    "application": "apply",
    "assembly": "assemble",
    "choice": "choose",
    "closure": "close",
    "comparison": "compare",
    "complaint": "complain",
    "defence": "defend",
    "defense": "defend",
    "entry": "enter",
    "expiry": "expire",
    "maintenance": "maintain",
    "mgmt": "manage",
    "mgt": "manage",
    "receipt": "receive",
    "reception": "receive",
    "registration": "register",
    "resolution": "resolve",
    "response": "respond",
    "routing": "route",
    "routed": "route",
    "sale": "sell",
    "solution": "solve",
    "sponsorship": "sponsor",
    "submission": "submit",
    "transmission": "transmit",
    "valuate": "value",
    "valuation": "value",
} | _FUSED
# The lexicographer files of nouns, which are numbered from 3 (lexnames(5)).
_SENSES = (
    "top act animal artifact attribute body cognition communication event feeling food group "
    "location motive object person phenomenon plant possession process quantity relation shape "
    "state substance time"
)
_DOINGS = {"act", "cognition", "communication", "event", "process"}
_ACTION_ENDING = re.compile(r"(ion|ment|ance|ence|al|ure|age|sis|ery)$")
_DERIVATIONS = (("ation", "e"), ("ation", "ate"), ("ment", ""), ("ance", "e"))
# WordNet lists only "wrought" and the like.
_ALSO_REGULAR = ("burn", "dream", "learn", "light", "speed", "spell", "spill", "spoil", "work")
_BRITISH = (("ise", "ize"), ("yse", "yze"), ("l", "ll"), ("ogue", "og"), ("our", "or"))


class _Synset(NamedTuple):
    file: int
    words: list[str]
    derived: list[tuple[int, str, int]]
    """Links to verbs: the word's index here, the verb's synset and its index there."""


def build_lexicon(folder: StrPath) -> Lexicon:
    """Every single word of WordNet with its inflections, and the function words."""
    wordnet = _WordNet(Path(folder))
    uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
    senses, verbs = {}, {}
    for letter, part in ((form.ADJECTIVE, "adj"), (form.ADVERB, "adv")):
        for word in wordnet.index[part]:
            if len(word) > 2:  # "bc" and the like are abbreviations
                uses[word][letter] = wordnet.counts[word, part]

    # A form of two verbs goes to the more frequent one, which comes last.
    for verb in sorted(wordnet.index["verb"], key=lambda verb: wordnet.counts[verb, "verb"]):
        for letter, word in wordnet.conjugate(verb):
            uses[word][letter] += wordnet.counts[verb, "verb"]
            # A verb in its own right gives way only to a participle: "found", but not "summons".
            if word == verb or letter == form.PARTICIPLE or word not in wordnet.index["verb"]:
                verbs[word] = wordnet.american(verb)
    for verb in wordnet.index["verb"]:
        if verb.endswith(("ize", "ise", "ify")):
            noun = verb[:-1] + ("ication" if verb.endswith("y") else "ation")
            if noun not in wordnet.index["noun"]:
                uses[noun].update({form.NOUN: 0, form.ACTION_NOUN: 0})
                senses[noun], verbs[noun] = "act", verbs[verb]

    for noun in wordnet.index["noun"]:
        meanings = wordnet.meanings(noun)
        if not meanings and not wordnet.counts[noun, "noun"] and wordnet.index["noun"][noun]:
            continue  # only a name
        verb_of_noun = wordnet.verb_of(noun)
        for letter, word in ((form.NOUN, noun), *((form.PLURAL, p) for p in wordnet.plurals(noun))):
            uses[word][letter] += wordnet.counts[noun, "noun"]
            if letter == form.NOUN or word not in senses:
                senses[word] = _sense(meanings[0]) if meanings else ""
            if verb_of_noun:
                uses[word][form.ACTION_NOUN] = 0
                verbs.setdefault(word, wordnet.american(verb_of_noun))
    for noun, verb in _VERB_OF_NOUN.items():
        verbs.update({word: verb for word in (noun, f"{noun}s") if word in uses})

    entries = {word: _entry(counts, senses.get(word, "")) for word, counts in uses.items()}
    closed: defaultdict[str, str] = defaultdict(str)
    for letter, words in _CLOSED_CLASSES.items():
        for word in words.split():
            closed[word] += letter
    for word, letters in closed.items():
        kept = entries.get(word, Entry()).forms if letters in (form.PARTICLE, form.PREFIX) else ""
        entries[word] = Entry(letters + kept, letters[0])
    for word in _OPEN_PARTICLES.split():
        entries[word] = entries[word]._replace(forms=entries[word].forms + form.PHRASAL)
    return Lexicon(
        dict(sorted(entries.items())),
        {word: verb for word, verb in sorted(verbs.items()) if word != verb},
    )


def _sense(synset: _Synset) -> str:
    return _SENSES.split()[synset.file - 3]


def _entry(counts: Counter[str], sense: str) -> Entry:
    order = "nvpsdgarz"
    forms = "".join(letter for letter in order if letter in counts)
    as_verb = sum(counts[letter] for letter in "vsdg")
    as_other = counts.total() - as_verb
    verb_bias = round(math.log((as_verb + 0.5) / (as_other + 0.5)) / 1.2)
    return Entry(
        forms,
        max(forms, key=counts.__getitem__),
        str(min(max(verb_bias, -2), 2) + 2) if counts.total() else "",
        sense,
    )


def _with_s(word: str) -> str:
    if re.search(r"[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if re.search(r"(s|x|z|ch|sh|[dgth]o)$", word) else "s")


class _WordNet:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.synsets = {part: dict(self._synsets(part)) for part in ("noun", "verb")}
        self.index = {
            part: {
                fields[0]: fields[-int(fields[2]) :]
                for fields in self._lines(f"index.{part}")
                if re.fullmatch(r"[a-z]{2,}(-[a-z]+)*", fields[0])
            }
            for part in ("noun", "verb", "adj", "adv")
        }
        for part, words in (("verb", _NEW_VERBS), ("noun", _NEW_NOUNS)):
            for word in (*words.split(), *_FUSED):
                self.index[part].setdefault(word, [])
        self.counts: Counter[tuple[str, str]] = Counter()
        for key, _, count in self._lines("cntlist.rev"):
            word, _, sense = key.partition("%")
            self.counts[word, ("noun", "verb", "adj", "adv", "adj")[int(sense[0]) - 1]] += int(
                count
            )
        self.irregular: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for part in ("noun", "verb"):
            for inflected, *bases in self._lines(f"{part}.exc"):
                for base in bases:
                    self.irregular[base, part].append(inflected)

    def _lines(self, name: str) -> Iterator[list[str]]:
        with open_input(self.folder / name) as file:
            # The licence at the top is indented.
            yield from (line.decode().split() for line in file if not line.startswith(b" "))

    def _synsets(self, part: str) -> Iterator[tuple[str, _Synset]]:
        for fields in self._lines(f"data.{part}"):
            end = 4 + 2 * int(fields[3], 16)
            derived = [
                (int(fields[at + 3][:2], 16) - 1, fields[at + 1], int(fields[at + 3][2:], 16) - 1)
                for at in range(end + 1, end + 1 + 4 * int(fields[end]), 4)
                if (fields[at], fields[at + 2]) == ("+", "v")
            ]
            yield fields[0], _Synset(int(fields[1]), fields[4:end:2], derived)

    def meanings(self, noun: str) -> list[_Synset]:
        """The noun's meanings, most frequent first, without those that are names."""
        synsets = (self.synsets["noun"][offset] for offset in self.index["noun"][noun])
        return [synset for synset in synsets if noun in synset.words]

    def plurals(self, noun: str) -> list[str]:
        regular = {_with_s(noun), f"{noun}s"} if noun.endswith("o") else {_with_s(noun)}  # photos
        return self.irregular[noun, "noun"] or sorted(regular)

    def conjugate(self, verb: str) -> Iterator[tuple[str, str]]:
        irregular = self.irregular[verb, "verb"]
        gerunds = [word for word in irregular if word.endswith("ing")]
        pasts = [word for word in irregular if not word.endswith(("ing", "s"))]
        stem = re.sub(r"(?<=[^eoy])e$", "", verb)
        yield form.VERB, verb
        yield form.THIRD_PERSON, _with_s(verb)
        # WordNet lists "cancelled" and leaves "canceled" to the rule.
        either = verb.endswith(("el", "al", "us"))
        if either or not gerunds:
            gerunds.append(stem + "ing")
        if re.search(r"(set|put|cut|cast|split|read|shut|hit|quit|come|run)$", verb):
            pasts.append(verb)
        elif either or not pasts or verb in _ALSO_REGULAR or all(p.endswith("n") for p in pasts):
            pasts.append(re.sub(r"(?<=[^aeiou])y$", "i", verb.removesuffix("e")) + "ed")
        yield from ((form.GERUND, word) for word in gerunds)
        yield from ((form.PARTICIPLE, word) for word in pasts)

    def american(self, verb: str) -> str:
        """One spelling for each verb: the American one, if WordNet gives it the same meaning."""
        if verb in _FUSED:
            return _FUSED[verb]
        for british, american in _BRITISH:
            other = verb.removesuffix(british) + american
            common = set(self.index["verb"].get(other, ())) & set(self.index["verb"].get(verb, ()))
            # "advertize" exists, but is the rare spelling everywhere.
            if verb.endswith(british) and common and not verb.endswith("vertise"):
                return other
        return verb

    def verb_of(self, noun: str) -> str | None:
        """The verb whose doing the noun names."""
        if noun in _VERB_OF_NOUN:
            return _VERB_OF_NOUN[noun]
        votes: defaultdict[str, float] = defaultdict(float)
        for rank, synset in enumerate(self.meanings(noun), 1):
            sense = _sense(synset)
            if sense in _DOINGS or (sense != "person" and _ACTION_ENDING.search(noun)):
                for source, offset, target in synset.derived:
                    verb = self.synsets["verb"][offset].words[target]
                    # Leave out verbs that were made from the noun, such as "systematize".
                    made = len(verb) > len(noun) and verb.endswith(("ize", "ise", "ify", "ate"))
                    if synset.words[source] == noun and verb in self.index["verb"] and not made:
                        votes[verb] += (2 if sense == "act" else 1) / rank
        return max(
            votes,
            key=lambda verb: (
                votes[verb] * math.log(2 + self.counts[verb, "verb"]),
                SequenceMatcher(None, verb, noun).ratio(),
            ),
            default=self._verb_by_ending(noun),
        )

    def _verb_by_ending(self, noun: str) -> str | None:
        """For a noun that WordNet links to no verb, such as "issuance"."""
        if any(_sense(synset) == "act" for synset in self.meanings(noun)):
            for ending, replacement in _DERIVATIONS:
                verb = noun.removesuffix(ending) + replacement
                if noun.endswith(ending) and len(verb) > 4 and verb in self.index["verb"]:
                    return verb
        return None
