"""The kinds of request that the client's methods are made of."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import httpx

from tagwright.client.replies import Reply, parse
from tagwright.client.rows import to_json
from tagwright.client.transport import Transport

File = str | os.PathLike[str] | BinaryIO

PAGE = 100


class Calls:
    _transport: Transport

    def _get(self, path: str, kind: type[Reply], **query: Any) -> Reply:
        return self._call("GET", path, kind, params=present(query))

    def _call(self, method: str, path: str, kind: type[Reply], **request: Any) -> Reply:
        return parse(self._transport.send(method, path, **request), kind)

    def _send(
        self,
        method: str,
        path: str,
        kind: type[Reply],
        body: Mapping[str, Any],
        file: File | None = None,
        **request: Any,
    ) -> Reply:
        """`body` goes as JSON, or as the fields of a form beside `file`."""
        if file is None:
            headers = {"Content-Type": "application/json", **request.pop("headers", {})}
            return self._call(method, path, kind, content=to_json(body), headers=headers, **request)
        form = {name: _form_value(value) for name, value in present(body).items()}
        with opened(file) as source:
            return self._call(method, path, kind, data=form, files={"file": source}, **request)

    def _download(self, path: str, target: File, **query: Any) -> None:
        """A `target` that is a path is replaced only by a whole file."""
        if isinstance(target, str | os.PathLike):
            whole = Path(target)
            partial = whole.parent.resolve(strict=True) / f"{whole.name}.{os.getpid()}.part"
            try:
                with partial.open("wb") as file:
                    self._download(path, file, **query)
                partial.replace(whole)
            finally:
                partial.unlink(missing_ok=True)
            return
        with closing(self._transport.send("GET", path, params=present(query), stream=True)) as got:
            try:
                target.writelines(got.iter_bytes())
            except httpx.RequestError as error:
                raise self._transport.unreachable(error) from error


def present(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def opened(file: File) -> AbstractContextManager[BinaryIO]:
    """A caller's own file object is left open."""
    return Path(file).open("rb") if isinstance(file, str | os.PathLike) else nullcontext(file)


def _form_value(value: Any) -> str | bytes:
    if isinstance(value, os.PathLike):
        return Path(value).read_bytes()
    return value if isinstance(value, str) else to_json(value)
