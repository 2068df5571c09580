"""The command line. Each command's module is imported only when it runs."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from cyclopts import App, CycloptsError, Parameter

from casecast.errors import CasecastError
from casecast.support.wording import as_flags

BAD_INPUT = 2
INTERRUPTED = 130
CLOSED_PIPE = 141
JAX_CACHE = "JAX_COMPILATION_CACHE_DIR"

COMMANDS = {
    "demo": "Compare the model families on a simulated order process.",
    "info": "Show what was read from a log, and every guess made on the way.",
    "convert": "Write a log as XES, CSV or Parquet.",
    "compare": "Rank methods by how well they predict unseen cases.",
    "discover": "Mine a process model from a log.",
    "check": "Align a log with a model: fitness, precision, deviations, soundness.",
    "train": "Fit a predictor and save it.",
    "predict": "Forecast what each case does next.",
    "backtest": "Replay past mornings to see whether to trust the list.",
    "serve": "Answer forecasts and label analyses over HTTP.",
    "labels": "Analyse activity labels.",
    "fetch": "Download a public event log.",
}

TRAINING_COMMANDS = {"demo", "compare", "train", "backtest"}

app = App(
    name="casecast",
    help="Discover process models, forecast running cases and analyse activity labels.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for _order, (_name, _help) in enumerate(COMMANDS.items()):
    app.command(f"casecast.cli.{_name}:{_name}", name=_name, help=_help, sort_key=_order)


def run(arguments: Sequence[str]) -> int:
    """Run one command and give its exit status."""
    try:
        status = app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (CasecastError, CycloptsError) as error:
        hint = " See --help." if isinstance(error, CycloptsError) else ""
        print("error:", as_flags(" ".join(str(error).splitlines())) + hint, file=sys.stderr)
        return BAD_INPUT
    return status or 0


def _cache_jax_compilations() -> None:
    """Let later runs reuse compiled networks. JAX reads the variable when it is imported."""
    from platformdirs import user_cache_path

    with suppress(OSError):
        folder = user_cache_path("casecast") / "jax"
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            os.environ[JAX_CACHE] = str(folder)


def main() -> None:
    # Searching the libraries' objects for cycles, while loading and at exit, takes a tenth of a
    # short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Being told to stop then cleans up half-written files, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if TRAINING_COMMANDS.intersection(sys.argv[1:2]) and JAX_CACHE not in os.environ:
        _cache_jax_compilations()
    try:
        sys.exit(run(sys.argv[1:]))
    # Exit at once: a normal exit would wait for worker threads and flush the closed pipe.
    except KeyboardInterrupt:
        os._exit(INTERRUPTED)
    except BrokenPipeError:
        os._exit(CLOSED_PIPE)
    except OSError as error:  # named files report their own errors
        print(f"error: {error.strerror or error}; check where the output goes.", file=sys.stderr)
        os._exit(BAD_INPUT)
