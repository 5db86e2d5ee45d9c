"""One spelling for texts that differ only in case, accents or invisible characters."""

import re
import unicodedata
from functools import lru_cache

import regex

# Normalising takes quadratic time in a run of combining marks, so a run is cut short.
_BEYOND_ASCII = re.compile(r"[^\t-\r -~]{1,64}")
# Joiners spell words in Persian and the scripts of India, and make one emoji of several.
_INVISIBLE = regex.compile(
    r"(?<![\p{Arabic}\p{Syriac}\u0900-\u0dff\u1000-\u109f\u1780-\u18af\p{ExtPict}\p{EMod}]\ufe0f?)"
    r"[\u200c\u200d]|[[\p{Default_Ignorable_Code_Point}\p{Cc}]--[\u200c\u200d\s]]",
    regex.VERSION1,
)
# The marks that writers leave off: accents, and the vowel points of Hebrew and Arabic. Those of
# other scripts make other letters, as they do in й, ї and ў.
_ACCENTS = regex.compile(
    r"(?<![иіуИІУ])[\u0306\u0308]|[[\u0300-\u036f]--[\u0306\u0308]]"
    r"|[[\u0591-\u05c7\u064b-\u0652]&&\p{Mn}]|\u0640",
    regex.VERSION1,
)
# Unicode does not take these apart.
_PLAIN = str.maketrans("øłđðħı’‘´ʼ“”", "olddhi''''\"\"") | str.maketrans({"æ": "ae", "œ": "oe"})


def fold_spelling(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text.lower()
    return _BEYOND_ASCII.sub(lambda run: _fold_run(run[0]), text).lower()


@lru_cache(10_000)
def _fold_run(run: str) -> str:
    apart = unicodedata.normalize("NFKD", _INVISIBLE.sub("", run).replace("´", "'"))
    return unicodedata.normalize("NFC", _ACCENTS.sub("", apart).casefold().translate(_PLAIN))
