"""From scores to label sets."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tagwright.datasets import label_key
from tagwright.errors import InvalidInputError
from tagwright.schemas.base import suggest
from tagwright.schemas.prediction import Decision, PredictOptions


class Scores(NamedTuple):
    gamma: np.ndarray
    """Shape (rows, labels), like `probabilities`."""
    gamma_threshold: np.ndarray
    """Shape (rows,)."""
    probabilities: np.ndarray | None


@dataclass(slots=True)
class Decided:
    """What a model makes of some rows, before any reply is written."""

    scores: Scores
    rule: Decision
    ranked: np.ndarray
    """The scores that the rule goes by."""
    chosen: np.ndarray
    """Shape (rows, labels), true for each label that a row gets."""


class Decider:
    """A model's labels and cuts, and what a caller's options make of them."""

    def __init__(self, labels: list[str], cuts: dict[str, float] | None) -> None:
        self._labels = labels
        self._cuts = None
        if cuts is not None:
            self._cuts = np.array([cuts[label] for label in labels])

    def rule(self, options: PredictOptions) -> Decision:
        if self._cuts is not None:
            return options.decision or "probability"
        if options.decision == "probability" or options.threshold is not None:
            raise InvalidInputError(
                "This version was trained on too few rows to have probabilities. Leave out "
                "`decision` and `threshold`, or train on more rows.",
                code="not_calibrated",
            )
        return "gamma"

    def decide(self, scores: Scores, options: PredictOptions) -> Decided:
        rule = self.rule(options)
        if rule == "gamma" or scores.probabilities is None:
            ranked = scores.gamma
            chosen = ranked > scores.gamma_threshold[:, None]
        else:
            ranked = scores.probabilities
            chosen = ranked >= self.cuts(options.threshold)
        if options.min_labels or options.max_labels is not None:
            sizes = chosen.sum(axis=1).clip(options.min_labels, options.max_labels)
            within = np.arange(len(self._labels)) < sizes[:, None]
            np.put_along_axis(chosen, chosen_first(ranked, chosen), within, axis=1)
        return Decided(scores, rule, ranked, chosen)

    def cuts(self, threshold: float | dict[str, float] | None) -> np.ndarray:
        """Shape (labels,): the version's cuts, with those that the caller replaces."""
        assert self._cuts is not None
        if threshold is None:
            return self._cuts
        if not isinstance(threshold, dict):
            return np.full(len(self._labels), threshold)
        cuts = self._cuts.copy()
        for label, cut in threshold.items():
            cuts[self.position(label, "threshold")] = cut
        return cuts

    def position(self, label: str, option: str) -> int:
        """The column of a label that `option` names."""
        if label_key(label) not in self.positions:
            raise InvalidInputError(
                f"{option} names {label[:80]!r}, which is not a label of this version."
                + suggest(label, self._labels)
            )
        return self.positions[label_key(label)]

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each label's column, by its `label_key`."""
        return {label_key(label): position for position, label in enumerate(self._labels)}


def chosen_first(ranked: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Each row's labels in order. Cuts may differ by label, so the chosen need not rank highest."""
    return np.lexsort((-ranked, ~chosen), axis=1)
