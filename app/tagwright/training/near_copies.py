"""Finds rows that are one text with a few words changed, as filled-in templates are.

MinHash with banding (Broder, 1997) proposes pairs in linear time. A pair is near if most of the
words that either has are in both. All numbers count as one word, and so do all words of one row.
"""

import re
import string
from collections import defaultdict
from itertools import count
from zlib import crc32

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from tagwright.algorithms.parallel import blocks
from tagwright.rows.dataset import Columns, Rows
from tagwright.rows.identity import mix
from tagwright.tagger.descriptions import whole_texts
from tagwright.tagger.encoders.words import UNSPACED

_NEAR, _WORTH_MEASURING = 0.6, 0.4
_BANDS, _HASHES_A_BAND = 12, 3
_MOST_CHARACTERS = 1000
# So common a kind of row will come again in use, and a fit without it would be another model.
_LARGEST_SHARE = 0.1
_NO_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_UNSPACED = re.compile(f"[{UNSPACED}]")
_DIGIT = re.compile(rb"\d")


def near_copy_groups(rows: Rows, columns: Columns) -> np.ndarray:
    """Shape (rows,): a number from 0 that near copies share. `rows` have been prepared.

    Mere repeats of one text stay apart, since the split has its own rule for them.
    """
    own = np.arange(len(rows))
    if not columns.text:
        return own
    texts: dict[str, int] = defaultdict(count().__next__)
    text_of_row = np.array([texts[text] for text in whole_texts(columns, rows)])
    pairs = _near_pairs(_word_sets(list(texts)))
    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (len(texts), len(texts)))
    group_of_text = connected_components(graph, directed=False)[1]
    groups = group_of_text[text_of_row]
    together = (np.bincount(group_of_text) > 1) & (np.bincount(groups) <= _LARGEST_SHARE * len(own))
    return np.unique(np.where(together[groups], groups, -1 - own), return_inverse=True)[1]


def _word_sets(texts: list[str]) -> csr_array:
    """Shape (texts, words). Word 0 stands for what is filled in, and no text is without a word."""
    places: dict[bytes, int] = defaultdict(count(1).__next__)
    found: list[int] = []
    starts = [0]
    for text in texts:
        start = text[:_MOST_CHARACTERS]
        spaced = start if start.isascii() else _UNSPACED.sub(r" \g<0> ", start)
        words = spaced.encode(errors="replace").translate(_NO_PUNCTUATION).split()
        found += map(places.__getitem__, set(words) or [b""])
        starts.append(len(found))
    indices = np.array(found, np.int32)
    is_fixed = np.bincount(indices) > 1
    is_fixed[[place for word, place in places.items() if _DIGIT.search(word)]] = False
    # Named by their content, so that the groups depend neither on the process nor on row order.
    names = np.array([0, *(crc32(word) >> 1 for word in places)], np.int32) * is_fixed
    sets = csr_array((np.ones(len(found), np.int16), names[indices], starts), (len(texts), 2**31))
    sets.sum_duplicates()
    return sets


def _near_pairs(sets: csr_array) -> np.ndarray:
    """Shape (2, pairs)."""
    sketches = _sketches(sets)
    proposed = []
    for band in np.split(sketches, _BANDS, axis=1):
        order = np.lexsort(band.T)
        pairs = np.stack([order[:-1], order[1:]])[:, ~np.diff(band[order], axis=0).any(axis=1)]
        agreement = (sketches[pairs[0]] == sketches[pairs[1]]).mean(axis=1)
        proposed.append(pairs[:, agreement >= _WORTH_MEASURING])
    pairs = np.unique(np.hstack(proposed), axis=1)
    sizes, is_near = sets.sum(axis=1), np.zeros(pairs.shape[1], bool)
    for block in blocks(len(is_near), 10_000):
        first, second = pairs[:, block]
        shared = sets[first].minimum(sets[second]).sum(axis=1)
        is_near[block] = shared >= _NEAR * (sizes[first] + sizes[second] - shared)
    return pairs[:, is_near]


def _sketches(sets: csr_array) -> np.ndarray:
    """Shape (texts, hashes): the least of each text's words under each hash."""
    words = mix(sets.indices.astype(np.uint64)).astype(np.uint32)
    factors = mix(np.arange(_BANDS * _HASHES_A_BAND, dtype=np.uint64)).astype(np.uint32) | 1
    least = [np.minimum.reduceat(words * factor, sets.indptr[:-1]) for factor in factors]
    return np.stack(least, axis=1)
