"""A fitted BiLAS, folded: one sparse product with a row's distances, then a count of votes."""

from functools import cached_property
from typing import ClassVar, Self

import msgspec
import numpy as np

from tagwright.algorithms.bilas.margins import sparse_margins
from tagwright.algorithms.bilas.votes import pool, tally
from tagwright.algorithms.gamma_parts import GammaParts, Vote
from tagwright.algorithms.jit import kernel
from tagwright.algorithms.member import Member, ScaledRows, Signals
from tagwright.algorithms.stored import Sparse, check_array, check_indices, require

_MOST_VOTES = 200


class PairModel(Member, frozen=True, tag="bilas"):
    """The pairs are each label with the virtual one, then (u, v) for u < v among `paired`.

    Any other pair goes to the label with the larger virtual margin, with the mean of the two
    virtual pairs' weights.
    """

    weights: Sparse
    """Shape (pairs, anchors): g(x) is `weights @ distances + intercepts`."""
    intercepts: np.ndarray
    vote_weights: np.ndarray
    """ϑ, shape (pairs,)."""
    paired: np.ndarray
    """The labels whose pairs with one another were fitted, ascending."""
    undecided: np.ndarray | None = None
    """The pairs that unknown labels left nothing to fit on. They too go by the virtual margins."""
    leans: np.ndarray | None = None
    """Shape (pairs,): the mean of a fitted real pair's ±1 targets, which its intercept includes."""
    vote_offsets: np.ndarray | None = None
    """Shape (pairs,): added to the intercepts for voting. `alignment.py` sets these two."""
    pooling: float = 0.0

    n_signals: ClassVar[int] = 2
    gives_gamma: ClassVar[bool] = True
    uses_distances: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_array("the intercepts", self.intercepts, np.float64, self.weights.height)
        check_array("the vote weights", self.vote_weights, np.float64, self.weights.height)
        check_array("the paired labels", self.paired, np.int32, None)
        check_indices("a paired label", self.paired, self.n_labels, None)
        require((np.diff(self.paired) > 0).all(), "the paired labels are not in order")
        for array in (self.leans, self.vote_offsets):
            if array is not None:
                check_array("the pairs' offsets", array, np.float64, self.weights.height)
        require(0 <= self.pooling <= 1, "the pooling is out of range")
        if self.undecided is not None:
            check_indices("an undecided pair", self.undecided, self.weights.height, None)
            require((self.undecided >= self.n_labels).all(), "a virtual pair is undecided")

    @cached_property
    def n_labels(self) -> int:
        return self.weights.height - len(self.paired) * (len(self.paired) - 1) // 2

    @property
    def row_work(self) -> int:
        return len(self.weights.values) + self.n_labels**2

    @property
    def scratch_cells(self) -> int:
        return len(self.intercepts)

    def check_inputs(self, n_features: int, n_anchors: int) -> None:
        require(self.weights.width == n_anchors, "the pairs do not fit the prototypes")

    def compact(self) -> tuple[Self, np.ndarray]:
        """This model over only the anchors that it uses, and their positions."""
        used = np.bincount(self.weights.indices, minlength=self.weights.width) > 0
        renumbered = (np.cumsum(used, dtype=np.int32) - 1)[self.weights.indices]
        weights = Sparse(self.weights.starts, renumbered, self.weights.values, int(used.sum()))
        return msgspec.structs.replace(self, weights=weights), np.flatnonzero(used)

    def margins(self, distances: np.ndarray) -> np.ndarray:
        """Every fitted pair's g, shape (rows, pairs)."""
        margins = sparse_margins(distances, self.weights.arrays, self.intercepts)
        if self.undecided is not None:
            u, v = self._undecided_labels
            margins[:, self.undecided] = margins[:, u] - margins[:, v]
        return margins

    def signals(self, rows: ScaledRows) -> Signals:
        return self.count(self.margins(rows.distances))

    def count(self, margins: np.ndarray) -> Signals:
        """Eqs. 8 and 9. The signals are the virtual margin, and Γ's lead with soft votes.

        They come from the pairs as fitted, so that aligning Γ moves no probability.
        """
        voting = self._voting(margins)
        gamma, threshold, values = tally(margins, voting, self.vote_weights, self._rivals)
        return Signals(values, gamma, threshold)

    def _voting(self, margins: np.ndarray) -> np.ndarray:
        """The margins whose signs are the votes."""
        if self.vote_offsets is None:
            return margins
        return pool(margins, self.vote_offsets, self.pooling, self.paired)

    def margins_among(self, paired: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """Its margins as a model with other paired labels would order them."""
        if np.array_equal(paired, self.paired):
            return margins
        u, v = paired[np.array(np.triu_indices(len(paired), 1))]
        real, fitted = (
            margins[:, u] - margins[:, v],
            np.minimum(self._rivals[u], self._rivals[v]) >= 0,
        )
        real[:, fitted] = margins[:, self._pair(self._rivals[u[fitted]], self._rivals[v[fitted]])]
        return np.hstack([margins[:, : self.n_labels], real])

    def explain_gamma(self, rows: ScaledRows, labels: list[list[int]]) -> list[list[GammaParts]]:
        each_row = zip(
            rows.distances, self._voting(self.margins(rows.distances)), labels, strict=True
        )
        return [
            [self._explain(distances, margins, label) for label in asked]
            for distances, margins, asked in each_row
        ]

    def _explain(self, distances: np.ndarray, margins: np.ndarray, label: int) -> GammaParts:
        """What Eq. 8 counted, by rival. The label's own position holds its virtual pair."""
        q, rivals, pairs = self.n_labels, np.arange(self.n_labels), self._pairs_of(label)
        signed = margins[label] - margins[:q]
        weights = (self.vote_weights[label] + self.vote_weights[:q]) / 2
        fitted = pairs >= 0
        pairs, signs = pairs[fitted], np.where(rivals[fitted] < label, -1.0, 1.0)
        signed[fitted], weights[fitted] = signs * margins[pairs], self.vote_weights[pairs]
        # A margin of exactly 0 goes to the later label, and to the virtual one.
        won = (signed > 0) | ((signed == 0) & (rivals < label))
        w = self.weights
        toward = _sum_rows(pairs, signs * weights[fitted], w.starts, w.indices, w.values, w.width)
        # Against the mean distance, so that a prototype pulls by being nearer than most are.
        nearness = np.minimum(distances - distances.sum() / max(len(distances), 1), 0)
        # The virtual label first, then from the worst defeat up.
        order = np.lexsort((signed, rivals != label))
        order = order[weights[order] > 0]
        listed, others = order[:_MOST_VOTES], order[_MOST_VOTES:]
        against = [None if rival == label else rival for rival in listed.tolist()]
        outcomes = (won[listed].tolist(), weights[listed].tolist(), signed[listed].tolist())
        votes, remainder = list(map(Vote, against, *outcomes)), weights[others] @ won[others]
        return GammaParts(float(remainder), votes, anchor_pulls=(toward * nearness).clip(0))

    def slopes(self, rows: ScaledRows, row: int, labels: list[int]) -> np.ndarray:
        """The virtual margin's gradient, Σ w (x − a) / ‖x − a‖, less any anchor that equals x."""
        assert rows.anchors is not None
        distances, (columns, values) = rows.distances[row], rows.stored(row)
        pulls = self.weights.dense_rows(labels) / np.where(distances > 0, distances, np.inf)
        return np.outer(pulls.sum(axis=1), values) - rows.anchors.weighted_sums(pulls, columns)

    @cached_property
    def _undecided_labels(self) -> np.ndarray:
        """Shape (2, undecided pairs)."""
        assert self.undecided is not None
        real_pairs = np.array(np.triu_indices(len(self.paired), 1))
        return self.paired[real_pairs.take(self.undecided - self.n_labels, axis=1)]

    @cached_property
    def _rivals(self) -> np.ndarray:
        """Each label's position among the paired ones, or −1."""
        positions = np.full(self.n_labels, -1, np.int32)
        positions[self.paired] = np.arange(len(self.paired))
        return positions

    def _pairs_of(self, label: int) -> np.ndarray:
        """The fitted pair of this label with each other, or −1; with itself, its virtual pair."""
        pairs, own, n = np.full(self.n_labels, -1), self._rivals[label], len(self.paired)
        if own >= 0:
            low, high = np.minimum(own, np.arange(n)), np.maximum(own, np.arange(n))
            pairs[self.paired] = self._pair(low, high)
        pairs[label] = label
        return pairs

    def _pair(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The pairs of these positions among the paired labels."""
        return self.n_labels + low * (2 * len(self.paired) - low - 1) // 2 + high - low - 1


@kernel
def _sum_rows(
    rows: np.ndarray,
    scales: np.ndarray,
    starts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    width: int,
) -> np.ndarray:
    """`scales @ matrix[rows]`, where SciPy's indexing would cost more than a prediction."""
    total = np.zeros(width)
    for i, row in enumerate(rows):
        for j in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            total[np.uint32(indices[j])] += scales[i] * values[j]
    return total
