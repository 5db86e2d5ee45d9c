"""A fitted shortlist model, and Eqs. 8 and 9 among a row's shortlisted labels.

A label's margin against the virtual label is how far its log-odds pass the cut's. As for any pair
that BiLAS has no budget to fit, the label with the larger such margin wins a real pair. Every vote
counts 1.
"""

from typing import ClassVar

import numpy as np

from tagwright.algorithms.gamma_parts import MOST_PARTS, GammaParts, KeptRow, Vote
from tagwright.algorithms.jit import kernel
from tagwright.algorithms.matrices import Matrix, narrow_arrays
from tagwright.algorithms.member import Member, ScaledRows, Signals
from tagwright.algorithms.shortlist.neighbours import Found
from tagwright.algorithms.shortlist.retrieval import (
    COVERAGE,
    N_CLUES,
    NEAREST,
    SHARP_VOTE,
    VOTE,
    Retrieved,
    Retriever,
)
from tagwright.algorithms.shortlist.sparse_rows import listed_dots
from tagwright.algorithms.shortlist.stack import Stack
from tagwright.algorithms.stored import NarrowSparse, check_array, require

# A pair's signals are those of the row and label, then the row's best of each, then the label's
# facts. The first kind are the retriever's clues and these.
_WHOLE_MATCH, _LIKENESS, _MARGIN = range(N_CLUES, _N_OWN := N_CLUES + 3)
N_FACTS = 7
N_SIGNALS = 2 * _N_OWN + N_FACTS


def first_guess() -> Stack:
    """What a stack starts from, and all that it is if no row can be held out."""
    direct = np.zeros(N_SIGNALS)
    direct[[VOTE, _WHOLE_MATCH, _MARGIN]] = 4.0, 2.0, 2.0
    return Stack.linear(direct, -2.0)


class ShortlistModel(Member, frozen=True, tag="shortlist"):
    retriever: Retriever
    weights: NarrowSparse
    """Shape (labels, features), like `names`: each label's own classifier."""
    intercepts: np.ndarray
    names: NarrowSparse
    facts: np.ndarray
    """Shape (labels, facts): how common a label is, and how its rivals and its name fared."""
    stack: Stack
    cut: float = 0.0
    """The log-odds at which a label beats the virtual one."""
    calibrated: bool = False

    n_signals: ClassVar[int] = 2
    gives_gamma: ClassVar[bool] = True

    def __post_init__(self) -> None:
        shape = (self.n_labels, self.retriever.shares.height)
        for matrix in (self.weights, self.names):
            require(
                (matrix.height, matrix.width) == shape, "the labels' weights do not fit the rest"
            )
        check_array("the labels' intercepts", self.intercepts, np.float32, self.n_labels)
        check_array("the labels' facts", self.facts, np.float32, self.n_labels, N_FACTS)
        require(len(self.stack.direct) == N_SIGNALS, "the stack does not fit the signals")

    @property
    def n_labels(self) -> int:
        return self.retriever.row_labels.width

    @property
    def shortlist(self) -> int:
        return len(self.retriever.commonest)

    @property
    def gives_odds(self) -> bool:
        return self.calibrated

    @property
    def row_work(self) -> int:
        return 500_000 + 5000 * self.shortlist + 3000 * len(self.retriever.neighbours.cells.columns)

    @property
    def scratch_cells(self) -> int:
        return self.shortlist * N_SIGNALS

    @property
    def training_rows(self) -> np.ndarray:
        return np.arange(self.retriever.row_labels.height)

    def check_inputs(self, n_features: int, n_anchors: int) -> None:
        require(self.weights.width == n_features, "the shortlist does not fit the features")

    def evidence(self, X: Matrix, among: np.ndarray | None = None) -> tuple[Retrieved, np.ndarray]:
        """The rows' shortlists, and the stack's input, of shape (rows, length, signals)."""
        whole = narrow_arrays(X)
        pruned = self.retriever.neighbours.prune(whole)
        retrieved = labels, clues, _ = self.retriever.retrieve(whole, pruned, among)
        likeness = listed_dots(whole, labels, self.names.arrays)
        margins = listed_dots(pruned, labels, self.weights.arrays)
        return retrieved, _signals(labels, clues, likeness, margins, self.intercepts, self.facts)

    def signals(self, rows: ScaledRows) -> Signals:
        """The log-odds, and how much of the label's wording the row has. The best comes first."""
        _, labels, values = self._ranked(rows.X)
        odds = values[..., 0]
        beats_virtual = odds >= self.cut
        gamma = np.arange(self.shortlist - 1.0, -1, -1) + beats_virtual
        return Signals(values, gamma, (1.0 - beats_virtual).sum(axis=1), labels)

    def odds_of(self, rows: ScaledRows, labels: list[int]) -> np.ndarray:
        """Shape (rows, labels), with every row held to these and the first one's shortlist."""
        listed = self.evidence(rows.X[:1])[0].labels[0]
        among = np.array(list(dict.fromkeys([*labels, *listed.tolist()])), np.int32)
        return self.stack.odds(self.evidence(rows.X, among)[1])[:, : len(labels)]

    def explain_gamma(self, rows: ScaledRows, labels: list[list[int]]) -> list[list[GammaParts]]:
        found, listed, values = self._ranked(rows.X)
        margins = values[..., 0] - self.cut
        return [
            [
                self._explain(listed[row].tolist(), margins[row], label)._replace(
                    rows=self._neighbours_with(found, row, label)
                )
                for label in asked
            ]
            for row, asked in enumerate(labels)
        ]

    def slopes(self, rows: ScaledRows, row: int, labels: list[int]) -> np.ndarray:
        columns = rows.stored(row)[0]
        slopes = np.zeros((len(labels), len(columns)))
        for own, label in zip(slopes, labels, strict=True):
            for matrix in (self.weights, self.names):
                _, here, there = np.intersect1d(columns, matrix.row_indices(label), False, True)
                own[here] += matrix.values[matrix.starts[label] + there]
        return slopes

    def _ranked(self, X: Matrix) -> tuple[Found, np.ndarray, np.ndarray]:
        retrieved, signals = self.evidence(X)
        odds = self.stack.odds(signals)
        order = (np.arange(len(odds))[:, None], np.argsort(-odds, axis=1, kind="stable"))
        values = np.stack([odds, signals[..., COVERAGE]], axis=2)
        return retrieved.neighbours, retrieved.labels[order], values[order]

    @staticmethod
    def _explain(listed: list[int], margins: np.ndarray, label: int) -> GammaParts:
        """The virtual label first, then from the worst defeat up."""
        if label not in listed:
            return GammaParts(0.0, shortlisted=False)
        place = listed.index(label)
        own = float(margins[place])
        votes = [Vote(None, own >= 0, 1.0, own)]
        for other, (rival, margin) in enumerate(zip(listed, margins.tolist(), strict=True)):
            if other != place:
                votes.append(Vote(rival, other > place, 1.0, own - margin))
        return GammaParts(0.0, votes, shortlisted=True)

    def _neighbours_with(self, found: Found, row: int, label: int) -> list[KeptRow]:
        kept = []
        for other, similarity in zip(*(each[row].tolist() for each in found), strict=True):
            labels = self.retriever.row_labels.row_indices(other).tolist()
            if similarity > 0 and label in labels:
                kept.append(KeptRow(other, similarity, labels))
        return kept[:MOST_PARTS]


@kernel
def _signals(
    labels: np.ndarray,
    clues: np.ndarray,
    likeness: np.ndarray,
    margins: np.ndarray,
    intercepts: np.ndarray,
    facts: np.ndarray,
) -> np.ndarray:
    n_rows, length = labels.shape
    out, best = np.empty((n_rows, length, N_SIGNALS), np.float32), np.empty(_N_OWN, np.float32)
    for row in range(n_rows):
        best[:] = -np.inf
        for place, label in enumerate(labels[row]):
            own = out[row, place]
            # Most votes are tiny, and their roots are spread more evenly.
            for clue in (VOTE, SHARP_VOTE, NEAREST):
                own[clue] = np.sqrt(clues[row, place, clue])
            own[COVERAGE] = clues[row, place, COVERAGE]
            own[_WHOLE_MATCH] = own[COVERAGE] ** 6
            own[_LIKENESS] = np.sqrt(abs(likeness[row, place]))
            own[_MARGIN] = min(max(margins[row, place] + intercepts[label], -5), 5)
            for signal in range(_N_OWN):
                best[signal] = max(best[signal], own[signal])
            for fact in range(N_FACTS):
                own[2 * _N_OWN + fact] = facts[label, fact]
        for place in range(length):
            for signal in range(_N_OWN):
                out[row, place, _N_OWN + signal] = best[signal]
    return out
