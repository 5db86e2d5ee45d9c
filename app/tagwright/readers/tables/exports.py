"""What labelling tools and trackers export: where the labels are, and what is bookkeeping."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.readers.conform import find_columns
from tagwright.readers.files.source import Source
from tagwright.readers.printed import parse_printed
from tagwright.readers.tables.named_columns import NamedColumns
from tagwright.readers.tables.table import Table, as_strings
from tagwright.rows.values import listing, show


@dataclass(frozen=True)
class Export:
    tool: str
    marks: tuple[str, ...]
    """Patterns for columns that this tool's files have, and others' do not."""
    bookkeeping: str
    """A pattern for the columns that are no inputs."""
    label_path: str | None = None
    prepare: Callable[[object], object] = lambda value: value
    """Applied to the first column of the path."""
    done: tuple[str, str] | None = None
    """A column, and the pattern of its value in the tasks that were labelled."""
    separator: str | None = None


def _latest_annotation(annotations: object) -> object:
    given = annotations if isinstance(annotations, list) else []
    kept = [each for each in given if isinstance(each, dict) and not each.get("was_cancelled")]
    return kept[-1] if kept else None


_PRODIGY = r"_.*|answer|options|flagged|spans|tokens|score|priority|(config|meta)\..*"
EXPORTS = (
    Export(
        "Label Studio",
        ("annotations", r"data\..*"),
        r"(?!data\.).*",
        "annotations.result.value.choices",
        _latest_annotation,
    ),
    Export(
        "Label Studio",
        ("annotation_id", "annotator", "lead_time"),
        "annotation_id|annotator|lead_time|agreement|created_at|updated_at",
        done=("annotation_id", ".+"),
    ),
    Export("Prodigy", ("accept", "answer"), _PRODIGY, "accept", done=("answer", "accept")),
    Export("Prodigy", ("_task_hash", "answer"), _PRODIGY, done=("answer", "accept")),
    Export(
        "Argilla",
        (r".*\.responses", r".*\.responses\.status"),
        r".*\.(responses\..*|suggestion(\..*)?)|status|_server_id|(inserted|updated)_at",
    ),
    Export(
        "Argilla",
        ("annotation", "annotation_agent", "multi_label"),
        r"(?!text$|inputs\.).*",
        "annotation",
    ),
    Export("doccano", ("id", "text|data", "label", "Comments"), "Comments", separator="#"),
    Export("Jira", ("Issue key", "Summary"), r"(?!(Summary|Description|Labels(\.\d+)?)$).*"),
)


def find_export(names: Sequence[str]) -> Export | None:
    header = "\n".join(names)

    def has(pattern: str) -> bool:
        return bool(re.search(f"^(?:{pattern})$", header, re.MULTILINE))

    return next((export for export in EXPORTS if all(map(has, export.marks))), None)


def follow_label_path(
    table: Table, named: NamedColumns, export: Export | None, source: Source
) -> tuple[Table, NamedColumns]:
    """The table with what the path leads to in place of its first column, which is the labels."""
    path = source.options.label_path or (export and export.label_path)
    if not path:
        return table, named
    keys = re.sub(r"\[\*?\]", "", path).split(".")
    starts = {".".join(keys[:n]): n for n in range(1, len(keys) + 1)}
    found = find_columns(table.names, list(starts))
    if not found:
        raise InvalidInputError(
            f"label_path: {show(path)} starts at no column. The columns are {listing(table.names)}."
        )
    start = max(found, key=len)
    position, name = found[start], table.names[found[start]]
    if named.labels and list(named.labels) != [position]:
        if source.options.label_path:
            raise InvalidInputError(
                "label_path and label_columns name different columns. Give one."
            )
        return table, named
    values = []
    for value in _objects(table, position):
        if isinstance(value, str) and (printed := parse_printed(value)) is not None:
            value = printed
        if export and export.label_path and export.label_path.startswith(start):
            value = export.prepare(value)
        values.append(None if value is None else _follow(value, keys[starts[start] :]))
    table = replace(table, objects={**table.objects, name: values.copy})
    return table, replace(named, labels=[position])


def _objects(table: Table, position: int) -> list[object]:
    objects = table.objects.get(table.names[position])
    return objects() if objects else [cell or "" for cell in as_strings(table.columns[position])]


def _follow(value: object, keys: list[str]) -> object:
    """What the keys lead to, through every item of each list on the way."""
    if not keys and not isinstance(value, list):
        return value
    found = _items(value)
    for key in keys:
        values = [item[key] for item in found if isinstance(item, dict) and key in item]
        found = [item for each in values for item in _items(each)]
    # Lists of names are united. Other lists, such as pairs of name and score, are refused later.
    if all(isinstance(name, str) for item in found for name in _items(item)):
        return [name for item in found for name in _items(item)]
    return found


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def export_of(table: Table) -> Export | None:
    """Names alone may be chance: a quiz has an `answer` too."""
    export = find_export(table.names)
    return export if export and _are_done(table, export).any() else None


def _are_done(table: Table, export: Export) -> np.ndarray:
    if export.done is None:
        return np.ones(len(table), bool)
    states = as_strings(table.columns[table.names.index(export.done[0])])
    return np.array([bool(re.fullmatch(export.done[1], state or "")) for state in states])


def without_bookkeeping(table: Table, named: NamedColumns, export: Export) -> NamedColumns:
    spared = {*named.labels, *named.inputs, *named.facts, *named.ignored}
    # `Labels.1` continues `Labels`.
    kept = {"id", *(table.names[i] for i in named.labels)}
    stems = (re.sub(r"\.\d+$", "", name) for name in table.names)
    others = [i for i, stem in enumerate(stems) if i not in spared and stem not in kept]
    unused = [i for i in others if re.fullmatch(export.bookkeeping, table.names[i])]
    note = f"The file was read as an export of {export.tool}."
    if unused:
        names = listing([table.names[i] for i in unused])
        note += f" Left out as bookkeeping: {names}. To choose the inputs, set feature_columns."
    table.warnings.append(note)
    return replace(named, ignored=[*named.ignored, *unused])


def with_undone_unlabelled(table: Table, position: int, export: Export) -> Table:
    """The labels made null in the tasks that were skipped or rejected."""
    pairs = zip(_objects(table, position), _are_done(table, export), strict=True)
    values = [value if done else None for value, done in pairs]
    return replace(table, objects={**table.objects, table.names[position]: values.copy})
