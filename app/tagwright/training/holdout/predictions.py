"""What a version would have answered for held-out rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagwright.algorithms.shortlist.retrieval import COVERAGE
from tagwright.rows.scheme import Scheme
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.tagger.decision import Decider
from tagwright.tagger.familiarity import Familiarity, Listed
from tagwright.tagger.precision import PrecisionCurve
from tagwright.tagger.scores import Scores
from tagwright.training.holdout.cross_validation import HeldOut
from tagwright.training.holdout.tuning import Choices
from tagwright.training.reports.metrics import Answers
from tagwright.training.targets import Targets


@dataclass(frozen=True)
class HeldPredictions:
    """Held-out rows, each answered by a fit and by choices that never saw it."""

    rows: np.ndarray
    """Positions in the dataset."""
    targets: Targets
    probabilities: np.ndarray
    chosen: np.ndarray
    """These two are what the model gave, whether or not a label was judged."""
    learnt: np.ndarray
    familiarity: np.ndarray
    shortlists: np.ndarray | None

    @cached_property
    def answers(self) -> Answers:
        return Answers.of(
            self.targets, self.chosen, self.probabilities, calibrated=True, labels=self.shortlists
        )

    @property
    def scores(self) -> Scores:
        return _scores(self.probabilities, self.shortlists, self.familiarity)

    def among(self, marked: np.ndarray | None) -> "HeldPredictions":
        """Those of the dataset's rows that are marked, or all if none of them is."""
        if marked is None or len(own := np.flatnonzero(marked[self.rows])) in (0, len(self.rows)):
            return self
        arrays = (self.probabilities, self.chosen, self.learnt, self.familiarity)
        probabilities, chosen, learnt, ranks = (each[own] for each in arrays)
        shortlists = None if self.shortlists is None else self.shortlists[own]
        targets = self.targets.take(own)
        return HeldPredictions(
            self.rows[own], targets, probabilities, chosen, learnt, ranks, shortlists
        )


@dataclass(frozen=True)
class DefaultRule:
    """The way from signals to labels that the version will take, for any calibration and cuts."""

    labels: list[str]
    scheme: Scheme
    targets: Targets
    familiarity: Familiarity
    guessed: np.ndarray

    def named(self, cuts: np.ndarray) -> dict[str, float]:
        return dict(zip(self.labels, np.broadcast_to(cuts, len(self.labels)).tolist(), strict=True))

    def decider(self, cuts: np.ndarray, curve: PrecisionCurve | None = None) -> Decider:
        counts = self.targets.counts
        return Decider(self.labels, self.named(cuts), curve, self.guessed, self.scheme, counts)

    def predict(self, held: HeldOut, parts: list[tuple[np.ndarray, Choices]]) -> HeldPredictions:
        """`parts` has masks that cover the rows, each with the choices to answer it by."""
        answers = [self._predict_part(held, *part) for part in parts]
        order = np.argsort(np.concatenate([np.flatnonzero(mask) for mask, _ in parts]))
        probabilities, chosen, ranks, *listed = (
            np.concatenate(each)[order] for each in zip(*answers, strict=True)
        )
        # A scheme may rearrange a shortlist, where a label that was not learnt has no probability.
        learnt, shortlists = (probabilities > 0, listed[0]) if listed else (held.learnt, None)
        return HeldPredictions(
            held.rows, held.targets, probabilities, chosen, learnt, ranks, shortlists
        )

    def _predict_part(self, held: HeldOut, rows: np.ndarray, choices: Choices) -> list[np.ndarray]:
        listed = None
        if held.shortlists is not None:
            listed = Listed(held.shortlists[rows], held.signals["bilas"][0][rows, :, COVERAGE])
        probabilities = choices.probabilities(held, rows)
        ranks, _, tempered = self.familiarity.temper(held.contrasts[rows], probabilities, listed)
        shortlists = None if listed is None else listed.labels
        scores = _scores(held.with_guesses(tempered, rows), shortlists, ranks)
        decided = self.decider(choices.cuts).decide(scores, ChoiceOptions())
        arrays = [decided.ranked, decided.chosen, ranks, decided.scores.labels]
        return [each for each in arrays if each is not None]


def _scores(probabilities: np.ndarray, shortlists: np.ndarray | None, ranks: np.ndarray) -> Scores:
    # Γ plays no part in the default rule.
    return Scores(probabilities, np.zeros(len(ranks)), probabilities, shortlists, ranks)
