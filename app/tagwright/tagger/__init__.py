"""A fitted model: rows in, labels and explanations out; and its bundle on disk."""

from tagwright.tagger.decision import Decided, Scores
from tagwright.tagger.tagger import Tagger, load, read_columns

__all__ = ["Decided", "Scores", "Tagger", "load", "read_columns"]
