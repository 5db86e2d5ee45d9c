"""From a row's columns to features: one module for each kind of column.

Numbers are scaled once for each view, since members differ in the scaling that they need. The
other encoders are shared by all views, and are stored as a tagged union.
"""

from tagwright.tagger.encoders.base import ColumnData, Encoded, Encoder
from tagwright.tagger.encoders.categories import Categories, CategoryCodes
from tagwright.tagger.encoders.hashed import HashedText
from tagwright.tagger.encoders.pretrained import EmbeddedText
from tagwright.tagger.encoders.text import TermCounts, TextEncoder

__all__ = ["COLUMN_DATA", "ColumnData", "Encoded", "Encoder", "StoredEncoder"]

# Every kind of shared encoder, in the order of their features.
StoredEncoder = Categories | TextEncoder | HashedText | EmbeddedText
COLUMN_DATA: tuple[type[CategoryCodes | TermCounts], ...] = (CategoryCodes, TermCounts)
