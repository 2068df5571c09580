"""`casecast demo`."""

from pathlib import Path

from casecast.cli.output import check_outputs, note, progress_bar
from casecast.cli.parameters import Json, Seed


def demo(
    *,
    seed: Seed = 0,
    report: Path = Path("casecast-demo.html"),
    save_log: Path | None = None,
    json: Json = False,
) -> None:
    """Compare the model families on a simulated order process.

    Args:
        report: Where to write the page to open in a browser.
        save_log: Also write the simulated log (.csv, .xes, .parquet), to try other commands on.
    """
    from casecast.cli.ranking import show_comparison
    from casecast.evaluation.experiment import compare
    from casecast.eventlog.simulation import simulate_orders
    from casecast.formats.logs import write_log
    from casecast.report.comparison_page import write_comparison_report

    check_outputs([], save_log, page=report)
    log = simulate_orders(seed=seed)
    if save_log is not None:
        write_log(log, save_log)
    note("The first run after installing compiles code, so later runs are quicker.")
    with progress_bar("Fitting and scoring") as progress:
        comparison = compare(
            {"simulated orders": log}, seed=seed, all_finished=True, progress=progress
        )
    show_comparison(comparison, json=json)
    write_comparison_report(comparison, report, command=["demo", "--seed", str(seed)])
    note(f"Open {report} in a browser. For your own log: casecast compare LOG --report FILE.html")
