"""From a dataset to a tagger: folds, calibration, cuts and the report."""

from tagwright.training.demo import demo_dataset
from tagwright.training.limits import check_trainable
from tagwright.training.pipeline import fit_tagger, train
from tagwright.training.report import evaluate

__all__ = ["check_trainable", "demo_dataset", "evaluate", "fit_tagger", "train"]
