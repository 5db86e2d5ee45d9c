"""A fitted model: rows in, labels and explanations out; and its bundle on disk."""

from tagwright.tagger.decision import Decided
from tagwright.tagger.scores import Scores
from tagwright.tagger.tagger import Tagger, load, read_columns

__all__ = ["Decided", "Scores", "Tagger", "load", "read_columns"]
