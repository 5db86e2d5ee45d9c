"""What a bundle holds beside its `info`."""

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.stored import Part, check_array, require
from tagwright.datasets.dataset import Columns, Rows
from tagwright.tagger.calibration import Calibrator
from tagwright.tagger.decision import Scores
from tagwright.tagger.ensemble import Ensemble

_MOST_ROW_WORK = 10**11
_PROBE_ROWS = 8
PROBE_WIDTH = 2**16


class Fitted(Part, frozen=True):
    columns: Columns
    label_counts: np.ndarray
    ensemble: Ensemble
    calibrator: Calibrator | None

    def __post_init__(self) -> None:
        check_array("the label counts", self.label_counts, np.int32, None)
        names, n_numeric = self.columns.numeric, self.columns.n_numeric
        require(0 <= n_numeric < 2**31, "the number of columns is out of range")
        require(names is None or len(names) == n_numeric, "the names do not fit the columns")
        self.ensemble.check_inputs(self.columns, len(self.label_counts))
        require(self.ensemble.row_work <= _MOST_ROW_WORK, "one row would take too long")
        if self.calibrator:
            n_signals = sum(member.n_signals for member in self.ensemble.members)
            shape = (len(self.calibrator.weights), len(self.calibrator.priors))
            fits = shape == (n_signals, len(self.label_counts))
            require(fits, "the calibration does not fit the members")

    def score(self, rows: Rows) -> Scores:
        """For one block of rows."""
        signals = self.ensemble.signals(self.ensemble.scaled(self.ensemble.encode(rows)))
        values, gamma, threshold = signals[0]
        assert gamma is not None
        assert threshold is not None
        if self.calibrator is None:
            return Scores(gamma, threshold, None)
        if len(signals) > 1:
            values = np.concatenate([each.values for each in signals], axis=2)
        return Scores(gamma, threshold, self.calibrator.probabilities(np.ascontiguousarray(values)))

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
