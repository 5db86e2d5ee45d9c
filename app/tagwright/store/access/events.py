"""The log of who did what."""

from collections.abc import Collection

from sqlalchemy import Connection, func, insert, select

from tagwright.schemas.keys import Event, EventList
from tagwright.store.access.tables import events
from tagwright.store.database.connection import Now, paged

OPERATOR_NAME = "(operator)"


def record_event(
    connection: Connection, who: str, action: str, model: str | None, **details: int | str | bool
) -> None:
    """Call it in the transaction of what it records. `details` must hold nothing of a row."""
    connection.execute(
        insert(events).values(
            who=who, action=action, model=model, details=details, created_at=Now()
        )
    )


def was_judged_by(connection: Connection, model: str, change: int, key_id: str) -> bool:
    judged = select(events.c.details["key"].as_string()).filter_by(model=model, action="judge")
    own = judged.where(events.c.details["change"].as_integer() == change)
    return connection.scalar(own.order_by(events.c.id.desc()).limit(1)) == key_id


def page_events(
    connection: Connection, models: Collection[str] | None, limit: int, offset: int
) -> EventList:
    wanted = [] if models is None else [events.c.model.in_(models)]
    newest_first = select(events).where(*wanted).order_by(events.c.id.desc())
    rows = connection.execute(paged(newest_first, limit, offset))
    listed = [Event(**row._asdict()) for row in rows]
    total = connection.execute(select(func.count()).select_from(events).where(*wanted))
    return EventList(events=listed, total=total.scalar_one())
