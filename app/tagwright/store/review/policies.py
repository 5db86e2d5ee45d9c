"""Each model's policy. One that was never changed has no row."""

from sqlalchemy import Connection, delete, insert, select, update

from tagwright.schemas.review import Policy
from tagwright.store.review.tables import policies, queue, strata


def read_policies(connection: Connection) -> dict[str, Policy]:
    return {row.model: Policy(**row.policy) for row in connection.execute(select(policies))}


def read_policy(connection: Connection, model: str) -> Policy:
    return Policy(**connection.scalar(select(policies.c.policy).filter_by(model=model)) or {})


def write_policy(connection: Connection, model: str, policy: Policy) -> None:
    fields = policy.model_dump()
    changed = connection.execute(update(policies).filter_by(model=model).values(policy=fields))
    if not changed.rowcount:
        connection.execute(insert(policies).values(model=model, policy=fields, retrained_change=0))


def clear_review(connection: Connection, model: str) -> None:
    for table in (policies, queue, strata):
        connection.execute(delete(table).filter_by(model=model))
