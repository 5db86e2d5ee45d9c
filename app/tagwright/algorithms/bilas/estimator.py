"""BiLAS as a scikit-learn estimator."""

from typing import Literal

import numpy as np

from tagwright.algorithms.bilas.budgets import Budgets
from tagwright.algorithms.bilas.fit import fit_models
from tagwright.algorithms.distance_table import DistanceTable
from tagwright.algorithms.distances import anchors_of
from tagwright.algorithms.estimator import MultiLabelClassifier, Seed
from tagwright.algorithms.matrices import Matrix
from tagwright.algorithms.member import ScaledRows, block_rows
from tagwright.algorithms.parallel import Work, blocks
from tagwright.errors import InvalidInputError
from tagwright.schemas.params import BilasParams, Budget


class BiLAS(MultiLabelClassifier[BilasParams]):
    """Pairwise voting on distances to prototypes that are picked for each pair of labels.

    `t`, `r` and the SVM are the paper's; it states no kernel and no C. `gamma` returns Γ of Eq. 8
    and the virtual label's Γ of Eq. 9, and `predict` applies Eq. 10. Features are used as given, so
    scale them first.

    Parameters
    ----------
    t : weight of separability against dispersion in Eq. 3.
    r : share of a pair's smaller side that each side gives as prototypes (Eq. 4).
    learner : a linear SVM, or ridge regression on ±1 targets, which is several times faster.
    C : the SVM's cost; ridge's penalty is 1 / C.
    selection : "random" is the paper's BiLAS-R.
    voting : "uniform" is the paper's BiLAS-U.
    max_candidates, max_prototypes, max_pairs : budgets on the rows that may be prototypes, the
        prototypes of one pair, and the pairs of real labels that are fitted. "auto" sets none up
        to 8,000 rows and 400 labels; None never sets one.
    n_jobs : cores, as in joblib. The model does not depend on it.
    random_state : used only by random selection and the budget on candidates.

    Attributes
    ----------
    prototype_rows_ : positions of the training rows that are prototypes of any pair.
    budgets_ : the budgets that applied; empty for an exact fit.
    """

    _params_type = BilasParams

    def __init__(
        self,
        t: float = 0.1,
        r: float = 0.5,
        learner: Literal["svm", "ridge"] = "svm",
        C: float = 1.0,
        *,
        selection: Literal["ranked", "random"] = "ranked",
        voting: Literal["weighted", "uniform"] = "weighted",
        max_candidates: Budget = "auto",
        max_prototypes: Budget = "auto",
        max_pairs: Budget = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.t = t
        self.r = r
        self.learner = learner
        self.C = C
        self.selection = selection
        self.voting = voting
        self.max_candidates = max_candidates
        self.max_prototypes = max_prototypes
        self.max_pairs = max_pairs
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, X: Matrix, Y: np.ndarray, params: BilasParams, seed: int, work: Work) -> None:
        if params.C == "auto":
            raise InvalidInputError("C must be a number here. GridSearchCV or train() can pick it.")
        budgets = Budgets.resolve(params, Y.sum(axis=0), len(Y))
        table = DistanceTable.measure(X, Y, budgets.max_candidates, seed, work.part(0, 0.1))
        (model,) = fit_models(table, Y, params, budgets, [params.C], seed, work.part(0.1, 1))
        self.model_, used = model.compact()
        self.prototype_rows_ = table.candidates[used]
        self.anchors_ = anchors_of(X[self.prototype_rows_])
        self.budgets_ = budgets.applied(Y, params.r)

    def _gamma(self, X: Matrix) -> tuple[np.ndarray, np.ndarray]:
        n = X.shape[0]
        gamma, threshold = np.empty((n, self.model_.n_labels)), np.empty(n)
        for rows in blocks(n, block_rows(self.model_.weights.height + self.model_.weights.width)):
            scaled = ScaledRows(X[rows], self.anchors_)
            _, gamma[rows], threshold[rows], _ = self.model_.signals(scaled)
        return gamma, threshold
