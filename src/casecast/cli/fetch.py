"""`casecast fetch`."""

from dataclasses import asdict
from pathlib import Path

from casecast import public_logs
from casecast.cli.output import note, print_json, print_table, progress_bar


def fetch(name: str | None = None, /, *, folder: Path | None = None, json: bool = False) -> None:
    """Download a public event log, check it, and print its path. Without a name, list the logs.

    Args:
        name: The log, such as sepsis.
        folder: Where to keep it. The default is $CASECAST_CACHE, or else the user's cache folder.
        json: Print JSON: a line per log, with its credit and terms.
    """
    if name is None:
        logs = public_logs.PUBLIC_LOGS.values()
        if json:
            for log in logs:
                print_json(asdict(log))
        else:
            rows = [(log.name, f"{log.cases:,}", f"{log.events:,}", log.title) for log in logs]
            print_table(("name", "cases", "events", "log"), rows, align="<>><")
        return
    log = public_logs.public_log(name)
    with progress_bar(log.name) as progress:
        path = public_logs.fetch(name, folder=folder, progress=progress)
    note(f"Credit: {log.creators}, {log.title}, 4TU.ResearchData, {log.page}")
    note(f"Terms: {log.terms}. The page above has the binding text.")
    if log.sha256 is None:
        note("No hash is known for this log, so only its numbers of cases and events were checked.")
    if json:
        print_json({"path": str(path), **asdict(log)})
    else:
        print(path)
