"""The options of every command that reads a model."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cyclopts import Parameter

from casecast.cli.output import note
from casecast.support.files import StrPath

if TYPE_CHECKING:
    from casecast.formats.models import Model
    from casecast.models.petri import ProcessModel


@Parameter(name="*", group="Reading the model")
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """How to read a model.

    Args:
        initial_marking: The places that hold a token at the start, with commas between them, if the
            PNML file does not say. Name a place twice for two tokens.
        final_marking: Likewise at the end.
        pool: The pool to use, if a BPMN file has several; by default the one that matches the log.
        silent: Steps of the model that leave no event in the log, with commas between them.
    """

    initial_marking: str | None = None
    final_marking: str | None = None
    pool: str | None = None
    silent: list[str] | None = None

    def read(self, path: StrPath) -> "Model":
        from casecast.formats.models import read_model

        initial, final = _places(self.initial_marking), _places(self.final_marking)
        return read_model(path, initial=initial, final=final, pool=self.pool)


def bind_aloud(
    model: "ProcessModel", activities: Collection[str], silent: list[str] | None = None
) -> "ProcessModel":
    from casecast.models.binding import bind, notes_on

    bound = bind(model, activities, silent or ())
    for text in notes_on(bound):
        note(text)
    return bound


def _places(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


DEFAULT_MODEL_OPTIONS = ModelOptions()
