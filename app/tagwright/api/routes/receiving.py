"""Receives labelled rows in any of their forms: inline, as a file, or as the ids of uploads."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from fastapi import Request

from tagwright.api.context import Context, context
from tagwright.api.http.bodies import scratch, spool
from tagwright.api.http.forms import FILE_HINT, Form, is_multipart, read_form
from tagwright.api.parsing.labelled_data import read_upload
from tagwright.errors import InvalidInputError, NotFoundError
from tagwright.rows.dataset import Dataset
from tagwright.runtime.parsers import LARGE_DATASET_BYTES, SpooledDataset
from tagwright.schemas.datasets import DatasetInfo, ReadOptions
from tagwright.schemas.requests import DataForm, RetrainForm, RowsForm
from tagwright.service.access import Call, Caller
from tagwright.service.intake import Data, Received, named_uploads
from tagwright.settings import Settings
from tagwright.store import Store

_T = TypeVar("_T")
_Done = TypeVar("_Done")
_Form = TypeVar("_Form", bound=DataForm)

# A body this short is parsed in a few milliseconds, far sooner than a process could start.
_THREAD_BYTES = 256 * 2**10
# Each row of a write is a few objects, which would hold the interpreter from predictions.
_THREAD_ROWS = 5000


async def receive(
    request: Request,
    call: Call,
    schema: type[_Form],
    read_json: Callable[[Path], Awaitable[tuple[_T, Data]]],
    use: Callable[..., _Done],
    idempotency_key: str | None = None,
) -> _Done:
    """Read the request, and return what the use case makes of it as `received`."""
    shared = context(request)
    async with scratch(request) as folder:
        received: Received[_Form | _T]
        if is_multipart(request):
            form = await read_form(request, folder, schema)
            received = await _from_form(shared, form, idempotency_key)
        else:
            path = await spool(request, folder / "body", "max_body_bytes")
            received = Received(*await read_json(path), None, idempotency_key)
        return await hand_over(shared, call, use, received, folder)


async def hand_over(
    shared: Context, call: Call, use: Callable[..., _Done], received: Received, folder: Path
) -> _Done:
    """Large data is checked and stored by a parser process, so that the server never holds it."""
    data = received.data
    large = isinstance(data, SpooledDataset) or (
        isinstance(data, Dataset) and len(data.rows) > _THREAD_ROWS
    )
    if isinstance(data, list):
        # A missing upload is left to `use`, as a repeated request no longer needs it.
        with suppress(NotFoundError):
            large = is_large(await shared.call(named_uploads, call, data))
    if large:
        return await in_parser(shared, call, partial(_loaded, use, received), folder)
    return await shared.call(use, call, received=received)


def is_large(uploads: Sequence[DatasetInfo]) -> bool:
    n_rows, n_bytes = sum(each.n_rows for each in uploads), sum(each.size_bytes for each in uploads)
    return n_rows > _THREAD_ROWS or n_bytes > LARGE_DATASET_BYTES


async def in_parser(
    shared: Context, call: Call, use: Callable[[Call], _Done], folder: Path
) -> _Done:
    return await shared.parsers.run(
        partial(_with_own_store, use, call.settings, call.caller), folder
    )


def _with_own_store(use: Callable[[Call], _Done], settings: Settings, caller: Caller) -> _Done:
    with Store.attach(settings) as store:
        return use(Call(store, settings, caller))


def _loaded(use: Callable[..., _Done], received: Received, call: Call) -> _Done:
    if isinstance(received.data, SpooledDataset):
        received = replace(received, data=received.data.load())
    return use(call, received=received)


async def _from_form(shared: Context, form: Form[_Form], key: str | None) -> Received[_Form]:
    fields, reading = form.fields, form.fields.read_options()
    if fields.takes_file(sent=form.path is not None):
        labels_required = not isinstance(fields, RowsForm | RetrainForm)
        dataset = await read_form_file(shared, form, reading, labels_required)
        return Received(fields, dataset, form.filename, key)
    if form.path is not None or reading != ReadOptions():
        raise InvalidInputError(
            "`dataset`, `datasets` and `feedback` name rows that have been read already. Leave "
            "out `file` and the reading options, or leave those out."
        )
    return Received(fields, fields.uploads, None, key)


async def read_form_file(
    shared: Context, form: Form, options: ReadOptions, labels_required: bool = True
) -> Dataset:
    if form.path is None:
        raise InvalidInputError(f"The form has no `file`. {FILE_HINT}")
    task = partial(read_upload, form.path, form.filename, options, shared.settings, labels_required)
    return await shared.parsers.run(task, form.path.parent)


async def parse(shared: Context, read: Callable[..., _T], path: Path, *arguments: object) -> _T:
    task = partial(read, path, *arguments, shared.settings)
    if path.stat().st_size <= _THREAD_BYTES:
        return await shared.call(task)
    return await shared.parsers.run(task, path.parent)
