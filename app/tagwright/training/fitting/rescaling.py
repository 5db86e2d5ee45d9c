"""Whether ranks serve better than standardised numbers, as held-out rows show it."""

from dataclasses import replace

import numpy as np

from tagwright.algorithms.bilas.learner import BilasLearner
from tagwright.algorithms.matrices import Matrix, as_dense
from tagwright.algorithms.member import TrainingSummary
from tagwright.algorithms.parallel import Work
from tagwright.tagger.encoders.numbers import Method, is_sparse
from tagwright.training.fitting.members import TrainingData
from tagwright.training.holdout.cross_validation import CrossValidation
from tagwright.training.holdout.splits import Split
from tagwright.training.holdout.tuning import ranking_quality
from tagwright.training.plan import ViewPlan

# A normal column has a kurtosis of 3, and an exponential one of 9.
_HEAVY_KURTOSIS, _HEAVY_SHARE = 7.0, 0.2
_SAMPLE = 5000
_LEAST_GAIN = 0.003
# Virtual pairs alone, on few prototypes, rank the two scalings at a small part of a fit's cost.
_QUICK_BILAS = {"max_pairs": 0, "max_candidates": 600}


def with_best_scaling(data: TrainingData, split: Split, seed: int, work: Work) -> TrainingData:
    first, *others = data.plans
    if first.method != "standard" or not _has_long_tails(data.numbers):
        return data
    targets = data.targets
    learner = BilasLearner(_QUICK_BILAS, TrainingSummary(len(targets), targets.counts, 1.0, "low"))
    methods: tuple[Method, ...] = ("standard", "rank")
    qualities = []
    for done, method in enumerate(methods):
        tried = replace(data, plans=[ViewPlan(method, False, ("bilas",))])
        validation = CrossValidation(tried, split, {"bilas": learner}, seed)
        if not validation.can_calibrate:
            return data
        held = validation.run({"bilas": learner.settings}, work.step(done, len(methods)))
        qualities.append(max(ranking_quality(held, signals) for signals in held.signals["bilas"]))
    if qualities[1] < qualities[0] + _LEAST_GAIN:
        return data
    return replace(data, plans=[replace(first, method="rank"), *others])


def _has_long_tails(numbers: Matrix) -> bool:
    if not numbers.shape[1] or is_sparse(numbers):
        return False
    sample = as_dense(numbers[:: max(numbers.shape[0] // _SAMPLE, 1)])
    heavy = []
    for values in sample.T:
        values = values[~np.isnan(values)]
        # A rare flag has a high kurtosis too, and ranks would leave it as it is.
        if len(np.unique(values)) > 2:
            squares = ((values - values.mean()) / np.ptp(values)) ** 2
            heavy.append((squares**2).mean() > _HEAVY_KURTOSIS * squares.mean() ** 2)
    return bool(heavy) and sum(heavy) >= _HEAVY_SHARE * len(heavy)
