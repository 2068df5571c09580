"""`casecast convert`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import note
from casecast.cli.parameters import SHORT_O, Log
from casecast.support.files import check_output


def convert(
    log: Log,
    /,
    *,
    output: Annotated[Path, SHORT_O],
    reading: ReadOptions = DEFAULT_READING,
) -> None:
    """Write a log as XES, CSV or Parquet. All events are kept unless --lifecycle says otherwise.

    Args:
        output: The file to write: .xes, .xes.gz, .csv, .csv.gz, .tsv or .parquet.
    """
    from casecast.formats.logs import LOG_SUFFIXES, write_log
    from casecast.formats.table_output import output_suffix

    check_output(output, log, *reading.inputs)
    output_suffix(output, LOG_SUFFIXES)
    if reading.lifecycle in (None, "auto"):  # a change of format must not lose events
        reading = replace(reading, lifecycle="all")
    events = reading.read(log)
    write_log(events, output)
    note(f"Wrote {len(events):,} cases and {len(events.codes):,} events to {output}.")
