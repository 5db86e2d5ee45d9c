import pytest

from tagwright.service.resources import cgroup_memory_limits, job_memory
from tagwright.settings import Settings


@pytest.mark.parametrize(
    ("membership", "files", "limits"),
    [
        ("0::/", {"memory.max": "512\n"}, [512]),
        ("0::/pod/box", {"pod/box/memory.max": "max\n", "pod/memory.max": "256\n"}, [256]),
        ("3:cpu:/a\n2:memory:/docker/a", {"memory/memory.limit_in_bytes": "128\n"}, [128]),
        ("0::/", {}, []),
    ],
    ids=["version 2", "limit on the parent", "version 1 in a container", "no limit"],
)
def test_a_containers_memory_limit_is_found(tmp_path, membership, files, limits):
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cgroup_memory_limits(tmp_path) == limits


def test_jobs_that_run_at_once_share_the_memory_unless_each_is_given_a_limit():
    assert job_memory(Settings(concurrent_jobs=4)) == job_memory(Settings()) // 4
    assert job_memory(Settings(concurrent_jobs=4, job_memory_bytes=1000)) == 1000


def test_a_system_without_control_groups_has_no_limit(tmp_path):
    assert cgroup_memory_limits(tmp_path) == []
