"""Counts predictions in memory, and adds the counts to the store in the background."""

import logging
import threading
import time
from collections import Counter, defaultdict, deque
from contextlib import suppress

import numpy as np

from tagwright.errors import TagwrightError
from tagwright.runtime.serving.cache import Loaded
from tagwright.schemas.prediction import MIN_FAMILIARITY
from tagwright.store.models.traffic import Counts, Slot, TrafficTable
from tagwright.tagger import Decided

_log = logging.getLogger("tagwright.serving")

_WRITE_EVERY_SECONDS = 1
# Reached only while a write hangs. Counts are then lost, rather than the server's memory.
_MOST_NOTES = 200_000
_LAST_WRITE_PATIENCE_SECONDS = 3

_Note = tuple[int, tuple[np.ndarray, ...], np.ndarray | None]
"""A block's number of rows, the rows and the labels of what was given, and its familiarity."""


def current_hour() -> int:
    return int(time.time() // 3600)


class TrafficCounter:
    def __init__(self, table: TrafficTable) -> None:
        self._table = table
        self._notes: deque[tuple[str, int, _Note]] = deque(maxlen=_MOST_NOTES)
        self._unwritten: dict[Slot, Counts] = defaultdict(Counts)
        self._writing = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="tagwright-traffic", daemon=True)
        self._thread.start()

    def count(self, loaded: Loaded, decided: Decided) -> None:
        """Safe from any thread. It only takes a note: sums are far cheaper for many at once."""
        note = (len(decided.usual), decided.marked(decided.usual), decided.familiarity)
        self._notes.append((loaded.model, loaded.version, note))

    def write(self) -> None:
        """Store what has been counted. If the store is away, the counts wait for the next time."""
        with self._writing:
            by_version = defaultdict(list)
            for _ in range(len(self._notes)):
                model, version, note = self._notes.popleft()
                by_version[model, version].append(note)
            for (model, version), notes in by_version.items():
                self._unwritten[Slot(model, version, current_hour())] += _add_up(notes)
            if self._unwritten:
                with suppress(TagwrightError):
                    self._table.add(self._unwritten)
                    self._unwritten.clear()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(_LAST_WRITE_PATIENCE_SECONDS)

    def _run(self) -> None:
        closed = False
        while not closed:
            closed = self._closed.wait(_WRITE_EVERY_SECONDS)
            try:
                self.write()
            except Exception:  # counting must outlive any fault of the database
                _log.exception("Traffic could not be written.")


def _add_up(notes: list[_Note]) -> Counts:
    sizes, given, familiarities = zip(*notes, strict=True)
    rows, labels = zip(*given, strict=True)
    # Each block numbers its rows from 0.
    first_rows = np.cumsum(sizes) - sizes
    labelled = np.concatenate(rows) + np.repeat(first_rows, list(map(len, rows)))
    positions, n_given = np.unique(np.concatenate(labels), return_counts=True)
    counts = Counts(n_rows=sum(sizes), n_empty=sum(sizes) - len(np.unique(labelled)))
    counts.labels = Counter(dict(zip(positions.tolist(), n_given.tolist(), strict=True)))
    if familiarities[0] is not None:
        counts.n_novel = int((np.concatenate(familiarities) < MIN_FAMILIARITY).sum())
    return counts
