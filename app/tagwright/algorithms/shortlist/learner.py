"""The shortlist model as the one member of a tagger."""

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.matrices import narrow_csr
from tagwright.algorithms.member import Learner, Member, ScaledRows, Setting, TrainingSet
from tagwright.algorithms.parallel import Work
from tagwright.algorithms.shortlist.fit import fit_model
from tagwright.algorithms.shortlist.model import ShortlistModel


class ShortlistLearner(Learner):
    def __init__(self, params: Setting, length: int) -> None:
        C, self.length = params.get("C", "auto"), length
        self.settings = [
            {"learner": "svm", "C": 1.0 if C == "auto" else float(C), "voting": "uniform"}
        ]

    def fit(self, training: TrainingSet, settings: list[Setting], work: Work) -> list[Member]:
        (setting,) = settings
        X = narrow_csr(training.X)
        return [fit_model(X, training, self.length, setting["C"], work)]

    def score_held(
        self, model: Member, rows: ScaledRows, positions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The input of the stack, which is yet to be fitted. The extras are the shortlists."""
        assert isinstance(model, ShortlistModel)
        retrieved, signals = model.evidence(rows.X)
        return signals, retrieved.labels

    def budgets_applied(self, labels: csr_array, setting: Setting) -> dict[str, int]:
        return {"shortlist": self.length}
