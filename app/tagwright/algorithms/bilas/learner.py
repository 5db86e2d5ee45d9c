"""BiLAS as a member of a tagger."""

import numpy as np

from tagwright.algorithms.bilas.budgets import EXACT_ROWS, Budgets
from tagwright.algorithms.bilas.fit import fit_models
from tagwright.algorithms.bilas.model import PairModel
from tagwright.algorithms.member import Outline, Setting, TrainingSet
from tagwright.algorithms.parallel import Work
from tagwright.schemas.params import BilasParams

# For features of unit total variance.
_RIDGE_CS = (10.0, 1.0, 0.1, 100.0)
# Multiply-adds in all the pairs' Gram matrices: some seconds of work.
_AFFORDABLE = 4e11


class BilasLearner:
    def __init__(self, params: BilasParams, outline: Outline) -> None:
        self.budgets = Budgets.resolve(params, outline.label_counts, outline.n_rows)
        if params.C != "auto":
            Cs = [params.C]
        elif params.learner == "ridge":
            Cs = [C / outline.variance for C in _RIDGE_CS]
            if "r" not in params.model_fields_set and _wants_every_prototype(outline):
                params = params.model_copy(update={"r": 1.0})
        else:
            Cs = [1.0]
        self._params = params
        self.settings = [params.model_dump() | {"C": C} for C in Cs]

    def fit(self, problem: TrainingSet, settings: list[Setting], work: Work) -> list[PairModel]:
        assert problem.table is not None
        Cs = [setting["C"] for setting in settings]
        return fit_models(
            problem.table, problem.Y, self._params, self.budgets, Cs, problem.seed, work
        )


def _wants_every_prototype(outline: Outline) -> bool:
    """Sparse rows have little in common, so half of a label's rows do not stand for the rest."""
    counts, n_rows = np.sort(outline.label_counts).astype(float), outline.n_rows
    # Each label is the smaller side of its pairs with all commoner ones, and of its virtual pair.
    commoner = counts.sum() - np.cumsum(counts)
    pair_rows = commoner + counts * np.arange(len(counts))[::-1] + n_rows
    return (
        outline.is_sparse and n_rows <= EXACT_ROWS and pair_rows @ (2 * counts) ** 2 <= _AFFORDABLE
    )
