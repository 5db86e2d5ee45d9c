"""Runs the services of a compose file as local processes, from their own commands and environment.

Only what a container would supply is changed: host names and ports become free loopback ports,
and volumes become folders.
"""

import json
import os
import re
import shlex
import subprocess
import tempfile
from contextlib import ExitStack
from graphlib import TopologicalSorter
from pathlib import Path

from tests.support.backends import (
    DASK_ON_LOOPBACK,
    HOST,
    Postgres,
    Process,
    free_ports,
    program,
    weed_on_loopback,
)

ROOT = Path(__file__).parents[2]
_WELL_KNOWN_PORTS = ("5432", "8333", "8786")


def read_services(file, dotenv="", **variables):
    """The services as Compose itself validates and resolves them, beside this `.env`."""
    with tempfile.TemporaryDirectory() as folder:
        if dotenv:
            Path(folder, ".env").write_text(dotenv)
        command = [program("docker-compose"), "-f", ROOT / file, "--project-directory", folder]
        command += ["config", "--format", "json"]
        done = subprocess.run(command, env=variables, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout)["services"]


def read_image():
    """The last of each instruction in the Dockerfile."""
    lines = (ROOT / "Dockerfile").read_text().replace("\\\n", " ").splitlines()
    return dict(line.split(maxsplit=1) for line in lines if line[:1].isupper())


class LocalCompose(ExitStack):
    def __init__(self, services, folder):
        super().__init__()
        self._services = services
        self._folder = folder
        ports = free_ports(len(_WELL_KNOWN_PORTS) + len(services))
        self._ports = dict(zip([*_WELL_KNOWN_PORTS, *services], ports, strict=True))
        self.processes = {}

    def up(self):
        needs = {name: service.get("depends_on", {}) for name, service in self._services.items()}
        for name in TopologicalSorter(needs).static_order():
            for other, dependency in needs[name].items():
                if dependency["condition"] == "service_healthy":
                    self.wait_until_healthy(other)
            for _ in range(self._services[name].get("deploy", {}).get("replicas", 1)):
                self.start(name)

    def url(self, name):
        [published] = self._services[name]["ports"]
        assert f"TAGWRIGHT_PORT={published['target']}" in read_image()["ENV"]
        return f"http://{HOST}:{self._ports[name]}"

    def start(self, name):
        service, env = self._services[name], self._environment(name)
        folder = self._folder / name
        folder.mkdir(exist_ok=True)
        if name == "postgres":
            server = Postgres(
                user=env["POSTGRES_USER"],
                password=env["POSTGRES_PASSWORD"],
                port=self._ports["5432"],
            )
            self.enter_context(server).create_database(env["POSTGRES_DB"])
            self.processes[name] = server.process
            return
        command = [self._localise(name, word) for word in service["command"]]
        if name == "seaweedfs":  # Of two values for a flag, the later one holds.
            command = ["weed", *command, *weed_on_loopback(folder, self._ports["8333"])]
        elif command[0] == "dask":
            command += DASK_ON_LOOPBACK
        self.processes[name] = self.enter_context(Process(command, folder / "log", env=env))

    def wait_until_healthy(self, name):
        if "healthcheck" in self._services[name]:
            words = [
                self._localise(name, word)
                for word in self._services[name]["healthcheck"]["test"][1:]
            ]
        else:
            words = json.loads(read_image()["HEALTHCHECK"].partition(" CMD ")[2])
        command, env = [program(words[0]), *words[1:]], self._environment(name)
        self.processes[name].wait_until(
            lambda: subprocess.run(command, env=env, capture_output=True).returncode == 0, 240
        )

    def _environment(self, name):
        service, env = self._services[name], {}
        if "build" in service:
            pairs = (word.split("=", 1) for word in shlex.split(read_image()["ENV"]))
            env = {key: value for key, value in pairs if key.startswith("TAGWRIGHT_")}
        env |= service.get("environment", {})
        if "TAGWRIGHT_PORT" in env:
            env["TAGWRIGHT_PORT"] = str(self._ports[name])
        return {key: self._localise(name, value) for key, value in env.items()}

    def _localise(self, name, text):
        for volume in self._services[name].get("volumes", []):
            text = text.replace(volume["target"], str(self._folder / name / volume["source"]))
        if text == "/data":  # Not a volume, so nothing may be kept there.
            return os.devnull
        hosts = "|".join(self._services)
        text = re.sub(rf"(?<=[/@])({hosts})(?=:\d)|0\.0\.0\.0", HOST, text)
        ports = "|".join(_WELL_KNOWN_PORTS)
        return re.sub(rf"\b({ports})\b", lambda port: str(self._ports[port[0]]), text)
