"""The columns that the reading options name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

from defusedxml import ElementTree

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import as_list, name_key
from tagwright.rows.values import listing, show
from tagwright.schemas.base import suggest
from tagwright.schemas.datasets import ReadOptions

_ROLES = ("label_columns", "text_columns", "categorical_columns", "ignore_columns")
_FACTS = ("id_column", "time_column", "group_column")
_OPTIONS = (*_ROLES, "feature_columns", *_FACTS)
_RANGE = re.compile(r"(first|last): ?([0-9]{1,9})", re.IGNORECASE)


@dataclass(frozen=True)
class NamedColumns:
    """Positions of columns, from 0 and in the file's order."""

    labels: Sequence[int] = ()
    text: Sequence[int] = ()
    categorical: Sequence[int] = ()
    ignored: Sequence[int] = ()
    features: Sequence[int] = ()
    id: Sequence[int] = ()
    time: Sequence[int] = ()
    group: Sequence[int] = ()

    @classmethod
    def resolve(cls, options: ReadOptions, names: Sequence[str]) -> Self:
        chosen = {option: _find(getattr(options, option), names, option) for option in _OPTIONS}
        if options.label_file and not options.label_columns:
            listed = [name for name, _ in mulan_parents(options.label_file)]
            chosen["label_columns"] = _find(listed, names, "label_file")
        # A range such as last:6 may take in a column that is to be left out.
        if _RANGE.fullmatch(str(options.label_columns)):
            chosen["label_columns"].difference_update(*map(chosen.__getitem__, _OPTIONS[3:]))
        clashes = [*combinations(_ROLES, 2), ("ignore_columns", "feature_columns")]
        clashes += [("label_columns", option) for option in ("feature_columns", *_FACTS)]
        for first, second in clashes:
            if both := chosen[first] & chosen[second]:
                raise InvalidInputError(
                    f"Column {show(names[min(both)])} is in both {first} and {second}. Choose one."
                )
        for option in _FACTS:
            if len(chosen[option]) > 1:
                raise InvalidInputError(f"{option} names several columns. Name one.")
        return cls(*(sorted(chosen[option]) for option in _OPTIONS))

    @property
    def inputs(self) -> set[int]:
        return {*self.text, *self.categorical, *self.features}

    @property
    def facts(self) -> set[int]:
        return {*self.id, *self.time, *self.group}

    @property
    def taken(self) -> set[int]:
        """The columns that are something else than an input."""
        return {*self.labels, *self.ignored, *self.facts}


def names_with_roles(options: ReadOptions) -> list[str]:
    return [name for option in _ROLES for name in as_list(getattr(options, option))]


def mentioned_names(options: ReadOptions) -> set[str]:
    """The names that the options use, in lower case. A row that has one may be the header."""
    names = [name for option in _OPTIONS for name in as_list(getattr(options, option), ())]
    if options.label_file:
        names += [name for name, _ in mulan_parents(options.label_file)]
    return {name.lower() for name in names if not name.isdigit()}


def _find(value: list[str] | str | None, names: Sequence[str], option: str) -> set[int]:
    wanted = as_list(value, names)
    if not wanted:
        return set()
    exact = {name: position for position, name in enumerate(names)}
    loose = {name_key(name): position for name, position in exact.items()}
    found: set[int] = set()
    for name in wanted:
        if name in exact or name_key(name) in loose:
            found.add(exact[name] if name in exact else loose[name_key(name)])
            if option == "ignore_columns":
                repeats = re.compile(rf"{re.escape(name)}\.\d+", re.IGNORECASE)
                found.update(exact[other] for other in names if repeats.fullmatch(other))
        elif span := _RANGE.fullmatch(name):
            size = int(span[2])
            if not 0 < size <= len(names):
                raise InvalidInputError(f"{option} is {name}, but there are {len(names)} columns.")
            start = 0 if span[1].lower() == "first" else len(names) - size
            found.update(range(start, start + size))
        elif _is_position(name, len(names)) and option != "label_file":
            found.add(int(name) - 1)
        elif nested := [exact[other] for other in names if other.startswith(f"{name}.")]:
            found.update(nested)
        else:
            hint = suggest(name, names) or f" The columns are {listing(names, 20)}."
            raise InvalidInputError(f"{option}: there is no column {show(name)}.{hint}")
    return found


def _is_position(name: str, n_columns: int) -> bool:
    return bool(re.fullmatch("[0-9]{1,9}", name)) and 1 <= int(name) <= n_columns


def mulan_parents(xml: str) -> list[tuple[str, str | None]]:
    """Each label of Mulan's XML, and the one that it is nested in."""
    try:
        root = ElementTree.fromstring(xml.lstrip("\ufeff \t\r\n"))
    except (ElementTree.ParseError, ValueError) as error:
        raise InvalidInputError(
            f"label_file is not usable XML ({error}). Send the content of Mulan's label file, "
            "not its path."
        ) from None
    labels = [node for node in root.iter() if node.tag.rpartition("}")[2] == "label"]
    names = [node.get("name") for node in labels]
    if not names or None in names:
        raise InvalidInputError('label_file must list labels as <label name="..."/> elements.')
    above = {child: node.get("name") for node in labels for child in node}
    return [(name, above.get(node)) for name, node in zip(names, labels, strict=True)]
