"""Fit the planned members on some rows, with everything from encoding on learnt from those."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, cast

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.distance_table import DistanceTable
from tagwright.algorithms.distances import anchors_of
from tagwright.algorithms.matrices import Matrix, as_csr
from tagwright.algorithms.member import Learner, Member, Setting, TrainingSet
from tagwright.algorithms.members import StoredMember
from tagwright.algorithms.parallel import SERIAL, Work
from tagwright.algorithms.sampling import sample_rows
from tagwright.algorithms.stored import Sparse
from tagwright.rows.dataset import Dataset
from tagwright.tagger.encoders import COLUMN_DATA, ColumnData, Encoded, Encoder, StoredEncoder
from tagwright.tagger.encoders.numbers import Scaler
from tagwright.tagger.encoders.pretrained import Embeddings
from tagwright.tagger.ensemble import Ensemble, Prototypes, View, join_features
from tagwright.training.plan import ViewPlan
from tagwright.training.targets import Targets

if TYPE_CHECKING:
    from tagwright.pretrained.network import Network

_ANCHORS_FOR_FAMILIARITY = 2000

# The settings to fit, by member.
Menu = dict[str, list[Setting]]


@dataclass(frozen=True)
class Ingredients:
    """What every fit on a dataset starts from. None of it depends on the fold."""

    numbers: Matrix
    column_data: list[ColumnData]
    targets: Targets
    plans: list[ViewPlan]

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        plans: list[ViewPlan],
        network: "Network | None" = None,
        work: Work = SERIAL,
    ) -> Self:
        columns, rows = dataset.columns, dataset.rows
        column_data: list[ColumnData] = [
            each for kind in COLUMN_DATA for each in kind.gather(columns, rows)
        ]
        if network is not None:
            column_data = Embeddings.join_to(column_data, rows, network, work)
        return cls(rows.numbers, column_data, Targets.for_training(dataset), plans)

    def prepare(self, positions: np.ndarray) -> "Prepared":
        """Learn the encoding from the rows at `positions`, which ascend, and apply it to all."""
        fits = [data.fit(positions) for data in self.column_data]
        encoders, blocks = [encoder for encoder, _ in fits], [block for _, block in fits]
        worths, views = [encoder.worth for encoder in encoders], []
        for plan in self.plans:
            scaler = Scaler.fit(self.numbers[positions], plan.method, plan.non_negative, worths)
            encoded = join_features(scaler, scaler.encode(self.numbers), encoders, blocks)
            views.append(ScaledView(plan, scaler, encoded))
        return Prepared(encoders, views, positions, self.targets.take(positions))


@dataclass(frozen=True)
class ScaledView:
    plan: ViewPlan
    scaler: Scaler
    encoded: Encoded
    """All the dataset's rows, held-out ones included."""

    @property
    def variance(self) -> float:
        """Of all the features together, to the nearest power of ten."""
        X = self.encoded.features
        if isinstance(X, csr_array):
            total = (X.data**2).sum() / X.shape[0] - (X.mean(axis=0) ** 2).sum()
        else:
            total = X.var(axis=0).sum()
        if total <= 1e-30:
            return 1.0
        return float(10 ** np.round(np.log10(total)))


@dataclass(frozen=True)
class Prepared:
    """A dataset, encoded and scaled for a fit on some of its rows."""

    encoders: list[Encoder]
    views: list[ScaledView]
    positions: np.ndarray
    targets: Targets
    """Of the rows at `positions`."""

    def views_for(self, menu: Menu) -> list[ScaledView]:
        return [view for view in self.views if menu.keys() & view.plan.members]

    def fit(self, learners: dict[str, Learner], menu: Menu, seed: int, work: Work) -> Ensemble:
        """An ensemble with a member for each setting on the menu, in the plan's order."""
        steps = iter(work.step(i, len(menu)) for i in range(len(menu)))
        views = [self._fit_view(view, learners, menu, seed, steps) for view in self.views_for(menu)]
        return self.ensemble(views)

    def ensemble(self, views: list[View]) -> Ensemble:
        return Ensemble(cast(list[StoredEncoder], self.encoders), views)

    def _fit_view(
        self,
        view: ScaledView,
        learners: dict[str, Learner],
        menu: Menu,
        seed: int,
        steps: Iterator[Work],
    ) -> View:
        X, labels = view.encoded.features, self.targets.labels
        if len(self.positions) < X.shape[0]:
            X = X[self.positions]
        members: list[Member] = []
        table, known = None, self.targets.known()
        for name in filter(menu.__contains__, view.plan.members):
            learner, work = learners[name], next(steps)
            if learner.uses_distances and table is None:
                limit = learner.max_candidates
                table = DistanceTable.measure(X, labels, limit, seed, work.part(0, 0.2))
                work = work.part(0.2, 1)
            members += learner.fit(TrainingSet(X, labels, seed, table, known), menu[name], work)
        # Familiarity is measured in the first view, so that needs anchors whatever its members do.
        prototypes = None
        if table is not None:
            prototypes = _prototypes(X, labels, table.candidates)
        elif view is self.views[0]:
            prototypes = familiarity_anchors(X, labels, seed)
        return View(view.scaler, prototypes, cast(list[StoredMember], members))


def familiarity_anchors(X: Matrix, labels: csr_array, seed: int) -> Prototypes:
    return _prototypes(X, labels, sample_rows(labels, _ANCHORS_FOR_FAMILIARITY, seed))


def _prototypes(X: Matrix, labels: csr_array, rows: np.ndarray) -> Prototypes:
    return Prototypes(anchors_of(X[rows]), rows.astype(np.int32), Sparse.of(as_csr(labels[rows])))
