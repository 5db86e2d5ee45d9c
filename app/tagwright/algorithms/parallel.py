"""The one place where work is spread, over threads or whatever back end joblib is given.

Work is cut into tasks by the size of the data alone, and BLAS keeps to one thread, so a result
does not depend on the number of cores or machines.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

_Shared = TypeVar("_Shared")
_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


class _BlasLimit:
    """BLAS's thread count belongs to the process, so overlapping fits share one limit."""

    def __init__(self) -> None:
        import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded to be found)

        self._controller = ThreadpoolController().select(user_api="blas")
        self._lock = threading.Lock()
        self._holders = 0
        self._limit = ExitStack()

    @contextmanager
    def hold(self) -> Iterator[None]:
        with self._lock:
            if self._holders == 0:
                self._limit.enter_context(self._controller.limit(limits=1))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._limit.close()


_blas_limit = cache(_BlasLimit)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _blas_limit().hold():
        yield


def _run(function: Callable[[_Shared, _Task], _Result], shared: _Shared, task: _Task) -> _Result:
    with one_blas_thread():
        return function(shared, task)


@dataclass(frozen=True)
class Work:
    """The cores that a step may use, and the stretch of the progress bar that it fills."""

    n_jobs: int | None = None
    callback: Callable[[str, float], None] | None = None
    stage: str = "fitting"
    start: float = 0.0
    stop: float = 1.0

    def part(self, start: float, stop: float, stage: str | None = None) -> "Work":
        """The step that lies between two fractions of this one."""
        return Work(
            self.n_jobs, self.callback, stage or self.stage, self._at(start), self._at(stop)
        )

    def step(self, done: int, n_steps: int) -> "Work":
        """The next of some equal steps."""
        return self.part(done / n_steps, (done + 1) / n_steps)

    def report(self, fraction: float) -> None:
        if self.callback is not None:
            self.callback(self.stage, self._at(fraction))

    def map(
        self,
        function: Callable[[_Shared, _Task], _Result],
        shared: _Shared,
        tasks: Sequence[_Task],
    ) -> Iterator[_Result]:
        """`function(shared, task)` for each task, in order. `shared` is only read."""
        self.report(0)
        n_jobs = self.n_jobs if len(tasks) > 1 else 1
        parallel = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
        results = parallel(delayed(_run)(function, shared, task) for task in tasks)
        for done, result in enumerate(results, 1):
            self.report(done / len(tasks))
            yield result

    def _at(self, fraction: float) -> float:
        return self.start + fraction * (self.stop - self.start)


SERIAL = Work(n_jobs=1)


def blocks(n: int, size: int, first: int = 0) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, n)) for start in range(first, n, size)]
