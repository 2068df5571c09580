"""Reading and writing process models: PNML, PTML and BPMN."""

from pathlib import Path

from casecast.errors import CasecastError, InputError, UsageError
from casecast.formats.bpmn_input import read_bpmn
from casecast.formats.bpmn_output import write_bpmn
from casecast.formats.pnml import Tokens, read_pnml, write_pnml
from casecast.formats.ptml import read_ptml, write_ptml
from casecast.formats.slpn import write_slpn
from casecast.formats.xml import parse_xml, tag
from casecast.models.bpmn import Bpmn, Pools
from casecast.models.conversion import to_bpmn
from casecast.models.petri import PetriNet, ProcessModel, as_net
from casecast.models.stochastic import StochasticNet
from casecast.models.tree import ProcessTree
from casecast.support.files import StrPath, atomic_output

Model = PetriNet | ProcessTree | Bpmn | Pools

MODEL_SUFFIXES = (".pnml", ".ptml", ".bpmn")


def read_model(
    path: StrPath,
    *,
    initial: Tokens | None = None,
    final: Tokens | None = None,
    pool: str | None = None,
) -> Model:
    """Read a PNML net, a PTML tree or a BPMN diagram. The content decides which, not the name.

    `initial` and `final` give a net's markings, as places (ids or names) or as a mapping from
    places to token counts. Otherwise a missing marking is one token on the only source or sink
    place. `pool` picks one process of a BPMN file that has several, by name or id; without it such
    a file gives `Pools`, of which `check`, `align`, `compare` and `train` take the one that fits.

    A construct that has no exact Petri net is refused by name.
    """
    root = parse_xml(path)
    kind = tag(root)
    if kind not in ("pnml", "ptml", "definitions"):
        raise InputError(f"{path} holds <{kind}>, not a model; give a PNML, PTML or BPMN file.")
    if kind != "pnml" and not (initial is None and final is None):
        raise UsageError(f"{path} is not a Petri net; leave out `initial` and `final`.")
    if kind != "definitions" and pool is not None:
        raise UsageError(f"{path} is not a BPMN diagram; leave out `pool`.")
    try:
        if kind == "pnml":
            return read_pnml(root, initial=initial, final=final)
        return read_ptml(root) if kind == "ptml" else read_bpmn(root, pool=pool)
    except CasecastError as error:
        joint = "," if str(error).startswith("line ") else ":"
        raise type(error)(f"{path}{joint} {error}") from None


def write_model(
    model: ProcessModel, path: StrPath, *, inclusive_gateways: bool = False, iso_pnml: bool = False
) -> None:
    """Write the model in the format that the suffix names: .pnml, .ptml or .bpmn.

    A `StochasticNet` keeps its weights in .pnml, and can also be written as Ebi's .slpn.

    Every model can be written as PNML. A format that cannot keep the model's meaning is refused.
    BPMN spells an inclusive choice with exclusive and parallel gateways, which every tool reads
    alike; `inclusive_gateways` keeps the shorter form. PNML is in ProM's dialect, which process
    mining tools expect; `iso_pnml` keeps to the grammar of the ISO standard instead.
    """
    suffix = Path(path).suffix.lower()
    if suffix == ".pnml":
        weights = model.weights if isinstance(model, StochasticNet) else None
        content = write_pnml(as_net(model), weights, iso=iso_pnml)
    elif suffix == ".slpn":
        if not isinstance(model, StochasticNet):
            raise UsageError(
                "A .slpn file needs weights; write a trained model's stochastic_net()."
            )
        content = write_slpn(model)
    elif suffix == ".ptml":
        if not isinstance(model, ProcessTree):
            raise UsageError("PTML holds only process trees; write this model as .pnml or .bpmn.")
        content = write_ptml(model)
    elif suffix == ".bpmn":
        content = write_bpmn(to_bpmn(model), inclusive_gateways=inclusive_gateways)
    else:
        raise UsageError(f"{path} names no model format; end it in {', '.join(MODEL_SUFFIXES)}.")
    with atomic_output(path) as file:
        file.write(content)
