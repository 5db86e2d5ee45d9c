"""Every store that a release has written still opens, and answers as it did."""

import json
import shutil

import pytest

from tagwright.runtime.jobs.worker import embedded_worker
from tagwright.settings import Settings
from tests.fixtures.make_release_store import RELEASES, describe
from tests.support.stores import open_store
from tests.support.workers import PROMPT, ended, submit


def assert_holds(actual, expected, place="store"):
    """A later release may add fields, and another machine may round differently."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{place}.{key}"
            assert_holds(actual[key], value, f"{place}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), place
        for position, value in enumerate(expected):
            assert_holds(actual[position], value, f"{place}[{position}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=0, abs=1e-4), place
    else:
        assert actual == expected, place


def test_the_stores_of_all_releases(tmp_path):
    releases = sorted(path.parent for path in RELEASES.glob("*/expected.json"))
    assert releases, "Run `python -m tests.fixtures.make_release_store`."
    for release in releases:
        place = {"store": shutil.copytree(release / "store", tmp_path / release.name)}
        expected = json.loads((release / "expected.json").read_text(encoding="utf-8"))
        with open_store(place) as store:
            assert_holds(describe(store), expected, release.name)
            [queued] = store.jobs.page(status="queued").jobs
            assert submit(store, idempotency_key="left queued") == queued
            with embedded_worker(Settings(**place, **PROMPT)):
                assert ended(store, queued).version == 3
