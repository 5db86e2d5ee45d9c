"""The parts of a label's Γ, in the shape of `schemas.prediction.Explanation`."""

import numpy as np

from tagwright.algorithms.gamma_parts import GammaParts, KeptRow, largest
from tagwright.datasets.dataset import Rows
from tagwright.tagger.fitted import Fitted
from tagwright.tagger.replies import RowReply


class Explainer:
    def __init__(self, fitted: Fitted, labels: list[str]) -> None:
        self._ensemble, self._columns, self._labels = fitted.ensemble, fitted.columns, labels
        self._positions = {label: position for position, label in enumerate(labels)}

    def explain(self, rows: Rows, predictions: list[RowReply], gamma: np.ndarray) -> None:
        """Add an `explanation` of its chosen labels to each prediction of one block of rows."""
        scaled = self._ensemble.scaled(self._ensemble.encode(rows))[0]
        chosen = [[self._positions[label] for label in each["labels"]] for each in predictions]
        explained = self._ensemble.members[0].explain_gamma(scaled, chosen)
        for row, prediction in enumerate(predictions):
            prediction["explanation"] = {
                self._labels[label]: {"gamma": float(gamma[row, label])} | self._named(parts, label)
                for label, parts in zip(chosen[row], explained[row], strict=True)
            }

    def _named(self, parts: GammaParts, label: int) -> dict[str, object]:
        votes = []
        for vote in parts.votes:
            against = None if vote.against is None else self._labels[vote.against]
            votes.append(vote._asdict() | {"against": against})
        topics = []
        for topic in parts.topics:
            features = [self._ensemble.feature_name(f, self._columns) for f in topic.features]
            named = {"labels": self._names(topic.labels), "features": features}
            topics.append(topic._asdict() | named)
        kept = (
            parts.rows if parts.anchor_pulls is None else self._pullers(parts.anchor_pulls, label)
        )
        rows = [row._asdict() | {"labels": self._names(row.labels)} for row in kept]
        return {"votes": votes, "topics": topics, "rows": rows, "remainder": parts.remainder}

    def _pullers(self, pulls: np.ndarray, label: int) -> list[KeptRow]:
        """The prototypes with the label that pulled hardest for it."""
        prototypes = self._ensemble.views[0].prototypes
        assert prototypes is not None
        labels = prototypes.labels
        pulls = pulls * (labels.csr @ (np.arange(labels.width) == label))
        return [
            KeptRow(int(prototypes.rows[i]), float(pulls[i]), labels.row_indices(i).tolist())
            for i in largest(pulls)
        ]

    def _names(self, labels: list[int]) -> list[str]:
        return [self._labels[label] for label in labels]
