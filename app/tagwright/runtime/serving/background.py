"""Work that a server process repeats beside its requests."""

import logging
import threading
import time
from collections.abc import Callable

from tagwright.errors import TagwrightError

_log = logging.getLogger("tagwright.serving")

# The work holds the interpreter, so a slow round is followed by a longer rest.
_REST_TO_WORK = 5
_LONGEST_REST_SECONDS = 10
_LAST_ROUND_PATIENCE_SECONDS = 3


class Repeating:
    """Calls `work` in a thread of its own, and `last` there when it is closed."""

    def __init__(
        self, work: Callable[[], None], seconds: float, last: Callable[[], None] | None = None
    ) -> None:
        self._work, self._seconds, self._last = work, seconds, last
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name=work.__qualname__, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(_LAST_ROUND_PATIENCE_SECONDS)

    def _run(self) -> None:
        closed, rest = False, 0.0
        while not closed:
            closed = self._closed.wait(max(self._seconds, min(rest, _LONGEST_REST_SECONDS)))
            started = time.thread_time()
            try:
                if work := self._last if closed else self._work:
                    work()
            except TagwrightError:
                pass  # The store is away, which readiness reports. The next round tries again.
            except Exception:
                _log.exception("%s failed.", self._thread.name)
            rest = _REST_TO_WORK * (time.thread_time() - started)
