"""Running the application under Uvicorn, in one process or several."""

import json
import os
import signal
import socket
import sys
from collections.abc import Callable
from multiprocessing import resource_tracker
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from casecast.errors import UsageError
from casecast.forecasting.forecaster import load
from casecast.labels.tagging.storage import load_tagger
from casecast.server.app import create_app
from casecast.server.guard import is_loopback

# Uvicorn starts each further process afresh, so the settings travel in the environment.
_SETTINGS = "CASECAST_SERVER_SETTINGS"


def run_server(
    file: Path,
    *,
    host: str,
    port: int,
    token: str | None,
    tagger: str,
    workers: int,
    announce: Callable[[str], None],
) -> None:
    """Serve until interrupted. `announce` gets the address, once all settings are checked."""
    if token is None and not is_loopback(host):
        raise UsageError(
            f"Anyone who can reach {host!r} could query the model; set CASECAST_TOKEN or --token."
        )
    if token is not None and not (token.isascii() and token.isprintable() and token.strip()):
        raise UsageError("The token is empty or cannot be sent in a header; use ASCII characters.")
    if workers < 1:
        raise UsageError(f"Cannot serve with {workers} workers; give 1 or more.")
    port = _free_port(host, port)
    load(file)
    load_tagger(tagger)
    os.environ[_SETTINGS] = json.dumps([str(file), token and token.strip(), tagger])
    announce(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
    if workers > 1 and sys.platform != "win32":
        # Ctrl-C would be a traceback in each process that is still starting. They inherit this
        # thread's mask, and Uvicorn stops them itself. Starting the tracker later would lift it.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    uvicorn.run(
        f"{__name__}:configured_app",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
    )


def configured_app() -> FastAPI:
    file, token, tagger = json.loads(os.environ[_SETTINGS])
    return create_app(load(file), token=token, tagger=tagger)


def _free_port(host: str, port: int) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError, TypeError) as error:
        raise UsageError(
            f"Cannot listen on {host} port {port} ({error}); choose another --host or --port."
        ) from None
