"""`casecast labels merge`."""

from pathlib import Path
from typing import Annotated

import polars as pl

from casecast.cli.labels.reading import one_line
from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import note, print_json, print_table
from casecast.cli.parameters import SHORT_O, Config, LabelLanguage, Log, TaggerName
from casecast.errors import UsageError
from casecast.formats.mappings import MAPPING_SUFFIXES
from casecast.formats.table_output import output_suffix, write_table
from casecast.labels.lint.settings import find_settings
from casecast.labels.merging.proposals import Merge, propose_merges
from casecast.support.files import check_output


def merge(
    log: Log,
    /,
    *,
    output: Annotated[Path | None, SHORT_O] = None,
    verb_object: bool = False,
    force: bool = False,
    config: Config = None,
    tagger: TaggerName = "default",
    language: LabelLanguage = None,
    json: bool = False,
    reading: ReadOptions = DEFAULT_READING,
) -> None:
    """Propose which activities of a log mean the same, as a file for --map. Merges nothing itself.

    Args:
        output: Write the proposals to this mapping file (.csv or .tsv), to edit and pass to --map.
        verb_object: Also propose a verb-object wording for each activity that has another style.
        force: Replace the mapping file if it exists.
        json: Print a JSON object for each proposal.
    """
    if output:
        check_output(output, log, *reading.inputs)
        output_suffix(output, MAPPING_SUFFIXES)
        if output.exists() and not force:
            raise UsageError(f"{output} exists and may hold your edits; add --force to replace it.")
    settings = find_settings(config)
    events = reading.read(log)
    notes: list[str] = []
    merges = propose_merges(
        events,
        tagger=tagger,
        settings=settings,
        language=language,
        verb_object=verb_object,
        notes=notes,
    )
    for text in notes:
        note(text)
    if output:
        write_table(pl.DataFrame(merges, Merge._fields, orient="row"), output)
    if json:
        for proposal in merges:
            print_json(proposal._asdict())
    elif merges:
        rows = [(one_line(old), one_line(new), f"{n:,}", why) for old, new, n, why in merges]
        print_table(("activity", "merge into", "events", "reason"), rows, align="<<><")
    if not merges:
        count = len(events.activities)
        note(f"None of the {count:,} activities seems to mean the same as another.")
    elif output:
        note(f"Check {output}, delete the rows that are wrong, and pass it to --map.")
    else:
        note("Nothing was merged. Add -o FILE.csv to write a mapping for --map.")
