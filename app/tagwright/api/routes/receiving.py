"""Receives labelled rows in any of their forms: inline, as a file, or as the ids of uploads."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from fastapi import Request

from tagwright.api.context import Context, context
from tagwright.api.http.bodies import scratch, spool
from tagwright.api.http.forms import FILE_HINT, Form, is_multipart, read_form
from tagwright.api.parsing.labelled_data import read_upload
from tagwright.api.submissions import Received, with_own_store
from tagwright.errors import InvalidInputError, NotFoundError
from tagwright.rows.dataset import Dataset
from tagwright.runtime.jobs.submit import Data
from tagwright.runtime.parsers import LARGE_DATASET_BYTES, SpooledDataset
from tagwright.schemas.datasets import ReadOptions
from tagwright.schemas.requests import DataForm
from tagwright.settings import Settings
from tagwright.store import Store

_T = TypeVar("_T")
_Done = TypeVar("_Done")
_Form = TypeVar("_Form", bound=DataForm)

# A body this short is parsed in a few milliseconds, far sooner than a process could start.
_THREAD_BYTES = 256 * 2**10


async def receive(
    request: Request,
    schema: type[_Form],
    read_json: Callable[[Path], Awaitable[tuple[_T, Data]]],
    use: Callable[[Store, Settings, Received], _Done],
    idempotency_key: str | None = None,
) -> _Done:
    """Read the request, and return what the picklable `use` makes of it."""
    shared = context(request)
    async with scratch(request) as folder:
        received: Received[_Form | _T]
        if is_multipart(request):
            form = await read_form(request, folder, schema)
            received = await _from_form(shared, form, idempotency_key)
        else:
            path = await spool(request, folder / "body", "max_body_bytes")
            received = Received(*await read_json(path), None, idempotency_key)
        return await hand_over(shared, use, received, folder)


async def hand_over(
    shared: Context,
    use: Callable[[Store, Settings, Received], _Done],
    received: Received,
    folder: Path,
) -> _Done:
    """Large data is checked and stored by a parser process, so that the server never holds it."""
    large = isinstance(received.data, SpooledDataset)
    if isinstance(received.data, list):
        # A missing upload is left to `use`, as a repeated request no longer needs it.
        with suppress(NotFoundError):
            uploads = [await shared.call(shared.store.datasets.get, one) for one in received.data]
            large = sum(upload.size_bytes for upload in uploads) > LARGE_DATASET_BYTES
    if large:
        task = partial(with_own_store, use, shared.settings, received)
        return await shared.parsers.run(task, folder)
    return await shared.call(use, shared.store, shared.settings, received)


async def _from_form(shared: Context, form: Form[_Form], key: str | None) -> Received[_Form]:
    fields, reading = form.fields, form.fields.read_options()
    if fields.takes_file(sent=form.path is not None):
        return Received(fields, await read_form_file(shared, form, reading), form.filename, key)
    if form.path is not None or reading != ReadOptions():
        raise InvalidInputError(
            "`dataset`, `datasets` and `feedback` name rows that have been read already. Leave "
            "out `file` and the reading options, or leave those out."
        )
    return Received(fields, fields.uploads, None, key)


async def read_form_file(shared: Context, form: Form, options: ReadOptions) -> Dataset:
    if form.path is None:
        raise InvalidInputError(f"The form has no `file`. {FILE_HINT}")
    task = partial(read_upload, form.path, form.filename, options, shared.settings)
    return await shared.parsers.run(task, form.path.parent)


async def parse(shared: Context, read: Callable[..., _T], path: Path, *arguments: object) -> _T:
    task = partial(read, path, *arguments, shared.settings)
    if path.stat().st_size <= _THREAD_BYTES:
        return await shared.call(task)
    return await shared.parsers.run(task, path.parent)
