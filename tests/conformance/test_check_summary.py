"""What `check` prints when its search is cut short."""

import json

from net_support import net_of

import casecast as cc


def test_cases_past_the_budget_are_not_said_to_deviate(cli, tmp_path):
    log = cc.EventLog.from_traces(["abc", "acb"])
    cc.write_log(log, tmp_path / "log.xes")
    cc.write_model(cc.discover_inductive(log), tmp_path / "net.pnml")
    command = ["check", tmp_path / "log.xes", tmp_path / "net.pnml"]
    assert "of which 2 (100.0%) fit" in cli(*command).out
    assert "of which at least 0 " in cli(*command, "--max-states", 1).out
    assert "give --max-states 1 or more" in cli(*command, "--max-states", 0).err


def test_cases_past_the_budget_give_bounds(cli, tmp_path):
    # Two swaps cost 4, and one case costs at most its 4 events and the 4 steps of the model.
    log, net = cc.EventLog.from_traces(["badc"]), net_of("a s p", "b p q", "c q r", "d r e")
    result = cc.check(log, net, max_states=1)
    least, most = result.cost_bounds
    assert least <= 4 <= most <= 8 and (result.total_cost, result.fitness) == (None, None)
    assert result.fitness_bounds == (1 - most / 8, 1 - least / 8)
    assert cc.check(log, net).cost_bounds == (4, 4)

    cc.write_log(log, tmp_path / "log.xes")
    cc.write_model(net, tmp_path / "net.pnml")
    command = ["check", tmp_path / "log.xes", tmp_path / "net.pnml", "--max-states", 1]
    assert f"between {least} and {most}\n" in cli(*command, "--report", tmp_path / "a.html").out
    assert f"between {least} and {most} corrections" in (tmp_path / "a.html").read_text("utf-8")
    answer = json.loads(cli(*command, "--json").out)
    assert (answer["total_cost"], answer["cost_bounds"]) == (None, [least, most])
    assert (answer["fitness"], answer["fitness_bounds"]) == (None, [*result.fitness_bounds])
