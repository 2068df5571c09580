"""`casecast demo`."""

from pathlib import Path

from casecast.cli.output import note, progress_bar
from casecast.files import check_output


def demo(*, seed: int = 0, save_log: Path | None = None, json: bool = False) -> None:
    """Compare the model families on a simulated order process.

    Parameters
    ----------
    seed
        Fixes the simulation and the splits.
    save_log
        Also write the simulated log (.csv, .xes, .parquet), to try other commands on.
    json
        Print JSON.
    """
    from casecast.cli.ranking import show_comparison
    from casecast.comparison.experiment import compare
    from casecast.formats.logs import write_log
    from casecast.simulation import simulate_orders

    log = simulate_orders(seed=seed)
    if save_log is not None:
        check_output(save_log)
        write_log(log, save_log)
    note("The first run after installing compiles code, which takes about half a minute.")
    with progress_bar("Fitting and scoring") as progress:
        comparison = compare({"simulated orders": log}, seed=seed, progress=progress)
    show_comparison(comparison, json=json)
    note("For your own log, run: casecast compare LOG")
