"""What `check` prints when its search is cut short."""

import casecast as cc


def test_cases_past_the_budget_are_not_said_to_deviate(cli, tmp_path):
    log = cc.EventLog.from_traces(["abc", "acb"])
    cc.write_log(log, tmp_path / "log.xes")
    cc.write_model(cc.discover_inductive(log), tmp_path / "net.pnml")
    command = ["check", tmp_path / "log.xes", tmp_path / "net.pnml"]
    assert "of which 2 (100.0%) fit" in cli(*command).out
    assert "of which at least 0 " in cli(*command, "--max-states", 1).out
    assert "give --max-states 1 or more" in cli(*command, "--max-states", 0).err
