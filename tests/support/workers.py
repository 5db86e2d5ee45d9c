"""Real worker processes, and jobs of a chosen length for them."""

from contextlib import suppress

import psutil

from tagwright.schemas.requests import EvaluateOptions, TrainOptions
from tagwright.schemas.spec import TrainSpec
from tagwright.service.access import OPERATOR, Call
from tagwright.service.intake import Received
from tagwright.service.training import evaluate, train
from tagwright.settings import Settings
from tests.support.backends import Process
from tests.support.server import eventually
from tests.support.stores import small_dataset

# At the lowest priority a job would starve behind the other tests.
PROMPT = {"job_low_priority": False}

_ENDLESS = TrainSpec(
    algorithm="tmlc",
    params={"search": True, "n_topics": 200, "fit_steps": 10_000, "sample_steps": 10_000},
)


def start_worker(place, log, **settings):
    settings = place | PROMPT | settings
    variables = {f"TAGWRIGHT_{name.upper()}": str(value) for name, value in settings.items()}
    return Process(["python", "-m", "tagwright", "worker"], log, env=variables)


def operator(store, **settings):
    return Call(store, Settings(**settings), OPERATOR)


def submit(
    store, *, model="songs", n_rows=40, spec=None, data=None, idempotency_key=None, **options
):
    data = [data] if isinstance(data, str) else data or small_dataset(n_rows=n_rows)
    options = TrainOptions(model=model, **dict(spec or TrainSpec()), **options)
    return train(operator(store), Received(options, data, idempotency_key=idempotency_key))


def submit_evaluation(store, data, model="songs"):
    return evaluate(operator(store), Received(EvaluateOptions(model=model), data))


def submit_endless(store, model="endless"):
    return submit(store, model=model, n_rows=2000, spec=_ENDLESS)


def ended(store, job):
    eventually(lambda: store.jobs.get(job.id).finished)
    return store.jobs.get(job.id)


def launchers(pid=None):
    """The processes from which jobs fork, of the worker `pid`, by default this process."""
    found = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.NoSuchProcess):
            if "tagwright.runtime.jobs.tasks:preload" in child.cmdline():
                found.append(child)
    return found


def training_process(pid=None):
    """Wait for the process that runs the worker's job."""

    def find():
        for launcher in launchers(pid):
            with suppress(psutil.NoSuchProcess):
                return next(filter(is_alive, launcher.children()), None)
        return None

    return eventually(find)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
