"""The automaton miner."""

from dataclasses import replace

import numpy as np

from casecast.eventlog.attributes import column_names
from casecast.features.leaks import choose_columns, column_settings
from casecast.features.prefix_features import Features
from casecast.formats.logs import LogLike, as_log
from casecast.predictors.automaton.growing import add_rules
from casecast.predictors.automaton.model import NO_ARROW, Automaton
from casecast.predictors.automaton.places import find_places
from casecast.predictors.catalog import MAX_PLACES, MIN_PLACES
from casecast.support.limits import whole_number
from casecast.support.names import Names

DEFAULT_PLACES = 60

NO_RULE = "no rule needs it"
CONTROL_FLOW_ONLY = "the rules read only control flow"


def discover_automaton(
    log: LogLike,
    *,
    max_places: int = DEFAULT_PLACES,
    control_flow_only: bool = False,
    use_columns: Names = (),
    ignore_columns: Names = (),
    seed: int = 0,
) -> Automaton:
    """A small, sound state machine with rules at its choices, searched to forecast the next step.

    An activity stands several times where the history changes what follows it. Open cases teach
    their prefixes but no end.

    Args:
        max_places: the most places of the net, the start and the end included.
        control_flow_only: let rules ask only about the order of activities.
        use_columns: attributes that rules may read although they might give the outcome away.
        ignore_columns: attributes to leave out.

    >>> from casecast import EventLog
    >>> log = EventLog.from_traces([["web", "pack", "post"], ["phone", "pack", "courier"]] * 50)
    >>> [each.label for each in discover_automaton(log).to_net().transitions].count("pack")
    2
    """
    log = as_log(log)
    max_places = whole_number(max_places, "max_places", MIN_PLACES, MAX_PLACES)
    seed = whole_number(seed, "seed", 0)
    if not len(log.codes):
        ends = np.array([[*[NO_ARROW] * len(log.activities), 1]])
        return Automaton.counted_on(log, ends, ends[0, :-1].copy())
    settings = column_settings(log, None, control_flow_only, use_columns, ignore_columns)
    columns: tuple[str, ...] = ()
    left_out = dict.fromkeys(column_names(log), CONTROL_FLOW_ONLY)
    if not control_flow_only:
        columns, left_out = choose_columns(log, settings["use_columns"], settings["ignore_columns"])
    features = Features.of(log, columns, timed=not control_flow_only)
    automaton = add_rules(find_places(log, max_places, seed), log, features, seed)
    unread = dict.fromkeys((name for name in columns if name not in automaton.columns), NO_RULE)
    return replace(automaton, left_out=left_out | unread)
