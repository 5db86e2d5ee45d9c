"""A fitted model: rows in, labels and explanations out; and its bundle on disk."""

from tagwright.tagger.decision import Decided, LiveCuts
from tagwright.tagger.scores import Scores
from tagwright.tagger.tagger import Tagger, load, read_columns

__all__ = ["Decided", "LiveCuts", "Scores", "Tagger", "load", "read_columns"]
