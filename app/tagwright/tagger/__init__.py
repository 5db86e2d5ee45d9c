"""A fitted model: rows in, labels and explanations out; and its bundle on disk."""

from tagwright.tagger.decision import Scores
from tagwright.tagger.tagger import Tagger, load

__all__ = ["Scores", "Tagger", "load"]
