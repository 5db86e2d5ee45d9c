import asyncio
import os
import signal
import time
from contextlib import closing
from functools import partial

import pytest

from tagwright.api.parsing.processes import ParserProcesses
from tagwright.errors import InvalidInputError, TooLargeError


@pytest.mark.parametrize(
    ("task", "error", "cause"),
    [
        (partial(signal.raise_signal, signal.SIGKILL), TooLargeError, "memory"),
        (partial(bytes, 2**60), TooLargeError, "memory"),
        (partial(os._exit, 3), InvalidInputError, "crashed"),
        (partial(time.sleep, 60), TooLargeError, "READ_TIMEOUT"),
        (partial(int, "x"), RuntimeError, "ValueError"),
    ],
)
def test_a_reader_that_fails_says_why_and_the_next_task_runs(task, error, cause):
    async def scenario():
        with closing(ParserProcesses(timeout_seconds=1)) as readers:
            with pytest.raises(error, match=cause):
                await readers.run(task)
            assert await readers.run(partial(print, "noise")) is None
            return await readers.run(os.getpid)

    assert asyncio.run(scenario()) != os.getpid()
