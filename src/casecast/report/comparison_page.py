"""The page of `compare`."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import polars as pl

from casecast.conformance.checking import check
from casecast.conformance.observed import observed_counts
from casecast.evaluation.checkpoint import input_hash, versions
from casecast.evaluation.design import Design
from casecast.evaluation.outside import OutsideForecasts
from casecast.evaluation.results import Comparison
from casecast.evaluation.trial import run_trial
from casecast.eventlog.log import EventLog
from casecast.features.leaks import by_reason
from casecast.predictors.automaton.model import Automaton
from casecast.predictors.automaton.predictor import AutomatonPredictor
from casecast.predictors.catalog import METHODS, UNIFORM, UNIFORM_NET, method_named
from casecast.predictors.method_specs import method_specs
from casecast.predictors.nets import MAX_STATES, PetriNetPredictor
from casecast.predictors.protocol import Predictor, traits
from casecast.report.activities import activity_rows
from casecast.report.answer import Row, answer, family_leaders, is_flower, ranked_rows, scored
from casecast.report.explorer import NetPredictor, explorer_data
from casecast.report.page import check_report, write_page
from casecast.report.pictures import page_picture
from casecast.support.files import StrPath
from casecast.support.wording import as_flags
from casecast.support.workers import Threads


def write_comparison_report(
    comparison: Comparison,
    path: StrPath,
    *,
    command: Sequence[str] | None = None,
    show_cases: bool = False,
) -> None:
    """Write one offline page with the answer, the ranking, the models and an explorer.

    `command` holds the words after `casecast` that repeat the run. The page has no case ids,
    resources or attribute values; `show_cases` adds an example case to each explored prefix.
    """
    check_report(path)
    parts = [
        _part(comparison, name, f"log{number}", show_cases)
        for number, name in enumerate(comparison.logs)
    ]
    methods = list(dict.fromkeys(run.method for run in comparison.runs))
    from casecast.report import charts

    ranks = comparison.ranks if len(parts) > 1 else None
    write_page(
        "comparison.html",
        path,
        command=command,
        parts=parts,
        design=comparison.design,
        methods=methods,
        call=_call(comparison.design, methods, comparison.survival_options),
        recipe=partial(_recipe, command),
        resumed=comparison.resumed,
        ranks=ranks,
        rank_chart=charts.rank_chart(ranks) if ranks and ranks.p_value is not None else None,
        versions=versions(),
    )


def _call(design: Design, methods: Sequence[str], more: Mapping[str, Any]) -> str:
    """The Python that repeats the run, but for the user's own objects."""
    splits = {"split": design.split, "repeats": design.repeats}
    keywords = {"folds": design.repeats} if design.split == "folds" else splits
    keywords |= {"seed": design.seed, "scoring": design.scoring, **design.settings, **more}
    settings = ", ".join(f"{keyword}={value!r}" for keyword, value in keywords.items())
    return f"casecast.compare(log, {','.join(methods)!r}, {settings})"


def _recipe(command: Sequence[str] | None, row: Row, log: str) -> str | None:
    """How to forecast with a built-in method, in the interface that the page came from."""
    if not row["built_in"]:
        return None
    if not command:
        return f"model = casecast.train(log, method={row['method']!r})\nmodel.predict(log)"
    files = takewhile(lambda word: not word.startswith("-"), map(str, command[1:]))
    named = (f for f in files if f == log or Path(f).name.startswith(f"{log}."))
    path = next((file for file in named if not file.endswith(".toml")), "LOG")
    train = "train", path, as_flags("`method`"), row["method"], "-o", "model.casecast"
    commands = train, ("predict", "model.casecast", path)
    return "\n".join(shlex.join(["casecast", *words]) for words in commands)


def _part(comparison: Comparison, name: str, id: str, show_cases: bool) -> dict[str, Any]:
    """Everything about one log."""
    log, table = comparison.logs[name], ranked_rows(comparison, name)
    rows = scored(table)
    part = {"id": id, "name": name, "log": log, "table": table, "answer": None}
    part |= {"hash": input_hash(log), "activities": activity_rows(log)}
    part["survival"] = [row for row in comparison.survival.to_dicts() if row["log"] == name]
    if not rows:
        return part
    used, left_out = comparison.columns(name) if comparison.reads_columns(name) else ((), {})
    part |= {"used": used, "left_out": by_reason(left_out)}
    split = comparison.design.split_of(log, 0)
    test = log.take(split.test[log.finished[split.test]])
    control_flow = [
        row
        for row in rows
        if not row["uses_attributes"]
        or _is_automaton(row)
        or isinstance(comparison.predictor(row["method"], name), AutomatonPredictor)
    ]
    predictors = _fitted(comparison, name, control_flow)
    nets = _distinct_nets(control_flow, predictors)
    # Graphviz runs in processes of its own, and the aligner releases the interpreter.
    with ThreadPoolExecutor(Threads().count) as pool:
        models = [
            pool.submit(_model, f"{id}-net{number}", owners, net, log, test)
            for number, (owners, net) in enumerate(nets)
        ]
        part |= _charts(comparison, name, rows)
        known = split.training_log(log).activities
        data = explorer_data(log, known, predictors, [n for _, n in nets], show_cases=show_cases)
    explored = [row for row in control_flow if row["method"] in data["methods"]]
    drawn = {row["method"]: net.net_ for owners, net in nets for row in owners}
    return part | {
        "answer": answer(comparison, name, rows, drawn),
        "models": [model.result() for model in models],
        "tested": len(test),
        "explorer": data,
        "explored": explored,
        "explored_first": family_leaders(explored),
        "unexplored": [row for row in rows if row not in explored],
    }


def _is_automaton(row: Row) -> bool:
    return method_named(row["method"]) is METHODS["automaton"]


def _fitted(comparison: Comparison, log: str, rows: Sequence[Row]) -> dict[str, Predictor]:
    """The methods as fitted on the first split. Resumed nets and family leaders are refitted."""
    found = {row["method"]: comparison.predictor(row["method"], log) for row in rows}
    shown = [*family_leaders(rows), *(r for r in rows if r["is_net"] or _is_automaton(r))]
    missing = dict.fromkeys(row["method"] for row in shown if found[row["method"]] is None)
    trials = defaultdict(list)
    for spec in method_specs(list(missing), {}, comparison.design.settings):
        trials[spec.fit_key].append(spec)
    for specs in trials.values():
        runs = run_trial(log, comparison.logs[log], comparison.design, 0, specs)
        found |= {run.method: run.predictor for run in runs}
    return {
        name: traits(predictor).control_flow_ or predictor
        for name, predictor in found.items()
        if predictor is not None and not isinstance(predictor, OutsideForecasts)
    }


def _distinct_nets(
    rows: Sequence[Row], predictors: Mapping[str, Predictor]
) -> list[tuple[list[Row], NetPredictor]]:
    """Each model once, with the rows that use it, the trained one first. The flower comes last."""
    found: dict[str, tuple[list[Row], NetPredictor]] = {}
    for row in sorted(rows, key=lambda row: (is_flower(row), row["family"] == UNIFORM_NET)):
        if isinstance(net := predictors.get(row["method"]), AutomatonPredictor):
            found[row["method"]] = [row], net
        elif isinstance(net, PetriNetPredictor):
            name = row["method"] if net.trained else row["method"].replace(UNIFORM, "")
            found.setdefault(name, ([], net))[0].append(row)
    return list(found.values())


def _model(
    id: str, rows: Sequence[Row], predictor: NetPredictor, log: EventLog, test: EventLog
) -> dict[str, Any]:
    net, finishes = predictor.net_, True
    model: dict[str, Any] = {"id": id, "rows": rows, "net": net, "trained": True, "choices": None}
    if isinstance(predictor, AutomatonPredictor):
        automaton = predictor.automaton_.without_values()
        model |= {"picture": page_picture(automaton, id), "choices": _choices(automaton)}
    else:
        finishes, chances = predictor.finishes_, None
        if predictor.trained:
            fired = predictor.frequencies()
            chances = {t: p for t, p in predictor.probabilities().items() if fired[t]}
        picture = page_picture(net, id, counts=observed_counts(log, net), probabilities=chances)
        model |= {"picture": picture, "trained": predictor.trained}
    if not (finishes and len(test)):
        why = "No test case is finished" if finishes else "The net finds no way to end"
        return model | {"fitness": None, "precision": None, "fitting": None, "reason": why}
    checked = check(test, net, max_states=MAX_STATES, threads=1)
    past = checked.alignments.unaligned
    return model | {
        "fitness": checked.fitness,
        "precision": checked.precision,
        "fitting": None if past else checked.fitting_cases / len(test),
        "reason": "The search passed its budget" + f" on {past:,} of them" * bool(past),
    }


def _choices(automaton: Automaton) -> list[dict[str, Any]]:
    """Its table, with a row per place and rule. Other steps are left out where they round to 0%."""
    shown = (pl.col("probability") >= 0.005) | (pl.col("step") != "other")
    table = automaton.to_polars().filter(pl.col("place") != "other", shown)
    steps = pl.struct("step", "activity", "to", "probability").alias("steps")
    by_choice = table.group_by("place", "rule", "when", maintain_order=True)
    return by_choice.agg(steps, pl.col("events").sum()).to_dicts()


def _charts(comparison: Comparison, log: str, rows: Sequence[Row]) -> dict[str, Any]:
    from casecast.report import charts  # Matplotlib loads while the nets are being drawn

    here, leaders = pl.col("log") == log, family_leaders(rows)
    seen, length = (comparison.breakdown(by).filter(here) for by in ("seen", "length"))
    groups = pl.concat([seen, length])
    return {
        "leaders": leaders,
        "charts": {
            "ranking": charts.ranking_chart(rows),
            "time": charts.time_chart(rows),
            "calibration": charts.calibration_chart(leaders, comparison.calibration().filter(here)),
            "length": charts.length_chart(leaders, length),
            "seen": charts.seen_chart(leaders, seen),
        },
        "rare": charts.MIN_CALIBRATION_FORECASTS,
        "group_sizes": dict(groups.select("group", "predictions").iter_rows()),
        "group_briers": groups.pivot("group", index="method", values="brier").rows(),
    }
