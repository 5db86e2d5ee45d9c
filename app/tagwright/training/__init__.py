"""From a dataset to a tagger: folds, calibration, cuts and the report."""

from tagwright.training.active_learning import rows_to_ask
from tagwright.training.demo import demo_dataset
from tagwright.training.gate import compare
from tagwright.training.limits import check_trainable
from tagwright.training.pipeline import fit_tagger, train
from tagwright.training.reports.evaluation import evaluate

__all__ = [
    "check_trainable",
    "compare",
    "demo_dataset",
    "evaluate",
    "fit_tagger",
    "rows_to_ask",
    "train",
]
