"""Counting terms as stretches of one long string, so that only those kept become strings."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.jit import inner_kernel, kernel


@dataclass(frozen=True)
class Spans:
    text: str
    codes: np.ndarray
    """The text's code points."""
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def between_spaces(cls, text: str) -> Self:
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        spaces = np.flatnonzero(codes == ord(" "))
        return cls(text, codes, spaces[:-1] + 1, spaces[1:])

    def __len__(self) -> int:
        return len(self.starts)

    def at(self, starts: np.ndarray, stops: np.ndarray) -> "Spans":
        """Other spans of the same text."""
        return Spans(self.text, self.codes, starts, stops)

    def strings(self, positions: np.ndarray) -> list[str]:
        ends = zip(self.starts[positions].tolist(), self.stops[positions].tolist(), strict=True)
        return [self.text[start:stop] for start, stop in ends]

    def count(self, rows: np.ndarray, n_rows: int) -> tuple["Spans", csr_array]:
        """The distinct ones, in the order in which they first occur, and each row's counts.

        `rows` says whose each span is.
        """
        terms, firsts = _number(self.codes, self.starts, self.stops)
        entries = (np.ones(len(terms)), (rows.astype(np.int32), terms))
        counts = csr_array(entries, (n_rows, len(firsts)))
        return self.at(self.starts[firsts], self.stops[firsts]), counts


@kernel
def _number(
    codes: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each span's number, which equal ones share, and the first span with each number."""
    bits = 1
    while 1 << bits <= 1.5 * len(starts):
        bits += 1
    # A hash table with linear probing. Each slot has the first span of one term.
    slots, firsts = np.full(1 << bits, -1, np.int32), np.empty(len(starts), np.int32)
    numbers, n = np.empty(len(starts), np.int32), 0
    for i in range(len(starts)):
        value = np.uint64(0)
        for j in range(starts[i], stops[i]):
            value = (value + np.uint64(codes[j]) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
            value ^= value >> np.uint64(32)
        slot = np.int64(value >> np.uint64(64 - bits))
        while slots[slot] >= 0 and not _are_equal(codes, starts, stops, i, slots[slot]):
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot], firsts[n], numbers[i] = i, i, n
            n += 1
        numbers[i] = numbers[slots[slot]]
    return numbers, firsts[:n]


@inner_kernel
def _are_equal(codes: np.ndarray, starts: np.ndarray, stops: np.ndarray, a: int, b: int) -> bool:
    length, same = stops[a] - starts[a], 0
    if length != stops[b] - starts[b]:
        return False
    while same < length and codes[starts[a] + same] == codes[starts[b] + same]:
        same += 1
    return bool(same == length)
