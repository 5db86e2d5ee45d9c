"""What the supervisor promises to both jobs and parsers."""

import os
import re
import subprocess
import sys
from operator import methodcaller
from pathlib import Path

import psutil
import pytest

from tagwright.runtime.supervisor import ProcessDiedError, Supervisor
from tests.support.server import eventually
from tests.support.workers import is_alive

# A task must be importable in the other process, which the tests are not.
ANSWER = methodcaller("send", "answer")
FORMS = pytest.mark.parametrize("preload", ["", "os:getpid"], ids=["in place", "forked"])
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It is Linux that does it")


class Source:
    """A task that is compiled where it runs."""

    def __init__(self, body):
        self.body = body

    def __reduce__(self):
        return eval, (f"lambda parent, os=__import__('os'): {self.body}",)


OWN_PID = Source("parent.send(os.getpid())")


def first(message):
    return message


@pytest.fixture
def supervise():
    made = []
    yield lambda niceness=0, **options: made.append(Supervisor(niceness, **options)) or made[-1]
    for supervisor in made:
        supervisor.kill()


@FORMS
@pytest.mark.parametrize(("body", "status"), [("os._exit(3)", 3), ("os.kill(os.getpid(), 9)", -9)])
def test_a_death_has_its_status_and_the_next_task_runs(supervise, preload, body, status):
    supervisor = supervise(preload=preload)
    with pytest.raises(ProcessDiedError) as death:
        supervisor.run(Source(body), first)
    assert death.value.status == status
    assert supervisor.run(ANSWER, first) == "answer"


@FORMS
def test_only_a_preloaded_process_forks_for_each_task(supervise, preload):
    supervisor = supervise(preload=preload)
    assert len({supervisor.run(OWN_PID, first) for _ in range(3)}) == (3 if preload else 1)


def test_an_idle_process_ends_and_is_reaped_and_replaced(supervise):
    supervisor = supervise(idle_seconds=0.2)
    idle = supervisor.run(OWN_PID, first)
    eventually(lambda: not psutil.pid_exists(idle))
    assert supervisor.run(OWN_PID, first) != idle


def test_a_process_that_cannot_start_is_reported(supervise):
    with pytest.raises(ProcessDiedError):
        supervise(preload="os:no_such_function").run(ANSWER, first)


@FORMS
def test_an_error_while_watching_kills_the_task_and_what_it_started(supervise, preload):
    family = []

    def give_up(pids):
        if pids:
            family.extend(map(psutil.Process, pids))
            raise TimeoutError

    sleeper = "os.spawnlp(os.P_NOWAIT, 'sleep', 'sleep', '60')"
    task = Source(f"(parent.send([os.getpid(), {sleeper}]), os.wait())")
    with pytest.raises(TimeoutError):
        supervise(preload=preload).run(task, give_up)
    eventually(lambda: not any(map(is_alive, family)), 10)


@on_linux
@FORMS
def test_a_task_in_a_compiled_loop_dies_with_its_parent(preload):
    script = f"""
from tagwright.runtime.supervisor import Supervisor
class Task:
    def __reduce__(self):
        return eval, ("lambda parent: (parent.send(1), sum(range(10**11)))",)
Supervisor(0, preload={preload!r}).run(Task(), lambda begun: begun and print(flush=True))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        family = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert len(family) == (2 if preload else 1)
    eventually(lambda: not any(map(is_alive, family)), 10)


@on_linux
def test_a_task_takes_long_turns_and_is_the_first_to_go_when_memory_runs_out(supervise):
    process = Path("/proc", str(supervise(niceness=4).run(OWN_PID, first)))
    assert (process / "oom_score_adj").read_text().strip() == "1000"
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 12):
        assert re.search(r"se\.slice\s+:\s+100000000\n", (process / "sched").read_text())
