"""BiLAS as a member of a tagger."""

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.bilas.alignment import Sample, adjusted, align
from tagwright.algorithms.bilas.budgets import Budgets, side_sizes
from tagwright.algorithms.bilas.fit import fit_models
from tagwright.algorithms.bilas.model import PairModel
from tagwright.algorithms.distance_table import EXACT_ROWS, FEWER_CANDIDATES
from tagwright.algorithms.member import (
    Learner,
    Member,
    ScaledRows,
    Setting,
    TrainingSet,
    TrainingSize,
    TrainingSummary,
    ValidationRows,
)
from tagwright.algorithms.parallel import Work
from tagwright.schemas.params import BilasParams

# For features of unit total variance.
_RIDGE_CS = (10.0, 1.0, 0.1, 100.0)
# Multiply-adds in all the pairs' Gram matrices: some seconds of work.
_AFFORDABLE = 4e11
# Γ is tuned on a sample of the held-out rows with about this many votes, and at least this share.
_SAMPLED_VOTES, _LEAST_SAMPLED = 1e6, 0.02
_USUAL_HELD_ROWS = 5000
_AS_IN_THE_PAPER = {"balance": 0.0, "pooling": 0.0, "align": False}


class BilasLearner(Learner):
    uses_distances = True

    def __init__(self, params: Setting, summary: TrainingSummary) -> None:
        given = BilasParams(**params)
        self.budgets = Budgets.resolve(given, summary.label_counts, summary.n_rows)
        self.max_candidates = self.budgets.max_candidates
        if given.C != "auto":
            Cs = [given.C]
        elif given.learner == "ridge":
            Cs = [C / summary.variance for C in _RIDGE_CS]
            if "r" not in params and _wants_every_prototype(summary):
                given = given.model_copy(update={"r": 1.0})
        else:
            Cs = [1.0]
        # Whether a linear margin joins it is decided by the plan, and shown by the version.
        self._params, setting = given, given.model_dump(exclude={"linear"})
        if given.learner == "svm":
            setting = _without_auto(setting)
        self.settings = [setting | {"C": C} for C in Cs]
        self._paired = self.budgets.paired_labels(summary.label_counts)
        votes = min(summary.n_rows, _USUAL_HELD_ROWS) * len(summary.label_counts) ** 2 / 2
        share = max(_SAMPLED_VOTES / votes, _LEAST_SAMPLED)
        self._sampled = np.random.default_rng(0).random(summary.n_rows) < share

    def fit(self, training: TrainingSet, settings: list[Setting], work: Work) -> list[PairModel]:
        assert training.table is not None
        Cs = [setting["C"] for setting in settings]
        return fit_models(
            training.table,
            training.Y,
            self._params,
            self.budgets,
            Cs,
            training.seed,
            work,
            training.known,
        )

    def score_held(
        self, model: Member, rows: ScaledRows, positions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The extras are every margin of some sampled rows, in the final model's order of pairs."""
        assert isinstance(model, PairModel)
        margins = model.margins(rows.distances)
        sampled = model.margins_among(self._paired, margins[self._sampled[positions]])
        return model.count(margins).values, sampled.clip(-1e30, 1e30).astype(np.float32)

    def tune_gamma(
        self, model: Member, setting: Setting, scored: ValidationRows
    ) -> tuple[Member, Setting]:
        assert isinstance(model, PairModel)
        if scored.chosen is None or scored.extras is None or not len(scored.extras):
            setting = _without_auto(setting) | {"align": False}
            if setting["balance"] or setting["pooling"]:
                model = adjusted(model, setting["balance"], setting["pooling"])
        elif not _AS_IN_THE_PAPER.items() <= setting.items():
            kept, truth = self._sampled[scored.rows], scored.truth
            known = np.ones_like(truth) if scored.known is None else scored.known
            margins = scored.extras.astype(np.float64)
            sample = Sample(margins, truth[kept], known[kept], scored.chosen[kept])
            setting = setting | {"align": setting["align"] in (True, "auto")}
            model, setting = align(model, setting, scored, sample)
        return model, setting

    def budgets_applied(self, labels: csr_array, setting: Setting) -> dict[str, int]:
        return self.budgets.applied(labels, setting["r"])

    @classmethod
    def memory_needs(cls, params: Setting, shape: TrainingSize) -> dict[str, float]:
        given, n_rows = BilasParams(**params), shape.labels.shape[0]
        counts = shape.labels.sum(axis=0, dtype=np.int64)
        budgets = Budgets.resolve(given, counts, n_rows)
        candidates = min(budgets.max_candidates or n_rows, n_rows)
        paired = budgets.paired_labels(counts)
        ranking = counts[paired].sum() * candidates / n_rows * len(paired)
        sides = side_sizes(shape.labels[:, paired])
        prototypes = (2 * given.r * np.minimum(sides, sides.T)).clip(0, budgets.max_prototypes)
        # Under a budget, ridge's virtual pairs share a Gram matrix. Otherwise a core holds a pair.
        if given.learner == "ridge" and candidates < n_rows:
            solving = 4.0 * candidates**2
        else:
            widest = 2 * given.r * np.minimum(counts, n_rows - counts).max()
            solving = 3 * n_rows * min(widest, budgets.max_virtual_prototypes or np.inf, candidates)
        pairs = 8.0 * ranking + 24 * prototypes.sum() + 75 * sides.size
        return {
            FEWER_CANDIDATES: 8.0 * (candidates * n_rows + solving),
            "Use bilas with a lower params.max_pairs": pairs,
        }


def _without_auto(setting: Setting) -> Setting:
    """The setting with the paper's votes wherever the user left the choice open."""
    left_open = [name for name in _AS_IN_THE_PAPER if setting[name] == "auto"]
    return setting | {name: _AS_IN_THE_PAPER[name] for name in left_open}


def _wants_every_prototype(summary: TrainingSummary) -> bool:
    """Sparse rows have little in common, so half of a label's rows do not stand for the rest."""
    counts, n_rows = np.sort(summary.label_counts).astype(float), summary.n_rows
    # Each label is the smaller side of its pairs with all commoner ones, and of its virtual pair.
    commoner = counts.sum() - np.cumsum(counts)
    pair_rows = commoner + counts * np.arange(len(counts))[::-1] + n_rows
    return (
        summary.is_sparse and n_rows <= EXACT_ROWS and pair_rows @ (2 * counts) ** 2 <= _AFFORDABLE
    )
