"""Receives labelled rows in any of their forms: inline, as a file, or as the ids of uploads."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from fastapi import Request

from tagwright.api.context import Context, context
from tagwright.api.http.bodies import scratch, spool
from tagwright.api.http.forms import is_multipart, read_form
from tagwright.api.routes.datasets import read_form_file
from tagwright.api.submissions import Received
from tagwright.errors import InvalidInputError
from tagwright.jobs.submit import Data
from tagwright.schemas.datasets import ReadOptions
from tagwright.schemas.requests import DataForm

_T = TypeVar("_T")
_Form = TypeVar("_Form", bound=DataForm)

# A body this short is parsed in a few milliseconds, far sooner than a process could start.
_THREAD_BYTES = 256 * 2**10


async def receive(
    request: Request,
    schema: type[_Form],
    read_json: Callable[[Path], Awaitable[tuple[_T, Data]]],
    idempotency_key: str | None = None,
) -> Received[_Form | _T]:
    async with scratch(request) as folder:
        if not is_multipart(request):
            path = await spool(request, folder / "body", "max_body_bytes")
            return Received(*await read_json(path), None, idempotency_key)
        form = await read_form(request, folder, schema)
        fields, reading = form.fields, form.fields.read_options()
        if fields.takes_file(sent=form.path is not None):
            dataset = await read_form_file(context(request), form, reading)
            return Received(fields, dataset, form.filename, idempotency_key)
    if form.path is not None or reading != ReadOptions():
        raise InvalidInputError(
            "`dataset`, `datasets` and `feedback` name rows that have been read already. Leave "
            "out `file` and the reading options, or leave those out."
        )
    return Received(fields, fields.uploads, None, idempotency_key)


async def parse(shared: Context, read: Callable[..., _T], path: Path, *arguments: object) -> _T:
    task = partial(read, path, *arguments, shared.settings)
    if path.stat().st_size <= _THREAD_BYTES:
        return await shared.call(task)
    return await shared.parsers.run(task, path.parent)
