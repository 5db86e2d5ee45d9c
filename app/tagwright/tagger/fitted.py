"""What a bundle holds beside its `info`."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from tagwright.algorithms.matrices import Matrix
from tagwright.algorithms.member import Signals
from tagwright.algorithms.stored import Part, check_array, require
from tagwright.algorithms.tuned_head import TunedHead
from tagwright.pretrained.tuned import TunedWeights
from tagwright.rows.dataset import Columns, Rows
from tagwright.tagger.calibration import Calibrator
from tagwright.tagger.corrections import Corrections
from tagwright.tagger.descriptions import N_SIGNALS, Descriptions, whole_texts
from tagwright.tagger.encoders.pretrained import embeddings_in
from tagwright.tagger.ensemble import Ensemble
from tagwright.tagger.familiarity import Familiarity, Listed, contrasts
from tagwright.tagger.history import History
from tagwright.tagger.precision import PrecisionCurve
from tagwright.tagger.scores import Scores
from tagwright.tagger.text import TextPreparation

_MOST_ROW_WORK = 10**11
_PROBE_ROWS = 8
PROBE_WIDTH = 2**16


class Fitted(Part, frozen=True):
    columns: Columns
    label_counts: np.ndarray
    ensemble: Ensemble
    calibrator: Calibrator | None
    """None if no row could be held out, or if the member calibrates itself."""
    familiarity: Familiarity | None = None
    """None if no row could be held out, and in format 1. So is `precision`."""
    precision: PrecisionCurve | None = None
    history: History | None = None
    descriptions: Descriptions | None = None
    """None if the labels' names and descriptions are no evidence."""
    full_maps: bool = False
    """Whether the labels off a row's shortlist are scored too, as 0."""
    preparation: TextPreparation | None = None
    """None before format 3, which read texts as they came."""
    corrections: Corrections | None = None
    tuned: TunedWeights | None = None

    def __post_init__(self) -> None:
        check_array("the label counts", self.label_counts, np.int32, None)
        names, n_numeric = self.columns.numeric, self.columns.n_numeric
        require(0 <= n_numeric < 2**31, "the number of columns is out of range")
        require(names is None or len(names) == n_numeric, "the names do not fit the columns")
        self.ensemble.check_inputs(self.columns, len(self.label_counts))
        require(self.ensemble.row_work <= _MOST_ROW_WORK, "one row would take too long")
        if any(member.shortlist for member in self.ensemble.members):
            alone = len(self.ensemble.members) == 1 and not (self.calibrator or self.descriptions)
            require(alone, "a shortlist is stacked with something else")
        else:
            require(not self.full_maps, "there is no shortlist to spread out")
        if self.calibrator:
            n_signals = sum(member.n_signals for member in self.ensemble.members)
            if self.descriptions and self.descriptions.stacked:
                n_signals += N_SIGNALS
            shape = (len(self.calibrator.weights), len(self.calibrator.priors))
            fits = shape == (n_signals, len(self.label_counts))
            require(fits, "the calibration does not fit the members")
        if self.familiarity:
            measures = self.has_probabilities and self.ensemble.views[0].prototypes
            fits = len(self.familiarity.rates) == len(self.label_counts)
            require(measures and fits, "the familiarity does not fit the rest")
        if self.descriptions:
            fits = len(self.descriptions.matcher.usual) == len(self.label_counts)
            require(fits and self.columns.text, "the descriptions do not fit the rest")
        if self.corrections:
            fits = self.corrections.n_labels == len(self.label_counts)
            require(fits, "the corrections do not fit the labels")
        self._check_tuning()
        if self.history:
            self.history.check_labels(len(self.label_counts))
            named = self.ensemble.training_rows
            require((named < len(self.history.keys)).all(), "a training row is out of range")

    def _check_tuning(self) -> None:
        details = self.ensemble.pretrained
        # Loaded encoders are shared by this checksum, so no bundle may claim another's.
        named = (details and details.tuned) == (self.tuned and self.tuned.checksum)
        require(named, "the tuned weights are not the ones that it names")
        if self.tuned:
            require(len(self.tuned.biases) == len(self.label_counts), "the head lacks some labels")
        else:
            has_head = any(isinstance(member, TunedHead) for member in self.ensemble.members)
            require(not has_head, "the tuned weights are missing")

    @property
    def has_probabilities(self) -> bool:
        return self.calibrator is not None or self.ensemble.members[0].gives_odds

    @property
    def shortlist(self) -> int | None:
        """How many labels a row's scores have, if not all."""
        return None if self.full_maps else self.ensemble.members[0].shortlist

    @property
    def guessed(self) -> np.ndarray | None:
        """The labels that their wording alone can give. No held-out row vouches for them."""
        if self.ensemble.members[0].shortlist:
            return np.flatnonzero(self.label_counts == 0)
        return self.descriptions.guessed if self.descriptions else None

    def score(self, rows: Rows) -> Scores:
        """For one block of rows."""
        if self.preparation is not None:
            rows = self.preparation.apply(self.columns, rows)
        encoded = self.ensemble.encode(rows)
        scaled = self.ensemble.scaled(encoded)
        signals = self.ensemble.signals(scaled)
        values, gamma, threshold, labels = signals[0]
        assert gamma is not None
        assert threshold is not None
        probabilities = familiarity = ceilings = None
        if self.has_probabilities:
            matches = self._matches(rows, encoded[0].features)
            probabilities = expit(self._log_odds(signals, matches))
            if self.familiarity:
                contrast = contrasts(scaled[0].distances, encoded[0].known)
                listed = None if labels is None else Listed(labels, values[..., 1])
                familiarity, ceilings, probabilities = self.familiarity.temper(
                    contrast, probabilities, listed
                )
            # A text on a new label's subject is unfamiliar by nature, so no ceiling holds a guess.
            if (guesses := self._guesses(matches)) is not None:
                probabilities = np.maximum(probabilities, expit(guesses))
        if self.full_maps and labels is not None:
            gamma = self._for_every_label(gamma, labels)
            if probabilities is not None:
                probabilities = self._for_every_label(probabilities, labels)
            labels = None
        return Scores(gamma, threshold, probabilities, labels, familiarity, ceilings, scaled[0])

    def odds_of(self, variants: Rows, labels: list[int]) -> np.ndarray:
        """Shape (rows, labels): log-odds under no ceiling, for a prepared row and its variants."""
        encoded = self.ensemble.encode(variants)
        scaled = self.ensemble.scaled(encoded)
        if self.calibrator is None:
            return self.ensemble.members[0].odds_of(scaled[0], labels)
        matches = self._matches(variants, encoded[0].features)
        odds, guesses = (
            self._log_odds(self.ensemble.signals(scaled), matches),
            self._guesses(matches),
        )
        return (odds if guesses is None else np.maximum(odds, guesses))[:, labels]

    def _for_every_label(self, scores: np.ndarray, shortlists: np.ndarray) -> np.ndarray:
        full = np.zeros((len(scores), len(self.label_counts)))
        np.put_along_axis(full, shortlists, scores, axis=1)
        return full

    def _log_odds(self, signals: list[Signals], matches: np.ndarray | None) -> np.ndarray:
        if self.calibrator is None:
            return signals[0].values[..., 0]
        parts = [each.values for each in signals]
        if matches is not None and self.descriptions and self.descriptions.stacked:
            parts.append(matches)
        return self.calibrator.log_odds(parts[0] if len(parts) == 1 else np.concatenate(parts, 2))

    def _guesses(self, matches: np.ndarray | None) -> np.ndarray | None:
        if self.descriptions is None or matches is None or not len(self.descriptions.guessed):
            return None
        return self.descriptions.guesses(matches)

    def _matches(self, rows: Rows, X: Matrix) -> np.ndarray | None:
        if self.descriptions is None:
            return None
        embeddings = embeddings_in(X, self.ensemble.views[0].scaler.width, self.ensemble.encoders)
        return self.descriptions.matcher.signals(whole_texts(self.columns, rows), embeddings)

    def probe(self) -> Rows:
        """Made-up rows near the training data, which exercise every part of the model."""
        scaler = self.ensemble.views[0].scaler
        columns, means = scaler.columns[:PROBE_WIDTH], scaler.fill[:PROBE_WIDTH]
        values = means * np.random.default_rng(0).uniform(0, 2, (_PROBE_ROWS, len(means)))
        starts = np.arange(_PROBE_ROWS + 1) * len(columns)
        numbers = csr_array(
            (values.ravel(), np.tile(columns, _PROBE_ROWS), starts),
            (_PROBE_ROWS, self.columns.n_numeric),
        )
        strings = {}
        for encoder in self.ensemble.encoders:
            examples = list(encoder.examples()[:_PROBE_ROWS])
            strings[encoder.column] = examples + [None] * (_PROBE_ROWS - len(examples))
        return Rows(numbers, strings)
