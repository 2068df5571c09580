"""`casecast export`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from casecast.cli.output import note
from casecast.cli.parameters import SHORT_O
from casecast.support.files import check_output


def export(
    model: Annotated[Path, Parameter(name="FILE")],
    /,
    *,
    output: Annotated[list[Path], SHORT_O],
    iso_pnml: bool = False,
) -> None:
    """Write a trained net with its weights, for other tools.

    Args:
        model: A model that `train` saved, of a miner or a net.
        output: The file to write: stochastic .pnml, or Ebi's .slpn. Repeat it for both.
        iso_pnml: Write PNML by the ISO grammar, instead of in the dialect of ProM and pm4py.
    """
    from casecast.forecasting.forecaster import load
    from casecast.formats.models import write_model
    from casecast.formats.table_output import output_suffix

    for path in output:
        check_output(path, model)
        output_suffix(path, (".pnml", ".slpn"))
    trained = load(model)
    stochastic = trained.stochastic_net()
    for path in output:
        write_model(stochastic, path, iso_pnml=iso_pnml)
        note(f"Wrote {path}, with {len(stochastic.weights):,} weighted transitions.")
    if trained.name.startswith("automaton"):
        note("The weights count each arrow's events; the automaton's rules and smoothing are lost.")
    elif stochastic.distance:
        note(
            "The model's choices depend on the marking, which one weight per transition cannot"
            f" express: {stochastic.distance:.2%} of an average choice's probability has moved."
        )
