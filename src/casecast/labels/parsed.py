"""A parsed label: its style, its components and its tagged words."""

import re
from typing import TYPE_CHECKING, Any, NamedTuple

from casecast.support.display import Tabular

if TYPE_CHECKING:
    import polars as pl

CONFIDENT = 0.7
"""From this confidence on, a parse is taken to be right."""

_LINE_BREAK = re.compile(r"[-\u00ad]\s+|\u00ad")


class Word(NamedTuple):
    text: str
    """As spelled in the label: `label[start:end]`."""
    role: str
    """action, object, addition, actor, modifier, connective, preposition, symbol, number, code."""
    tag: str
    start: int
    end: int


class ParsedLabel(NamedTuple):
    """What a label says. Components are in lower case, but for acronyms; None if absent."""

    label: str
    style: str
    actions: tuple[str, ...]
    """Base verbs in American spelling, each with its particle: ("print", "send out")."""
    objects: tuple[str, ...]
    """Business objects without a leading article; several if other words come between them."""
    addition: str | None
    actor: str | None
    modifier: str | None
    confidence: float
    """From 0 to 1: the probability that all tags are right, lowered by unknown words."""
    style_confidence: float
    """The same for the style alone, with the action-noun styles taken as one."""
    words: tuple[Word, ...]
    language: str = "en"
    """It is "de" if the label was read as German, and "en" if a tagger read it."""

    @property
    def action(self) -> str | None:
        return self.actions[0] if self.actions else None

    @property
    def object(self) -> str | None:
        return self.objects[0] if self.objects else None

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        main = {name: getattr(self, name) for name in ("label", "style", "action", "object")}
        lists = {"actions": list(self.actions), "objects": list(self.objects)}
        return main | self._asdict() | lists | {"words": [word._asdict() for word in self.words]}

    def _repr_html_(self) -> str:
        return ParsedLabels([self])._repr_html_()


class ParsedLabels(list[ParsedLabel], Tabular):
    """A list of parsed labels that shows as a table in notebooks."""

    def to_polars(self) -> "pl.DataFrame":
        """A row for each label, with every field but its words."""
        import polars as pl

        texts = ("label", "style", "action", "object", "addition", "actor", "modifier")
        schema = {
            **dict.fromkeys(texts, pl.String()),
            **dict.fromkeys(("confidence", "style_confidence"), pl.Float64()),
            **dict.fromkeys(("actions", "objects"), pl.List(pl.String)),
        }
        columns = {name: [getattr(parsed, name) for parsed in self] for name in schema}
        return pl.DataFrame(columns, schema)


def key_of(word: Word) -> str:
    """The word in lower case, and whole if a line break or a soft hyphen has cut it."""
    return (word.text if word.text.isalnum() else _LINE_BREAK.sub("", word.text)).lower()


def without_code(parsed: ParsedLabel) -> list[Word]:
    """The words after a leading code such as "T02"."""
    return [word for word in parsed.words if word.role != "code"]
