"""Models, their versions and their aliases. A `version` is a number, an alias or `latest`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tagwright.pretrained.table import can_tune
from tagwright.rows.dataset import Columns
from tagwright.schemas.encoders import EncoderList
from tagwright.schemas.label_lists import LabelList, LabelQuery, page_of_labels, version_labels
from tagwright.schemas.models import ModelDetail, ModelList, VersionInfo
from tagwright.service.access import Call, Role, use_case
from tagwright.service.intake import version_columns
from tagwright.store.access.events import record_event


class Export(NamedTuple):
    version: int
    size_bytes: int
    chunks: Iterator[bytes]


@use_case(Role.PREDICT)
def list_models(call: Call, limit: int, offset: int) -> ModelList:
    return call.store.models.page(limit, offset, models=call.caller.models)


@use_case(Role.PREDICT)
def get_model(call: Call, model: str) -> ModelDetail:
    return call.store.models.get(model)


@use_case(Role.ADMIN)
def delete_model(call: Call, model: str, *, force: bool = False) -> None:
    call.store.models.delete(model, force=force, who=call.caller.name)


@use_case(Role.PREDICT)
def get_version(call: Call, model: str, version: int | str) -> VersionInfo:
    info = call.store.models.version(model, version)
    may_read = call.caller.role is Role.ADMIN and not info.holds_erased_rows
    return info if may_read else _without_training_values(info)


@use_case(Role.PREDICT)
def version_number(call: Call, model: str, version: int | str) -> int:
    return call.store.models.bundle_id(model, version)[0]


@use_case(Role.PREDICT)
def list_labels(call: Call, model: str, version: int | str, query: LabelQuery) -> LabelList:
    return page_of_labels(version_labels(call.store.models.version(model, version)), query)


# A predict key is widely shared, and must not be able to keep the parsers busy.
@use_case(Role.FEEDBACK)
def columns_to_read(call: Call, model: str, version: int | str) -> Columns:
    """What a file must have for this version to tag it. The version's arrays are not loaded."""
    return version_columns(call.store, model, version)


@use_case(Role.ADMIN)
def delete_version(call: Call, model: str, version: int | str) -> None:
    call.store.models.delete_version(model, version, who=call.caller.name)


@use_case(Role.ADMIN)
def export_version(call: Call, model: str, version: int | str) -> Export:
    number, bundle_id = call.store.models.bundle_id(model, version)
    call.store.models.check_exportable(model, number)
    size_bytes, chunks = call.store.bundles.export(bundle_id)

    def record() -> None:
        with call.store.database.write() as connection:
            record_event(connection, call.caller.name, "export", model, version=number)

    call.store.database.with_reserve(record)  # a version must be able to leave a full disk
    return Export(number, size_bytes, chunks)


@use_case(Role.ADMIN)
def import_version(call: Call, model: str, path: Path, *, promote: bool = False) -> VersionInfo:
    return call.store.bundles.import_file(model, path, promote=promote, who=call.caller.name)


@use_case(Role.ADMIN)
def set_alias(call: Call, model: str, alias: str, version: int) -> None:
    call.store.models.set_alias(model, alias, version, who=call.caller.name)


@use_case(Role.ADMIN)
def delete_alias(call: Call, model: str, alias: str) -> None:
    call.store.models.delete_alias(model, alias, who=call.caller.name)


@use_case(Role.ADMIN)
def rollback_target(call: Call, model: str) -> int:
    return call.store.models.rollback_target(model)


@use_case(Role.ADMIN)
def rollback(call: Call, model: str, to: int | None = None) -> None:
    call.store.models.rollback(model, to=to, who=call.caller.name)


@use_case(Role.PREDICT)
def list_encoders(call: Call) -> EncoderList:
    listed = call.store.encoders.listing()
    listed.can_tune = not call.settings.embedded_worker or can_tune()
    return listed


def _without_training_values(info: VersionInfo) -> VersionInfo:
    """A warning from reading the rows may quote any cell. The report's have only figures."""
    hidden = {"categories": None, "all_categories": False}
    columns = info.columns and [column.model_copy(update=hidden) for column in info.columns]
    warnings = info.report.warnings if info.report else []
    return info.model_copy(update={"columns": columns, "warnings": warnings})
