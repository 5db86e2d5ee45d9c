"""Fit the planned members on some rows, with everything from encoding on learnt from those."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self, cast

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.distance_table import DistanceTable
from tagwright.algorithms.distances import anchors_of
from tagwright.algorithms.matrices import Matrix, as_csr, narrow_csr
from tagwright.algorithms.member import Learner, Member, Phrases, Setting, TrainingSet
from tagwright.algorithms.members import StoredMember
from tagwright.algorithms.parallel import Work
from tagwright.algorithms.sampling import sample_rows
from tagwright.algorithms.stored import Sparse
from tagwright.rows.dataset import Rows, stack_rows
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.encoders import COLUMN_DATA, ColumnData, Encoded, Encoder, StoredEncoder
from tagwright.tagger.encoders.categories import CategoryCodes
from tagwright.tagger.encoders.hashed import HashCounts
from tagwright.tagger.encoders.numbers import Scaler
from tagwright.tagger.encoders.pretrained import Embeddings
from tagwright.tagger.ensemble import Ensemble, Prototypes, View, join_features
from tagwright.training.plan import ViewPlan, plan_views, shortlist_length
from tagwright.training.preparing import PreparedDataset, text_rows
from tagwright.training.targets import Targets

if TYPE_CHECKING:
    from tagwright.pretrained.network import Network

_ANCHORS_FOR_FAMILIARITY = 2000

# The settings to fit, by member.
Grid = dict[str, list[Setting]]


@dataclass(frozen=True)
class TrainingData:
    """What every fit on a dataset starts from. None of it depends on the fold."""

    numbers: Matrix
    column_data: list[ColumnData]
    targets: Targets
    plans: list[ViewPlan]
    shortlist: int | None
    """Its length, if there is one. No array then has the size rows × labels."""
    phrase_labels: np.ndarray
    """A shortlist's rows are followed by the labels' names and descriptions. Whose each one is."""

    @classmethod
    def of(
        cls, prepared: PreparedDataset, spec: TrainSpec, network: "Network | None", work: Work
    ) -> Self:
        dataset = prepared.dataset
        columns, rows, length = dataset.columns, dataset.rows, shortlist_length(dataset, spec)
        column_data: list[ColumnData]
        if length is None:
            phrase_labels = np.empty(0, np.int32)
            column_data = [each for kind in COLUMN_DATA for each in kind.gather(columns, rows)]
        else:
            phrase_labels, phrases = _phrase_rows(prepared)
            rows = stack_rows([rows, phrases])
            column_data = [*CategoryCodes.gather(columns, rows)]
            for done, name in enumerate(columns.text):
                step = work.part(0, 0.1).step(done, len(columns.text))
                column_data.append(HashCounts.of(name, rows.strings[name], len(dataset.rows), step))
        if network is not None:
            embedding = work.part(0.1, 1, "embedding")
            column_data = Embeddings.join_to(column_data, rows, network, embedding)
        targets, plans = Targets.for_training(dataset), plan_views(dataset, spec, prepared.scheme)
        return cls(rows.numbers, column_data, targets, plans, length, phrase_labels)

    @cached_property
    def whole(self) -> "EncodedData":
        """For the final fit."""
        return self.encode(np.arange(len(self.targets)))

    def encode(self, positions: np.ndarray) -> "EncodedData":
        """Learn the encoding from the rows at `positions`, which ascend, and apply it to all."""
        fits = [data.fit(positions) for data in self.column_data]
        encoders, blocks = [encoder for encoder, _ in fits], [block for _, block in fits]
        worths, views = [encoder.worth for encoder in encoders], []
        for plan in self.plans:
            scaler = Scaler.fit(self.numbers[positions], plan.method, plan.non_negative, worths)
            encoded = join_features(scaler, scaler.encode(self.numbers), encoders, blocks)
            views.append(ScaledView(plan, scaler, encoded))
        phrases = None if self.shortlist is None else self._phrases(views[0], encoders)
        return EncodedData(encoders, views, positions, self.targets.take(positions), phrases)

    def _phrases(self, view: "ScaledView", encoders: list[Encoder]) -> Phrases:
        X = narrow_csr(view.encoded.features[len(self.targets) :])
        # A phrase has no numbers and no categories, whatever their encoders make of that.
        widths = [view.scaler.width, *(encoder.width for encoder in encoders)]
        X.data *= np.repeat([False, *(each.has_words for each in encoders)], widths)[X.indices]
        X.eliminate_zeros()
        return Phrases(X, self.phrase_labels)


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
class EncodedData:
    """A dataset, encoded and scaled for a fit on some of its rows."""

    encoders: list[Encoder]
    views: list[ScaledView]
    positions: np.ndarray
    targets: Targets
    """Of the rows at `positions`."""
    phrases: Phrases | None
    """For a shortlist."""

    def views_for(self, grid: Grid) -> list[ScaledView]:
        return [view for view in self.views if grid.keys() & view.plan.members]

    def features_of(self, rows: Rows) -> Matrix:
        """Other rows, as the first view has them."""
        encoders = cast(list[StoredEncoder], self.encoders)
        return Ensemble(encoders, [View(self.views[0].scaler, None, [])]).encode(rows)[0].features

    def fit(self, learners: dict[str, Learner], grid: Grid, seed: int, work: Work) -> Ensemble:
        """An ensemble with a member for each setting in the grid, in the plan's order."""
        steps = iter(work.step(i, len(grid)) for i in range(len(grid)))
        views = [self._fit_view(view, learners, grid, seed, steps) for view in self.views_for(grid)]
        return Ensemble(cast(list[StoredEncoder], self.encoders), views)

    def _fit_view(
        self,
        view: ScaledView,
        learners: dict[str, Learner],
        grid: Grid,
        seed: int,
        steps: Iterator[Work],
    ) -> View:
        X, labels = view.encoded.features, self.targets.labels
        if len(self.positions) < X.shape[0]:
            X = X[self.positions]
        members: list[Member] = []
        table, known = None, self.targets.known() if self.phrases is None else None
        for name in filter(grid.__contains__, view.plan.members):
            learner, work = learners[name], next(steps)
            if learner.uses_distances and table is None:
                limit = learner.max_candidates
                table = DistanceTable.measure(X, labels, limit, seed, work.part(0, 0.2))
                work = work.part(0.2, 1)
            training = TrainingSet(
                X, labels, seed, table, known, self.targets.known_at, self.phrases
            )
            members += learner.fit(training, grid[name], work)
        # Familiarity is measured in the first view, so that needs anchors whatever its members do.
        prototypes = None
        if table is not None:
            prototypes = _prototypes(X, labels, table.candidates)
        elif view is self.views[0]:
            prototypes = _prototypes(X, labels, sample_rows(labels, _ANCHORS_FOR_FAMILIARITY, seed))
        return View(view.scaler, prototypes, cast(list[StoredMember], members))


def _phrase_rows(prepared: PreparedDataset) -> tuple[np.ndarray, Rows]:
    """Whose each phrase is, and rows that have the phrases in every text column."""
    dataset, phrases = prepared.dataset, list[tuple[int, str]]()
    if dataset.columns.text:
        names, descriptions = prepared.label_phrases()
        # What follows in brackets tells two meanings apart, and is no part of the name.
        phrases = list(enumerate(name.partition(" (")[0] for name in names))
        phrases += [(label, phrase) for label, phrase in enumerate(descriptions) if phrase]
    rows = text_rows(dataset, [phrase for _, phrase in phrases])
    return np.array([label for label, _ in phrases], np.int32), rows


def _prototypes(X: Matrix, labels: csr_array, rows: np.ndarray) -> Prototypes:
    return Prototypes(anchors_of(X[rows]), rows.astype(np.int32), Sparse.of(as_csr(labels[rows])))
