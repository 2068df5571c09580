"""What a German word can be. Inflections and compounds are undone here."""

import lzma
import re
import tomllib
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from casecast.labels import lexicon as form
from casecast.labels.lexicon import Entry, Lexicon

_INSEPARABLE = "be|ent|emp|er|ge|miss|ver|zer|über|ueber|unter|hinter|wider|wieder|durch|um|voll"
_PREFIXED = re.compile(f"(?:{_INSEPARABLE}).{{3}}|.*ieren$")
_NOUN_ENDINGS = ("", "s", "n", "e", "es", "en", "er", "nen", "se", "ses", "sen", "ern")
_LINKS = ("", "s", "n", "es", "en", "er", "e", "ens")
_NEED_LINK = ("ung", "ion", "heit", "keit", "taet", "schaft")
_INFLECTED = re.compile(r"(.{3,}?)e[mnrs]?")
_ADJECTIVE = re.compile(r".{3,}(?:lich|isch|ig|bar|ell|los)")
_LAST_UMLAUT = re.compile(r"([aou])e(u?[^aeiou]*(?:e[lrn])?)$")
_LONGEST_WORD, _SHORTEST_PART, _LONG_HEAD = 64, 3, 7
_ALSO_WEAK = {"senden", "wenden", "schaffen", "haengen"}
_CACHED_WORDS = 100_000
# "-gang" and the like are actions after these prefixes only.
_ACTION_PREFIXES = {"gang": ("ein",), "lage": ("ab", "an", "vor"), "zug": ("ab", "ein", "ent")}


def fold(text: str) -> str:
    """One spelling for "Schließen", "schliessen", "prüfen" and "PRUEFEN"."""
    return text.casefold().replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")


def uninflected(adjective: str) -> str:
    return re.sub("e[mnrs]?$", "", adjective)


class ActionNoun(NamedTuple):
    verb: str
    cut: int = 0
    """Where the action starts in a compound."""
    object: str = ""
    """The compound's first part without its linking letters; empty if that is no object."""
    needs_object: bool = False
    """Without an object after it, the noun names a thing."""


class Readings(NamedTuple):
    """All that one word can be. A verb form holds its infinitive."""

    key: str
    infinitive: str = ""
    with_zu: str = ""
    participle: str = ""
    third_person: str = ""
    imperative: str = ""
    action: ActionNoun | None = None
    noun: str = ""
    """Its folded singular."""
    is_adjective: bool = False
    """Inflected, so that it stands before a noun."""
    is_adverb: bool = False
    is_closed: bool = False
    """An article, a preposition or the like."""

    @property
    def verb(self) -> str:
        finite = self.third_person or self.imperative
        return self.infinitive or self.with_zu or self.participle or finite

    @property
    def is_verb(self) -> bool:
        return bool(self.verb)

    @property
    def is_known(self) -> bool:
        return any(self[1:])


class GermanLexicon(Lexicon):
    """data/german.toml explains the lists, which hold folded words."""

    def __init__(self) -> None:
        data = files("casecast.labels").joinpath("data")
        table = tomllib.loads(data.joinpath("german.toml").read_text("utf-8"))
        verbs, nouns, others = (
            lzma.decompress(data.joinpath("german.xz").read_bytes()).decode().split("\n\n")
        )
        self.lists = {k: frozenset(fold(v).split()) for k, v in table.items() if isinstance(v, str)}
        self.idioms = {tuple(fold(idiom).split()): idiom for idiom in table["idioms"]}
        self._nouns = set(fold(nouns).split()) | self.lists["plurals"]
        self._adjectives = set(fold(others).split()) | self.lists["adjectives"]
        self._actions = {fold(noun): verb for noun, verb in table["actions"].items()}
        self._particles = sorted(table["particles"].split(), key=len, reverse=True)
        self._particle_starts = tuple(map(fold, self._particles))
        strong = [row.split() for row in table["strong"].split(",")]
        spelled = " ".join((verbs, table["verbs"], *(row[0] for row in strong)))
        self.infinitives = dict(zip(fold(spelled).split(), spelled.split(), strict=True))
        self._participles = {fold(row[1]).removeprefix("ge"): fold(row[0]) for row in strong}
        del self._participles["legen"]  # "verlegen" and "überlegen" are no forms of "liegen"
        self._participles |= {fold(row[1]): fold(row[0]) for row in strong}
        self._strong = {fold(row[0]) for row in strong} - _ALSO_WEAK
        self._thirds = {fold(row[2]): fold(row[0]) for row in strong if row[2:]}
        self._commands = {
            re.sub("(?<!t)t$", "", third): verb
            for third, verb in self._thirds.items()
            if "ae" not in third and "oe" not in third
        }
        closed = ("articles", "prepositions", "connectives", "subordinators", "auxiliaries")
        self._closed = frozenset().union(*(self.lists[name] for name in closed))
        entries = dict.fromkeys(table["articles"].split(), Entry(form.ARTICLE, form.ARTICLE))
        super().__init__(entries | dict.fromkeys(table["agents"].split(), Entry(form.AGENT)))
        self.read = lru_cache(_CACHED_WORDS)(self._read)

    def entry(self, word: str) -> Entry:
        return self.entries.get(word, form.UNKNOWN)

    def knows(self, word: str) -> bool:
        return self.read(word).is_known

    def verb(self, word: str) -> str | None:
        own = self.read(word)
        return own.verb or (own.action.verb if own.action else None)

    def as_infinitive(self, key: str) -> str:
        """As `read(key).infinitive`, and much quicker for the many words that are none."""
        spellings = key.replace("-", ""), *(other for _, other in _with_umlaut(key))
        return self.read(key).infinitive if any(map(self._infinitive, spellings)) else ""

    def has_head(self, noun: str, name: str) -> bool:
        """Whether the noun, or its last part, is in the named list."""
        heads = self.lists[name]
        return noun in heads or any(
            noun[cut:] in heads and self._first_part(noun[:cut]) is not None
            for cut in range(_SHORTEST_PART, min(len(noun), _LONGEST_WORD) - _SHORTEST_PART)
        )

    def with_particle(self, particle: str, verb: str) -> str:
        return self._particles[self._particle_starts.index(particle)] + verb

    def _read(self, word: str) -> Readings:
        """`word` is in lower case."""
        key = fold(word)
        if key in self._closed:
            return Readings(key, is_closed=True)
        if key in self.lists["adverbs"]:
            return Readings(key, is_adverb=True)
        if len(key) > _LONGEST_WORD:
            return Readings(key)
        # A line break or a hyphen may have cut a verb: "prü-fen", "ein-checken".
        whole = key.replace("-", "")
        with_zu = "" if whole in self.infinitives else self._with_zu(whole)
        infinitive, participle = "" if with_zu else self._infinitive(whole), self._participle(whole)
        # The list of verbs has some strays, such as "bestanden".
        if participle not in ("", infinitive) and whole not in self.lists["verbs"]:
            infinitive = ""
        action = self._action_noun(word)
        inflected = _INFLECTED.fullmatch(key.rpartition("-")[2])
        is_adjective = bool(inflected and self._is_adjective(inflected[1]))
        noun = self._noun(key, compound=not (infinitive or participle or is_adjective))
        found = Readings(
            key,
            infinitive,
            with_zu,
            participle,
            self._finite(whole, self._thirds, ("t", "et")),
            self._finite(whole, self._commands, ("e", "")),
            action,
            noun or (key if action else ""),
            is_adjective,
            not (infinitive or is_adjective) and self._is_adjective(key) and not participle,
        )
        if not found.is_known and key.isalpha():
            for at, other in _with_umlaut(key):
                verbs = self._infinitive(other), "", self._participle(other)
                if (action := self._action_noun(other)) or any(verbs):
                    cut = action.cut - (at < action.cut) if action else 0
                    return Readings(key, *verbs, action=action and action._replace(cut=cut))
        return found

    def _separations(self, key: str) -> Iterator[tuple[str, str]]:
        """The word whole, and after each particle that it starts with."""
        yield "", key
        if key.startswith(self._particle_starts):
            for particle, start in zip(self._particles, self._particle_starts, strict=True):
                if key.startswith(start) and len(key) - len(start) >= _SHORTEST_PART:
                    yield particle, key[len(start) :]

    def _infinitive(self, key: str) -> str:
        for particle, rest in self._separations(key):
            is_plural = particle and rest in self.lists["nouns"] and key[:-1] in self._nouns
            if rest in self.infinitives and not is_plural:
                return particle + self.infinitives[rest]
        return ""

    def _with_zu(self, key: str) -> str:
        for particle, rest in self._separations(key):
            if particle not in ("", "hin") and rest[:2] == "zu" and rest[2:] in self.infinitives:
                return particle + self.infinitives[rest[2:]]
        return ""

    def _of_stem(self, stem: str) -> str:
        """The infinitive for "pruef", "aender" and "ermittl"."""
        options = (f"{stem}en", f"{stem}n", f"{stem[:-1]}e{stem[-1:]}n")
        return next(filter(None, map(self._infinitive, options)), "")

    def _finite(self, key: str, irregular: dict[str, str], endings: tuple[str, ...]) -> str:
        """A form of a verb that is not separable, or whose particle stands elsewhere."""
        for cut in range(len(key) - _SHORTEST_PART + 1):
            if key[cut:] in irregular and (not cut or _PREFIXED.match(key)):
                verb = self.infinitives.get(key[:cut] + irregular[key[cut:]])
                if verb:
                    return verb
        for ending in endings:
            verb = self._of_stem(key.removesuffix(ending)) if key.endswith(ending) else ""
            if verb and (_PREFIXED.match(verb) or not self._is_separable(fold(verb))):
                return verb
        return ""

    def _is_separable(self, verb: str) -> bool:
        return any(own and rest in self.infinitives for own, rest in self._separations(verb))

    def _participle(self, key: str) -> str:
        for particle, rest in self._separations(key):
            if verb := self._simple_participle(rest):
                return particle + verb
        # Loanwords: "deployed", "upgedatet"
        loan = re.fullmatch(r"(?:(up|down)ge|ge)?(\w{3,}?)(?:ed|e?t)", key)
        stem = (loan[1] or "") + loan[2] if loan else ""
        is_loan = f"{stem}en" in self.lists["verbs"] and ("ge" in key or key.endswith("ed"))
        return self.infinitives[f"{stem}en"] if is_loan else ""

    def _simple_participle(self, key: str) -> str:
        if key.startswith(("ge", "be", "ver", "emp")):
            whole = self._participles.get(key)
            if whole and (key.startswith("ge") or _PREFIXED.match(whole)):
                return self.infinitives[whole]
        for cut in range(2, len(key) - _SHORTEST_PART + 1) if _PREFIXED.match(key) else ():
            base = self._participles.get(key[cut:])
            if (
                base
                and re.fullmatch(_INSEPARABLE, key[:cut])
                and key[:cut] + base in self.infinitives
            ):
                return self.infinitives[key[:cut] + base]
        for stem in (key.removesuffix("t"), key.removesuffix("et")) if key.endswith("t") else ():
            if _PREFIXED.match(verb := self._of_stem(stem)) and not self._is_strong(fold(verb)):
                return verb
            if stem.startswith("ge") and (verb := self._of_stem(stem[2:])):
                return verb
        return ""

    def _is_strong(self, verb: str) -> bool:
        prefix = re.match(_INSEPARABLE, verb)
        return prefix is not None and verb[prefix.end() :] in self._strong

    def _is_adjective(self, key: str) -> bool:
        if key in self._adjectives or (key.endswith("nd") and self._infinitive(key[:-1])):
            return True
        return key not in self._nouns and bool(_ADJECTIVE.fullmatch(key) or self._participle(key))

    def _singular(self, key: str, endings: tuple[str, ...] = _NOUN_ENDINGS) -> str:
        if key in self.lists["plurals"]:
            return key
        # Wikidata lists some plurals, and infinitives, as nouns of their own.
        if key.endswith("en") and key[:-1] in self._nouns and key not in self.lists["nouns"]:
            return key[:-1]
        stems = [key.removesuffix(ending) for ending in endings if key.endswith(ending)]
        stems += [_LAST_UMLAUT.sub(r"\1\2", stem) for stem in reversed(stems)]
        if key.endswith("en"):  # "Konten", "Firmen", "Materialien"
            stems += [key[:-2] + ending for ending in ("o", "a", "um")] + [key.removesuffix("ien")]
        return next((s for s in stems if len(s) >= _SHORTEST_PART and s in self._nouns), "")

    def _noun(self, key: str, *, compound: bool) -> str:
        front, hyphen, head = key.rpartition("-")
        if singular := self._singular(head):
            return front + hyphen + singular
        for cut in range(_SHORTEST_PART, len(head) - _SHORTEST_PART + 1) if compound else ():
            if (singular := self._singular(head[cut:])) and self._first_part(head[:cut]):
                return front + hyphen + head[:cut] + singular
        return ""

    def _first_part(self, key: str, depth: int = 2) -> str | None:
        """The noun that a compound starts with: "rechnungs", "adress", "bestell"."""
        if noun := self._singular(key, _LINKS):
            return noun
        if len(key) > _SHORTEST_PART:
            for noun in (f"{key}e", f"{key}ung"):
                if noun in self._nouns:
                    return noun
        for cut in range(_SHORTEST_PART, len(key) - _SHORTEST_PART) if depth else ():
            last = self._first_part(key[cut:], 0)
            if last and self._first_part(key[:cut], depth - 1):
                return key[:cut] + last
        is_word = key in self._adjectives or key in self.lists["manners"] or self._of_stem(key)
        return key if is_word and len(key) >= _SHORTEST_PART else None

    def _action_verb(self, key: str) -> str:
        """The verb of a noun that is no compound."""
        if key.endswith("ung"):
            return self._of_stem(key[:-3])
        if key.endswith("ation"):
            return self._infinitive(re.sub("(?<=i)k$", "z", key[:-5]) + "ieren")
        if key in self._actions:
            return self._actions[key]
        for cut in range(2, len(key) - _SHORTEST_PART + 1):
            front, base = key[:cut], key[cut:]
            if not (verb := self._actions.get(f"-{base}") or self._actions.get(base)):
                continue
            is_prefix = front in self._particle_starts or re.fullmatch(_INSEPARABLE, front)
            if is_prefix and front in _ACTION_PREFIXES.get(base, (front,)):
                front = {"rueck": "zurueck"}.get(front, front)
                return self._infinitive(front + fold(verb)) if front != "ge" else ""
        return ""

    def _action_noun(self, word: str) -> ActionNoun | None:
        """The best way to cut the word into a first part and an action, or a thing."""
        best: tuple[tuple[int, ...], ActionNoun | None] | None = None
        for cut in (0, *range(2, len(word) - _SHORTEST_PART)):
            front, head = word[:cut].rstrip("-"), fold(word[cut:])
            is_thing = head in self.lists["things"] and head not in self.lists["dual"]
            if not (is_thing or (verb := self._action_verb(head))):
                continue
            start, hyphen, last = fold(front).rpartition("-")
            first = self._first_part(last) if last else ""
            is_joined, is_rare = front == word[:cut], cut > 0 and head not in self._nouns
            # A front that no dictionary lists is still one before a long and common noun.
            is_plausible = len(last) > _SHORTEST_PART and len(head) >= _LONG_HEAD and not is_rare
            if first is None and is_joined and not is_plausible:
                continue
            # "Rechnungs-kontierung", though "skontieren" is a verb too.
            lacks_link = is_joined and last.endswith(_NEED_LINK)
            doubts = first is None, lacks_link, 0 < cut <= _SHORTEST_PART
            rank = *(doubt and is_joined for doubt in doubts), is_rare
            if best is None or rank < best[0]:
                is_manner = last in self.lists["manners"] or last in self.lists["adjectives"]
                noun = "" if is_manner else spelled_like(front, start + hyphen + (first or last))
                is_dual = head in self.lists["dual"]
                is_dual &= not (cut and head in self.lists["action_heads"])
                best = rank, None if is_thing else ActionNoun(verb, cut, noun, is_dual)
        return best[1] if best else None


def _with_umlaut(key: str) -> Iterator[tuple[int, str]]:
    """Dots are sometimes left out. Each place where they may be missing, and the word with them."""
    for vowel in re.finditer("[aou](?!e)", key):
        yield vowel.end(), f"{key[: vowel.end()]}e{key[vowel.end() :]}"


def spelled_like(word: str, key: str) -> str:
    """The folded `key` with the umlauts of `word`, as far as the two agree."""
    same = next(n for n in range(len(word), -1, -1) if key.startswith(fold(word[:n])))
    return word[:same] + key[len(fold(word[:same])) :]


@cache
def german_lexicon() -> GermanLexicon:
    return GermanLexicon()
