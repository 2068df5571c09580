"""`casecast compile`, and the help that a command gets when it has to compile."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module

from casecast.cli.kernels import called_by, compiling_elsewhere, listed
from casecast.cli.output import note, progress_bar
from casecast.errors import CasecastError
from casecast.support.workers import Threads

_TITLE = "Compiling for this machine, once"


def compile() -> None:
    """Compile all code now, so that no command has to on its first run.

    Run it after installing, as in a container image. The result holds for one model of processor.
    """
    import_module("numba")  # or each process would fail to, unseen
    lines, done = range(len(listed())), 0
    with progress_bar(_TITLE) as progress, compiling_elsewhere(lines, Threads().count) as processes:
        import_module("matplotlib.font_manager")  # which lists the fonts, once
        running = [process.stdout for process in processes]
        while running := [output for output in running if output.readline()]:
            progress(done := done + len(running), len(lines))
    if done < len(lines):
        raise CasecastError(
            f"Only {done} of {len(lines)} kernels compiled, perhaps for lack of memory; the "
            "commands will compile the rest when they need them."
        )
    note(f"Compiled {done} kernels.")


@contextmanager
def first_run(command: str, cleanup: ExitStack) -> Iterator[None]:
    """Entered for each kernel that a command has to compile."""
    _help(command, cleanup)
    with progress_bar(_TITLE):
        yield


@cache
def _help(command: str, cleanup: ExitStack) -> None:
    """The other cores compile the kernels that the command will need last."""
    with suppress(OSError):  # no more processes are allowed
        cleanup.enter_context(compiling_elsewhere(called_by(command)[:0:-1], Threads().count - 1))
