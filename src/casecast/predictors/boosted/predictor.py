"""The boosted predictor."""

import operator
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.sampling import sample_cases
from casecast.features.blocks import Block, blocks
from casecast.features.leaks import choose_columns
from casecast.features.prefix_features import Features
from casecast.features.trees import Trees, add_scores, contributions
from casecast.predictors.boosted.boosting import LARGE_TREE, MAX_ROUNDS, TREE, boost
from casecast.predictors.boosted.encoder import FOLDS, Encoder, Examples, FeatureBatch
from casecast.predictors.boosted.reasons import reasons
from casecast.predictors.context.predictor import ContextPredictor
from casecast.predictors.protocol import UNSEEN_ACTIVITY, UNSEEN_VALUE, Forecasts, ReportsFallbacks
from casecast.support.arrays import Bools, Floats
from casecast.support.limits import check_rates, whole_number
from casecast.support.state import State
from casecast.support.workers import Threads, in_order

NO_TIMES = "no timestamps"
MAX_STEPS = 600_000  # past this many prefixes, cases are sampled
BAGGED_PAIRS = 200_000  # models are averaged while they see this many pairs in all
MAX_BAGS = 5
MAX_LEAVES = 64


@dataclass(kw_only=True, eq=False)
class BoostedPredictor(ReportsFallbacks):
    """Trees that correct a context model with counts, times, the calendar and attributes.

    The leak guard chooses the attributes. `use_columns` adds to its choice, `ignore_columns`
    takes from it, and `control_flow_only` leaves out times and attributes altogether.
    """

    seed: int = 0
    leaves: int | None = None  # by default, these two depend on the size of the log
    learning_rate: float | None = None
    max_trees: int = MAX_ROUNDS  # of each averaged model
    control_flow_only: bool = False
    use_columns: Sequence[str] = ()
    ignore_columns: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.leaves is not None:
            whole_number(self.leaves, "leaves", 2, MAX_LEAVES)
        whole_number(self.max_trees, "max_trees", 1)
        if self.learning_rate is not None:
            check_rates(learning_rate=self.learning_rate)
        self.uses_attributes = not self.control_flow_only

    @property
    def activities_(self) -> tuple[str, ...]:
        return self.encoder_.features.activities

    @property
    def columns_(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.encoder_.features.columns)

    @property
    def control_flow_(self) -> ContextPredictor | Self:
        """A fitted predictor that needs activity names only."""
        return self.context_ or self

    def fit(self, log: EventLog) -> Self:
        columns: tuple[str, ...] = ()
        self.left_out_: dict[str, str] = {}
        if not self.control_flow_only:
            columns, self.left_out_ = choose_columns(log, self.use_columns, self.ignore_columns)
        features = Features.of(log, columns, timed=not self.control_flow_only)
        self.uses_attributes = features.timed or bool(columns)
        self.context_ = ContextPredictor(seed=self.seed) if self.uses_attributes else None

        sample, notes = sample_cases(log, MAX_STEPS, self.seed)
        tasks: list[tuple[Any, ...]] = [(Encoder.learn, sample, features, self.seed)]
        tasks += [(self.context_.fit, log)] if self.context_ else []
        self.encoder_, examples, cases = in_order(Threads(), operator.call, tasks)[0]
        if cases < len(sample):
            notes.append(f"trees grown on a sample of {cases:,} of {len(log):,} cases")
        self.summary_ = "; ".join([self._learn(examples, sample), *notes])
        return self

    def forecast(self, log: EventLog, rows: Prefixes) -> Forecasts:
        """A prefix without any of the timestamps that the model uses is left to `control_flow_`."""
        probabilities = np.empty((len(rows.case), len(self.activities_) + 1))
        activity, value, untimed = np.zeros((3, len(rows.case)), np.bool_)
        for block in blocks(log, rows, self.activities_):
            batch = self.encoder_.encode(log, block)
            probabilities[block.asked] = self._probabilities(log, block, batch)
            activity[block.asked] = block.has_seen(block.codes == len(self.activities_))
            value[block.asked] = batch.observed.unseen
            untimed[block.asked] = self._untimed(block, batch)
        if untimed.any():
            probabilities[untimed] = self.control_flow_.predict(log, rows.take(untimed))
        fallbacks = {UNSEEN_ACTIVITY: activity, UNSEEN_VALUE: value, NO_TIMES: untimed}
        return Forecasts(probabilities, fallbacks)

    def explain(self, log: EventLog, rows: Prefixes) -> list[str]:
        """The likeliest step, the most similar cases, and the features that the trees weighed."""
        texts = np.empty(len(rows.case), object)
        for block in blocks(log, rows, self.activities_):
            batch = self.encoder_.encode(log, block)
            probabilities = self._probabilities(log, block, batch)
            effects = contributions(self.trees_, batch.binned)
            texts[block.asked] = reasons(self.encoder_, log, block, batch, probabilities, effects)
            if (untimed := self._untimed(block, batch)).any():
                some = Prefixes(block.case[untimed], block.position[untimed])
                texts[block.asked[untimed]] = self.control_flow_.explain(log, some)
        return texts.tolist()

    def _untimed(self, block: Block, batch: FeatureBatch) -> Bools:
        timed = block.has_seen(~np.isnan(batch.observed.seconds))
        return ~timed & (block.position > 0) & self.encoder_.features.timed

    def _learn(self, examples: Examples, log: EventLog) -> str:
        """Fit what scores the pairs, and say what was chosen."""
        self._grow(examples, held_out_parts(examples))
        return f"{len(self.trees_.roots):,} trees"

    def _grow(self, examples: Examples, parts: list[Bools]) -> Sequence[Floats]:
        """Average a boosted model per held-out part. Gives each one's scores."""
        tree = TREE if len(parts) > 1 else LARGE_TREE
        rate = tree.learning_rate if self.learning_rate is None else float(self.learning_rate)
        tree = tree._replace(leaves=self.leaves or tree.leaves, learning_rate=rate)
        seeded = enumerate(parts, self.seed)
        tasks = [(examples, held, seed, tree, self.max_trees) for seed, held in seeded]
        bags, scores = zip(*in_order(Threads(), boost, tasks), strict=True)
        trees = Trees.joined(bags)
        self.trees_ = trees._replace(value=trees.value / np.float32(len(bags)))
        return scores

    def _scores(self, log: EventLog, block: Block, batch: FeatureBatch) -> Floats:
        scores = np.log(batch.pairs.prior)
        add_scores(self.trees_, batch.binned, scores)
        return scores

    def _probabilities(self, log: EventLog, block: Block, batch: FeatureBatch) -> Floats:
        odds, pairs = batch.priors.copy(), batch.pairs
        odds[pairs.row, pairs.outcome] = np.exp(self._scores(log, block, batch))
        return odds / odds.sum(axis=1, keepdims=True)

    def to_state(self) -> State:
        return {
            "settings": asdict(self),
            "left_out": self.left_out_,
            "context": self.context_.to_state() if self.context_ else None,
            "evidence": self.encoder_.to_state(),
            "trees": self.trees_.to_state(),
            "summary": self.summary_,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        predictor = cls(**state["settings"])
        predictor.left_out_, predictor.summary_ = state["left_out"], state["summary"]
        predictor.uses_attributes = state["context"] is not None
        predictor.context_ = state["context"] and ContextPredictor.from_state(state["context"])
        predictor.encoder_ = Encoder.from_state(state["evidence"])
        predictor.trees_ = Trees.from_state(state["trees"], len(predictor.encoder_.table))
        if predictor.control_flow_.activities_ != predictor.activities_:
            raise ValueError("the context model has other activities")
        return predictor


def held_out_parts(examples: Examples) -> list[Bools]:
    """Per model to average, its validation rows: a fifth of a small log, a tenth of a large one."""
    bags = int(np.clip(BAGGED_PAIRS // (len(examples.log_prior) + 1), 1, MAX_BAGS))
    parts = MAX_BAGS if bags > 1 else FOLDS
    return [examples.fold % parts == bag for bag in range(bags)]
