"""The part of the cluster back end that runs on Dask's workers.

Arguments travel as our own pickles, so that Dask neither searches them for keys nor hands back
arrays in another layout, for which the kernels would not be compiled.
"""

import pickle
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Self

import cloudpickle
from distributed import get_worker
from joblib import ParallelBackendBase, parallel_config

from tagwright import __version__
from tagwright.errors import SettingsError


def pack(value: object) -> bytes:
    return cloudpickle.dumps(value, protocol=pickle.HIGHEST_PROTOCOL)


class Shared:
    """The arguments that a call's tasks have in common, which each worker holds once."""

    def __init__(self, arguments: tuple, size: int) -> None:
        self.arguments = arguments
        self._size = size

    def __sizeof__(self) -> int:
        return self._size

    def __reduce__(self) -> tuple[Callable[[bytes], "Shared"], tuple[bytes]]:
        return unpack_shared, (pack(self.arguments),)


def unpack_shared(packed: bytes) -> Shared:
    return Shared(pickle.loads(packed), len(packed))


def run_call(version: str, shared: Shared, packed: bytes) -> object:
    if version != __version__:
        raise SettingsError(
            f"A Dask worker has Tagwright {__version__}, and the job's worker has {version}. "
            "Install the same release on all of them."
        )
    function, task, keywords = pickle.loads(packed)
    with parallel_config(backend=_CancellableBackend(nesting_level=1)):
        return function(*shared.arguments, task, **keywords)


def is_cancelled() -> bool:
    """Whether this thread's task is no longer wanted. Dask has no public way to ask."""
    worker = get_worker()
    return worker.state.tasks[worker.get_current_task()].state == "cancelled"


class _CancellableBackend(ParallelBackendBase):
    """Runs nested calls in the task's own thread, and gives up between two if nobody wants them.

    Dask cannot stop a task that has begun, and a fold may take minutes.
    """

    supports_sharedmem = True
    supports_return_generator = True
    uses_threads = True

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return 2  # At 1, joblib would run the calls itself.

    def get_nested_backend(self) -> tuple[Self, None]:
        return self, None

    def submit(self, batch: Callable, callback: Callable) -> tuple[Callable, Callable]:
        return batch, callback

    def retrieve_result(self, job: tuple[Callable, Callable], timeout: float | None = None) -> list:
        if is_cancelled():
            raise CancelledError
        batch, callback = job
        results = batch()
        callback(results)
        return results
