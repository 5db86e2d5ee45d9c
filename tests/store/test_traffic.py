from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from tagwright.errors import UnavailableError
from tagwright.runtime.serving.counting import TrafficCounter, current_hour
from tagwright.runtime.serving.drift import Expected, find_drift
from tagwright.schemas.traffic import KEPT_HOURS
from tagwright.store.models.traffic import Counts, Slot
from tagwright.tagger.decision import Decided
from tagwright.tagger.scores import Scores
from tests.support.stores import open_store, publish

SONGS = SimpleNamespace(model="songs", version=1)


def decided(usual, familiarity):
    usual = np.array(usual, bool)
    scores = Scores(1.0 * usual, np.zeros(len(usual)), None, familiarity=np.array(familiarity))
    return Decided(scores, "gamma", None, usual, usual, None)


def count(counter, usual, familiarity, hashes, loaded=SONGS):
    counter.count(loaded, decided(usual, familiarity), list(hashes))


def total(store):
    counts = Counts()
    for each in store.traffic.since("songs", 1, 0).values():
        counts += each
    return counts


def test_the_counts_of_several_processes_add_up(place, store):
    publish(store)
    generator = np.random.default_rng(0)
    usual, familiarity = generator.random((60, 2)) < 0.3, generator.random(60) / 4
    with open_store(place) as other:
        first, second = TrafficCounter(store.traffic), TrafficCounter(other.traffic)
        for number, block in enumerate(np.split(np.arange(60), [1, 2, 9, 10, 40])):
            count((first, second)[number % 2], usual[block], familiarity[block], block.tolist())
        count(first, [[1, 1]], [0], [0], SimpleNamespace(model="songs", version=9))
        first.write()
        second.write()
    assert total(store) == Counts(
        60,
        (familiarity < 0.05).sum(),
        (~usual.any(axis=1)).sum(),
        Counter(dict(enumerate(usual.sum(axis=0)))),
    )


def test_counts_wait_out_an_outage(store, monkeypatch):
    def fail(_):
        raise UnavailableError("Away.")

    publish(store)
    counter = TrafficCounter(store.traffic)
    with monkeypatch.context() as patch:
        patch.setattr(store.traffic, "add", fail)
        count(counter, [[1, 0]], [0.5], [1])
        counter.write()
        assert total(store).n_rows == 0
    count(counter, [[1, 0]], [0.5], [2])
    counter.write()
    assert total(store) == Counts(2, 0, 0, Counter({0: 2}))


def test_repeats_are_counted_and_can_be_set_apart(store):
    publish(store)
    counter = TrafficCounter(store.traffic)
    for _ in range(2):
        count(counter, [[1, 0], [0, 0], [0, 0]], [0.5, 0, 0], [1, 2, 2])
        counter.write()
    assert (total(store).n_rows, total(store).n_novel) == (6, 4)
    assert total(store).without_repeats() == Counts(2, 1, 1, Counter({0: 1}))


def test_old_hours_and_deleted_versions_leave_nothing(store):
    publish(store)
    now = current_hour()
    for hour in (now - KEPT_HOURS - 1, now - KEPT_HOURS, now):
        store.traffic.add({Slot("songs", 1, hour): Counts(1)})
    assert sorted(store.traffic.since("songs", 1, 0)) == [now - KEPT_HOURS, now]
    store.models.delete("songs", force=True)
    assert store.traffic.since("songs", 1, 0) == {}


def alarms(n_held, n_rows, rates, *, seen=None, novel=0.0, runs=200):
    """The share of runs with drift, where held-out rows and traffic are both drawn by chance."""
    generator, n_alarms = np.random.default_rng(0), 0
    for _ in range(runs):
        held = generator.binomial(n_held, [0.1, *rates]) / n_held
        expected = Expected(list(map(str, rates)), n_held, 0.05, held[0], held[1:])
        # What lies under the held-out rows' 5% mark is itself a matter of chance.
        usually_novel = generator.beta(0.05 * n_held, 0.95 * n_held)
        shares = [novel + (1 - novel) * usually_novel, 0.1, *(rates if seen is None else seen)]
        n_novel, n_empty, *given = generator.binomial(n_rows, shares).tolist()
        counts = Counts(n_rows, n_novel, n_empty, Counter(dict(enumerate(given))))
        n_alarms += bool(find_drift(counts, expected).reasons)
    return n_alarms / runs


@pytest.mark.parametrize(
    ("n_held", "n_rows", "n_labels"), [(100, 500, 5), (2000, 500, 300), (100, 10**6, 20)]
)
def test_chance_alone_is_seldom_drift(n_held, n_rows, n_labels):
    assert alarms(n_held, n_rows, np.linspace(0.01, 0.4, n_labels), runs=100) <= 0.05


def test_real_shifts_are_drift_and_trivial_ones_are_not():
    rates = np.array([0.05, 0.3, 0.5])
    assert alarms(500, 500, rates, novel=0.2 * 0.8) >= 0.95
    assert alarms(500, 500, rates, seen=[0.2, 0.3, 0.5]) >= 0.95
    assert alarms(500, 500, rates, seen=[0.05, 0.1, 0.5]) >= 0.95
    assert alarms(10**5, 10**6, rates, seen=rates * 1.1, novel=0.02, runs=5) == 0
    assert alarms(500, 10, rates, novel=1.0) == 0
