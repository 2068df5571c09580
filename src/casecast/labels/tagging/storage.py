"""Shipped and saved taggers."""

from functools import cache
from pathlib import Path

from casecast.errors import InputError, UsageError
from casecast.formats.archive import read_archive, write_archive
from casecast.labels.lexicon import Lexicon
from casecast.labels.tagging.crf import CrfTagger
from casecast.labels.tagging.features import VERSION
from casecast.labels.tagging.hmm import HmmTagger
from casecast.labels.tagging.rules import RuleTagger
from casecast.labels.tagging.tagger import Tagger
from casecast.support.files import StrPath

DATA = Path(__file__).parents[1] / "data"
TAGGERS = ("default", "hmm", "rules")

_KIND = "tagger"
_MODELS: dict[str, type[CrfTagger | HmmTagger]] = {"crf": CrfTagger, "hmm": HmmTagger}


def load_tagger(tagger: Tagger | StrPath = "default") -> Tagger:
    """The shipped `default`, `hmm` or `rules` tagger, or one that `save_tagger` wrote."""
    if isinstance(tagger, Tagger):
        return tagger
    if tagger in TAGGERS:
        return _shipped(str(tagger))
    if not Path(tagger).exists():
        raise UsageError(
            f"There is no tagger {tagger}; choose {', '.join(TAGGERS)} or a saved file."
        )
    return _read(tagger)


def save_tagger(tagger: Tagger, path: StrPath) -> None:
    """Write a trained tagger with its lexicon, so that the file needs nothing else."""
    for name, model in _MODELS.items():
        if isinstance(tagger, model):
            state = {"model": name, "lexicon": tagger.lexicon.to_state(), **tagger.to_state()}
            return write_archive(path, _KIND, VERSION, state)
    raise UsageError("Only a trained tagger can be saved; the rules need no file.")


def is_shipped(tagger: Tagger) -> bool:
    return any(tagger is _shipped(name) for name in ("default", "rules", "hmm"))


def english_lexicon() -> Lexicon:
    return _shipped("default").lexicon


def first_tagger() -> Tagger:
    """The default of release 0.1.0, whose groups of activities a predictor of format 1 learned."""
    return _shipped("default-0.1.0")


@cache
def _shipped(name: str) -> Tagger:
    return RuleTagger(english_lexicon()) if name == "rules" else _read(DATA / f"{name}.tagger")


def _read(path: StrPath) -> Tagger:
    state = read_archive(path, _KIND, VERSION)
    try:
        return _MODELS[state["model"]].from_state(state, Lexicon.from_state(state["lexicon"]))
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError(f"{path} is damaged or incomplete; copy or train it again.") from None
