"""The options of every command that reads a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cyclopts import Parameter

from casecast.cli.output import note
from casecast.support.files import StrPath

if TYPE_CHECKING:
    from casecast.formats.models import Model


@Parameter(name="*", group="Reading the model")
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """How to read a model.

    Args:
        initial_marking: The places that hold a token at the start, with commas between them, if the
            PNML file does not say. Name a place twice for two tokens.
        final_marking: Likewise at the end.
        pool: The pool to use, if a BPMN file has several.
    """

    initial_marking: str | None = None
    final_marking: str | None = None
    pool: str | None = None

    def read(self, path: StrPath) -> "Model":
        from casecast.formats.models import read_model

        initial, final = _places(self.initial_marking), _places(self.final_marking)
        return read_model(path, initial=initial, final=final, pool=self.pool)


def _places(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def note_misspelt_labels(model: str, labels: Sequence[str], activities: Sequence[str]) -> bool:
    """Point out labels that miss an activity only by their spelling, and say if there are any."""
    unmodelled = {_plain(name): name for name in sorted({*activities} - {*labels})}
    missed = [label for label in sorted({*labels} - {*activities}) if _plain(label) in unmodelled]
    if missed:
        more = f" (and {len(missed) - 1:,} more like it)" * (len(missed) > 1)
        note(
            f"{model} has {missed[0]!r} where the log has {unmodelled[_plain(missed[0])]!r}{more}."
            " Names must match exactly; change the model, or rename the log's with --map."
        )
    return bool(missed)


def _plain(name: str) -> str:
    """ProM names a transition after the activity and its lifecycle value."""
    return " ".join(name.casefold().removesuffix("+complete").split())


DEFAULT_MODEL_OPTIONS = ModelOptions()
