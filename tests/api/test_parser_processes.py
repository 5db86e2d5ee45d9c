import asyncio
import os
import signal
import time
from contextlib import closing
from functools import partial

import psutil
import pytest

from tagwright.errors import InvalidInputError, TooLargeError
from tagwright.runtime.parsers import ParserProcesses
from tests.support.server import eventually

pytestmark = pytest.mark.system


@pytest.mark.parametrize(
    ("task", "error", "cause"),
    [
        (partial(signal.raise_signal, signal.SIGKILL), TooLargeError, "memory"),
        (partial(bytes, 2**60), TooLargeError, "memory"),
        (partial(os._exit, 3), InvalidInputError, "crashed"),
        (partial(time.sleep, 60), TooLargeError, "READ_TIMEOUT"),
        (partial(int, "x"), ValueError, "invalid literal"),
    ],
)
def test_a_parser_that_fails_says_why_and_the_next_task_runs(task, error, cause, tmp_path):
    async def scenario():
        with closing(ParserProcesses(timeout_seconds=1)) as parsers:
            with pytest.raises(error, match=cause):
                await parsers.run(task, tmp_path)
            assert await parsers.run(partial(print, "noise"), tmp_path) is None
            return await parsers.run(os.getpid, tmp_path)

    assert asyncio.run(scenario()) != os.getpid()


def test_a_parser_dies_alone_whether_at_work_or_idle(tmp_path):
    async def scenario():
        with closing(ParserProcesses(timeout_seconds=60)) as parsers:
            (tmp_path / "other").mkdir()
            crash, slept = await asyncio.gather(
                parsers.run(partial(os._exit, 3), tmp_path),
                parsers.run(partial(time.sleep, 1), tmp_path / "other"),
                return_exceptions=True,
            )
            assert (type(crash), slept) == (InvalidInputError, None)
            idle = await parsers.run(os.getpid, tmp_path)
            os.kill(idle, signal.SIGKILL)
            eventually(lambda: not psutil.pid_exists(idle))
            assert await parsers.run(os.getpid, tmp_path) != idle

    asyncio.run(scenario())
