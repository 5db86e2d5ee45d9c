"""The documented steps of a backup, a store to try them on, and the check of its restoration."""

import re
from pathlib import Path

from tests.support.stores import finish, open_store, publish, queue, small_dataset

PAGE = Path(__file__).parents[2] / "docs/reference/backup.md"


def steps(heading):
    """The shell scripts under one heading of the page."""
    section = PAGE.read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def fill(store):
    publish(store, content=b"first")
    publish(store, content=b"second")
    store.datasets.add(small_dataset())
    queue(store)
    return store.models.catalog(), store.datasets.page(), store.jobs.page()


def check_restored(place, backed_up):
    with open_store(place) as store:
        assert (store.models.catalog(), store.datasets.page(), store.jobs.page()) == backed_up
        assert store.models.rollback("songs").aliases == {"production": 1}
        assert b"".join(store.bundles.stream(store.models.bundle_id("songs", 1)[1])[1]) == b"first"
        lease = store.leases.claim()
        with store.datasets.file(*lease.file_ids) as path:
            assert path.stat().st_size > 0
        assert finish(store, lease)
        assert publish(store).version == 4
