"""Score every setting on rows that it was not fitted on."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np

from tagwright.algorithms.member import Learner
from tagwright.algorithms.parallel import SERIAL, Work, blocks
from tagwright.tagger.encoders import Encoded
from tagwright.tagger.ensemble import Ensemble
from tagwright.training.copies import group_copies, grouped_folds
from tagwright.training.fitting import Ingredients, Menu
from tagwright.training.targets import Targets

FEWEST_TO_CALIBRATE = 20
N_FOLDS = 5
MOST_ROWS_FOR_FOLDS = 5000
# One hold-out is a fifth of the rows, within these bounds on rows and on rows × labels.
_MOST_HELD_ROWS, _MOST_HELD_CELLS = 10_000, 3_000_000


@dataclass(frozen=True)
class HeldOut:
    method: Literal["cross_validation", "holdout"]
    truth: np.ndarray
    """Shape (rows, labels), like `usable`."""
    groups: np.ndarray
    """Equal for copies of a row."""
    usable: np.ndarray
    """True where the label had both classes in the fit that scored the row."""
    signals: dict[str, list[np.ndarray]]
    """By member and setting, shape (rows, labels, signals)."""


@dataclass(frozen=True)
class Trial:
    """A dataset, cut into folds, with the learners to try on it."""

    ingredients: Ingredients
    firsts: np.ndarray
    """For each row, the position of the first one with the same features."""
    learners: dict[str, Learner]
    seed: int

    @property
    def targets(self) -> Targets:
        return self.ingredients.targets

    @property
    def uses_folds(self) -> bool:
        return len(self.targets) <= MOST_ROWS_FOR_FOLDS

    @property
    def can_calibrate(self) -> bool:
        """Whether any held-out row has a label that its model could have learnt."""
        return len(self.targets) >= FEWEST_TO_CALIBRATE and (self._usable & self._truth).any()

    @property
    def n_familiar(self) -> int:
        """How many held-out rows still have a copy in the fit that scores them."""
        copies, total = np.bincount(self.firsts), 0
        for rows in self._folds:
            held = np.bincount(self.firsts[rows], minlength=len(copies))
            total += int(held[held < copies].sum())
        return total

    def run(self, menu: Menu, work: Work) -> HeldOut:
        if self.uses_folds:
            tasks = [(held, menu) for held in self._folds]
            results = list(work.map(_score_fold, self, tasks))
        else:
            results = [self.score_held(self._folds[0], menu, work)]
        merged = (np.concatenate(each) for each in zip(*results, strict=True))
        return HeldOut(
            "cross_validation" if self.uses_folds else "holdout",
            self._truth,
            self._groups[self._held],
            self._usable,
            {name: list(islice(merged, len(settings))) for name, settings in menu.items()},
        )

    def score_held(self, held: np.ndarray, menu: Menu, work: Work) -> list[np.ndarray]:
        """Each setting's signals for these rows, from a fit on all the others."""
        prepared = self.ingredients.prepare(self._others(held))
        ensemble = prepared.fit(self.learners, menu, self.seed, work.part(0, 0.85))
        size = min(ensemble.block_rows * len(ensemble.members), 256)
        tasks = [
            [view.encoded.take(held[block]) for view in prepared.views_for(menu)]
            for block in blocks(len(held), size)
        ]
        results = work.part(0.85, 1).map(_signals, ensemble, tasks)
        return [np.concatenate(each) for each in zip(*results, strict=True)]

    def _others(self, held: np.ndarray) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.targets)), held)

    @cached_property
    def _held(self) -> np.ndarray:
        return np.concatenate(self._folds)

    @cached_property
    def _truth(self) -> np.ndarray:
        return self.targets.labels[self._held].toarray()

    @cached_property
    def _usable(self) -> np.ndarray:
        varies = [self.targets.take(self._others(held)).varies for held in self._folds]
        return np.repeat(varies, [len(held) for held in self._folds], axis=0)

    @cached_property
    def _groups(self) -> np.ndarray:
        return group_copies(self.firsts)

    @cached_property
    def _folds(self) -> list[np.ndarray]:
        labels = self.targets.labels
        if self.uses_folds:
            folds = grouped_folds(labels, self._groups, [1.0] * N_FOLDS, self.seed)
            return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        n_rows, n_labels = labels.shape
        share = min(n_rows / N_FOLDS, _MOST_HELD_ROWS, _MOST_HELD_CELLS / n_labels) / n_rows
        return [np.flatnonzero(grouped_folds(labels, self._groups, [1 - share, share], self.seed))]


def _score_fold(trial: Trial, task: tuple[np.ndarray, Menu]) -> list[np.ndarray]:
    return trial.score_held(*task, SERIAL)


def _signals(ensemble: Ensemble, encoded: list[Encoded]) -> list[np.ndarray]:
    signals = ensemble.signals(ensemble.scaled(encoded))
    return [each.values.clip(-1e30, 1e30).astype(np.float32) for each in signals]
