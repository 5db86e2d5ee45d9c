"""Score every setting on rows that it was not fitted on."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np

from tagwright.algorithms.member import Learner
from tagwright.algorithms.parallel import SERIAL, Work, blocks
from tagwright.datasets.dataset import Columns, Rows
from tagwright.tagger.ensemble import Ensemble
from tagwright.training.copies import first_copies, group_copies, grouped_folds
from tagwright.training.fitting import Menu, Prepared
from tagwright.training.plan import ViewPlan

FEWEST_TO_CALIBRATE = 20
N_FOLDS = 5
MOST_ROWS_FOR_FOLDS = 5000
# One hold-out is a fifth of the rows, within these bounds on rows and on rows × labels.
_MOST_HELD_ROWS, _MOST_HELD_CELLS = 10_000, 3_000_000


@dataclass(frozen=True)
class HeldOut:
    method: Literal["cross_validation", "holdout"]
    truth: np.ndarray
    groups: np.ndarray
    """Equal for copies of a row."""
    usable: np.ndarray
    """True where the label had both classes in the fit that scored the row."""
    signals: dict[str, list[np.ndarray]]
    """By member and setting, shape (rows, labels, signals)."""


@dataclass(frozen=True)
class Trial:
    """A dataset, cut into folds, with the learners to try on it."""

    columns: Columns
    rows: Rows
    Y: np.ndarray
    plans: list[ViewPlan]
    learners: dict[str, Learner]
    seed: int

    @property
    def uses_folds(self) -> bool:
        return len(self.Y) <= MOST_ROWS_FOR_FOLDS

    @property
    def can_calibrate(self) -> bool:
        """Whether any held-out row has a label that its model could have learnt."""
        if len(self.Y) < FEWEST_TO_CALIBRATE:
            return False
        return bool((self._usable & self.Y[np.concatenate(self._held_rows)]).any())

    @property
    def n_familiar(self) -> int:
        """How many held-out rows still have a copy in the fit that scores them."""
        copies = np.bincount(self._firsts)
        held = (np.bincount(self._firsts[rows], minlength=len(copies)) for rows in self._held_rows)
        return sum(int(each[each < copies].sum()) for each in held)

    def run(self, menu: Menu, work: Work) -> HeldOut:
        if self.uses_folds:
            tasks = [(held, menu) for held in self._held_rows]
            results = list(work.map(_score_fold, self, tasks))
        else:
            results = [self.score_held(self._held_rows[0], menu, work)]
        merged = (np.concatenate(each) for each in zip(*results, strict=True))
        return HeldOut(
            "cross_validation" if self.uses_folds else "holdout",
            self.Y[np.concatenate(self._held_rows)],
            self._groups[np.concatenate(self._held_rows)],
            self._usable,
            {name: list(islice(merged, len(settings))) for name, settings in menu.items()},
        )

    def score_held(self, held: np.ndarray, menu: Menu, work: Work) -> list[np.ndarray]:
        """Each setting's signals for these rows, from a fit on all the others."""
        others = np.setdiff1d(np.arange(len(self.Y)), held)
        prepared = Prepared.of(self.columns, self.rows.take(others), self.Y[others], self.plans)
        ensemble = prepared.fit(self.learners, menu, self.seed, work.part(0, 0.85))
        size = min(ensemble.block_rows * len(ensemble.members), 256)
        tasks = [self.rows.take(held[block]) for block in blocks(len(held), size)]
        results = work.part(0.85, 1).map(_signals, ensemble, tasks)
        return [np.concatenate(each) for each in zip(*results, strict=True)]

    @cached_property
    def _usable(self) -> np.ndarray:
        folds, counts = [], self.Y.sum(axis=0)
        for held in self._held_rows:
            left = counts - self.Y[held].sum(axis=0)
            folds.append(np.tile((left > 0) & (left < len(self.Y) - len(held)), (len(held), 1)))
        return np.concatenate(folds)

    @cached_property
    def _firsts(self) -> np.ndarray:
        return first_copies(self.rows)

    @cached_property
    def _groups(self) -> np.ndarray:
        return group_copies(self._firsts)

    @cached_property
    def _held_rows(self) -> list[np.ndarray]:
        if self.uses_folds:
            folds = grouped_folds(self.Y, self._groups, [1.0] * N_FOLDS, self.seed)
            return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        n, q = self.Y.shape
        share = min(n / N_FOLDS, _MOST_HELD_ROWS, _MOST_HELD_CELLS / q) / n
        return [np.flatnonzero(grouped_folds(self.Y, self._groups, [1 - share, share], self.seed))]


def _score_fold(trial: Trial, task: tuple[np.ndarray, Menu]) -> list[np.ndarray]:
    return trial.score_held(*task, SERIAL)


def _signals(ensemble: Ensemble, rows: Rows) -> list[np.ndarray]:
    return [each.values.clip(-1e30, 1e30).astype(np.float32) for each in ensemble.signals(rows)]
