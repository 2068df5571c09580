"""The file of a trained model: an archive of the kind "predictor".

`TrainedModel._state` lists its keys. Some have their names from format 1: "outlook" is the survival
model, "futures" its suffixes and "scale" its binner. A predictor is found again by its method's
name, so classes may move between releases.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, TypeVar

from casecast.errors import InputError, LimitError
from casecast.formats.archive import read_archive, write_archive
from casecast.predictors.catalog import method_named
from casecast.predictors.protocol import Predictor
from casecast.support.files import StrPath
from casecast.support.state import State

KIND = "predictor"
VERSION = 2
GIVEN_NET = "net"  # the method of a model that was trained on the user's own net or miner

T = TypeVar("T")


def write_state(path: StrPath, state: State) -> None:
    write_archive(path, KIND, VERSION, state)


def read_state(path: StrPath, build: Callable[[State], T]) -> T:
    """Build a model from a file. Whatever does not fit together is refused as damage."""
    state = read_archive(path, KIND, VERSION)
    method = state.get("method") if isinstance(state, dict) else None
    if isinstance(method, str) and method != GIVEN_NET and not method_named(method):
        raise InputError(
            f"{path} was trained with the method {method!r}, which this casecast lacks; upgrade it."
        )
    try:
        return build(state)
    except LimitError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise InputError(
            f"{path} is damaged: its parts do not fit together; copy or train it again."
        ) from None


def predictor_from_state(method: str, state: State) -> Predictor:
    row = method_named(method)
    target = "predictors.nets:PetriNetPredictor" if row is None or row.is_net else row.recipe.target
    kind: Any = resolve_name(f"casecast.{target}")
    return kind.from_state(state)
