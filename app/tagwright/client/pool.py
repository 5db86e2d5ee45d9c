"""The client's calls on what a model holds beside its versions: rows, scheme, policy and queue."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack, get_args

from tagwright.client.calls import PAGE, Calls, File
from tagwright.client.keywords import FilterKeywords, PolicyKeywords, ReadKeywords
from tagwright.client.rows import as_list
from tagwright.client.transport import route, row_route
from tagwright.errors import InvalidInputError
from tagwright.schemas.feedback import FeedbackList
from tagwright.schemas.review import Policy, Quality, QueuedRows, QueueSize, SkipReceipt
from tagwright.schemas.rows import (
    Change,
    ChangeList,
    Erasure,
    ExportFormat,
    RowDetail,
    RowList,
    SchemeReceipt,
)
from tagwright.schemas.scheme import LabelScheme


class Pool(Calls):
    def rows(
        self, model: str, *, limit: int = PAGE, offset: int = 0, **filters: Unpack[FilterKeywords]
    ) -> RowList:
        path = route("models", model, "rows")
        return self._get(path, RowList, limit=limit, offset=offset, **filters)

    def row(self, model: str, row_id: str | int) -> RowDetail:
        return self._get(row_route(model, "rows", row_id), RowDetail)

    def export_rows(
        self,
        model: str,
        file: File,
        *,
        format: ExportFormat | None = None,
        **filters: Unpack[FilterKeywords],
    ) -> None:
        """Save rows as a file that trains as it is, in the format of its suffix or else CSV."""
        suffix = Path(file).suffix[1:].lower() if isinstance(file, str | os.PathLike) else ""
        chosen, known = format or suffix or "csv", get_args(ExportFormat)
        if chosen not in known:
            raise InvalidInputError(f"Rows are saved as {', '.join(known)}, and not as {chosen}.")
        self._download(route("models", model, "rows"), file, format=chosen, **filters)

    def erase_row(self, model: str, row_id: str | int) -> Erasure:
        """Erase a row for good. The reply, as that of a repeat, lists what still holds it."""
        return self._call("DELETE", row_route(model, "rows", row_id), Erasure, repeatable=True)

    def changes(self, model: str, *, limit: int = PAGE, offset: int = 0) -> ChangeList:
        return self._get(route("models", model, "changes"), ChangeList, limit=limit, offset=offset)

    def take_back(self, model: str, change: int) -> Change:
        """Leave the pool as if the change had never been made."""
        path = route("models", model, "changes", change)
        return self._call("DELETE", path, Change, repeatable=True)

    def feedback(self, model: str, *, limit: int = PAGE, offset: int = 0) -> FeedbackList:
        path = route("models", model, "feedback")
        return self._get(path, FeedbackList, limit=limit, offset=offset)

    def delete_feedback(self, model: str, row_id: str | int) -> None:
        if row_id == "":
            raise InvalidInputError("The id is empty. To delete all, call `clear_feedback`.")
        self._transport.send("DELETE", row_route(model, "feedback", row_id))

    def clear_feedback(self, model: str) -> None:
        self._transport.send("DELETE", route("models", model, "feedback"), params={"all": True})

    def scheme(self, model: str) -> LabelScheme:
        return self._get(route("models", model, "scheme"), LabelScheme)

    def set_scheme(
        self,
        model: str,
        scheme: LabelScheme | Mapping[str, Any] | File,
        *,
        dry_run: bool = False,
        **options: Unpack[ReadKeywords],
    ) -> SchemeReceipt:
        """Replace the scheme. A file is a table with a row a label, unless it is a `.json`."""
        if isinstance(scheme, LabelScheme):
            scheme = scheme.model_dump(include=set(LabelScheme.model_fields))
        elif isinstance(scheme, str | os.PathLike) and Path(scheme).suffix.lower() == ".json":
            scheme = read_object(Path(scheme).read_bytes(), str(scheme))
        body, file = (scheme, None) if isinstance(scheme, Mapping) else (options, scheme)
        path = route("models", model, "scheme")
        return self._send("PUT", path, SchemeReceipt, body, file, params={"dry_run": dry_run})

    def policy(self, model: str) -> Policy:
        return self._get(route("models", model, "policy"), Policy)

    def set_policy(self, model: str, **fields: Unpack[PolicyKeywords]) -> Policy:
        """Change the fields that are given. None clears one."""
        return self._send(
            "PATCH", route("models", model, "policy"), Policy, fields, repeatable=True
        )

    def queue(self, model: str) -> QueueSize:
        return self._get(route("models", model, "queue"), QueueSize)

    def next_rows(self, model: str, limit: int = 10) -> QueuedRows:
        """Hold rows to review for 15 minutes. Answer each with `send_feedback` for its id."""
        path = route("models", model, "queue", "next")
        return self._send("POST", path, QueuedRows, {"limit": limit})

    def skip_rows(self, model: str, ids: Iterable[str | int]) -> SkipReceipt:
        path = route("models", model, "queue", "skip")
        return self._send("POST", path, SkipReceipt, {"ids": as_list(ids, "ids")}, repeatable=True)

    def quality(self, model: str, version: int | str | None = None, *, days: int = 30) -> Quality:
        """The precision and recall of what callers were given, by default over all versions."""
        return self._get(route("models", model, "quality"), Quality, version=version, days=days)


def read_object(text: str | bytes, source: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except ValueError as error:
        raise InvalidInputError(f"{source} is not JSON: {error}.") from None
    if not isinstance(found, dict):
        raise InvalidInputError(f"{source} must hold one JSON object.")
    return found
