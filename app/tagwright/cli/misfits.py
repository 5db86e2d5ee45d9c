"""What does not fit a model in a file to tag: bad rows, and categories that it never saw."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from tempfile import TemporaryFile
from typing import Any

from tagwright.cli.terminal import count, some_of
from tagwright.cli.writers import Header, Output
from tagwright.readers import BadRow
from tagwright.schemas.models import VersionInfo

# An early release listed 50 categories at most, one of which may have been the missing value.
_SURELY_ALL_CATEGORIES = 48
_REMEMBERED_CATEGORIES = 1000
_ROWS_A_WRITE = 1000


@contextmanager
def setting_aside(output: Output) -> Iterator[Callable[[list[BadRow]], None]]:
    """Bad rows keep their own columns, so that their file can be mended and then tagged.

    They wait on disk until the end, since the columns are known only when all have been seen.
    """
    columns: dict[str, type] = {}
    if output.is_file:
        output.beside("")  # A folder that is not there must show now, and not hours later.
    with TemporaryFile("w+", encoding="utf-8") as waiting:

        def add(bad_rows: list[BadRow]) -> None:
            for bad in bad_rows:
                columns.update(dict.fromkeys(bad.cells, str))
                waiting.write(json.dumps([bad.number, bad.reason, bad.cells]) + "\n")

        yield add
        row, reason = _unused("row", columns), _unused("reason", columns)
        waiting.seek(0)
        with output.open(Header({row: int, reason: str} | columns)) as write:
            while entries := [json.loads(line) for line in islice(waiting, _ROWS_A_WRITE)]:
                write([{row: number, reason: why, **cells} for number, why, cells in entries])


def _unused(name: str, columns: dict[str, type]) -> str:
    while name in map(str.lower, columns):
        name = f"bad_{name}"
    return name


class UnseenCategories:
    """Counts the values that a model passes over, as it never met them in training."""

    def __init__(self, info: VersionInfo) -> None:
        self._known = {
            column.name: {None, *column.categories}
            for column in info.columns or []
            if column.categories is not None
            and (column.all_categories or len(column.categories) <= _SURELY_ALL_CATEGORIES)
        }
        self._n_rows: Counter[str] = Counter()
        self._values: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def count(self, records: list[dict[str, Any]]) -> None:
        for name, known in self._known.items():
            unseen = [record[name] for record in records if record[name] not in known]
            self._n_rows[name] += len(unseen)
            # A column of ids would otherwise be held whole.
            if len(self._values[name]) < _REMEMBERED_CATEGORIES:
                self._values[name].update(unseen)

    def warnings(self) -> list[str]:
        warnings = []
        for name, values in self._values.items():
            if values:
                rows = count(self._n_rows[name], "row")
                commonest = some_of([repr(value) for value, _ in values.most_common()])
                warnings.append(
                    f"Column {name!r} has a category unseen in training in {rows}, "
                    f"where it was passed over: {commonest}."
                )
        return warnings
