"""TMLC as a scikit-learn estimator."""

from typing import Literal

import msgspec
import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_non_negative

from tagwright.algorithms.cuts import best_f1_cut
from tagwright.algorithms.estimator import MultiLabelClassifier, Seed
from tagwright.algorithms.matrices import Matrix, stored_values
from tagwright.algorithms.member import ScaledRows, block_rows
from tagwright.algorithms.parallel import SERIAL, Work, blocks
from tagwright.algorithms.tmlc.fit import count_topics, fit_model, sample_budget
from tagwright.algorithms.tmlc.model import TopicModel
from tagwright.schemas.params import Budget, TmlcParams

# The cut is fitted on a fifth of the rows, or on this many; on all, if there are too few to split.
_MOST_HELD_OUT = 2000
_FEWEST_TO_SPLIT = 20


class TMLC(MultiLabelClassifier[TmlcParams]):
    """Topics shared by features and labels, and a sparse mix of the training rows' labels.

    `gamma` returns Yˢ = LΨΥˢ + YᵗΘ and the cut on it. The paper gives no cut: it is the one with
    the best micro-F1 on held-out training rows. Features must not be negative; a new row's negative
    values count as 0.

    Parameters
    ----------
    n_topics : r. "auto" is 50, or 100 from 15,000 rows, and fewer on tiny data.
    topic_sparsity : λ of Eq. 1.
    label_coupling : σ, the weight of Eqs. 2 and 5.
    self_weight : ι of Eq. 7.
    sign_consistency, sample_sparsity : α and β of Eq. 10.
    reinfer_topics : find the training rows' topics again from their features alone, as a new
        row's are found. False is the paper's form.
    fit_steps, topic_steps, sample_steps : steps of Eqs. 13-15, of Eq. 17 and of Eq. 24.
    max_samples : training rows that Θ weighs. "auto" is 8,000; None keeps all.
    n_jobs : cores, as in joblib. The model does not depend on it.
    random_state : seeds the clustering, the held-out rows and the budget's sample.

    Attributes
    ----------
    budgets_ : the budgets that applied; empty for an exact fit.
    """

    _params_type = TmlcParams

    def __init__(
        self,
        n_topics: int | Literal["auto"] = "auto",
        *,
        topic_sparsity: float = 0.1,
        label_coupling: float = 0.001,
        self_weight: float = 0.5,
        sign_consistency: float = 0.01,
        sample_sparsity: float = 0.1,
        reinfer_topics: bool = True,
        fit_steps: int = 100,
        topic_steps: int = 100,
        sample_steps: int = 50,
        max_samples: Budget = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_topics = n_topics
        self.topic_sparsity = topic_sparsity
        self.label_coupling = label_coupling
        self.self_weight = self_weight
        self.sign_consistency = sign_consistency
        self.sample_sparsity = sample_sparsity
        self.reinfer_topics = reinfer_topics
        self.fit_steps = fit_steps
        self.topic_steps = topic_steps
        self.sample_steps = sample_steps
        self.max_samples = max_samples
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        # With two features, as in scikit-learn's blobs, topics can tell only directions apart.
        tags.classifier_tags.poor_score = True
        return tags

    def _fit(self, X: Matrix, Y: np.ndarray, params: TmlcParams, seed: int, work: Work) -> None:
        check_non_negative(X, "TMLC.fit")
        n = len(Y)
        params = params.model_copy(update={"n_topics": count_topics(params, n)})
        everything = np.arange(n)
        parts, held = [everything], everything
        if n >= _FEWEST_TO_SPLIT:
            # One cut serves all labels, so a rare one need not be among these rows.
            out = np.random.default_rng(seed).permutation(n) < min(n // 5, _MOST_HELD_OUT)
            parts, held = [everything, everything[~out]], everything[out]
        models = list(work.map(_fit_part, (X, Y, params, seed), parts))
        cut = best_f1_cut(_scores(models[-1], X[held]), Y[held])
        self.model_ = msgspec.structs.replace(models[0], cut=cut)
        self.budgets_ = sample_budget(params, n)

    def _gamma(self, X: Matrix) -> tuple[np.ndarray, np.ndarray]:
        return _scores(self.model_, X), np.full(X.shape[0], self.model_.cut)


def _fit_part(shared: tuple[Matrix, np.ndarray, TmlcParams, int], rows: np.ndarray) -> TopicModel:
    X, Y, params, seed = shared
    return fit_model(X[rows], Y[rows], params, seed, SERIAL)


def _scores(model: TopicModel, X: Matrix) -> np.ndarray:
    scores = np.empty((X.shape[0], model.n_labels))
    for rows in blocks(X.shape[0], block_rows(len(model.samples))):
        block = X[rows].copy()
        values = stored_values(block)
        np.maximum(values, 0, out=values)
        scores[rows] = model.signals(ScaledRows(block)).gamma
    return scores
