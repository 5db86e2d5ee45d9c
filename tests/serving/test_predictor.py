import asyncio
import threading
from contextlib import closing

import numpy as np
import pytest

import tagwright
from tagwright.rows.dataset import Rows
from tagwright.runtime.serving import predictor as module
from tagwright.runtime.serving.cache import Loaded
from tagwright.runtime.serving.predictor import Answering, Predictor
from tagwright.schemas.prediction import PredictOptions
from tagwright.settings import Settings
from tagwright.tagger.replies import row_replies
from tests.support.server import songs


async def still_there():
    pass


@pytest.fixture
def predictor():
    with closing(Predictor(Settings(), lambda *_: None)) as predictor:
        yield predictor


def test_a_small_request_passes_large_ones_that_hold_every_thread(predictor):
    release = threading.Event()

    async def scenario():
        large = [Answering(predictor, 10**8, still_there).step(release.wait) for _ in range(300)]
        held = asyncio.gather(*large)
        await asyncio.sleep(0)
        small = Answering(predictor, 10**5, still_there).step(threading.current_thread)
        try:
            assert await asyncio.wait_for(small, 30) is not threading.current_thread()
        finally:
            release.set()
        await held

    asyncio.run(scenario())


@pytest.mark.parametrize(("kept_bytes", "n_readings"), [(10**9, 1), (10**5, 2)])
def test_rows_that_are_too_many_to_keep_are_read_again(
    predictor, monkeypatch, kept_bytes, n_readings
):
    monkeypatch.setattr(module, "_KEPT_BYTES", kept_bytes)
    monkeypatch.setattr(module, "_BLOCK_CELLS", 900)
    loaded = Loaded("songs", 1, "", tagwright.train(**songs()))
    numbers, readings = np.random.default_rng(0).random((5000, 4)), []

    def read():
        readings.append(True)
        return map(Rows, np.split(numbers, 5))

    async def scenario():
        answering = Answering(predictor, 0, still_there)
        await answering.accept(loaded, read)
        blocks = answering.score(loaded, PredictOptions(), lambda rows, *_: rows.numbers)
        return [block async for block in blocks]

    blocks = asyncio.run(scenario())
    assert len(readings) == n_readings
    assert max(map(len, blocks)) <= 301
    assert np.array_equal(np.concatenate(blocks), numbers)


def test_requests_that_arrive_together_share_a_pass_and_fail_alone(predictor, monkeypatch):
    tagger, passes = tagwright.train(**songs()), []
    loaded, numbers = Loaded("songs", 1, "", tagger), np.random.default_rng(0).random((7, 4))
    parts = [Rows(part) for part in np.split(numbers, [1, 4, 5])]
    options = [PredictOptions(min_labels=count) for count in range(4)]
    alone = [tagger.decide(*each) for each in zip(parts, options, strict=True)]

    def score(rows):
        passes.append(len(rows))
        if np.isinf(rows.numbers).any():
            raise FloatingPointError
        return tagger.fitted.score(rows)

    async def ask(rows, own):
        answering = Answering(predictor, 0, still_there)
        await answering.accept(loaded, lambda: iter([rows]))
        answers = answering.score(loaded, own, lambda _, decided, ids: decided)
        return [each async for each in answers]

    async def together(parts):
        return await asyncio.gather(*map(ask, parts, options), return_exceptions=True)

    monkeypatch.setattr(tagger, "score", score)
    for (shared,), own in zip(asyncio.run(together(parts)), alone, strict=True):
        assert np.array_equal(shared.chosen, own.chosen)
        assert np.array_equal(shared.scores.probabilities, own.scores.probabilities)
    assert passes == [7]
    failed, (spared,) = asyncio.run(together([Rows(np.full((1, 4), np.inf)), parts[1]]))
    assert isinstance(failed, FloatingPointError)
    assert np.array_equal(spared.chosen, alone[1].chosen)


def test_requests_of_one_kind_share_a_call_and_each_gets_its_own_rows(predictor):
    tagger, calls = tagwright.train(**songs()), []
    loaded, numbers = Loaded("songs", 1, "", tagger), np.random.default_rng(0).random((9, 4))
    parts, kinds = np.split(np.arange(9), [1, 3, 4, 6, 7]), [0, 3, 0, 0, 3, 0]

    def write(rows, decided, ids):
        calls.append(ids)
        return list(zip(ids, row_replies(decided, tagger.info.labels, None), strict=True))

    async def ask(part, kind):
        answering = Answering(predictor, 0, still_there)
        await answering.accept(loaded, lambda: iter([Rows(numbers[part])]))
        options = PredictOptions(min_labels=kind)
        return [each async for each in answering.score(loaded, options, write, None, part, kind)]

    async def together():
        return await asyncio.gather(*map(ask, parts, kinds))

    shared = asyncio.run(together())
    assert len(calls) == 2
    assert sorted(row for ids in calls for row in ids) == list(range(9))
    assert shared == [asyncio.run(ask(*each)) for each in zip(parts, kinds, strict=True)]


def test_a_block_written_in_turns_keeps_its_corrections(predictor, monkeypatch):
    monkeypatch.setattr(module, "_TURN_CELLS", 100)
    rows, options = Rows(np.random.default_rng(0).random((20, 4))), PredictOptions(precision=0.6)
    corrected = rows.take(np.array([0, 7, 19]))
    tagger = tagwright.train(**songs()).with_corrections(corrected, [["sad"]] * 3, [None] * 3)
    loaded = Loaded("songs", 1, "", tagger)

    def write(block, decided, _):
        return tagger.describe(block, decided, options)["predictions"]

    async def scenario():
        answering = Answering(predictor, 10**6, still_there)
        await answering.accept(loaded, lambda: iter([rows]))
        return [turn async for turn in answering.score(loaded, options, write)]

    turns = asyncio.run(scenario())
    assert len(turns) > 3
    assert [row for turn in turns for row in turn] == tagger.answer(rows, options)["predictions"]
