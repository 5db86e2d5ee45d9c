"""What the labels' names and descriptions are worth as evidence.

Where they tell the labels' rows from the others, their matches join the members' signals, and
calibration weighs them. That cannot serve a label with hardly any rows, as nothing of it is held
out. Such a label is guessed from its match alone.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, diags_array
from scipy.special import expit

from tagwright.algorithms.stored import Sparse
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.descriptions import (
    N_SIGNALS,
    Descriptions,
    Matcher,
    StemFinder,
    stems,
    whole_texts,
)
from tagwright.tagger.encoders.pretrained import embeddings_in
from tagwright.tagger.encoders.tf_idf import inverse_frequencies
from tagwright.training.fitting.members import EncodedData
from tagwright.training.preparing import PreparedDataset
from tagwright.training.targets import Targets

if TYPE_CHECKING:
    from tagwright.pretrained.network import Network

DESCRIPTIONS = "descriptions"
FEWEST_TO_LEARN = 5
_MOST_ROWS, _MOST_CELLS = 10_000, 5_000_000
# How many standard errors the labels' own rows must match better than other rows do.
_TELLING = 4.0
# In stems, of which a word has up to five.
_WHOLE_MATCH = 15
# From a match to log-odds where no row can say better, without an encoder and with one; and how
# far rows may move each weight.
GUESS = {False: np.array([8.0, 0.0, -4.0]), True: np.array([5.0, 0.8, -4.0])}
# In log-odds: about the lowest cut that tuning gives.
USUAL_CUT = -1.0
_GUESS_SPREAD = np.array([2.0, 0.3, 1.0])


@dataclass(frozen=True)
class LabelMatching:
    """A dataset's rows and then its unlabelled ones, ready to be matched."""

    matcher: Matcher
    texts: list[str]
    embeddings: np.ndarray
    """Shape (rows, dimensions)."""
    is_telling: bool
    guessed: np.ndarray
    guess_weights: np.ndarray
    unused: np.ndarray
    """Shape (labels,), true for those with no row, where the rows are enough to expect some."""

    @classmethod
    def of(
        cls,
        prepared: PreparedDataset,
        spec: TrainSpec,
        encoded: EncodedData,
        network: "Network | None",
    ) -> Self | None:
        """None where names and descriptions say nothing, so that the model is as without them."""
        dataset = prepared.dataset
        if not dataset.columns.text:
            return None
        names, phrases = prepared.label_phrases()
        view, n_rows = encoded.views[0], len(dataset.rows)
        texts, features = whole_texts(dataset.columns, dataset.rows), [view.encoded.features]
        if len(prepared.unlabelled):
            texts += whole_texts(dataset.columns, prepared.unlabelled)
            features.append(encoded.features_of(prepared.unlabelled))
        embeddings = np.vstack(
            [embeddings_in(each, view.scaler.width, encoded.encoders) for each in features]
        )
        size = min(_MOST_ROWS, max(_MOST_CELLS // len(names), 200))
        sample = np.sort(np.random.default_rng(spec.seed).permutation(n_rows)[:size])
        usual_rows = np.append(sample, np.arange(n_rows, len(texts)))
        own = ([texts[row] for row in usual_rows], embeddings[usual_rows])
        matcher, signals = _fit_matcher(names, phrases, *own, network)
        signals, targets = signals[: len(sample)], encoded.targets.take(sample)

        standing = _standing(signals, targets)
        voices = np.maximum(np.count_nonzero(standing, axis=0), 1)
        is_telling = bool((standing.sum(axis=0) / np.sqrt(voices) > _TELLING).any())
        counts, described = encoded.targets.counts, np.array(list(map(bool, phrases)))
        has_stems = np.bincount(matcher.shares.indices % len(names), minlength=len(names)) > 0
        trusted = is_telling | (counts == 0) | (standing[:, 0] > _TELLING)
        guessed = np.flatnonzero((counts < FEWEST_TO_LEARN) & (described | (has_stems & trusted)))
        if not (is_telling or len(guessed) or prepared.is_cold):
            return None
        usual = GUESS[network is not None]
        # The rows were not labelled with a new label in mind, so they say nothing against it.
        is_new = (described & (counts == 0))[guessed]
        fitted = _fit_guess(signals, targets, guessed[~is_new], usual)
        weights = np.where(is_new[:, None], usual, fitted)
        kept = is_new | ~_misleads(signals, targets, guessed, weights)
        guessed, weights = guessed[kept].astype(np.int32), weights[kept]
        unused = (counts == 0) & (counts.mean() >= FEWEST_TO_LEARN)
        return cls(matcher, texts, embeddings, is_telling, guessed, weights, unused)

    def signals(self, rows: np.ndarray) -> np.ndarray:
        """Shape (rows, labels, signals)."""
        texts = [self.texts[row] for row in rows]
        return self.matcher.signals(texts, self.embeddings[rows]).astype(np.float32)

    def descriptions(self, stacked: bool) -> Descriptions | None:
        if not stacked and not len(self.guessed):
            return None
        return Descriptions(self.matcher, stacked, self.guessed, self.guess_weights)


def _fit_matcher(
    names: list[str],
    phrases: list[str],
    texts: list[str],
    embeddings: np.ndarray,
    network: "Network | None",
) -> tuple[Matcher, np.ndarray]:
    """Also the texts' signals."""
    n_labels = len(names)
    known = sorted(filter(_is_wordlike, set().union(*map(stems, names + phrases))))
    finder = StemFinder(known, remembered=None)
    (ends, own), found = finder.find(names + phrases), finder.find(texts)
    in_phrases = csr_array((np.ones(len(own)), own, ends), (2 * n_labels, len(known)))
    in_texts = np.bincount(found[1], minlength=len(known))
    # A stem counts by how rare it is among the texts and among the labels. One that every label
    # has, as in "topic 1" and "topic 2", counts for nothing.
    having = (in_phrases[:n_labels] + in_phrases[n_labels:] > 0).sum(axis=0)
    among_labels = np.log(max(n_labels, 2) / np.maximum(having, 1))
    weights = inverse_frequencies(in_texts, len(texts)) * among_labels
    squares = csr_array(in_phrases.multiply(weights**2))
    squares.eliminate_zeros()
    # No text has all of a long description, so its few most telling words are a whole match.
    wholes = [
        np.sort(row)[-_WHOLE_MATCH:].sum() for row in np.split(squares.data, squares.indptr[1:-1])
    ]
    shares = diags_array(1 / np.maximum(wholes, 1e-12)) @ squares

    meanings = np.zeros((0, n_labels))
    if network is not None:
        pairs = zip(names, phrases, strict=True)
        wordings = [f"{name}: {phrase}" if phrase else name for name, phrase in pairs]
        meanings = np.array(network.embed(wordings).T, np.float64, order="C")
        # Models differ in how widely their cosines spread, so the unit is that spread. Labels that
        # the texts are about widen it, so one on another subject has its own, down to chance's.
        variances = (embeddings @ meanings).var(axis=0)
        meanings /= np.sqrt(np.minimum(variances, variances.mean()).clip(1 / len(meanings)))
    raw = Matcher(known, Sparse.of(shares.T), meanings, np.zeros((n_labels, N_SIGNALS)))
    signals = raw.signals_of(found, embeddings)
    usual = signals.mean(axis=0)
    return Matcher(known, raw.shares, meanings, usual), signals - usual


def _is_wordlike(stem: str) -> bool:
    """A lone letter, as in "L17", is no word. In a script with no spaces it may be one."""
    return sum(map(str.isalpha, stem)) > 1 or not stem.isascii()


def _standing(signals: np.ndarray, targets: Targets) -> np.ndarray:
    """Shape (labels, signals): how far a label's rows match above the mean, in standard errors."""
    sums = np.einsum("rl,rls->ls", targets.labels.toarray(), signals)
    errors = signals.std(axis=0) * np.sqrt(targets.counts)[:, None]
    return np.divide(sums, errors, out=np.zeros_like(sums), where=errors > 1e-9)


def _misleads(
    signals: np.ndarray, targets: Targets, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each of these labels, whether its guesses are mostly wrong on the training rows.

    A rare label may be named by a common word, such as "how".
    """
    odds = (signals[:, labels] * weights[:, :-1]).sum(axis=2) + weights[:, -1]
    given, truth, known = odds > USUAL_CUT, targets.labels[:, labels].toarray(), targets.known()
    if known is not None:
        given &= known[:, labels]
    return (given & ~truth).sum(axis=0) > (given & truth).sum(axis=0) + 1


def _fit_guess(
    signals: np.ndarray, targets: Targets, labels: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """One logistic regression for all of these labels, with a Gaussian prior around `usual`."""
    truth, known = targets.labels[:, labels].toarray(), targets.known()
    judged = np.ones(truth.shape, bool) if known is None else known[:, labels]
    matches, truth = signals[:, labels][judged], truth[judged]
    design = np.column_stack([matches, np.ones(len(matches))])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, gaps = design @ weights, (weights - usual) / _GUESS_SPREAD
        value = np.logaddexp(0, odds).sum() - odds[truth].sum() + gaps @ gaps / 2
        return value, (expit(odds) - truth) @ design + gaps / _GUESS_SPREAD

    return minimize(loss, usual, jac=True, bounds=[(0, None), (0, None), (None, None)]).x
