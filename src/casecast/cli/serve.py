"""`casecast serve`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from casecast.cli.output import note


def serve(
    file: Path,
    /,
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    token: Annotated[str | None, Parameter(env_var="CASECAST_TOKEN")] = None,
    workers: int = 1,
    tagger: str = "default",
) -> None:
    """Answer forecasts and label analyses over HTTP.

    Args:
        file: A model from `casecast train`.
        port: The port to listen on; 0 takes a free one.
        host: The address to listen on. Any but a loopback address needs a token.
        token: Answer only requests with `Authorization: Bearer TOKEN`. Other users of this machine
            can see a command line, so prefer the environment variable.
        workers: How many processes answer; at most one per core is of use.
        tagger: For /labels: default, hmm, rules, or a file from `labels train`.
    """
    from casecast.server.running import run_server

    run_server(
        file,
        host=host,
        port=port,
        token=token,
        tagger=tagger,
        workers=workers,
        announce=lambda address: note(f"Serving {file} at {address} (Ctrl-C stops it)"),
    )
