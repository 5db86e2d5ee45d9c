"""Score every setting on rows that it was not fitted on."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from tagwright.algorithms.bulk_distances import in_bulk
from tagwright.algorithms.distances import Anchors
from tagwright.algorithms.member import Learner, ScaledRows
from tagwright.algorithms.parallel import SERIAL, Work, blocks
from tagwright.tagger.encoders import Encoded
from tagwright.tagger.ensemble import Ensemble
from tagwright.tagger.familiarity import contrasts
from tagwright.training.fitting.members import Grid, TrainingData
from tagwright.training.holdout.splits import Split
from tagwright.training.preparing import FEWEST_TO_CALIBRATE
from tagwright.training.targets import Targets

# The rows, where a label could be learnt, contrasts, each setting's signals, and each one's extras.
_Arrays = list[np.ndarray]


@dataclass(frozen=True)
class HeldOut:
    """Some rows, each scored by a fit on others. With shortlists, only those labels are scored."""

    rows: np.ndarray
    """Positions in the dataset."""
    targets: Targets
    learnt: np.ndarray
    """Shape (rows, scores): false for a label that the row's fit had too little of to learn."""
    contrasts: np.ndarray
    signals: dict[str, list[np.ndarray]]
    """By member and setting, shape (rows, scores, signals)."""
    extras: dict[str, list[np.ndarray]]
    """By member and setting, what else `Learner.score_held` gave."""
    shortlists: np.ndarray | None
    """Shape (rows, scores)."""
    seen: "HeldOut | None" = None
    """With shortlists, a few of the fits' own rows, which stand for the copies that come in use.

    Only the calibration learns from these. It would otherwise never have seen so near a neighbour.
    """
    guesses: np.ndarray | None = None
    """Shape (rows, labels): the probabilities that the labels' wording alone gives."""

    @cached_property
    def truth(self) -> np.ndarray:
        return self.targets.true_at(self.shortlists)

    @cached_property
    def known(self) -> np.ndarray:
        return self.targets.known_at(self.shortlists)

    def with_guesses(self, probabilities: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if self.guesses is None:
            return probabilities
        return np.maximum(probabilities, self.guesses[rows])


@dataclass(frozen=True)
class CrossValidation:
    """A dataset, cut into folds, with the learners to try on it."""

    data: TrainingData
    split: Split
    learners: dict[str, Learner]
    seed: int

    @property
    def targets(self) -> Targets:
        return self.data.targets

    @property
    def can_calibrate(self) -> bool:
        """Whether any held-out row has a label that its model could have learnt."""
        return len(self.targets) >= FEWEST_TO_CALIBRATE and (
            self.data.shortlist is not None
            or any(
                self.targets.take(held).counts[self.targets.take(self._others(held)).varies].any()
                for held in self.split.folds
            )
        )

    def run(self, grid: Grid, work: Work, folds: list[np.ndarray] | None = None) -> HeldOut:
        """On the split's folds, unless others are given."""
        folds = folds or self.split.folds
        if len(folds) > 1:
            results = list(work.map(_score_fold, self, [(held, grid) for held in folds]))
        else:
            results = [self.score_fold(folds[0], grid, work)]
        held, *seen = (self._joined(parts, grid) for parts in zip(*results, strict=True))
        return replace(held, seen=seen[0]) if seen else held

    def score_fold(self, held: np.ndarray, grid: Grid, work: Work) -> list[_Arrays]:
        """The scores of the held-out rows, and with shortlists those of some seen ones."""
        others = self._others(held)
        encoded = self.data.encode(others)
        ensemble = encoded.fit(self.learners, grid, self.seed, work.part(0, 0.85))
        learners = [self.learners[name] for name, settings in grid.items() for _ in settings]
        size = min(ensemble.block_rows * len(ensemble.members), 256)
        anchors = [
            in_bulk(view.prototypes.anchors) if view.prototypes else None for view in ensemble.views
        ]

        def score(rows: np.ndarray, work: Work) -> _Arrays:
            tasks = [
                (rows[block], [view.encoded.take(rows[block]) for view in encoded.views_for(grid)])
                for block in blocks(len(rows), size)
            ]
            results = work.map(_score_block, (ensemble, anchors, learners), tasks)
            scores = [np.concatenate(each) for each in zip(*results, strict=True)]
            if self.data.shortlist is None:
                return [rows, np.tile(encoded.targets.varies, (len(rows), 1)), *scores]
            # A shortlist learns from one row, or from a name. A new row's label could not be one
            # whose only rows were held out.
            learnt = (encoded.targets.counts > 0) | (self.targets.counts == 0)
            return [rows, learnt[scores[-1]], *scores]

        scored = [score(held, work.part(0.85, 1))]
        if self.data.shortlist is not None:
            seen = np.random.default_rng(self.seed).permutation(others)[: len(held) // 30 + 10]
            scored.append(score(seen, SERIAL))
        return scored

    def _joined(self, folds: tuple[_Arrays, ...], grid: Grid) -> HeldOut:
        arrays = (np.concatenate(each) for each in zip(*folds, strict=True))
        rows, learnt, contrast = islice(arrays, 3)
        signals = {name: list(islice(arrays, len(settings))) for name, settings in grid.items()}
        extras = {name: list(islice(arrays, len(settings))) for name, settings in grid.items()}
        shortlists = None if self.data.shortlist is None else extras["bilas"][0]
        return HeldOut(rows, self.targets.take(rows), learnt, contrast, signals, extras, shortlists)

    def _others(self, held: np.ndarray) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.targets)), held)


def _score_fold(validation: CrossValidation, task: tuple[np.ndarray, Grid]) -> list[_Arrays]:
    return validation.score_fold(*task, SERIAL)


def _score_block(
    fitted: tuple[Ensemble, list[Anchors | None], list[Learner]],
    task: tuple[np.ndarray, list[Encoded]],
) -> _Arrays:
    (ensemble, anchors, learners), (positions, encoded) = fitted, task
    scaled = [
        ScaledRows(rows.features, own, rows.odds)
        for rows, own in zip(encoded, anchors, strict=True)
    ]
    signals, extras, learner_of_member = [], [], iter(learners)
    for view, rows in zip(ensemble.views, scaled, strict=True):
        for member in view.members:
            values, extra = next(learner_of_member).score_held(member, rows, positions)
            signals.append(values.clip(-1e30, 1e30).astype(np.float32))
            extras.append(extra)
    return [contrasts(scaled[0].distances, encoded[0].known), *signals, *extras]
