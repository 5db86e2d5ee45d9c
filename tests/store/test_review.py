"""The bounds of the recorder's buffer and of the queue, and the queue's holds."""

import numpy as np
import pytest

import tagwright
from tagwright.errors import UnavailableError
from tagwright.rows.dataset import Rows
from tagwright.runtime.serving import recording
from tagwright.runtime.serving.cache import Loaded
from tagwright.runtime.serving.counting import input_hashes
from tagwright.schemas.feedback import FeedbackRequest
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.schemas.review import PolicyChange, QualityQuery
from tagwright.service.access import OPERATOR, Call
from tagwright.service.feedback import delete_feedback, send_feedback
from tagwright.service.intake import Received
from tagwright.service.policy import apply_policies, change_policy
from tagwright.service.quality import get_quality
from tagwright.service.review import next_rows, queue_size, skip_rows
from tagwright.settings import Settings
from tagwright.store.pool.changes import add_model
from tagwright.store.review import queue
from tagwright.store.review.checks import read_strata
from tests.support.server import songs


@pytest.fixture(scope="module")
def loaded():
    return Loaded("songs", 1, "", tagwright.train(**songs(), algorithm="bilas"))


@pytest.fixture
def call(place, store):
    with store.database.write() as connection:
        add_model(connection, "songs", present=True)
    call = Call(store, Settings(**place), OPERATOR)
    change_policy(call, "songs", PolicyChange(precision=0.9, review=True))
    return call


def note(recorder, loaded, first, n_rows, rate=1.0):
    """Rows that are all unsure, with their numbers as ids."""
    rows = Rows(np.random.default_rng(first).random((n_rows, 4)))
    decided, ids = loaded.tagger.decide(rows, ChoiceOptions()), range(first, first + n_rows)
    recorder.note(loaded, rate, rows, decided, input_hashes(rows), ids, [False] * n_rows)


@pytest.mark.parametrize("bound", ["queue", "buffer"])
def test_a_bound_favours_neither_early_nor_late_spot_checks(call, loaded, monkeypatch, bound):
    if bound == "queue":
        monkeypatch.setattr(queue, "MOST_WAITING", 200)
    else:
        monkeypatch.setattr(recording, "_MOST_BYTES", 400 * 2000)
    recorder = recording.Recorder(call.store)
    for first in range(0, 2000, 250):
        note(recorder, loaded, first, 250)
        if bound == "queue":
            recorder.write()
    recorder.write()
    assert queue_size(call, "songs").waiting <= 400
    ids = [int(row.id) for row in next_rows(call, "songs", 190).rows]
    assert np.mean(ids) == pytest.approx(1000, abs=200)  # five standard errors
    with call.store.database.read() as connection:
        assert [each.n_drawn for each in read_strata(connection, "songs", 1, None)] == [2000]


def test_rows_wait_out_an_outage_and_a_busy_spell(call, loaded, monkeypatch):
    def fail():
        raise UnavailableError("Away.")

    recorder = recording.Recorder(call.store)
    for first in range(250):
        note(recorder, loaded, first, 1, rate=0)
    recorder.write_some()
    assert 0 < queue_size(call, "songs").waiting < 250
    with monkeypatch.context() as patch:
        patch.setattr(call.store.database, "write", fail)
        recorder.write_some()
    recorder.write_some()
    assert queue_size(call, "songs").waiting == 250


def test_rows_that_were_noted_are_dropped_once_review_is_off(call, loaded):
    recorder = recording.Recorder(call.store)
    note(recorder, loaded, 0, 5)
    change_policy(call, "songs", PolicyChange(review=False))
    recorder.write()
    assert queue_size(call, "songs").waiting == 0


def test_a_row_is_handed_out_again_when_its_hold_has_lapsed(call, loaded, monkeypatch):
    monkeypatch.setattr(queue, "HOLD_SECONDS", -1)
    recorder = recording.Recorder(call.store)
    note(recorder, loaded, 0, 5)
    recorder.write()
    first = next_rows(call, "songs", 2).rows
    assert len(first) == 2
    assert next_rows(call, "songs", 2).rows == first


def test_an_answer_counts_until_it_is_taken_back_and_then_the_row_expires(call, loaded):
    recorder = recording.Recorder(call.store)
    for _ in range(2):
        note(recorder, loaded, 0, 5)
        recorder.write()
    skipped, *ids = [row.id for row in next_rows(call, "songs", 5).rows]
    assert skip_rows(call, "songs", [skipped, "unknown"]).skipped == 1
    send_feedback(call, Received(FeedbackRequest(ids=ids, labels=[["calm"]] * 4), []), "songs")
    delete_feedback(call, "songs", ids[0])
    quality = get_quality(call, "songs", QualityQuery())
    assert (quality.n_checked, quality.n_rows, quality.waiting) == (3, 10, 1)
    change_policy(call, "songs", PolicyChange(keep_days=1e-12, retrain_after=10, keep_versions=1))
    apply_policies(call.store, call.settings)
    assert queue_size(call, "songs").waiting == 0
