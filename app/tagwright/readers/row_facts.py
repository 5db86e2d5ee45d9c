"""What is known of a row beside its inputs and labels: its id, its time and its group."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
from dateutil import parser

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import MISSING_NUMBERS, number_readings
from tagwright.rows.dataset import Dataset
from tagwright.rows.values import count, is_storable, show

Cells = Sequence[str | None]
Refuse = Callable[[int, str], InvalidInputError]
"""Makes the error for a row from what is wrong with its cell."""
RefuseCell = Callable[[str, str], InvalidInputError]

_LONGEST_ID = 255
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_NO_YEAR = datetime(4, 1, 1)
_NO_TIME = "is not a date with a year. Write times as in 2024-01-31 or 2024-01-31T09:30:00Z."


def with_ids(dataset: Dataset, ids: Cells, refuse: Refuse | None) -> Dataset:
    """An id names one row. Without `refuse` they were not asked for, and a bad one is dropped."""
    uses = Counter(ids)
    unfit = {id for id in uses if id and (len(id) > _LONGEST_ID or not is_storable(id))}
    repeated = {id for id in uses if id and uses[id] > 1}
    bad = [row for row, id in enumerate(ids) if id in unfit or id in repeated]
    if bad and refuse:
        if ids[bad[0]] in unfit:
            raise refuse(bad[0], f"is no id. An id is text of at most {_LONGEST_ID} characters.")
        raise refuse(
            bad[0],
            f"is the id of {uses[ids[bad[0]]]:,} rows. Give each its own; rows that belong "
            "together are named by group_column or groups.",
        )
    if bad:
        dataset = dataset.warn(
            f"{count(len(bad), 'row')} kept no id, as theirs is repeated or unusable, such as "
            f"{show(ids[bad[0]])}. If rows with one id belong together, set group_column."
        )
    kept = [None if id in unfit or id in repeated else id for id in ids]
    return replace(dataset, ids=kept if any(kept) else None)


def with_facts(
    dataset: Dataset, facts: Mapping[str, tuple[Cells, Refuse]], day_first: bool | None = None
) -> Dataset:
    """`facts` has any of `ids`, `groups` and `times`."""
    if "ids" in facts:
        dataset = with_ids(dataset, *facts["ids"])
    if "groups" in facts:
        groups, refuse = facts["groups"]
        if not any(groups):
            raise refuse(0, "is no group, and no other row has one.")
        dataset = replace(dataset, groups=list(groups))
    return _with_times(dataset, *facts["times"], day_first) if "times" in facts else dataset


def _with_times(dataset: Dataset, cells: Cells, refuse: Refuse, day_first: bool | None) -> Dataset:
    """Dates become seconds since 1970, in UTC unless they name an offset. Numbers stay numbers."""
    spelled = [c for c in dict.fromkeys(cells) if c and c.lower() not in (*MISSING_NUMBERS, "nat")]
    if not spelled:
        raise refuse(0, "is no time, and no other row has one.")

    def refuse_cell(cell: str, problem: str) -> InvalidInputError:
        return refuse(cells.index(cell), problem)

    if number_readings(spelled[0]):
        seconds = _numbers(spelled, refuse_cell)
    else:
        day_first = _is_day_first(spelled, day_first, refuse_cell)
        seconds = [_seconds(cell, day_first, refuse_cell) for cell in spelled]
    by_cell: dict[str | None, float] = dict(zip(spelled, seconds, strict=True))
    times = np.array([by_cell.get(cell, np.nan) for cell in cells])
    if n_missing := int(np.isnan(times).sum()):
        dataset = dataset.warn(f"There is no time for {count(n_missing, 'row')}.")
    return replace(dataset, times=times)


def _numbers(cells: list[str], refuse: RefuseCell) -> list[float]:
    numbers = []
    for cell in cells:
        number = next(iter(number_readings(cell).values()), np.nan)
        if not np.isfinite(number):
            raise refuse(cell, "is not a number, as the first time is. Write all in one way.")
        numbers.append(number)
    # Exports count from 1970 in thousandths of a second or less, and may be joined with dates.
    while min(numbers) > 1e11:
        numbers = [number / 1000 for number in numbers]
    return numbers


def _is_day_first(cells: list[str], stated: bool | None, refuse: RefuseCell) -> bool:
    """What the dates that fit only one order show. The library would guess for each alone."""
    dates = [date for date in map(_DAY_AND_MONTH.search, cells) if date]
    for date in dates:
        if stated is None and date[2] == "-" and len(date[4]) == 2:
            raise refuse(
                date.string, "is ambiguous: the year may be first or last. Give it in full."
            )
    day_first = stated
    for date in dates:
        if max(int(date[1]), int(date[3])) > 12:
            if day_first not in (None, int(date[1]) > 12):
                order = "day" if day_first else "month"
                raise refuse(date.string, f"is no date with the {order} first, as others have it.")
            day_first = int(date[1]) > 12
    for date in dates:
        # Whoever writes dates with dots puts the day first.
        if day_first is None and date[2] != "." and int(date[1]) != int(date[3]):
            problem = (
                "is ambiguous: the day may be first or second. Set day_first to true or false."
            )
            raise refuse(date.string, problem)
    return day_first is not False


def _seconds(cell: str, day_first: bool, refuse: RefuseCell) -> float:
    with suppress(ValueError, ArithmeticError):
        try:
            time = datetime.fromisoformat(cell)
        except ValueError:
            # With dayfirst, dateutil would also read 2024/03/01 as the 3rd of January.
            swap = day_first and not re.match(r"\d{4}", cell)
            text = re.sub(r"[年月]", "-", cell[:100]).replace("日", " ")
            time = parser.parse(text, default=_NO_YEAR, dayfirst=swap, tzinfos=_offset)
        if time.year != _NO_YEAR.year:
            return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    raise refuse(cell, _NO_TIME)


def _offset(name: str | None, offset: int | None) -> int:
    """A zone's bare name, such as CST, means several offsets, and so counts as none."""
    return offset or 0
