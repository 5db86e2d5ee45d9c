"""A text's words, in any script."""

import re
import string
import unicodedata
from collections import defaultdict
from functools import cache

REMEMBERED_WORDS = 10_000
"""How many words a model keeps the terms of, at some 300 bytes each."""
_LONGEST_WORD = 60
# Scripts that put no space between words: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"


@cache
def token_pattern(symbols: bool = True) -> re.Pattern[str]:
    """A word, one character of an unspaced script, or, if wanted, one symbol."""
    # Python's \w leaves out combining marks, which would cut Hindi or Arabic words apart.
    marks = "".join(chr(c) for c in range(0x300, 0xFE30) if unicodedata.category(chr(c))[0] == "M")
    letter, single = rf"[^\W{UNSPACED}]", r"\S" if symbols else rf"[{UNSPACED}]"
    word = rf"{letter}(?:{letter}|[{marks}]|'(?={letter})){{0,{_LONGEST_WORD}}}"
    # This finds nothing that `word` does not, but finds most words several times as fast.
    plain = rf"[a-z0-9]{{1,{_LONGEST_WORD}}}(?![\w'\u0300-\ufe2f])"
    return re.compile(f"{plain}|{word}|{single}")


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def words_of(text: str | None, symbols: bool = True) -> list[str]:
    return token_pattern(symbols).findall(fold(text or ""))


def spellings(text: str | None) -> list[tuple[str, int, int]]:
    """Each word, folded, with its start and end in the text as it was given."""
    matches = token_pattern().finditer((text or "").replace("’", "'"))
    return [(fold(match[0]), *match.span()) for match in matches]


def distinct_words(text: str | None) -> dict[str, str]:
    """Each word once, folded, with its first spelling. Punctuation is left out."""
    words: dict[str, str] = {}
    for word, start, end in spellings(text):
        if word not in words and word not in string.punctuation:
            words[word] = (text or "")[start:end]
    return words


def without_each(cell: str | None, words: list[str]) -> list[str]:
    text = cell or ""
    edges: dict[str, list[int]] = defaultdict(list)
    for word, start, end in spellings(text):
        edges[word] += start, end
    kept = ([0, *edges[fold(word)], len(text)] for word in words)
    return [" ".join(text[a:b] for a, b in zip(at[::2], at[1::2], strict=True)) for at in kept]
