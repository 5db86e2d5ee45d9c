"""What labelling tools and trackers export: where the labels are, and what is bookkeeping."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.readers.conform import find_columns
from tagwright.readers.printed import parse_printed
from tagwright.readers.tables.named_columns import NamedColumns
from tagwright.readers.tables.table import Table, as_strings, is_string
from tagwright.rows.labels import Labels, from_verdicts
from tagwright.rows.values import as_text, count, listing, show


@dataclass(frozen=True)
class Export:
    tool: str
    marks: tuple[str, ...]
    """Patterns for columns that this tool's files have, and others' do not."""
    bookkeeping: str
    """A pattern for the columns that are no inputs."""
    labels: str | None = None
    """A pattern for the column that the labels are in."""
    keys: tuple[str, ...] = ()
    """What leads from that column to the labels. `a|b` is either key."""
    prepare: Callable[[list[object]], object] = lambda items: items
    """Picks what counts from a list in that column."""
    done: tuple[str, str] | None = None
    """A column, and the pattern of its value in the tasks that were labelled."""
    separator: str | None = None


def _deciding_annotation(annotations: list[object]) -> object:
    kept = [a for a in annotations if isinstance(a, dict) and not a.get("was_cancelled")]
    return max(reversed(kept), key=lambda each: bool(each.get("ground_truth")), default=None)


def _submitted(responses: list[object]) -> object:
    given = [response for response in responses if isinstance(response, dict)]
    return [each for each in given if each.get("status") not in ("discarded", "draft")] or None


_PRODIGY = r"_.*|answer|options|flagged|spans|tokens|score|priority|(config|meta)\..*"
_SHORT_LABEL_STUDIO = Export(
    "Label Studio",
    ("annotation_id", "annotator", "lead_time"),
    "annotation_id|annotator|lead_time|agreement|created_at|updated_at",
    done=("annotation_id", ".+"),
)
EXPORTS = (
    Export(
        "Label Studio",
        ("annotations", r"data\..*"),
        r"(?!data\.).*",
        "annotations",
        ("result", "value", "choices|taxonomy"),
        _deciding_annotation,
    ),
    _SHORT_LABEL_STUDIO,
    Export("Prodigy", ("accept", "answer"), _PRODIGY, "accept", done=("answer", "accept")),
    Export("Prodigy", ("_task_hash|label", "answer"), _PRODIGY, done=("answer", "accept")),
    Export(
        "Argilla",
        (r".*\.responses", r".*\.responses\.status"),
        r".*\.(responses\..*|suggestion(\..*)?)|status|_server_id|(inserted|updated)_at",
    ),
    Export(
        "Argilla",
        (r"fields\..*", r"responses\..*"),
        r"(?!fields\.).*",
        r"responses\..*",
        ("value",),
        _submitted,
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


def export_of(table: Table) -> Export | None:
    """Names alone may be chance: a quiz has an `answer` too."""
    export = find_export(table.names)
    return export if export and (_are_done(table, export).any() or _rejects(table)) else None


def _cells(table: Table, name: str) -> list[str | None]:
    return as_strings(table.columns[table.names.index(name)])


def _are_done(table: Table, export: Export) -> np.ndarray:
    if export.done is None:
        return np.ones(len(table), bool)
    name, pattern = export.done
    return np.array([bool(re.fullmatch(pattern, state or "")) for state in _cells(table, name)])


def _rejects(table: Table) -> bool:
    return "answer" in table.names and "reject" in _cells(table, "answer")


def follow_label_path(
    table: Table, named: NamedColumns, export: Export | None, path: str | None
) -> tuple[Table, NamedColumns]:
    """The table with what the path, or else the tool's own, leads to as its column of labels."""
    pattern = export and export.labels
    own = [i for i, name in enumerate(table.names) if pattern and re.fullmatch(pattern, name)]
    chosen = [i for i in own if list(named.labels) in ([], [i])]
    if path:
        position, keys = _start_of(path, table, named)
    elif export and len(chosen) == 1:
        position, keys = chosen[0], export.keys
    elif chosen:
        names = [table.names[i] for i in chosen]
        raise InvalidInputError(
            f"The file has answers to several questions: {listing(names)}. Choose one, as in "
            f"label_columns={names[0][:200]}"
        )
    else:
        return table, named
    values = []
    for value in map(_parsed, table.values(position)):
        if export and position in own and export.keys:
            value = export.prepare(_items(value))
        values.append(None if value is None else _follow(value, keys))
    if export and export.tool == "Prodigy" and "options" in table.names:
        options = map(_parsed, table.values(table.names.index("options")))
        values = list(map(_option_texts, values, options))
    return table.with_values(position, values), replace(named, labels=[position])


def _start_of(path: str, table: Table, named: NamedColumns) -> tuple[int, Sequence[str]]:
    """The column that a path starts at, and the keys that remain."""
    keys = re.sub(r"\[\*?\]", "", path).split(".")
    starts = {".".join(keys[:n]): n for n in range(1, len(keys) + 1)}
    found = find_columns(table.names, list(starts))
    if not found:
        raise InvalidInputError(
            f"label_path: {show(path)} starts at no column. The columns are {listing(table.names)}."
        )
    start = max(found, key=len)
    if list(named.labels) not in ([], [found[start]]):
        raise InvalidInputError("label_path and label_columns name different columns. Give one.")
    return found[start], keys[starts[start] :]


def _parsed(value: object) -> object:
    printed = parse_printed(value) if isinstance(value, str) else None
    return value if printed is None else printed


def _follow(value: object, keys: Sequence[str]) -> object:
    """What the keys lead to, through every item of each list on the way."""
    if not keys and not isinstance(value, list):
        return value
    found = _items(value)
    for step in keys:
        # A taxonomy keeps its key, by which its lists are known to be paths.
        values = [
            {key: item[key]} if key == "taxonomy" and step == keys[-1] else item[key]
            for item in found
            for key in step.split("|")
            if isinstance(item, dict) and item.get(key) is not None
        ]
        found = [item for each in values for item in _items(each)]
    # Lists of names are united. Other lists, such as pairs of name and score, are refused later.
    if all(isinstance(name, str) for item in found for name in _items(item)):
        return [name for item in found for name in _items(item)]
    return found


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _option_texts(chosen: object, options: object) -> object:
    """An option whose id is a mere number goes by the text that the annotator saw."""
    given = [option for option in _items(options) if isinstance(option, dict)]
    texts = {as_text(option.get("id")): option.get("text") for option in given}
    if not isinstance(chosen, list):
        return chosen
    return [(as_text(id).isdigit() and texts.get(as_text(id))) or id for id in chosen]


def without_bookkeeping(table: Table, named: NamedColumns, export: Export) -> NamedColumns:
    spared = named.taken | named.inputs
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


def one_row_a_task(table: Table, position: int, export: Export) -> Table:
    """With null labels where a task was skipped or rejected, and of its annotations the last."""
    if export.done:
        pairs = zip(table.values(position), _are_done(table, export), strict=True)
        table = table.with_values(position, [value if done else None for value, done in pairs])
    if export is not _SHORT_LABEL_STUDIO or "id" not in table.names:
        return table
    tasks, values = _cells(table, "id"), table.values(position)
    in_order = sorted(range(len(table)), key=lambda row: values[row] not in (None, ""))
    last = {tasks[row] or row: row for row in in_order}
    if earlier := len(table) - len(last):
        table.warnings.append(f"Left out {count(earlier, 'earlier annotation')} of the same tasks.")
    return table.without(np.isin(np.arange(len(table)), list(last.values()), invert=True))


def read_binary_tasks(
    table: Table, named: NamedColumns, export: Export, max_labels: int | None
) -> tuple[Table, Labels] | None:
    """One row an input, if the tasks each ask whether one label applies and some say no."""
    column = table.columns[named.labels[0]]
    if export.tool != "Prodigy" or export.labels or not is_string(column) or not _rejects(table):
        return None
    apart = {*named.taken, *find_columns(table.names, ["id"]).values()}
    inputs = [as_strings(other) for i, other in enumerate(table.columns) if i not in apart]
    first_rows: dict[object, int] = {}
    answers: dict[int, dict[str, str | None]] = {}
    tasks = zip(as_strings(column), _cells(table, "answer"), *inputs, strict=True)
    for row, (label, answer, *cells) in enumerate(tasks):
        of_input = answers.setdefault(first_rows.setdefault(tuple(cells), row), {})
        if label and answer in ("accept", "reject"):
            of_input[label] = answer
    accepted, rejected = (
        [{label for label in given if given[label] == answer} for given in answers.values()]
        for answer in ("accept", "reject")
    )
    # A label that nobody ever rejected could not be learnt if it were unknown everywhere else.
    implied = set().union(*accepted).difference(*rejected)
    rejected = [
        no | implied - yes if yes else no for yes, no in zip(accepted, rejected, strict=True)
    ]
    repeats = np.isin(np.arange(len(table)), list(answers), invert=True)
    return table.without(repeats), from_verdicts(accepted, rejected, max_labels)
