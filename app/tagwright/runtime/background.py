"""Chores that a server or a worker repeats beside its main work."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tagwright.errors import TagwrightError

_log = logging.getLogger("tagwright.background")

# A chore holds the interpreter, so a slow round is followed by a longer rest.
_REST_TO_WORK = 5
_LONGEST_REST_SECONDS = 10

_Chore = Callable[[], object]


@contextmanager
def repeating(
    chore: _Chore, seconds: float, *, last: _Chore | None = None, patience: float | None = None
) -> Iterator[None]:
    """Each has a thread of its own, so that none holds up another.

    On exit `last` runs there, and the thread has `patience` seconds to end.
    """
    stop = threading.Event()

    def run() -> None:
        outage = None
        while not stop.is_set():
            started = time.thread_time()
            outage = _attempt(chore, outage)
            rest = min(_REST_TO_WORK * (time.thread_time() - started), _LONGEST_REST_SECONDS)
            stop.wait(max(seconds, rest))
        if last:
            _attempt(last, outage)

    thread = threading.Thread(target=run, name="tagwright-housekeeping", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(patience)


def _attempt(chore: _Chore, outage: str | None) -> str | None:
    """Returns the code of the store's error, so that an outage is logged once."""
    try:
        chore()
    except TagwrightError as error:
        if error.code != outage:
            _log.warning("Housekeeping is waiting for the store: %s", error.detail)
        return error.code
    except Exception:
        _log.exception("Housekeeping met a fault")
    return None
