"""The parameters that several commands have, each with its help."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

SHORT_O = Parameter(alias="-o")

Log = Annotated[
    Path, Parameter(help="An XES, CSV, Excel or Parquet log; or a folder, zip or quoted pattern.")
]
Json = Annotated[bool, Parameter(help="Print JSON.")]
Seed = Annotated[int, Parameter(help="Fixes every random choice.")]
Report = Annotated[Path | None, Parameter(help="Also write a page to open in a browser (.html).")]
Cluster = Annotated[str | None, Parameter(help="Work on the Dask scheduler at this address.")]
RiskOf = Annotated[
    list[str] | None,
    Parameter(
        help="Rank by the chance that one of these activities still happens; commas between."
    ),
]
Since = Annotated[
    list[str] | None, Parameter(help="Count the deadline from the first of these activities.")
]
Holidays = Annotated[
    Path | None, Parameter(help="A file with a date a line; those are no working days, as in 5bd.")
]
Deadline = Annotated[
    str | None,
    Parameter(
        help="Rank by the chance of not finishing by the date in this column, or within this time "
        "of the start, such as 90d, or 5bd in working days."
    ),
]
TaggerName = Annotated[str, Parameter(help="default, hmm, rules, or a file from `labels train`.")]
LabelLanguage = Annotated[
    Literal["auto", "en", "de"] | None,
    Parameter(help="The labels' language; by default that of the settings, or else found in them."),
]
Config = Annotated[
    Path | None,
    Parameter(help="The glossary, waivers and severities; by default the nearest casecast.toml."),
]
