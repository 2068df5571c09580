"""Finding an automaton's places and arrows.

The search is scored against `context`'s forecasts for the training prefixes, with a little of what
really followed (distillation). Fewer places then go to noise. Nothing of `context` is kept.
"""

from dataclasses import replace
from math import isqrt

import numpy as np

from casecast.eventlog.log import EventLog
from casecast.eventlog.prefixes import distinct_rows, whole_cases
from casecast.eventlog.sampling import cut_cases, deal_folds, sample_cases
from casecast.predictors.automaton.arrows import choose_arrows
from casecast.predictors.automaton.model import Automaton
from casecast.predictors.automaton.search import ONE, Penalties, Steps, anneal
from casecast.predictors.automaton.validation import FOLDS, highest_good_penalty, penalty_unit
from casecast.predictors.context.predictor import ContextPredictor
from casecast.support.arrays import Floats, Ints, offsets_of

MAX_STEPS = 1_000_000  # past this many prefixes, the search sees a sample of the cases
MAX_CELLS = 10_000_000  # likewise for distinct prefixes times activities
LEAST_ACTIVITIES = 100  # so many keep their names, or else as many as there may be places

_PENALTIES = (0.75, 0.35, 0.25)  # of a state, an arc and a box
_TEMPERATURE = 0.6
_PENALTY_FACTORS = (9, 3, 1)  # that validation chooses from
_SOFTNESS = 0.75  # the part of a soft target that comes from `context`
_VALIDATION_STEPS = 15_000  # folds are scored until they hold so many prefixes
_MAX_WORK, _MAX_VALIDATION_WORK = 1_500_000_000, 200_000_000


def find_places(log: EventLog, max_places: int, seed: int) -> Automaton:
    """The automaton without rules. One of the places is the end."""
    named = _commonest(log, max(max_places, LEAST_ACTIVITIES))
    sample, _ = sample_cases(log, MAX_STEPS, seed)
    if len(sample.prefix_tree) * len(named) > MAX_CELLS:
        steps = MAX_CELLS // len(named)
        sample, _ = sample_cases(cut_cases(log, steps)[0], steps, seed)
    search = _Search(sample, named, max_places, seed)
    factor = _choose_factor(search) if len(sample) > 1 and len(named) else _PENALTY_FACTORS[-1]
    return search.automaton(log, *search.run(search.start, factor, search.work))


def _commonest(log: EventLog, most: int) -> Ints:
    events = np.bincount(log.codes, minlength=len(log.activities))
    return np.argsort(-events, kind="stable")[: min(most, np.count_nonzero(events))]


class _Search:
    """A log made ready for annealing. Its symbols are the `named` activities, the rest, and END."""

    def __init__(self, log: EventLog, named: Ints, max_places: int, seed: int) -> None:
        self.log, self.named, self.max_places, self.seed = log, named, max_places, seed
        symbol = np.full(len(log.activities), len(named), np.int32)
        symbol[named] = np.arange(len(named))
        names = tuple(map(str, range(len(named) + 1)))
        self.steps, error = _steps(replace(log, activities=names, codes=symbol[log.codes]), seed)
        self.unit, size = penalty_unit(error), len(self.steps.symbol)
        self.work = min(2_500_000 * isqrt(size) + 30_000 * size, _MAX_WORK)
        # A state per last activity. If they are too many, the rarest have one between them.
        self.start = np.minimum(np.arange(len(named) + 2) + 1, max_places - 2)[None]

    def run(self, start: Ints, factor: int, work: int) -> tuple[Ints, Ints]:
        state, arc, box = (penalty * factor * self.unit for penalty in _PENALTIES)
        penalties = Penalties(state, arc, box, temperature=_TEMPERATURE * self.unit)
        return anneal(
            self.steps, start, penalties, max_states=self.max_places - 1, work=work, seed=self.seed
        )

    def automaton(self, log: EventLog, targets: Ints, counts: Ints) -> Automaton:
        shape, columns = (len(targets), len(log.activities) + 1), np.append(self.named, -1)
        wide_targets, wide_counts = np.zeros((2, *shape), np.int64)
        wide_targets[:, columns] = np.delete(targets, -2, axis=1)
        wide_counts[:, columns] = np.delete(counts, -2, axis=1)
        return choose_arrows(log, wide_targets, wide_counts, self.max_places)


def _steps(log: EventLog, seed: int) -> tuple[Steps, float]:
    """The prefix tree with its soft targets, and the squared error of `context`."""
    tree, rows, stop = log.prefix_tree, log.rows(), len(log.activities)
    nodes = log.nodes(rows)
    followed = np.bincount(nodes * (stop + 1) + log.targets(rows), minlength=len(tree) * (stop + 1))
    followed = followed.reshape(len(tree), stop + 1)
    taught, visits = np.zeros(followed.shape), followed.sum(axis=1, keepdims=True)
    asked, _ = distinct_rows(log, rows)
    taught[log.nodes(asked)] = ContextPredictor(seed=seed).fit(log).predict(log, asked)
    error = (visits * taught**2 - 2 * followed * taught + followed).sum()
    # Rounded twice, or a value that is exactly a half could go either way with its last bit.
    soft = np.rint((ONE * (_SOFTNESS * visits * taught + (1 - _SOFTNESS) * followed)).round(4))

    stopped = np.bincount(log.nodes(whole_cases(log)), minlength=len(tree))
    leaves, step = np.flatnonzero(stopped), np.arange(len(tree)) + offsets_of(stopped > 0)[:-1]
    symbol = np.insert(np.where(tree.parent < 0, stop, tree.activity), leaves + 1, stop)
    cases = np.insert(tree.counts, leaves + 1, stopped[leaves])
    parent = np.insert(step[np.maximum(tree.parent, 0)], leaves + 1, step[leaves])
    targets = np.zeros((len(symbol), stop + 1), np.int32)
    targets[step + 1] = soft
    symbol, cases, parent = np.array([symbol, cases, parent], np.int32)
    return Steps(symbol, cases, parent, targets), float(error)


def _choose_factor(whole: _Search) -> int:
    """Search briefly at each penalty on the other folds, and score the cases of this one."""
    log = whole.log
    fold = deal_folds(len(log), FOLDS, whole.seed)
    wanted = -(-_VALIDATION_STEPS * FOLDS // (len(log.codes) + len(log)))
    folds = min(wanted, FOLDS, len(log))
    work = min(whole.work // 3, _MAX_VALIDATION_WORK) // (folds * len(_PENALTY_FACTORS))
    errors: list[list[Floats]] = [[] for _ in _PENALTY_FACTORS]
    for number in range(folds):
        train, held = (
            log.take(np.flatnonzero(part)).recode(log.activities)
            for part in (fold != number, fold == number)
        )
        search, start = _Search(train, whole.named, whole.max_places, whole.seed), whole.start
        for factor, found in zip(_PENALTY_FACTORS, errors, strict=True):
            start, counts = search.run(start, factor, work)
            found.append(_case_errors(search.automaton(train, start, counts), held))
    return _PENALTY_FACTORS[highest_good_penalty(np.array([np.concatenate(e) for e in errors]))]


def _case_errors(automaton: Automaton, log: EventLog) -> Floats:
    """Each case's squared error, but for a constant."""
    rows, forecasts = log.rows(), automaton.forecasts
    place = automaton.locate(log, rows).place
    errors = (forecasts**2).sum(axis=1)[place] - 2 * forecasts[place, log.targets(rows)]
    return np.bincount(rows.case, errors, len(log)).astype(np.float64)
