"""A fitted TMLC: a row's topics (Eq. 17), its weights on training rows (Eq. 24), and Yˢ."""

from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import rel_entr

from tagwright.algorithms.gamma_parts import GammaParts, KeptRow, Topic, largest
from tagwright.algorithms.jit import kernel
from tagwright.algorithms.lanes import WIDTH, load, store, zeros
from tagwright.algorithms.matrices import CsrArrays, Matrix, product, take_columns
from tagwright.algorithms.member import Member, ScaledRows, Signals
from tagwright.algorithms.stored import Sparse, check_array, check_indices, require
from tagwright.algorithms.tmlc.factorisation import updated
from tagwright.algorithms.tmlc.sample_weights import Tiles

_MOST_STEPS = 10_000
_DAMPING = 0.1
_TELLING_FEATURES = 100


def infer_topics(
    X: Matrix, topic_features: np.ndarray, overlap: np.ndarray, steps: int
) -> np.ndarray:
    """Eq. 17, for a fixed number of steps from all ones. Stopping early regularises it."""
    return _infer(np.ascontiguousarray(product(X, topic_features)), overlap, steps)


class TopicModel(Member, frozen=True, tag="tmlc"):
    features: np.ndarray
    """The columns that any training row used."""
    topic_features: np.ndarray
    """F, shape (used features, topics)."""
    topic_labels: np.ndarray
    """L, shape (labels, topics)."""
    mixing: np.ndarray
    """Ψ, shape (topics, topics)."""
    samples: np.ndarray
    """Πᵗ transposed, shape (kept training rows, topics)."""
    sample_labels: Sparse
    sample_rows: np.ndarray
    sign_consistency: float
    sample_sparsity: float
    topic_steps: int
    sample_steps: int
    cut: float = 0.5
    sample_guesses: Sparse | None = None
    """What stands in for the kept rows' unknown labels."""
    tells_topics_apart: bool = False
    """Whether a topic is shown by what sets it apart. Format 1 shows its heaviest features."""

    gives_gamma: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_array("the topics' labels", self.topic_labels, np.float64, None, None)
        (q, r), n = self.topic_labels.shape, self.sample_labels.height
        check_indices("a topic's feature", self.features, 2**31, None)
        check_array("the topics' features", self.topic_features, np.float64, len(self.features), r)
        check_array("the topics' correlation", self.mixing, np.float64, r, r)
        check_array("the training rows' topics", self.samples, np.float64, n, r)
        check_indices("a training row", self.sample_rows, 2**31, n)
        require((np.diff(self.features) > 0).all(), "the topics' features are not in order")
        require(r >= 2 and self.sample_labels.width == q, "the topics do not fit the labels")
        if guesses := self.sample_guesses:
            require((guesses.height, guesses.width) == (n, q), "the guesses do not fit the labels")
        steps = (self.topic_steps, self.sample_steps)
        require(0 < min(steps) <= max(steps) <= _MOST_STEPS, "a number of steps is out of range")

    @property
    def n_labels(self) -> int:
        return len(self.topic_labels)

    @property
    def row_work(self) -> int:
        # Eq. 24 skips most training rows at most steps.
        return self.sample_steps * self.samples.size // 10 + self.topic_steps * self.mixing.size

    @property
    def scratch_cells(self) -> int:
        return len(self.samples)

    @property
    def training_rows(self) -> np.ndarray:
        return self.sample_rows

    def check_inputs(self, n_features: int, n_anchors: int) -> None:
        require((self.features < n_features).all(), "the topics do not fit the features")

    def mixed_topics(self, X: Matrix) -> np.ndarray:
        """Πˢ transposed (Eq. 9), shape (rows, topics)."""
        used = take_columns(X, self.features)
        topics = infer_topics(used, self.topic_features, self._overlap, self.topic_steps)
        return product(topics, self.mixing)

    def sample_weights(self, mixed: np.ndarray) -> np.ndarray:
        """Θ transposed, shape (rows, training rows)."""
        alpha, beta = float(self.sign_consistency), float(self.sample_sparsity)
        return self._tiles.weigh(mixed, alpha, beta, self.sample_steps)

    def signals(self, rows: ScaledRows) -> Signals:
        """Yˢ = LΨΥˢ + YᵗΘ (Algorithm 1, line 19)."""
        mixed = self.mixed_topics(rows.X)
        scores = product(mixed, self.topic_labels.T)
        _add_labels(self.sample_weights(mixed), self._label_samples.arrays, scores)
        return Signals(scores[..., None], scores, np.full(len(scores), self.cut))

    def explain_gamma(self, rows: ScaledRows, labels: list[list[int]]) -> list[list[GammaParts]]:
        mixed = self.mixed_topics(rows.X)
        each_row = zip(mixed, self.sample_weights(mixed), labels, strict=True)
        return [
            [self._explain(topics, weights, label) for label in asked]
            for topics, weights, asked in each_row
        ]

    def _explain(self, mixed: np.ndarray, weights: np.ndarray, label: int) -> GammaParts:
        has_label = self._label_samples.dense_rows([label])[0]
        from_topics, from_rows = self.topic_labels[label] * mixed, weights * has_label
        best_topics, best_rows = largest(from_topics), largest(from_rows)
        topics = [
            Topic(
                topic,
                share=float(mixed[topic] / mixed.sum()),
                contribution=float(from_topics[topic]),
                labels=self._typical_labels[topic],
                features=self._telling_features[topic],
            )
            for topic in best_topics.tolist()
        ]
        rows = [
            KeptRow(
                int(self.sample_rows[i]),
                float(from_rows[i]),
                self.sample_labels.row_indices(i).tolist(),
            )
            for i in best_rows
        ]
        unlisted = np.delete(from_topics, best_topics).sum() + np.delete(from_rows, best_rows).sum()
        return GammaParts(float(unlisted), topics=topics, rows=rows)

    def slopes(self, rows: ScaledRows, row: int, labels: list[int]) -> np.ndarray:
        """Those of the linear map that is nearest to the model, and so the same for every row."""
        columns = rows.stored(row)[0]
        used = np.isin(columns, self.features, assume_unique=True, kind="table")
        topic_features = self.topic_features[np.searchsorted(self.features, columns[used])]
        slopes = np.zeros((len(labels), len(columns)))
        slopes[:, used] = self._labels_by_evidence[labels] @ topic_features.T
        return slopes

    @cached_property
    def _labels_by_evidence(self) -> np.ndarray:
        """Shape (labels, topics): Yˢ as a linear function of Fᵀx, with Eqs. 3 and 10 as ridges."""
        by_samples = self._label_samples.csr @ self.samples @ _damped_inverse(self.samples)
        return (self.topic_labels + by_samples) @ self.mixing @ _damped_inverse(self.topic_features)

    @cached_property
    def _label_samples(self) -> Sparse:
        """Yᵗ, shape (labels, kept rows)."""
        labels = self.sample_labels.csr
        if self.sample_guesses:
            labels = labels + self.sample_guesses.csr
        return Sparse.of(labels.T)

    @cached_property
    def _typical_labels(self) -> list[list[int]]:
        return [largest(weights).tolist() for weights in self.topic_labels.T]

    @cached_property
    def _telling_features(self) -> list[list[int]]:
        """By topic, the features that set it apart: its heaviest are often those of every topic.

        They are the largest terms of its divergence from the mix of all topics.
        """
        F = self.topic_features
        if not self.tells_topics_apart:
            return [self.features[largest(weights)].tolist() for weights in F.T]
        overall = F @ self.samples.sum(axis=0)
        telling = []
        for weights in F.T:
            with np.errstate(all="ignore"):
                terms = rel_entr(weights / weights.sum(), overall / overall.sum())
            best = largest(np.nan_to_num(terms).clip(0), _TELLING_FEATURES)
            telling.append(self.features[best].tolist())
        return telling

    @cached_property
    def _overlap(self) -> np.ndarray:
        return self.topic_features.T @ self.topic_features

    @cached_property
    def _tiles(self) -> Tiles:
        return Tiles.of(self.samples)


def _damped_inverse(matrix: np.ndarray) -> np.ndarray:
    """Of `matrix.T @ matrix`. The ridge plays the part that stopping early does in the model."""
    gram = matrix.T @ matrix
    return np.linalg.pinv(gram + _DAMPING * np.diag(gram.diagonal()), hermitian=True)


@kernel
def _add_labels(weights: np.ndarray, label_samples: CsrArrays, scores: np.ndarray) -> None:
    """YᵗΘ. SciPy's product would take longer to call than to work out."""
    starts, samples, values = label_samples
    for row in range(len(weights)):
        for label in range(len(starts) - 1):
            total = 0.0
            for j in range(np.uint32(starts[label]), np.uint32(starts[label + 1])):
                total += values[j] * weights[row, np.uint32(samples[j])]
            scores[row, label] += total


@kernel
def _infer(evidence: np.ndarray, overlap: np.ndarray, steps: int) -> np.ndarray:
    n, r = evidence.shape
    n_blocks = -(-r // WIDTH)
    topics, padded = np.ones((n, r)), np.zeros((r, n_blocks * WIDTH))
    for i in range(r):
        for j in range(r):
            padded[i, j] = overlap[i, j]
    explained = np.empty(n_blocks * WIDTH)
    for row in range(n):
        own, gains = topics[row], evidence[row]
        for _ in range(steps):
            for block in range(n_blocks):
                even = odd = zeros(padded)
                for i in range(0, r - 1, 2):
                    even = even + load(padded, i * n_blocks + block) * own[i]
                    odd = odd + load(padded, (i + 1) * n_blocks + block) * own[i + 1]
                last = load(padded, (r - 1) * n_blocks + block) * (own[r - 1] * (r % 2))
                store(explained, block, even + odd + last)
            for i in range(r):
                own[i] = updated(own[i], gains[i], explained[i])
    return topics
