"""BiLAS as a member of a tagger."""

from tagwright.algorithms.bilas.budgets import Budgets
from tagwright.algorithms.bilas.fit import fit_models
from tagwright.algorithms.bilas.model import PairModel
from tagwright.algorithms.member import Outline, Problem, Setting
from tagwright.algorithms.parallel import Work
from tagwright.schemas.params import BilasParams

# For features of unit total variance.
_RIDGE_CS = (10.0, 1.0, 0.1, 100.0)


class BilasLearner:
    def __init__(self, params: BilasParams, outline: Outline) -> None:
        self._params = params
        self.budgets = Budgets.resolve(params, outline.label_counts, outline.n_rows)
        if params.C != "auto":
            Cs = [params.C]
        elif params.learner == "ridge":
            Cs = [C / outline.variance for C in _RIDGE_CS]
        else:
            Cs = [1.0]
        self.settings = [params.model_dump() | {"C": C} for C in Cs]

    def fit(self, problem: Problem, settings: list[Setting], work: Work) -> list[PairModel]:
        assert problem.geometry is not None
        Cs = [setting["C"] for setting in settings]
        return fit_models(
            problem.geometry, problem.Y, self._params, self.budgets, Cs, problem.seed, work
        )
