"""The command line. Each command's module is imported only when it runs."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from casecast.support.interrupts import exit_on_interrupt

if TYPE_CHECKING:
    from cyclopts import App

BAD_INPUT = 2
INTERRUPTED = 130
CLOSED_PIPE = 141

COMMANDS = {
    "demo": "Compare the model families on a simulated order process.",
    "info": "Show what was read from a log, and every guess made on the way.",
    "explore": "See the process as it ran: its map, slow steps, rework and variants.",
    "convert": "Write a log as XES, CSV or Parquet.",
    "compare": "Rank methods by how well they predict unseen cases.",
    "discover": "Mine a process model from a log.",
    "check": "Align a log with a model: fitness, precision, deviations, soundness.",
    "train": "Fit a predictor and save it.",
    "predict": "Forecast what each case does next.",
    "backtest": "Replay past mornings to see whether to trust the list.",
    "export": "Write a trained net with its weights, for other tools.",
    "sample": "Draw traces from a trained model.",
    "serve": "Answer forecasts and label analyses over HTTP.",
    "labels": "Analyse activity labels.",
    "fetch": "Download a public event log.",
    "compile": "Compile all code now, so that no command has to on its first run.",
}

TRAINING_COMMANDS = {"demo", "compare", "train", "backtest"}
_FIRST_RUN = "casecast.cli.compile:first_run"


@cache
def make_app() -> "App":
    from cyclopts import App, Parameter

    app = App(
        name="casecast",
        help="Discover process models, forecast running cases and analyse activity labels.",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for order, (name, help) in enumerate(COMMANDS.items()):
        app.command(f"casecast.cli.{name}:{name}", name=name, help=help, sort_key=order)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command and give its exit status."""
    from cyclopts import CycloptsError

    from casecast.errors import FULL_INSTALL, CasecastError
    from casecast.support.wording import as_flags

    try:
        status = make_app()(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (CasecastError, CycloptsError) as error:
        hint = " See --help." if isinstance(error, CycloptsError) else ""
        print("error:", as_flags(" ".join(str(error).splitlines())) + hint, file=sys.stderr)
        return BAD_INPUT
    except ImportError as error:  # an install for linting has few libraries
        missing = error if isinstance(error, ModuleNotFoundError) else error.__cause__
        if not isinstance(missing, ModuleNotFoundError):
            raise
        print(f"error: This needs {missing.name}; {FULL_INSTALL}.", file=sys.stderr)
        return BAD_INPUT
    return status or 0


def main() -> None:
    command = "".join(sys.argv[1:2])
    # First of all, which is why this module imports so little. It is how a server normally ends.
    exit_on_interrupt(0 if command == "serve" else INTERRUPTED)
    # Searching the libraries' objects for cycles, while loading and at exit, takes a tenth of a
    # short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from casecast.cli.streams import open_streams, reader_left
    from casecast.support.compiling import WATCHERS

    open_streams()
    if command in TRAINING_COMMANDS:
        from casecast.cli.jax_cache import cache_compilations

        cache_compilations()
    try:
        with ExitStack() as cleanup:
            WATCHERS.append(lambda: resolve_name(_FIRST_RUN)(command, cleanup))
            status = run(sys.argv[1:])
    # Exit at once: a normal exit would wait for worker threads and flush the output again.
    except KeyboardInterrupt:  # Polars raises its own
        os._exit(INTERRUPTED)
    except OSError as error:  # named files report their own errors
        print(f"error: {error.strerror or error}; check where the output goes.", file=sys.stderr)
        os._exit(BAD_INPUT)
    sys.exit(CLOSED_PIPE if reader_left() and status != BAD_INPUT else status)
