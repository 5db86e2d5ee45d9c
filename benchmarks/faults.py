"""Kills workers at random moments of training and publishing, then audits the store.

    python -m benchmarks.faults [--kills 50 | --short]

It uses a temporary SQLite store, or the empty one that TAGWRIGHT_DATABASE_URL and
TAGWRIGHT_STORE_URL name. The exit status is 1 if it finds a fault.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import print_table
from tagwright.errors import BundleError
from tagwright.readers import read_inline
from tagwright.rows.dataset import Dataset
from tagwright.schemas.requests import TrainOptions
from tagwright.service.access import OPERATOR, Call
from tagwright.service.intake import Received
from tagwright.service.training import train
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.files.names import BUNDLES, DATASETS

MODEL = "faults"
PATIENCE_SECONDS = 600
# Publishing takes milliseconds, so a kill at a uniformly random moment would nearly always miss it.
MOMENTS = ("while training", "as training ends", "as the bundle lands")


class Trial:
    def __init__(self, store: Store, settings: Settings, seed: int) -> None:
        self.store = store
        self.settings = settings
        self.random = random.Random(seed)
        self.dataset = made_up_dataset(seed)
        self.job_ids: list[str] = []
        self.survivors = 0
        self.job_seconds = 0.0

    def submit(self) -> None:
        call = Call(self.store, self.settings, OPERATOR)
        job = train(call, Received(TrainOptions(model=MODEL), self.dataset))
        self.job_ids.append(job.id)

    def unfinished(self) -> int:
        counts = self.store.jobs.counts()
        return counts.get((MODEL, "queued"), 0) + counts.get((MODEL, "running"), 0)

    def start_worker(self) -> psutil.Popen:
        variables = {
            "TAGWRIGHT_STORE": str(self.settings.store),
            "TAGWRIGHT_JOB_LEASE_SECONDS": "2",
            "TAGWRIGHT_JOB_MAX_ATTEMPTS": "1000",
            "TAGWRIGHT_JOB_LOW_PRIORITY": "false",
            "TAGWRIGHT_LOG_LEVEL": "error",
        }
        command = [sys.executable, "-m", "tagwright", "worker"]
        return psutil.Popen(command, env=os.environ | variables, stdin=subprocess.DEVNULL)

    def drain(self) -> None:
        with self.start_worker() as worker:
            wait_for(lambda: not self.unfinished(), pause=0.1)
            worker.terminate()

    def time_a_job(self) -> None:
        self.submit()  # This one waits for the imports.
        self.submit()
        self.drain()
        job = self.store.jobs.get(self.job_ids[-1])
        self.job_seconds = (job.finished_at - job.started_at).total_seconds()

    def kill_one(self) -> str:
        while self.unfinished() < 3:
            self.submit()
        moment = self.random.choice(MOMENTS)
        with self.start_worker() as worker:
            try:
                wait_for(lambda: len(worker.children(recursive=True)) == 2, pause=0.05)
                family = worker.children(recursive=True)
                self.wait_for_moment(moment, family[-1])
            finally:
                worker.kill()
        wait_for(lambda: not any(map(is_alive, family)), seconds=5)
        for process in filter(is_alive, family):
            self.survivors += 1
            process.kill()
        return moment

    def wait_for_moment(self, moment: str, job_process: psutil.Process) -> None:
        if moment == "while training":
            time.sleep(self.random.uniform(0, self.job_seconds))
            return
        if moment == "as training ends":
            wait_for(lambda: not is_alive(job_process))
        else:
            before = self.store.files.modified(BUNDLES).keys()
            wait_for(lambda: self.store.files.modified(BUNDLES).keys() - before)
        time.sleep(self.random.uniform(0, 0.01))

    def audit(self) -> tuple[dict[str, int], dict[str, int]]:
        """What happened, and the faults found."""
        store = self.store
        jobs = [store.jobs.get(job_id) for job_id in self.job_ids]
        bundles = store.models.catalog().models[MODEL].bundles
        by_job = Counter(store.models.version(MODEL, version).job_id for version in bundles)
        spare_bundles = len(store.files.modified(BUNDLES)) - len(bundles)
        time.sleep(self.settings.orphan_grace_seconds + 1)
        store.collect()
        files = store.files.modified(BUNDLES) | store.files.modified(DATASETS)
        events = {
            "Jobs": len(jobs),
            "Attempts cut short": sum(job.attempts - 1 for job in jobs),
            "Bundles written but not published": spare_bundles,
            "Files set aside": len(store.aside.unknown_files()),
        }
        faults = {
            "Lost jobs": sum(job.status != "succeeded" or job.id not in by_job for job in jobs),
            "Half versions": sum(not self.loads(bundle_id) for bundle_id in bundles.values()),
            "Duplicate versions": len(bundles) - len(by_job.keys() & set(self.job_ids)),
            "Gaps in version numbers": max(bundles) - len(bundles),
            "Processes left behind": self.survivors,
            "Files left after collection": len(files) - len(bundles),
        }
        return events, faults

    def loads(self, bundle_id: str) -> bool:
        try:
            scores = self.store.bundles.load(bundle_id).score(self.dataset.rows)
        except BundleError as error:
            print(error.detail, file=sys.stderr)
            return False
        return bool(np.isfinite(scores.gamma).all())


def made_up_dataset(seed: int) -> Dataset:
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(600, 20))
    labels = (features @ rng.normal(size=(20, 6)) > 1).astype(int)
    return read_inline(features=features, labels=labels, label_names=list("abcdef"))


def wait_for(condition, seconds: float = PATIENCE_SECONDS, pause: float = 0.0005) -> None:
    """Gives up quietly: the audit counts whatever did not happen."""
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(pause)


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--short", dest="kills", action="store_const", const=6, help="6 kills")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(store=Path(folder), orphan_grace_seconds=0.1)
        with Store.open(settings) as store:
            if store.jobs.page().total or store.models.page().total or store.datasets.page().total:
                sys.exit("This benchmark needs an empty store.")
            trial = Trial(store, settings, arguments.seed)
            trial.time_a_job()
            kills = Counter(trial.kill_one() for _ in range(arguments.kills))
            trial.drain()
            events, faults = trial.audit()
    rows = [(f"Kills {moment}", kills[moment]) for moment in MOMENTS]
    print_table(["", "Count"], [*rows, *events.items(), *faults.items()])
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
