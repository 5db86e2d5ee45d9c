"""`tagwright serve`: the socket, the server processes and the one embedded worker."""

import gc
import ipaddress
import logging
import math
import multiprocessing
import os
import resource
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from types import FrameType

import uvicorn
from fastapi import FastAPI
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from tagwright.api.app import create_app
from tagwright.api.http.connections import Connection
from tagwright.api.http.logs import configure_logging
from tagwright.api.http.metrics import SHARED_FOLDER_VARIABLE
from tagwright.errors import SettingsError
from tagwright.runtime.jobs.worker import embedded_worker
from tagwright.runtime.serving.siblings import Siblings
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.access.keys import read_revision

_log = logging.getLogger("tagwright.api")

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_OPEN_FILES = 65_536


def serve(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests in flight and hand back any job."""
    configure_logging(settings)
    _allow_open_files()
    with ExitStack() as stack:
        listener = stack.enter_context(_bind(settings))
        Store.open(settings).close()  # a store that cannot be used is reported once, and plainly
        if settings.workers == 1:
            run = _one_process(settings, listener)
        else:
            folder = stack.enter_context(_metrics_folder())
            os.environ[SHARED_FOLDER_VARIABLE] = folder
            stack.callback(os.environ.pop, SHARED_FOLDER_VARIABLE)
            run = _several_processes(settings, listener)
        if settings.embedded_worker:
            stack.enter_context(embedded_worker(settings))
        host, port = listener.getsockname()[:2]
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        _log.info(
            "Starting. The console is at %s/ and the API at %s/docs", url, url, extra={"url": url}
        )
        run()
    _log.info("Stopped.")


def _allow_open_files() -> None:
    """Each connection is an open file, and the usual 1,024 are fewer than the limits admit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS may report more than it grants
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))


def _metrics_folder() -> tempfile.TemporaryDirectory[str]:
    """In memory where the system allows: a write to a mapped file on a full disk is fatal."""
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    return tempfile.TemporaryDirectory(prefix="tagwright-metrics-", dir=memory)


def _bind(settings: Settings) -> socket.socket:
    """Take the port now, but listen only once the models are warm."""
    place = f"{settings.host}:{settings.port}"
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise SettingsError(f"The host {settings.host!r} is not known. Check --host.") from None
    # `localhost` may list ::1 first, but every client tries 127.0.0.1.
    family, kind, protocol, _, address = min(found, key=lambda one: one[0] != socket.AF_INET)
    check_exposure(str(address[0]), settings)
    listener = socket.socket(family, kind, protocol)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise SettingsError(
            f"Cannot listen on {place}: {error.strerror}. Choose another --port or --host."
        ) from None
    return listener


def check_exposure(address: str, settings: Settings) -> None:
    """Refuse to serve beyond loopback while callers need no key."""
    if settings.has_keys or settings.allow_anonymous or ipaddress.ip_address(address).is_loopback:
        return
    if not _has_had_a_key(settings):
        raise SettingsError(
            f"With no keys, anyone who reaches {settings.host}:{settings.port} could read and "
            "delete every model. Make one with `tagwright keys create NAME --role admin`, or set "
            "TAGWRIGHT_ADMIN_KEYS, or listen on 127.0.0.1, or allow it with "
            "TAGWRIGHT_ALLOW_ANONYMOUS=true."
        )


def _has_had_a_key(settings: Settings) -> bool:
    if settings.database_url is None and not settings.store.expanduser().exists():
        return False  # a refusal should leave no new store behind
    with Store.open(settings) as store, store.database.read() as connection:
        return read_revision(connection) > 0


def _one_process(settings: Settings, listener: socket.socket) -> Callable[[], None]:
    server = uvicorn.Server(_config(settings, None))
    # uvicorn raises the signal again after draining, which would end the process on the spot.
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    return partial(server.run, [listener])


def _several_processes(settings: Settings, listener: socket.socket) -> Callable[[], None]:
    """The one use of uvicorn's supervisor, which is not part of its documented interface."""

    class Supervisor(Multiprocess):
        def run(self) -> None:
            super().run()
            if any(process.exitcode == STARTUP_FAILURE for process in self.processes):
                raise SettingsError("A server process could not start. The log above says why.")

        def terminate_all(self) -> None:
            # While this copy of the socket is open, callers could connect and never be answered.
            listener.close()
            super().terminate_all()

    return Supervisor(_config(settings, Siblings()), sockets=[listener]).run


def _config(settings: Settings, siblings: Siblings | None) -> uvicorn.Config:
    return uvicorn.Config(
        partial(_prepare_process, settings, siblings),
        factory=True,
        lifespan="on",
        http=Connection,
        ws="none",
        root_path=settings.root_path,
        workers=settings.workers,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        # Longer than a load balancer's usual 60 s, so that it never reuses a closing connection.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=math.ceil(settings.drain_seconds),
        timeout_worker_healthcheck=60,
    )


def _prepare_process(settings: Settings, siblings: Siblings | None) -> FastAPI:
    """Runs in each server process, after uvicorn has set its signal handlers."""
    configure_logging(settings)
    # A thread that counts a long text's words would keep the interpreter for 5 ms at a time, and
    # a request that uses the store has to win it back after each of dozens of system calls.
    sys.setswitchinterval(0.00025)
    # A run of rows is thousands of lists that are soon freed. They should start no collection.
    gc.set_threshold(50_000)
    draining = threading.Event()
    for number in _STOP_SIGNALS:
        signal.signal(number, partial(_drain, draining, signal.getsignal(number)))
    if siblings is not None:
        threading.Thread(target=_stop_with_parent, daemon=True).start()
    return create_app(settings, siblings, draining)


def _drain(draining: threading.Event, stop: object, number: int, frame: FrameType | None) -> None:
    draining.set()
    if callable(stop):
        stop(number, frame)


def _stop_with_parent() -> None:
    """A supervisor that was killed must not leave its processes holding the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
