"""A Label Studio project's labelling interface, which ties its tasks to a model's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from tagwright.errors import InvalidInputError
from tagwright.rows.dataset import Columns
from tagwright.rows.labels import label_key
from tagwright.schemas.label_studio import StudioAnnotation

_DEEPEST_CHOICE = 100


@dataclass(frozen=True)
class _Control:
    """A `<Choices>` or a `<Taxonomy>`."""

    name: str
    target: str
    kind: str
    single: bool
    paths: dict[str, list[str]]
    """Each choice by its `label_key`, behind those that it lies under. Empty if tasks list them."""

    def result(self, labels: Sequence[str]) -> dict[str, Any] | None:
        paths = [self.paths.get(label_key(label)) if self.paths else [label] for label in labels]
        chosen = [path for path in paths if path][: 1 if self.single else None]
        if not chosen:
            return None
        value = chosen if self.kind == "taxonomy" else [path[-1] for path in chosen]
        place = {"from_name": self.name, "to_name": self.target}
        return place | {"type": self.kind, "value": {self.kind: value}}


class Interface:
    """`labels` are the model's. A control that offers none of them is about something else."""

    def __init__(self, config: str, labels: Sequence[str]) -> None:
        try:
            elements = list(ElementTree.fromstring(config).iter())
        except (ParseError, DefusedXmlException) as error:
            raise InvalidInputError(f"The labelling interface is not XML: {error}.") from None
        controls = [_control(one) for one in elements if one.tag.lower() in ("choices", "taxonomy")]
        self._labels = {label_key(label): label for label in labels}
        related = [one for one in controls if one.paths.keys() & self._labels]
        self._controls = related or controls
        if not controls:
            raise InvalidInputError(
                "The labelling interface has no <Choices> or <Taxonomy>. Add one with the labels."
            )
        targets = {name for control in self._controls for name in control.target.split(",")}
        shown = (one.get("value", "") for one in elements if one.get("name") in targets)
        self._fields = [value[1:] for value in shown if value.startswith("$")]

    def rows(self, tasks: Sequence[dict[str, Any]], columns: Columns) -> dict[str, list]:
        """Tasks' data as `/predict` takes it."""
        if not (names := columns.names):
            return {"features": [data.get("features") for data in tasks]}
        if len(self._fields) == 1 and columns.is_one_text:
            return {"texts": [data.get(names[0], data.get(self._fields[0])) for data in tasks]}
        return {"records": [{name: data[name] for name in names if name in data} for data in tasks]}

    def results(self, labels: Sequence[str]) -> list[dict[str, Any]]:
        return [result for control in self._controls if (result := control.result(labels))]

    def judgements(self, annotations: Sequence[StudioAnnotation]) -> dict[str, list[list[str]]]:
        """As feedback takes them. A label that the interface lacks was not judged."""
        names = {control.name for control in self._controls}
        offered = {key for control in self._controls for key in control.paths}
        accepted, rejected = [], []
        for annotation in annotations:
            values = [one.value for one in annotation.result or () if one.from_name in names]
            picks = [pick for value in values for pick in (*value.choices, *value.taxonomy) if pick]
            paths = [[pick] if isinstance(pick, str) else pick for pick in picks]
            on_paths = {label_key(name): name for path in paths for name in path}
            above = [name for key, name in on_paths.items() if key in self._labels]
            accepted.append(list(dict.fromkeys([path[-1] for path in paths] + above)))
            absent = offered - on_paths.keys()
            rejected.append([label for key, label in self._labels.items() if key in absent])
        if offered and not offered >= self._labels.keys():
            return {"accepted": accepted, "rejected": rejected}
        return {"labels": accepted}


def _control(element: Element) -> _Control:
    kind, paths = element.tag.lower(), {}
    pending: list[tuple[Element, list[str]]] = [(element, [])]
    while pending:
        each, path = pending.pop()
        if each.tag.lower() == "choice" and len(path) < _DEEPEST_CHOICE:
            # An annotation names a choice by its alias, if it has one.
            path = [*path, each.get("alias") or each.get("value", "")]
            paths[label_key(path[-1])] = path
        pending += [(child, path) for child in each]
    single = kind == "choices" and element.get("choice") != "multiple"
    return _Control(element.get("name", ""), element.get("toName", ""), kind, single, paths)
