"""Each model's policy. One that was never changed has no row."""

from sqlalchemy import Connection, delete, func, insert, select, update

from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.review import Policy
from tagwright.store.database.tables import UNFINISHED, aliases, jobs, models, versions
from tagwright.store.review.tables import policies, queue, strata


def read_policies(connection: Connection) -> dict[str, Policy]:
    return {row.model: Policy(**row.policy) for row in connection.execute(select(policies))}


def read_policy(connection: Connection, model: str) -> Policy:
    return Policy(**connection.scalar(select(policies.c.policy).filter_by(model=model)) or {})


def reviewed_revisions(connection: Connection) -> dict[str, int]:
    """For each model whose `review` is on, a number that rises whenever a judgement changes."""
    query = select(policies.c.model, policies.c.policy, models.c.pool_revision).join(models)
    found = connection.execute(query)
    return {model: revision for model, policy, revision in found if policy["review"]}


def write_policy(connection: Connection, model: str, policy: Policy) -> None:
    fields = policy.model_dump()
    changed = connection.execute(update(policies).filter_by(model=model).values(policy=fields))
    if not changed.rowcount:
        connection.execute(insert(policies).values(model=model, policy=fields, retrained_change=0))


def has_unfinished_job(connection: Connection, model: str) -> bool:
    return bool(connection.scalar(select(jobs.c.id).filter_by(model=model).where(UNFINISHED)))


def last_attempt(connection: Connection, model: str) -> int:
    """The latest change that `production`, a held version or the policy's last job was given."""
    serving = select(aliases.c.version).filter_by(model=model, alias=PRODUCTION)
    tried = versions.c.version.in_(serving) | versions.c.held.is_not(None)
    trained = select(func.max(versions.c.last_change)).where(versions.c.model == model, tried)
    queued = select(policies.c.retrained_change).filter_by(model=model)
    return max(connection.scalar(trained) or 0, connection.scalar(queued) or 0)


def note_attempt(connection: Connection, model: str, change: int) -> None:
    own = update(policies).filter_by(model=model).where(policies.c.retrained_change < change)
    connection.execute(own.values(retrained_change=change))


def clear_review(connection: Connection, model: str) -> None:
    for table in (policies, queue, strata):
        connection.execute(delete(table).filter_by(model=model))
