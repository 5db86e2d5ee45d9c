"""A model's policy, and the chores that it asks for."""

import logging
from contextlib import suppress

from tagwright.errors import BusyError, ConflictError, InvalidInputError, NotFoundError
from tagwright.schemas.requests import RetrainOptions
from tagwright.schemas.review import Policy, PolicyChange
from tagwright.service.access import Call, Caller, Role, use_case
from tagwright.service.intake import Received
from tagwright.service.training import retrain
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.access.events import record_event
from tagwright.store.models.catalog import read_entries, require_model
from tagwright.store.models.publishing import note_change
from tagwright.store.pool import rows_changed_since
from tagwright.store.pool.changes import last_change
from tagwright.store.review import policies, queue

_log = logging.getLogger("tagwright.policy")

_POLICY = Caller("(policy)", Role.ADMIN, None)


@use_case(Role.PREDICT)
def get_policy(call: Call, model: str) -> Policy:
    with call.store.database.read() as connection:
        require_model(connection, model)
        return policies.read_policy(connection, model)


@use_case(Role.ADMIN)
def change_policy(call: Call, model: str, change: PolicyChange) -> Policy:
    fields = change.model_dump(exclude_unset=True)
    with call.store.database.write() as connection:
        require_model(connection, model)
        policy = Policy.parse(policies.read_policy(connection, model).model_dump() | fields)
        policies.write_policy(connection, model, policy)
        note_change(connection, model)
        record_event(connection, call.caller.name, "policy", model, fields=", ".join(fields))
    return policy


def apply_policies(store: Store, settings: Settings) -> None:
    """Any number of workers may call this at once. It writes only when there is work."""
    call = Call(store, settings, _POLICY)
    with store.database.read() as connection:
        found = policies.read_policies(connection)
    for model, policy in found.items():
        with store.database.read() as connection:
            expired = queue.expired(model, policy.keep_days)
            has_expired = connection.scalar(expired.limit(1))
            # A job may still need the older versions, and will learn the newer rows.
            is_idle = not policies.has_unfinished_job(connection, model)
        if has_expired:
            with store.database.write() as connection:
                queue.remove(connection, connection.scalars(expired).all())
        if is_idle and policy.keep_versions:
            _prune(store, model, policy.keep_versions)
        if is_idle and policy.retrain_after:
            with suppress(BusyError):  # The queue of jobs is full, and a later call tries again.
                _retrain(call, model, policy.retrain_after)


def _prune(store: Store, model: str, n_kept: int) -> None:
    with store.database.read() as connection:
        entry = read_entries(connection, [model]).get(model)
    if entry is not None:
        spared = {*entry.aliases.values(), *entry.fallbacks[:1]}
        for version in sorted({*sorted(entry.bundles)[:-n_kept]} - spared):
            with suppress(NotFoundError, ConflictError):  # Someone else was quicker.
                store.models.delete_version(model, version, who=_POLICY.name)


def _retrain(call: Call, model: str, after: int) -> None:
    """Rows count from the last attempt, so a version that is held or fails is not made again."""
    with call.store.database.read() as connection:
        since, now = policies.last_attempt(connection, model), last_change(connection, model)
        if rows_changed_since(connection, model, since) < after:
            return
    try:
        # With this key, all the workers that have got this far queue one job.
        retrain(call, model, Received(RetrainOptions(), [], idempotency_key=f"policy {since}"))
    except (InvalidInputError, ConflictError, NotFoundError) as error:
        _log.warning("The policy cannot retrain (%s).", error.code, extra={"model": model})
    with call.store.database.write() as connection:
        policies.note_attempt(connection, model, now)
