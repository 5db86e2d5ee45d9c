"""Other machines, as far as this one can stand in for them."""

import json
import os
import subprocess
import sys

import pytest

from scripts.check_platform import refusal
from tests.support.compose import ROOT
from tests.support.server import environment

AS_WINDOWS = """
import sys
sys.modules["fcntl"] = None
from tagwright.cli import main, service
service.sys = type("Windows", (), {"platform": "win32"})
main()
"""
WITH_FEATURES = """
import json, sys, llvmlite.binding
real = llvmlite.binding.get_host_cpu_features
llvmlite.binding.get_host_cpu_features = lambda: json.loads(sys.argv[1])
import numba, tagwright.algorithms
llvmlite.binding.get_host_cpu_features = real
print(numba.core.registry.cpu_target.target_context.codegen().magic_tuple()[1])
"""


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_on_windows_the_service_says_where_it_runs(tmp_path, command):
    done = subprocess.run(
        [sys.executable, "-c", AS_WINDOWS, command], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, "WSL" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


@pytest.mark.parametrize("sve", [False, True])
def test_sve2_without_sve_gets_generic_code(sve):
    variables = {name: value for name, value in environment().items() if "NUMBA_CPU" not in name}
    command = [sys.executable, "-c", WITH_FEATURES, json.dumps({"sve2": True, "sve": sve})]
    processor = subprocess.check_output(command, env=variables, text=True).strip()
    assert (processor == "generic") is not sve


def test_the_server_limits_accelerates_threads_before_numpy_loads(tmp_path):
    program = """
import os, sys
def on_import(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        print(os.environ.get("VECLIB_MAXIMUM_THREADS"), flush=True)
        os._exit(0)
sys.addaudithook(on_import)
from tagwright.cli import main
main()
"""
    command = [sys.executable, "-c", program, "serve", "--port", "0"]
    assert subprocess.check_output(command, cwd=tmp_path, env=environment(), timeout=120) == b"1\n"


@pytest.mark.parametrize(
    ("python", "system", "machine", "cause"),
    [
        ((3, 15), "Linux", "x86_64", "this is 3.15"),
        ((3, 9), "Darwin", "arm64", "this is 3.9"),
        ((3, 12), "Darwin", "x86_64", "Intel"),
    ],
)
def test_platforms_without_wheels_are_named(python, system, machine, cause):
    assert cause in refusal(python, system, machine)
    assert refusal((3, 14), system, "arm64") is None


def test_make_stops_before_it_creates_anything(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 15, 0)")
    venv = tmp_path / "venv"
    command = ["make", f"{venv}/bin/python", f"VENV={venv}", f"PYTHON={sys.executable}"]
    variables = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert (done.returncode, "this is 3.15" in done.stderr, venv.exists()) == (2, True, False)
