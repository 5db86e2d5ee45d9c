"""Uploads. One is for the keys that have all of its maker's models, and hidden from the rest."""

from tagwright.rows.dataset import Dataset
from tagwright.schemas.datasets import DatasetInfo, DatasetList
from tagwright.service.access import Call, Role, use_case


@use_case(Role.ADMIN)
def keep_upload(call: Call, dataset: Dataset, filename: str | None) -> DatasetInfo:
    caller = call.caller
    return call.store.datasets.add(
        dataset, filename=filename, models=caller.models, who=caller.name
    )


@use_case(Role.ADMIN)
def list_uploads(call: Call, limit: int, offset: int) -> DatasetList:
    return call.store.datasets.page(limit, offset, models=call.caller.models)


def visible_uploads(call: Call) -> list[DatasetInfo]:
    return list_uploads(call, 2**31, 0).datasets


@use_case(Role.ADMIN)
def find_upload(call: Call, upload_id: str) -> DatasetInfo:
    return call.store.datasets.get(upload_id, models=call.caller.models)


@use_case(Role.ADMIN)
def delete_upload(call: Call, upload_id: str) -> None:
    call.store.datasets.delete(upload_id, models=call.caller.models, who=call.caller.name)
