"""Fit the planned members on a set of rows, with everything from scaling on learned from those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from tagwright.algorithms.bilas.learner import BilasLearner
from tagwright.algorithms.bilas.model import PairModel
from tagwright.algorithms.distance_table import DistanceTable
from tagwright.algorithms.distances import anchors_of
from tagwright.algorithms.kernel_ridge import KernelModel
from tagwright.algorithms.matrices import Matrix, as_csr
from tagwright.algorithms.member import Learner, Setting, TrainingSet
from tagwright.algorithms.parallel import Work
from tagwright.algorithms.stored import Sparse
from tagwright.datasets.dataset import Columns, Rows
from tagwright.tagger.ensemble import Ensemble, Prototypes, View, join_features
from tagwright.tagger.scaling import Scaler
from tagwright.tagger.strings import StringEncoder
from tagwright.training.plan import ViewPlan

# The settings to fit, by member.
Menu = dict[str, list[Setting]]


@dataclass(frozen=True)
class ScaledView:
    plan: ViewPlan
    scaler: Scaler
    X: Matrix

    @property
    def variance(self) -> float:
        """Of all the features together, to the nearest power of ten."""
        X: Any = self.X
        if issparse(X):
            total = (X.data**2).sum() / X.shape[0] - (X.mean(axis=0) ** 2).sum()
        else:
            total = X.var(axis=0).sum()
        return float(10 ** np.round(np.log10(total))) if total > 1e-30 else 1.0


@dataclass(frozen=True)
class Prepared:
    """Training rows, encoded and scaled for each view."""

    strings: StringEncoder
    views: list[ScaledView]
    Y: np.ndarray

    @classmethod
    def of(cls, columns: Columns, rows: Rows, Y: np.ndarray, plans: list[ViewPlan]) -> Self:
        strings, encoded = StringEncoder.fit(columns, rows)
        n_strings = (len(columns.categorical), len(columns.text))
        views = []
        for plan in plans:
            scaler = Scaler.fit(rows.numbers, plan.method, plan.non_negative, *n_strings)
            views.append(ScaledView(plan, scaler, join_features(scaler, rows.numbers, encoded)))
        return cls(strings, views, Y)

    def fit(self, learners: dict[str, Learner], menu: Menu, seed: int, work: Work) -> Ensemble:
        """An ensemble with a member for each setting on the menu, in the plan's order."""
        steps = iter(work.part(i / len(menu), (i + 1) / len(menu)) for i in range(len(menu)))
        views = [
            self._fit_view(view, learners, menu, seed, steps)
            for view in self.views
            if menu.keys() & view.plan.members
        ]
        return Ensemble(self.strings, views)

    def _fit_view(
        self,
        view: ScaledView,
        learners: dict[str, Learner],
        menu: Menu,
        seed: int,
        steps: Iterator[Work],
    ) -> View:
        members: list[Any] = []
        table = None
        for name in (name for name in view.plan.members if name in menu):
            learner, work = learners[name], next(steps)
            if isinstance(learner, BilasLearner):
                limit = learner.budgets.max_candidates
                table = DistanceTable.measure(view.X, self.Y, limit, seed, work.part(0, 0.2))
                work = work.part(0.2, 1)
            members += learner.fit(TrainingSet(view.X, self.Y, seed, table), menu[name], work)
        if table is None:
            return View(view.scaler, None, members)
        members, rows = _drop_unused(members, table.candidates)
        prototypes = Prototypes(
            anchors_of(view.X[rows]), rows.astype(np.int32), Sparse.of(as_csr(self.Y[rows]))
        )
        return View(view.scaler, prototypes, members)


def _drop_unused(members: Sequence[Any], candidates: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """Keep only the candidates that are prototypes, unless another member needs them all."""
    if sum(isinstance(member, PairModel | KernelModel) for member in members) > 1:
        return list(members), candidates
    compact, used = members[0].compact()
    return [compact, *members[1:]], candidates[used]
