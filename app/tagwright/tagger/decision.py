"""From scores to label sets."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tagwright.datasets import label_key
from tagwright.errors import InvalidInputError
from tagwright.schemas.base import suggest
from tagwright.schemas.prediction import Decision, PredictOptions


class Scores(NamedTuple):
    gamma: np.ndarray
    """Shape (rows, labels)."""
    gamma_threshold: np.ndarray
    probabilities: np.ndarray | None


class Decider:
    """A model's labels and cuts, and what a caller's options make of them."""

    def __init__(self, labels: list[str], cuts: dict[str, float] | None) -> None:
        self._labels = labels
        self._cuts = None if cuts is None else np.array([cuts[label] for label in labels])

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

    def choose(self, scores: Scores, options: PredictOptions) -> np.ndarray:
        """Shape (rows, labels), true for each label that a row gets."""
        ranked = self._ranked(scores, options)
        if ranked is scores.gamma:
            chosen = ranked > scores.gamma_threshold[:, None]
        else:
            chosen = ranked >= self._cuts_for(options.threshold)
        if not options.min_labels and options.max_labels is None:
            return chosen
        order = _chosen_first(ranked, chosen)
        sizes = chosen.sum(axis=1).clip(options.min_labels, options.max_labels)
        np.put_along_axis(chosen, order, np.arange(order.shape[1]) < sizes[:, None], axis=1)
        return chosen

    def predictions(self, scores: Scores, options: PredictOptions) -> list[dict[str, Any]]:
        names, limit = self._labels, options.max_scores
        ranked, chosen = self._ranked(scores, options), self.choose(scores, options)
        orders = _chosen_first(ranked, chosen).tolist()

        def by_name(values: np.ndarray, order: list[int]) -> dict[str, float]:
            if limit is None:
                return dict(zip(names, values.tolist(), strict=True))
            return {names[u]: float(values[u]) for u in order[:limit]}

        gamma, thresholds, probabilities = scores
        return [
            {
                "labels": [names[u] for u in order if picked[u]],
                "gamma": by_name(gamma[i], order),
                "gamma_threshold": float(thresholds[i]),
                "probabilities": None
                if probabilities is None
                else by_name(probabilities[i], order),
            }
            for i, (order, picked) in enumerate(zip(orders, chosen.tolist(), strict=True))
        ]

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each label's column, by its `label_key`."""
        return {label_key(label): position for position, label in enumerate(self._labels)}

    def _ranked(self, scores: Scores, options: PredictOptions) -> np.ndarray:
        if self.rule(options) == "gamma" or scores.probabilities is None:
            return scores.gamma
        return scores.probabilities

    def _cuts_for(self, threshold: float | dict[str, float] | None) -> Any:
        if not isinstance(threshold, dict):
            return self._cuts if threshold is None else threshold
        cuts = np.array(self._cuts)
        for label, cut in threshold.items():
            if label_key(label) not in self.positions:
                raise InvalidInputError(
                    f"threshold names {label[:80]!r}, which is not a label of this version."
                    + suggest(label, self._labels)
                )
            cuts[self.positions[label_key(label)]] = cut
        return cuts


def _chosen_first(ranked: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Cuts may differ by label, so the chosen labels need not be the top of the ranking."""
    return np.lexsort((-ranked, ~chosen), axis=1)
