"""From a text to the runs of tokens that a model reads, for serving and for tuning alike."""

import numpy as np
from tokenizers import Tokenizer

from tagwright.pretrained.files import TOKENIZER, ModelFiles
from tagwright.schemas.encoders import EncoderDetails

# Stored versions answer by these limits, so changing one changes the bundle format.
MAX_TOKENS = 1024
_MAX_CHARACTERS = 16 * MAX_TOKENS

Window = list[int]
"""Tokens that the model reads at once, with the special ones and the prefix."""


class Windows:
    def __init__(self, files: ModelFiles, details: EncoderDetails) -> None:
        self._details = details
        self._tokenizer = Tokenizer.from_str(files.contents[TOKENIZER].decode())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # The special tokens on each side of a text, found by where a text's own tokens land.
        bare, marked = self._ids("a"), self._ids("a", special=True)
        start = marked.index(bare[0])
        prefix = self._ids(details.prefix.rstrip() if details.space_joins_text else details.prefix)
        self._opening, self._closing = marked[:start] + prefix, marked[start + len(bare) :]
        self._n_prefix = len(prefix)
        self.room = details.window - len(self._opening + self._closing)
        """How many of a text's tokens a window holds."""
        if self.room < 1:
            raise ValueError("its prefix leaves no room for a text")
        self.first_pooled = 0 if details.pools_prefix else start + len(self._ids(details.prefix))
        """The place in a window where pooling starts, counted as sentence-transformers does."""

    def of(self, text: str) -> list[Window]:
        """A long text is cut into windows of equal length."""
        ids = np.array(self.tokens(text), np.int64)
        parts = np.array_split(ids, max(-(-len(ids) // self.room), 1))
        return [self.framed(part.tolist()) for part in parts]

    def tokens(self, text: str) -> list[int]:
        """Those of the text's own that are read."""
        # The tokenizer refuses half of a surrogate pair, which a Python string may hold.
        text = text[:_MAX_CHARACTERS].encode(errors="replace").decode().strip()
        return self._ids(self._details.prefix + text)[self._n_prefix :][:MAX_TOKENS]

    def framed(self, tokens: list[int]) -> Window:
        return self._opening + tokens + self._closing

    def _ids(self, text: str, *, special: bool = False) -> list[int]:
        text = text.lower() if self._details.lower_case else text
        return self._tokenizer.encode(text, add_special_tokens=special).ids
