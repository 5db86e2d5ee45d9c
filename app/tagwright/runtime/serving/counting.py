"""Counts predictions in memory, and adds the counts to the store in the background."""

import threading
import time
from collections import Counter, defaultdict, deque
from contextlib import suppress
from itertools import pairwise

import numpy as np

from tagwright.errors import TagwrightError
from tagwright.rows.dataset import Rows
from tagwright.runtime.serving.cache import Loaded
from tagwright.schemas.prediction import MIN_FAMILIARITY
from tagwright.store.models.traffic import Counts, Slot, TrafficTable
from tagwright.tagger import Decided

# Reached only while a write hangs. Counts are then lost, rather than the server's memory.
_MOST_NOTES = 200_000
# An input counts as a repeat for the rest of the day, or until this many others have come.
_MOST_REMEMBERED = 100_000

_Note = tuple[list[int], tuple[np.ndarray, ...], np.ndarray | None]
"""A block's `input_hashes`, the rows and the labels of what was given, and its familiarity."""


def current_hour() -> int:
    return int(time.time() // 3600)


def input_hashes(rows: Rows) -> list[int]:
    """Equal for rows that were sent alike, within one process. Far cheaper than their identity."""
    numbers = rows.numbers
    if isinstance(numbers, np.ndarray):
        packed = [row.tobytes() for row in numbers]
    else:
        packed = [
            numbers.indices[start:stop].tobytes() + numbers.data[start:stop].tobytes()
            for start, stop in pairwise(numbers.indptr.tolist())
        ]
    return list(map(hash, zip(packed, *rows.strings.values(), strict=True)))


class TrafficCounter:
    def __init__(self, table: TrafficTable) -> None:
        self._table = table
        self._notes: deque[tuple[str, int, _Note]] = deque(maxlen=_MOST_NOTES)
        self._unwritten: dict[Slot, Counts] = defaultdict(Counts)
        self._seen: set[int] = set()
        self._writing = threading.Lock()

    def count(self, loaded: Loaded, decided: Decided, hashes: list[int]) -> None:
        """Safe from any thread. It only takes a note: sums are far cheaper for many at once."""
        note = (hashes, decided.marked(decided.usual), decided.familiarity)
        self._notes.append((loaded.model, loaded.version, note))

    def write(self) -> None:
        """Store what has been counted. If the store is away, the counts wait for the next time."""
        with self._writing:
            by_slot, hour = defaultdict(list), current_hour()
            for _ in range(len(self._notes)):
                model, version, note = self._notes.popleft()
                by_slot[Slot(model, version, hour)].append(note)
            for slot, notes in by_slot.items():
                self._unwritten[slot] += _add_up(notes, self._repeats(slot, notes))
            if self._unwritten:
                with suppress(TagwrightError):
                    self._table.add(self._unwritten)
                    self._unwritten.clear()

    def _repeats(self, slot: Slot, notes: list[_Note]) -> np.ndarray:
        """Shape (rows,), true for the inputs that the version has had already."""
        salt, repeats = hash((slot.model, slot.version, slot.hour // 24)), bytearray()
        for hashes, _, _ in notes:
            if len(self._seen) > _MOST_REMEMBERED:
                self._seen.clear()
            for row_hash in hashes:
                repeats.append(row_hash ^ salt in self._seen)
                self._seen.add(row_hash ^ salt)
        return np.frombuffer(repeats, bool)


def _add_up(notes: list[_Note], is_repeat: np.ndarray) -> Counts:
    hashes, given, familiarities = zip(*notes, strict=True)
    sizes, (block_rows, block_labels) = list(map(len, hashes)), zip(*given, strict=True)
    # Each block numbers its rows from 0.
    first_rows = np.cumsum(sizes) - sizes
    rows = np.concatenate(block_rows) + np.repeat(first_rows, list(map(len, block_rows)))
    labels, is_novel = np.concatenate(block_labels), np.zeros_like(is_repeat)
    if familiarities[0] is not None:
        is_novel = np.concatenate(familiarities) < MIN_FAMILIARITY

    def count(wanted: np.ndarray) -> Counts:
        own = wanted[rows]
        n_rows, n_labelled = int(wanted.sum()), int(np.count_nonzero(np.bincount(rows[own])))
        given, times = np.unique(labels[own], return_counts=True)
        n_given = Counter(dict(zip(given.tolist(), times.tolist(), strict=True)))
        return Counts(n_rows, int(is_novel[wanted].sum()), n_rows - n_labelled, n_given)

    counts = count(np.ones_like(is_repeat))
    counts.repeats = count(is_repeat) if is_repeat.any() else None
    return counts
