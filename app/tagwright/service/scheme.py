"""A model's scheme of labels."""

from collections import Counter

from tagwright.rows.judgements import merge
from tagwright.rows.labels import check_label_count
from tagwright.rows.scheme import Scheme
from tagwright.schemas.rows import SchemeReceipt
from tagwright.schemas.scheme import LabelScheme
from tagwright.service.access import Call, Role, use_case
from tagwright.store.access.events import record_event
from tagwright.store.database.tables import models
from tagwright.store.models.catalog import check_model_name, require_model
from tagwright.store.pool.changes import add_model, update_model
from tagwright.store.pool.labels import StoredLabelHistory, add_scheme, read_scheme
from tagwright.store.pool.reading import PoolReader


@use_case(Role.PREDICT)
def get_scheme(call: Call, model: str) -> LabelScheme:
    with call.store.database.read() as connection:
        require_model(connection, model)
        return read_scheme(connection, model).described


@use_case(Role.ADMIN)
def put_scheme(
    call: Call, model: str, described: LabelScheme, *, dry_run: bool = False
) -> SchemeReceipt:
    check_model_name(model)
    check_label_count(len(described.labels), call.settings.max_labels)
    scheme = Scheme.of(described)
    if dry_run:
        return SchemeReceipt(**dict(described), touched=_touched(call, model, scheme))
    with call.store.database.write() as connection:
        add_model(connection, model, present=True)
        if described != read_scheme(connection, model).described:
            update_model(connection, model, pool_revision=models.c.pool_revision + 1)
        change = add_scheme(connection, model, call.caller.name, described)
        record_event(connection, call.caller.name, "change_scheme", model, change=change)
    return SchemeReceipt(**dict(described), change=change)


def _touched(call: Call, model: str, scheme: Scheme) -> dict[str, int]:
    counts = Counter[str]()
    with call.store.database.read() as connection:
        history = StoredLabelHistory(connection, model, scheme)
        for row in PoolReader(connection, model).all():
            counts.update(
                set(row.merged.labels) ^ set(merge(row.merged.judgements, history).labels)
            )
    return dict(counts.most_common())
