"""The models of `serve --demo`."""

from tagwright.schemas.requests import TrainOptions
from tagwright.service.access import Call, Role, use_case
from tagwright.service.intake import Received
from tagwright.service.training import train
from tagwright.training.demo import DEMOS


@use_case(Role.ADMIN)
def start_demos(call: Call) -> list[str]:
    """Queue each that neither exists nor is on its way. Returns those that have no version yet."""
    existing = call.store.models.catalog().models
    awaited = [demo for demo in DEMOS if demo.model not in existing]
    for demo in awaited:
        jobs = call.store.jobs.page(1, model=demo.model)
        if all(job.finished for job in jobs.jobs):
            options = TrainOptions(model=demo.model, description=demo.description)
            # Servers that start together share the key, and so the job.
            train(call, Received(options, demo.rows(), idempotency_key=f"demo {jobs.total}"))
    return [demo.model for demo in awaited]
