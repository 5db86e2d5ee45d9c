"""Score every setting on rows that it was not fitted on."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from tagwright.algorithms.member import Learner
from tagwright.algorithms.parallel import SERIAL, Work, blocks
from tagwright.tagger.encoders import Encoded
from tagwright.tagger.ensemble import Ensemble
from tagwright.tagger.familiarity import contrasts
from tagwright.training.fitting.members import Ingredients, Menu
from tagwright.training.holdout.splits import Split
from tagwright.training.targets import Targets

FEWEST_TO_CALIBRATE = 20


@dataclass(frozen=True)
class HeldOut:
    rows: np.ndarray
    """Positions in the dataset."""
    targets: Targets
    groups: np.ndarray
    """Equal for rows that were held out together."""
    usable: np.ndarray
    """Shape (rows, labels): where a label is known, and had both classes in the row's fit."""
    signals: dict[str, list[np.ndarray]]
    """By member and setting, shape (rows, labels, signals)."""
    ballots: dict[str, list[np.ndarray]]
    """By member and setting, what its learner keeps for tuning Γ."""
    contrasts: np.ndarray

    @cached_property
    def truth(self) -> np.ndarray:
        return self.targets.labels.toarray()

    @cached_property
    def known(self) -> np.ndarray:
        known = self.targets.known()
        return np.ones(self.truth.shape, bool) if known is None else known


@dataclass(frozen=True)
class Trial:
    """A dataset, cut into folds, with the learners to try on it."""

    ingredients: Ingredients
    split: Split
    learners: dict[str, Learner]
    seed: int

    @property
    def targets(self) -> Targets:
        return self.ingredients.targets

    @property
    def can_calibrate(self) -> bool:
        """Whether any held-out row has a label that its model could have learnt."""
        return len(self.targets) >= FEWEST_TO_CALIBRATE and any(
            self.targets.take(held).counts[self._learnt(held)].any() for held in self.split.folds
        )

    def run(self, menu: Menu, work: Work, folds: list[np.ndarray] | None = None) -> HeldOut:
        """On the split's folds, unless others are given."""
        folds = folds or self.split.folds
        if len(folds) > 1:
            results = list(work.map(_score_fold, self, [(held, menu) for held in folds]))
        else:
            results = [self.score_held(folds[0], menu, work)]
        merged = (np.concatenate(each) for each in zip(*results, strict=True))
        signals = {name: list(islice(merged, len(settings))) for name, settings in menu.items()}
        ballots = {name: list(islice(merged, len(settings))) for name, settings in menu.items()}
        rows = np.concatenate(folds)
        targets = self.targets.take(rows)
        usable = np.repeat(list(map(self._learnt, folds)), list(map(len, folds)), axis=0)
        if (known := targets.known()) is not None:
            usable &= known
        groups = self.split.groups[rows]
        return HeldOut(rows, targets, groups, usable, signals, ballots, next(merged))

    def score_held(self, held: np.ndarray, menu: Menu, work: Work) -> list[np.ndarray]:
        """Each setting's signals, each one's ballots, then contrasts, from a fit on other rows."""
        prepared = self.ingredients.prepare(self._others(held))
        ensemble = prepared.fit(self.learners, menu, self.seed, work.part(0, 0.85))
        size = min(ensemble.block_rows * len(ensemble.members), 256)
        tasks = [
            (held[block], [view.encoded.take(held[block]) for view in prepared.views_for(menu)])
            for block in blocks(len(held), size)
        ]
        learners = [self.learners[name] for name, settings in menu.items() for _ in settings]
        results = work.part(0.85, 1).map(_score_block, (ensemble, learners), tasks)
        return [np.concatenate(each) for each in zip(*results, strict=True)]

    def _others(self, held: np.ndarray) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.targets)), held)

    def _learnt(self, held: np.ndarray) -> np.ndarray:
        return self.targets.take(self._others(held)).varies


def _score_fold(trial: Trial, task: tuple[np.ndarray, Menu]) -> list[np.ndarray]:
    return trial.score_held(*task, SERIAL)


def _score_block(
    fitted: tuple[Ensemble, list[Learner]], task: tuple[np.ndarray, list[Encoded]]
) -> list[np.ndarray]:
    (ensemble, learners), (positions, encoded) = fitted, task
    scaled, learner_of_member = ensemble.scaled(encoded), iter(learners)
    signals, ballots = [], []
    for view, rows in zip(ensemble.views, scaled, strict=True):
        for member in view.members:
            values, kept = next(learner_of_member).score_held(member, rows, positions)
            signals.append(values.clip(-1e30, 1e30).astype(np.float32))
            ballots.append(kept.clip(-1e30, 1e30).astype(np.float32))
    return [*signals, *ballots, contrasts(scaled[0].distances, encoded[0].known)]
