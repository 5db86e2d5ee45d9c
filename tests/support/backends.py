"""Real PostgreSQL, SeaweedFS and Dask processes on loopback, each in a folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

from tests.support.server import eventually

HOST = "127.0.0.1"
# PostgreSQL and PgBouncer refuse to run as root. No other user can enter root's pytest folders.
_SERVER_USER = "nobody" if os.geteuid() == 0 else None


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in sockets]


def is_listening(port):
    with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
        return True
    return False


def program(name):
    folders = [Path(sys.executable).parent, os.environ["PATH"], "/usr/sbin"]
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    assert found, f"The system tests need `{name}` on PATH."
    return found


class Process:
    """A program in a session of its own, with its output in a file."""

    def __init__(self, command, log, *, env=None, user=None, cwd=None):
        self.log = Path(log)
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("TAGWRIGHT_", "AWS_"))
        }
        self._options = {
            "env": inherited | (env or {}),
            "user": user,
            "cwd": cwd or self.log.parent,
        }
        self._command = [program(command[0]), *map(str, command[1:])]
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self._command, stdout=log, stderr=log, start_new_session=True, **self._options
            )

    def output(self):
        return self.log.read_text(errors="replace")

    def wait_until(self, condition, timeout=90):
        def ready():
            assert self.popen.poll() is None, self.output()[-3000:]
            return condition()

        return eventually(ready, timeout)

    def end(self, signal_number=signal.SIGTERM):
        """Signal the program alone, and return its exit status."""
        self.popen.send_signal(signal_number)
        return self.popen.wait(60)

    def kill(self):
        if self.popen.returncode is None:
            os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Postgres:
    def __init__(self, *, user="tagwright", password="test-password", port=None):
        owner = _SERVER_USER
        self.folder = Path(tempfile.mkdtemp(prefix="tagwright-postgres-"))
        self.port = port or free_ports(1)[0]
        self._server_url = f"postgresql://{user}:{password}@{HOST}:{self.port}"
        (self.folder / "password").write_text(password)
        if owner:
            shutil.chown(self.folder, owner)
        initdb = [program("initdb"), "-D", "data", "-U", user, "--pwfile=password", "--no-sync"]
        initdb += ["--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        subprocess.run(initdb, cwd=self.folder, user=owner, check=True, capture_output=True)
        command = ["postgres", "-D", "data", "-h", HOST, "-p", self.port, "-k", "", "-F"]
        self.process = Process(command, self.folder / "log", user=owner)
        self.process.wait_until(self._accepts)

    def create_database(self, name=None, encoding="UTF8"):
        """A new database's URL."""
        name = name or f"test_{uuid4().hex}"
        with self._connect() as connection:
            connection.execute(
                f"CREATE DATABASE \"{name}\" TEMPLATE template0 ENCODING '{encoding}'"
            )
        return f"{self._server_url}/{name}"

    @contextmanager
    def stopped(self):
        self.process.end(signal.SIGINT)
        try:
            yield
        finally:
            self.process.start()
            self.process.wait_until(self._accepts)

    def _connect(self):
        import psycopg

        return psycopg.connect(f"{self._server_url}/postgres", autocommit=True)

    def _accepts(self):
        import psycopg

        with suppress(psycopg.OperationalError), self._connect():
            return True
        return False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.end(signal.SIGINT)
        shutil.rmtree(self.folder)


@contextmanager
def pgbouncer(database_url):
    """The database's URL through a pooler that gives each transaction the next of two sessions."""
    url, [port] = urlsplit(database_url), free_ports(1)
    with tempfile.TemporaryDirectory(prefix="tagwright-pgbouncer-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text(f'"{url.username}" "{url.password}"\n')
        lines = ["[databases]", f"* = host={HOST} port={url.port}", "[pgbouncer]"]
        lines += [f"listen_addr = {HOST}", f"listen_port = {port}", "unix_socket_dir ="]
        lines += ["auth_type = scram-sha-256", "auth_file = users", "pool_mode = transaction"]
        lines += ["default_pool_size = 2", "server_round_robin = 1"]
        (folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        with Process(["pgbouncer", "pgbouncer.ini"], folder / "log", user=_SERVER_USER) as pooler:
            pooler.wait_until(lambda: is_listening(port))
            yield database_url.replace(f":{url.port}/", f":{port}/")


def weed_on_loopback(folder, s3_port):
    """Flags for `weed server` that keep its every socket on this machine."""
    names = ["master.port", "volume.port", "filer.port"]
    names += [f"{part}.port.grpc" for part in ("master", "volume", "filer", "s3")]
    ports = [port for port in free_ports(len(names) + 1) if port != s3_port]
    return [
        f"-dir={folder}",
        f"-ip={HOST}",
        f"-ip.bind={HOST}",
        f"-s3.ip.bind={HOST}",
        f"-s3.port={s3_port}",
        "-s3.port.iceberg=0",
        "-master.telemetry=false",
        # Relative, since a socket's path may have only about a hundred characters.
        "-filer.localSocket=filer.sock",
        "-s3.localSocket=s3.sock",
        *(f"-{name}={port}" for name, port in zip(names, ports, strict=False)),
    ]


class Seaweed:
    KEY, SECRET = "test-key", "test-secret"

    def __init__(self, folder):
        [self.port] = free_ports(1)
        command = ["weed", "server", "-s3", "-master.volumeSizeLimitMB=64", "-master.peers=none"]
        # Each bucket takes seven volumes, and the default allows eight in all.
        command += ["-volume.max=32", "-volume.minFreeSpace=10MiB"]
        command += weed_on_loopback(folder, self.port)
        credentials = {"AWS_ACCESS_KEY_ID": self.KEY, "AWS_SECRET_ACCESS_KEY": self.SECRET}
        self.process = Process(command, folder / "log", env=credentials)
        self.process.wait_until(self._accepts)

    def new_place(self):
        """The settings of an empty place for files."""
        return {
            "store_url": f"s3://tagwright/{uuid4().hex}",
            "s3_endpoint": f"http://{HOST}:{self.port}",
            "s3_access_key_id": self.KEY,
            "s3_secret_access_key": self.SECRET,
        }

    @contextmanager
    def stopped(self):
        self.process.kill()
        try:
            yield
        finally:
            self.process.start()
            self.process.wait_until(self._accepts)

    def client(self, url="s3://tagwright"):
        from obstore.store import S3Store

        return S3Store.from_url(
            url,
            endpoint=f"http://{HOST}:{self.port}",
            region="us-east-1",
            access_key_id=self.KEY,
            secret_access_key=self.SECRET,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )

    def _accepts(self):
        from obstore.exceptions import BaseError

        with suppress(BaseError):
            return is_listening(self.port) and self.client().put(uuid4().hex, b"-" * 4096)
        return False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()


# With no address given, the HTTP port listens on every interface even with the dashboard off.
DASK_ON_LOOPBACK = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]


class DaskCluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        [port] = free_ports(1)
        self.address = f"tcp://{HOST}:{port}"
        self.workers = []
        self.scheduler = self._start("scheduler", "--port", port)

    def add_workers(self, count):
        options = [self.address, "--nthreads", 1, "--no-nanny", "--local-directory", self._folder]
        added = [self._start("worker", *options) for _ in range(count)]
        for worker in added:
            worker.wait_until(lambda worker=worker: "Registered to" in worker.output())
        self.workers += added
        return added

    def _start(self, role, *options):
        # The repository is on the path so that workers can import the functions of a test.
        env = {"PYTHONPATH": str(Path(__file__).parents[2])}
        env |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        log = self._folder / f"{role}-{uuid4().hex}.log"
        return self.enter_context(
            Process(["dask", role, *DASK_ON_LOOPBACK, *options], log, env=env)
        )
