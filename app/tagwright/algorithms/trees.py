"""The tree member: extremely randomised trees whose leaves hold label frequencies.

With many labels, each tree splits on its own random projection of them (Joly, Geurts and
Wehenkel, 2014), so that its cost does not grow with their number.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack
from sklearn.tree import ExtraTreeRegressor

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.known import known_means
from tagwright.algorithms.matrices import CsrArrays, Matrix, as_csr, as_dense, density, take_columns
from tagwright.algorithms.member import (
    Learner,
    Member,
    ScaledRows,
    Setting,
    Signals,
    TrainingSet,
    TrainingSummary,
)
from tagwright.algorithms.parallel import Work, blocks
from tagwright.algorithms.stored import Sparse, check_array, check_indices, require

_MOST_FEATURES = 3000
_MOST_OUTPUTS = 16
_LEAF = -1
# With more rows, weighing more features at a split takes several times as long and gains nothing.
_MOST_ROWS_FOR_WIDE_SPLITS = 8000
# Trees times rows, which is what bounds the time and the size of the forest.
_TREE_ROWS = {"low": 1e6, "normal": 3e6, "high": 1e7}
_MOST_TREES = {"low": 100, "normal": 200, "high": 500}


class Forest(Member, frozen=True, tag="trees"):
    features: np.ndarray
    """The columns that the trees may split on."""
    roots: np.ndarray
    nodes: np.ndarray
    """Shape (nodes, 3): feature, left and right child; or `_LEAF`, a row of `leaves`, and 0."""
    thresholds: np.ndarray
    leaves: Sparse
    """Shape (leaves, labels)."""

    def __post_init__(self) -> None:
        check_indices("a tree's feature", self.features, 2**31, None)
        check_array("the trees' nodes", self.nodes, np.int32, None, 3)
        check_array("the trees' thresholds", self.thresholds, np.float64, len(self.nodes))
        check_indices("a tree's root", self.roots, len(self.nodes), None)
        require(len(self.roots) and (np.diff(self.features) > 0).all(), "the forest is malformed")
        splits = self.nodes[:, 0] != _LEAF
        check_indices("a split's feature", self.nodes[splits, 0], len(self.features), None)
        check_indices("a leaf", self.nodes[~splits, 1], self.leaves.height, None)
        # Children come after their parent, so every walk ends.
        children, parents = self.nodes[splits, 1:], np.flatnonzero(splits)[:, None]
        require(((parents < children) & (children < len(self.nodes))).all(), "a tree has a loop")

    @property
    def n_labels(self) -> int:
        return self.leaves.width

    @property
    def row_work(self) -> int:
        return 400 * len(self.roots)

    def check_inputs(self, n_features: int, n_anchors: int) -> None:
        require((self.features < n_features).all(), "the trees do not fit the features")

    def signals(self, rows: ScaledRows) -> Signals:
        """The log-odds of the trees' mean frequency, smoothed by one tree's worth."""
        X = _narrow(as_dense(take_columns(rows.X, self.features)))
        if not len(self.features):
            X = np.zeros((len(X), 1), np.float32)  # A walk reads a feature even at a leaf.
        votes = _walk(X, self.roots, self._packed, self.leaves.arrays, self.n_labels)
        against = np.maximum(len(self.roots) - votes, 0)
        return Signals(np.log((votes + 0.5) / (against + 0.5))[..., None])

    @cached_property
    def _packed(self) -> np.ndarray:
        """`nodes` with a fourth column, the threshold's bits, so that a step reads one cache line.

        A threshold is rounded down to float32, which splits float32 values just as it did.
        """
        thresholds = _narrow(self.thresholds)
        np.nextafter(
            thresholds, np.float32(-np.inf), thresholds, where=thresholds > self.thresholds
        )
        return np.column_stack([self.nodes, thresholds.view(np.int32)])


@dataclass(frozen=True)
class _Grove:
    by_column: np.ndarray | csc_array
    """The features as fitting reads them; `by_row` has them as a walk does."""
    by_row: Matrix
    training: TrainingSet
    targets: csr_array
    """What splits go by: the labels, with each unknown entry at its label's mean."""
    setting: Setting


class TreesLearner(Learner):
    most_cells: ClassVar = {"low": 0}

    def __init__(self, params: Setting, summary: TrainingSummary) -> None:
        n_trees = min(_TREE_ROWS[summary.effort] // summary.n_rows, _MOST_TREES[summary.effort])
        splitting: Setting = {"max_features": "sqrt", "min_samples_leaf": 1}
        if summary.n_rows > _MOST_ROWS_FOR_WIDE_SPLITS:
            splitting["min_samples_leaf"] = 2 + summary.n_rows // 40_000
        elif summary.is_sparse:
            # Few of the words matter, and a draw of √d seldom holds one of them.
            splitting = {"max_features": 0.2, "min_samples_leaf": 2}
        self.settings = [{"n_trees": max(int(n_trees), 16), **splitting}]

    def fit(self, training: TrainingSet, settings: list[Setting], work: Work) -> list[Forest]:
        Y, known = training.labels.astype(np.float64), training.known
        if known is not None:
            Y += csr_array(~known).multiply(known_means(training.Y, known))
        features = _informative(training.X, Y)
        if known is not None:
            # Filling in shrinks a label's variance, and so its say in the splits. Restore that.
            Y = as_csr(Y.multiply(np.sqrt(len(known) / np.maximum(known.sum(axis=0), 1))))
        X = take_columns(training.X, features)
        if not len(features):
            X = np.zeros((Y.shape[0], 1))  # which gives trees that are single leaves
        if density(X) < 0.1:
            by_row = Sparse.of(X).csr.copy()
            by_row.data = _narrow(by_row.data)
            by_column = csc_array(by_row)
        else:
            by_row = _narrow(as_dense(X))
            by_column = np.asfortranarray(by_row)
        forests = []
        for setting in settings:
            grove = _Grove(by_column, by_row, training, Y, setting)
            tasks = blocks(setting["n_trees"], 20_000 // Y.shape[0])
            trees = [tree for grown in work.map(_grow, grove, tasks) for tree in grown]
            forests.append(_join(features, trees))
        return forests


def _narrow(values: np.ndarray) -> np.ndarray:
    """scikit-learn's trees split on float32."""
    return values.clip(-1e37, 1e37).astype(np.float32)


def _informative(X: Matrix, Y: csr_array) -> np.ndarray:
    """The columns that correlate most with any one label."""
    n, d = X.shape
    if d <= _MOST_FEATURES:
        return np.arange(d, dtype=np.int32)
    means, rates = X.sum(axis=0) / n, Y.sum(axis=0) / n
    squares = (X**2).sum(axis=0) / n
    best = np.zeros(d)
    for labels in blocks(len(rates), 10**7 // d):
        rate = rates[labels, None]
        covariance = as_dense(Y[:, labels].T @ X) / n - rate * means
        # The added row keeps a coincidence with a very rare label from counting as much.
        best = np.maximum(best, (covariance**2 / (rate * (1 - rate) + 10 / n)).max(axis=0))
    strength = best / np.maximum(squares - means**2, 1e-300)
    return np.sort(np.argsort(-strength, kind="stable")[:_MOST_FEATURES]).astype(np.int32)


_Tree = tuple[np.ndarray, np.ndarray, csr_array]


def _grow(grove: _Grove, numbers: slice) -> list[_Tree]:
    n, q = grove.targets.shape
    trees = []
    for number in range(numbers.start, numbers.stop):
        generator = np.random.default_rng([grove.training.seed, number])
        if q > _MOST_OUTPUTS:
            projection = generator.standard_normal((q, _MOST_OUTPUTS))
        else:
            projection = np.eye(q)
        # On a few hundred rows, checking them again for each tree costs as much as growing it.
        fitted = ExtraTreeRegressor(
            max_features=grove.setting["max_features"],
            min_samples_leaf=grove.setting["min_samples_leaf"],
            random_state=int(generator.integers(2**31)),
        ).fit(grove.by_column, grove.targets @ projection, check_input=False)
        tree = fitted.tree_
        reached, leaf_of_row, sizes = np.unique(
            tree.apply(grove.by_row), return_inverse=True, return_counts=True
        )
        nodes = np.column_stack([tree.feature, tree.children_left, tree.children_right])
        nodes[tree.children_left < 0] = _LEAF, 0, 0
        nodes[reached, 1] = np.arange(len(reached))
        if (known := grove.training.known) is None:
            averaging = csr_array((1 / sizes[leaf_of_row], (leaf_of_row, np.arange(n))))
            leaves = averaging @ grove.targets
        else:
            shares = _known_shares(nodes, reached[leaf_of_row], grove.training.Y, known)
            leaves = as_csr(shares[reached])
        trees.append((nodes, tree.threshold.copy(), leaves))
    return trees


def _join(features: np.ndarray, trees: list[_Tree]) -> Forest:
    roots, n_nodes, n_leaves = [], 0, 0
    for nodes, _, leaves in trees:
        splits = nodes[:, 0] != _LEAF
        nodes[splits, 1:] += n_nodes
        nodes[~splits, 1] += n_leaves
        roots.append(n_nodes)
        n_nodes, n_leaves = n_nodes + len(nodes), n_leaves + leaves.shape[0]
    all_nodes, thresholds, all_leaves = zip(*trees, strict=True)
    return Forest(
        features,
        np.array(roots, np.int32),
        np.concatenate(all_nodes).astype(np.int32),
        np.concatenate(thresholds),
        Sparse.of(vstack(all_leaves)),
    )


@kernel
def _known_shares(
    nodes: np.ndarray, node_of_row: np.ndarray, Y: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """Shape (nodes, labels): a label's share of a node's known rows; with none, its parent's."""
    n_labels = Y.shape[1]
    shares, judged = np.zeros((len(nodes), n_labels)), np.zeros((len(nodes), n_labels), np.int32)
    parents = np.zeros(len(nodes), np.int64)
    for node in range(len(nodes)):
        if nodes[node, 0] != _LEAF:
            parents[nodes[node, 1]] = parents[nodes[node, 2]] = node
    for row, node in enumerate(node_of_row):
        for u in range(n_labels):
            shares[node, u] += Y[row, u]
            judged[node, u] += known[row, u]
    for node in range(len(nodes) - 1, 0, -1):
        for u in range(n_labels):
            shares[parents[node], u] += shares[node, u]
            judged[parents[node], u] += judged[node, u]
    for node in range(len(nodes)):
        for u in range(n_labels):
            if judged[node, u]:
                shares[node, u] /= judged[node, u]
            else:
                shares[node, u] = shares[parents[node], u]
    return shares


@kernel
def _walk(
    X: np.ndarray, roots: np.ndarray, nodes: np.ndarray, leaves: CsrArrays, n_labels: int
) -> np.ndarray:
    """All trees take a step in turn. One tree's walk would wait for memory at every node."""
    starts, labels, frequencies = leaves
    votes, thresholds = np.zeros((len(X), n_labels)), nodes.view(np.float32)
    walking, reached = np.empty(len(roots), np.uint32), np.empty(len(roots) + 1, np.uint32)
    for row in range(len(X)):
        x, n_walking, n_reached = X[row], len(roots), 0
        for tree, root in enumerate(roots):
            walking[tree] = root
        while n_walking:
            n_before, n_walking = n_walking, 0
            for i in range(n_before):
                node = walking[i]
                feature, left, right = nodes[node, 0], nodes[node, 1], nodes[node, 2]
                goes_left = x[np.uint32(max(feature, 0))] <= thresholds[node, 3]
                # No branch, since none could be predicted.
                walking[n_walking], reached[n_reached] = right + goes_left * (left - right), left
                n_walking += feature != _LEAF
                n_reached += feature == _LEAF
        for leaf in reached[:n_reached]:
            for j in range(np.uint32(starts[leaf]), np.uint32(starts[leaf + 1])):
                votes[row, np.uint32(labels[j])] += frequencies[j]
    return votes
