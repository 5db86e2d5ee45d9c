"""What a bundle holds beside its `info`."""

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.matrices import Matrix
from tagwright.algorithms.stored import Part, check_array, require
from tagwright.datasets.dataset import Columns, Rows
from tagwright.tagger.calibration import Calibrator
from tagwright.tagger.descriptions import N_SIGNALS, Descriptions, whole_texts
from tagwright.tagger.encoders.pretrained import embeddings_in
from tagwright.tagger.ensemble import Ensemble
from tagwright.tagger.familiarity import Familiarity, contrasts
from tagwright.tagger.history import History
from tagwright.tagger.precision import PrecisionCurve
from tagwright.tagger.scores import Scores, Scoring

_MOST_ROW_WORK = 10**11
_PROBE_ROWS = 8
PROBE_WIDTH = 2**16


class Fitted(Part, frozen=True):
    columns: Columns
    label_counts: np.ndarray
    ensemble: Ensemble
    calibrator: Calibrator | None
    """None if no row could be held out. So are the next two, then and in format 1."""
    familiarity: Familiarity | None = None
    precision: PrecisionCurve | None = None
    history: History | None = None
    descriptions: Descriptions | None = None
    """None if the labels' names and descriptions are no evidence."""

    def __post_init__(self) -> None:
        check_array("the label counts", self.label_counts, np.int32, None)
        names, n_numeric = self.columns.numeric, self.columns.n_numeric
        require(0 <= n_numeric < 2**31, "the number of columns is out of range")
        require(names is None or len(names) == n_numeric, "the names do not fit the columns")
        self.ensemble.check_inputs(self.columns, len(self.label_counts))
        require(self.ensemble.row_work <= _MOST_ROW_WORK, "one row would take too long")
        if self.calibrator:
            n_signals = sum(member.n_signals for member in self.ensemble.members)
            if self.descriptions and self.descriptions.stacked:
                n_signals += N_SIGNALS
            shape = (len(self.calibrator.weights), len(self.calibrator.priors))
            fits = shape == (n_signals, len(self.label_counts))
            require(fits, "the calibration does not fit the members")
        if self.familiarity:
            measures = self.calibrator and self.ensemble.views[0].prototypes
            fits = len(self.familiarity.rates) == len(self.label_counts)
            require(measures and fits, "the familiarity does not fit the rest")
        if self.descriptions:
            fits = len(self.descriptions.matcher.usual) == len(self.label_counts)
            require(fits and self.columns.text, "the descriptions do not fit the rest")
        if self.history:
            self.history.check_labels(len(self.label_counts))
            named = self.ensemble.training_rows
            require((named < len(self.history.keys)).all(), "a training row is out of range")

    def score(self, rows: Rows) -> Scoring:
        """For one block of rows."""
        encoded = self.ensemble.encode(rows)
        scaled = self.ensemble.scaled(encoded)
        signals = self.ensemble.signals(scaled)
        values, gamma, threshold = signals[0]
        assert gamma is not None
        assert threshold is not None
        if self.calibrator is None:
            return Scoring(Scores(gamma, threshold, None), scaled=scaled[0])
        if len(signals) > 1:
            values = np.concatenate([each.values for each in signals], axis=2)
        if self.descriptions:
            matches = self._matches(self.descriptions, rows, encoded[0].features)
            if self.descriptions.stacked:
                values = np.concatenate([values, matches], axis=2)
        probabilities = untempered = self.calibrator.probabilities(np.ascontiguousarray(values))
        familiarity = ceilings = None
        if self.familiarity:
            contrast = contrasts(scaled[0].distances, encoded[0].known)
            familiarity, ceilings, probabilities = self.familiarity.temper(contrast, untempered)
        if self.descriptions:
            # A text on a new label's subject is unfamiliar by nature, so no ceiling holds a guess.
            probabilities = self.descriptions.with_guesses(probabilities, matches)
            untempered = self.descriptions.with_guesses(untempered, matches)
        scores = Scores(gamma, threshold, probabilities)
        return Scoring(scores, familiarity, ceilings, untempered, scaled[0])

    def _matches(self, descriptions: Descriptions, rows: Rows, X: Matrix) -> np.ndarray:
        embeddings = embeddings_in(X, self.ensemble.views[0].scaler.width, self.ensemble.encoders)
        return descriptions.matcher.signals(whole_texts(self.columns, rows), embeddings)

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
