"""The one step that prepares a text, for training and for every kind of prediction."""

from tagwright.tagger.text.preparation import TextPreparation

__all__ = ["TextPreparation"]
