"""From a dataset to a tagger: folds, calibration, cuts and the report."""

from tagwright.training.comparison import Ruling, compare, judge
from tagwright.training.demo import demo_dataset
from tagwright.training.evaluation import evaluate
from tagwright.training.limits import check_trainable
from tagwright.training.pipeline import fit_tagger, train

__all__ = [
    "Ruling",
    "check_trainable",
    "compare",
    "demo_dataset",
    "evaluate",
    "fit_tagger",
    "judge",
    "train",
]
