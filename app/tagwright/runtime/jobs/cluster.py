"""A joblib back end on a dask.distributed cluster, for calls like `f(*shared, task)`.

joblib's own Dask back end scatters large arguments, and scattered data dies with its worker. Here
the shared arguments are the result of a task, which the scheduler can run again.
"""

import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from distributed import Client, Future, KilledWorker
from joblib import ParallelBackendBase, parallel_config

from tagwright import __version__
from tagwright.errors import UnavailableError
from tagwright.runtime.jobs.remote import pack, run_call, unpack_shared

_LONGEST_CONNECT_SECONDS = 10
_WATCH_EVERY_SECONDS = 0.5


@contextmanager
def on_cluster(
    address: str, patience_seconds: float, *, on_lost: Callable[[UnavailableError], None]
) -> Iterator[None]:
    """Send the block's parallel work to the scheduler at `address`.

    Dask waits for ever on a cluster with no workers. After `patience_seconds` of that, or of a
    silent scheduler, another thread calls `on_lost`, which should end the process.
    """
    timeout = min(patience_seconds, _LONGEST_CONNECT_SECONDS)
    try:
        client = Client(address, timeout=timeout, set_as_default=False, name="tagwright")
    except (OSError, ValueError) as error:
        raise _unavailable(address, "cannot be reached") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=patience_seconds)
        except TimeoutError:
            raise _unavailable(address, "has no workers") from None
        backend = _ClusterBackend(client)
        done = threading.Event()

        def watch() -> None:
            if problem := backend.watch(patience_seconds, done):
                on_lost(_unavailable(address, problem))

        threading.Thread(target=watch, name="tagwright-cluster", daemon=True).start()
        try:
            with parallel_config(backend=backend):
                yield
        except KilledWorker as error:
            raise _unavailable(
                address, "keeps losing workers, perhaps for lack of memory"
            ) from error
        except Exception as error:
            if client.status != "running" or isinstance(error, CancelledError):
                raise _unavailable(address, "stopped answering") from error
            raise
        finally:
            done.set()


def call_in(batch: Callable) -> tuple[Callable, tuple, dict[str, object]]:
    """The function, arguments and keywords of a batch of one, which joblib keeps private."""
    [call] = batch.items  # type: ignore[attr-defined]
    return call


def _unavailable(address: str, problem: str) -> UnavailableError:
    return UnavailableError(
        f"The Dask scheduler at {address} {problem}. Check the cluster, or unset "
        "TAGWRIGHT_DASK_ADDRESS to train on local cores.",
        code="cluster_unavailable",
    )


class _ClusterBackend(ParallelBackendBase):
    supports_retrieve_callback = True

    def __init__(self, client: Client) -> None:
        super().__init__(nesting_level=0)
        self._client = client
        self._threads: dict[str, int] = client.nthreads()
        self._lock = threading.Lock()
        self._placed: dict[Future, str] = {}
        # By the arguments' ids, with the arguments themselves so that no id is used again.
        self._shared: dict[tuple[int, ...], tuple[tuple, Future]] = {}

    def watch(self, patience_seconds: float, done: threading.Event) -> str | None:
        """Keep the list of workers fresh until `done`, or return what is wrong with the cluster."""
        without_workers = 0.0
        while not done.wait(_WATCH_EVERY_SECONDS):
            try:
                threads = self._client.nthreads(callback_timeout=patience_seconds)
            except Exception:  # Dask has many ways to say that a connection is gone.
                return None if done.is_set() else "stopped answering"
            without_workers += _WATCH_EVERY_SECONDS
            if threads:
                self._threads, without_workers = threads, 0
            if without_workers > patience_seconds:
                return "has lost all its workers"
        return None

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        # joblib takes 1 to mean "in the calling thread".
        if n_jobs in (None, 1):
            return 1
        return max(2, sum(self._threads.values()))

    def submit(self, batch: Callable, callback: Callable[[Future], None]) -> Future:
        function, (*shared, task), keywords = call_in(batch)
        with self._lock:
            # Left to itself, Dask keeps tasks beside their large argument while other workers idle.
            load = Counter(self._placed.values())
            threads = self._threads
            worker = min(threads, key=lambda address: load[address] / threads[address])
            future = self._client.submit(
                run_call,
                __version__,
                self._share(tuple(shared)),
                pack((function, task, keywords)),
                pure=False,
                workers=[worker],
                allow_other_workers=True,
            )
            self._placed[future] = worker
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Future) -> list[object]:
        with self._lock:
            self._placed.pop(future, None)
        return [future.result()]

    def stop_call(self) -> None:
        with self._lock:
            self._shared.clear()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        with self._lock:
            unfinished = list(self._placed)
            self._placed.clear()
        self._client.cancel(unfinished)

    def _share(self, shared: tuple) -> Future:
        ids = tuple(map(id, shared))
        if ids not in self._shared:
            with warnings.catch_warnings():
                # It advises scattering, which is what loses the data.
                warnings.filterwarnings("ignore", "Sending large graph")
                future = self._client.submit(unpack_shared, pack(shared), pure=False)
            self._shared[ids] = shared, future
        return self._shared[ids][1]
