"""Picks rows of traffic for the review queue, and stores them in the background."""

import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from tagwright.errors import StorageFullError, UnavailableError
from tagwright.rows.dataset import Columns, Rows, stack_rows
from tagwright.runtime.serving.cache import Loaded
from tagwright.schemas.review import Reason
from tagwright.schemas.rows import Row
from tagwright.store import Store
from tagwright.store.pool import add_traffic, read_rows
from tagwright.store.review.checks import Draw, Source, add_checks, add_to_stratum, judged_among
from tagwright.store.review.policies import read_policy
from tagwright.store.review.queue import MOST_WAITING, Entry, enqueue
from tagwright.tagger.decision import Decided

_MOST_BYTES = 64 * 2**20
_BYTES_A_ROW = 2000
_ROWS_A_TRANSACTION = 1000
# A burst may fill the queue. After that unsure rows come at a pace that no team keeps up with,
# since each costs as much to store as to predict, and would only push another out.
_UNSURE_A_SECOND = 20
_REPEAT_SECONDS = 60
# Between two writes. With more, the process is busy, and a burst of unsure rows waits for a lull.
_QUIET_ROWS = 200


class _Kept(NamedTuple):
    reason: Reason
    priority: float
    source: Source
    columns: Columns
    row: Rows
    id: str | None
    suggested: list[str]
    given: list[str]
    candidates: dict[str, float]

    @property
    def nbytes(self) -> int:
        texts = sum(len(cell or "") for (cell,) in self.row.strings.values())
        return _BYTES_A_ROW + texts + 12 * self.row.numbers.size


class Recorder:
    """Safe from any thread."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._noting, self._writing = threading.Lock(), threading.Lock()
        self._kept: list[_Kept] = []
        self._nbytes = self._n_rows = 0
        self._counts: dict[Source, Counter[str]] = defaultdict(Counter)
        self._allowance, self._allowed_at = float(MOST_WAITING), time.monotonic()
        self._recent: set[tuple[int, str, int]] = set()

    def note(
        self,
        loaded: Loaded,
        rate: float,
        rows: Rows,
        decided: Decided,
        hashes: Sequence[int],
        ids: Sequence[str | int | None],
        automatic: list[bool] | None,
    ) -> None:
        """`automatic` is None for a request with a rule of its own, which leaves no row unsure."""
        source, picked = Source(loaded.model, loaded.version, rate), []
        with self._noting:
            self._n_rows += len(hashes)
            counts = self._counts[source]
            counts["n_rows"] += len(hashes)
            counts["n_automatic"] += sum(automatic or ())
            for position, row_hash in enumerate(hashes):
                if random.random() < rate:
                    picked.append((position, True))
                elif automatic and not automatic[position] and self._allowance >= 1:
                    key = (loaded.version, loaded.model, row_hash)
                    if key not in self._recent:
                        self._recent.add(key)
                        self._allowance -= 1
                        picked.append((position, False))
        for position, drawn in picked:
            row_id = ids[position] if position < len(ids) else None
            self._keep(
                _Kept(
                    "spot_check" if drawn else "unsure",
                    # Unsure rows go newest first: they are what the next version must learn.
                    random.random() if drawn else -time.time(),
                    source,
                    loaded.tagger.columns,
                    rows if len(hashes) == 1 else rows.take(np.array([position])),
                    None if row_id is None else str(row_id).strip(),  # as feedback reads it
                    *_labels(loaded.tagger.info.labels, decided, position),
                )
            )

    def write_some(self) -> None:
        n_rows, self._n_rows = self._n_rows, 0
        self.write(2 * _UNSURE_A_SECOND if n_rows > _QUIET_ROWS else None)

    def write(self, most_unsure: int | None = None) -> None:
        """Store what has been noted. If the store is away, that waits for the next time."""
        with self._writing:
            with self._noting:
                counts, self._counts = self._counts, defaultdict(Counter)
                # In the order of arrival, so that an id stays with the first row that had it.
                unsure = [at for at, each in enumerate(self._kept) if each.reason == "unsure"]
                later = set(unsure) - set(unsure[:most_unsure])
                kept = [each for at, each in enumerate(self._kept) if at not in later]
                self._kept = [self._kept[at] for at in sorted(later)]
                self._nbytes -= sum(each.nbytes for each in kept)
                self._renew_allowance()
            by_source: dict[Source, list[_Kept]] = {source: [] for source in counts}
            for each in kept:
                by_source.setdefault(each.source, []).append(each)
            try:
                for source, own in by_source.items():
                    while own or counts[source]:
                        with self._store.database.write() as connection:
                            _store(connection, source, counts[source], own[:_ROWS_A_TRANSACTION])
                        del own[:_ROWS_A_TRANSACTION], counts[source]
            except (UnavailableError, StorageFullError):
                with self._noting:
                    for source, unwritten in counts.items():
                        self._counts[source] += unwritten
                for each in chain(*by_source.values()):
                    self._keep(each)

    def _keep(self, row: _Kept) -> None:
        with self._noting:
            self._kept.append(row)
            self._nbytes += row.nbytes
            if self._nbytes > _MOST_BYTES:
                # The half that the queue would hand out last goes, which biases nothing.
                self._kept.sort(key=lambda each: (each.reason != "spot_check", each.priority))
                while self._nbytes > _MOST_BYTES / 2:
                    lost = self._kept.pop()
                    self._nbytes -= lost.nbytes
                    self._counts[lost.source]["n_drawn"] += lost.reason == "spot_check"

    def _renew_allowance(self) -> None:
        before, self._allowed_at = self._allowed_at, time.monotonic()
        earned = (self._allowed_at - before) * _UNSURE_A_SECOND
        self._allowance = min(self._allowance + earned, MOST_WAITING)
        if before // _REPEAT_SECONDS != self._allowed_at // _REPEAT_SECONDS:
            self._recent.clear()


def _labels(
    names: list[str], decided: Decided, row: int
) -> tuple[list[str], list[str], dict[str, float]]:
    """A row's suggested labels, those that it was given, and a cut's candidates."""
    chosen, usual, scores = decided.chosen[row], decided.usual[row], decided.scores
    shown = chosen if decided.review is None else chosen | decided.review[row]
    places = sorted((shown | usual).nonzero()[0].tolist(), key=lambda at: -decided.ranked[row, at])
    named = {at: names[at if scores.labels is None else scores.labels[row, at]] for at in places}
    candidates = {}
    is_novel = decided.novel is not None and decided.novel[row]
    if scores.probabilities is not None and not is_novel and row not in decided.corrections:
        candidates = {named[at]: float(scores.probabilities[row, at]) for at in places if usual[at]}
    suggested, given = ([named[at] for at in places if marks[at]] for marks in (shown, chosen))
    return suggested, given, candidates


def _store(connection: Connection, source: Source, counts: Counter[str], kept: list[_Kept]) -> None:
    model = source.model
    if not read_policy(connection, model).review:
        return  # It has been turned off since, or the model has gone.
    n_drawn = sum(each.reason == "spot_check" for each in kept)
    sums = {**counts, "n_drawn": counts["n_drawn"] + n_drawn}
    stratum = add_to_stratum(connection, source, **sums)
    if not kept:
        return
    rows, ids = stack_rows([each.row for each in kept]), [each.id for each in kept]
    numbers = add_traffic(connection, model, kept[0].columns, rows, ids)
    stored = [(row, each) for row, each in zip(numbers, kept, strict=True) if row is not None]
    drawn = [(row, each) for row, each in stored if each.reason == "spot_check"]
    add_checks(connection, stratum, [Draw(row, one.given, one.candidates) for row, one in drawn])
    judged = read_rows(connection, model, judged_among(connection, [row for row, _ in stored]))
    entries = [
        Entry(row, each.reason, each.priority, each.suggested)
        for row, each in stored
        if row not in judged or not _settles(judged[row], each.given)
    ]
    enqueue(connection, model, entries)


def _settles(row: Row, given: list[str]) -> bool:
    return row.complete or {*given} <= {*row.labels, *row.rejected}
