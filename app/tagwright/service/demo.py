"""The models of `serve --demo`."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, update

from tagwright.rows.dataset import Dataset
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.prediction import Prediction
from tagwright.schemas.requests import IdOptions, TrainOptions
from tagwright.schemas.review import Policy
from tagwright.service.access import Call, Role, use_case
from tagwright.service.feedback import send_feedback
from tagwright.service.intake import Received
from tagwright.service.training import train
from tagwright.store.models.publishing import note_change
from tagwright.store.pool import add_traffic
from tagwright.store.review.checks import Draw, Source, add_checks, add_to_stratum, today
from tagwright.store.review.policies import read_policy, write_policy
from tagwright.store.review.queue import Entry, enqueue
from tagwright.store.review.tables import strata
from tagwright.training.demo import DEMOS, TICKETS, Demo

_N_TRAINED, _N_JUDGED, _N_DAYS = 220, 150, 10
_POLICY = Policy(precision=0.8, review=True)
SIMULATED = Demo(
    "demo-review",
    "Made-up support tickets, model-labelled. Its traffic and its reviewer are simulated.",
    lambda: TICKETS.rows().take(np.arange(_N_TRAINED)),
)


@use_case(Role.ADMIN)
def start_demos(call: Call) -> list[str]:
    """Queue each that neither exists nor is on its way. Returns those that have no version yet."""
    existing = call.store.models.catalog().models
    awaited = [demo for demo in (*DEMOS, SIMULATED) if demo.model not in existing]
    for demo in awaited:
        jobs = call.store.jobs.page(1, model=demo.model)
        if all(job.finished for job in jobs.jobs):
            options = TrainOptions(model=demo.model, description=demo.description)
            # Servers that start together share the key, and so the job.
            train(call, Received(options, demo.rows(), idempotency_key=f"demo {jobs.total}"))
    return [demo.model for demo in awaited]


@use_case(Role.ADMIN)
def simulate_review(call: Call) -> None:
    """Replay the tickets that it did not train on as spot checks. The last day's still wait."""
    store, model, tickets = call.store, SIMULATED.model, TICKETS.rows()
    traffic = tickets.take(np.arange(_N_TRAINED, len(tickets.rows)))
    version, bundle_id = store.models.bundle_id(model, PRODUCTION)
    texts = traffic.rows.strings["text"]
    answers = store.bundles.load(bundle_id).predict(texts=texts, precision=_POLICY.precision)
    days = [*np.array_split(np.arange(_N_JUDGED), _N_DAYS), np.arange(_N_JUDGED, len(texts))]
    with store.database.write() as connection:
        if read_policy(connection, model).review:
            return  # Another server was first.
        write_policy(connection, model, _POLICY)
        for age, rows in zip(range(_N_DAYS, -1, -1), days, strict=True):
            given = [answers.predictions[row] for row in rows]
            _add_day(connection, Source(model, version, 1), traffic.take(rows), given, age)
        note_change(connection, model)
    send_feedback(call, Received(IdOptions(), traffic.take(np.arange(_N_JUDGED))), model)


def _add_day(
    connection: Connection, source: Source, day: Dataset, answers: Sequence[Prediction], age: int
) -> None:
    numbers = add_traffic(
        connection, source.model, day.columns, day.rows, day.ids or [None] * len(answers)
    )
    n_automatic = sum(bool(each.automatic) for each in answers)
    stratum = add_to_stratum(
        connection, source, n_rows=len(answers), n_drawn=len(answers), n_automatic=n_automatic
    )
    connection.execute(
        update(strata).filter_by(number=stratum).values(day=today() - age, closed=True)
    )
    draws: list[Draw] = []
    entries: list[Entry] = []
    for number, answer in zip(numbers, answers, strict=True):
        if number is not None:
            suggested = answer.labels + (answer.review or [])
            candidates = {name: (answer.probabilities or {})[name] for name in suggested}
            draws.append(Draw(number, answer.labels, candidates))
            entries.append(Entry(number, "spot_check", len(entries), suggested))
    add_checks(connection, stratum, draws)
    enqueue(connection, source.model, entries)
