"""The default number of threads, under cgroups that are mocked as files."""

import pytest

from tests.processes import output, python
from umiak._runtime.cpu_quota import cpu_quota

pytestmark = pytest.mark.cpu_only


def mock_process(folder, version, quotas, path="/pod/app", root="/"):
    """Returns a stand-in for /proc/self. `quotas` are in cores, by folder below the mount."""
    mount = folder / "my cgroups"
    for name, cores in quotas.items():
        (group := mount / name).mkdir(parents=True, exist_ok=True)
        quota = cores and int(cores * 50_000)
        if version == 2:
            (group / "cpu.max").write_text(f"{quota or 'max'} 50000\n")
        else:
            (group / "cpu.cfs_quota_us").write_text(f"{quota or -1}\n")
            (group / "cpu.cfs_period_us").write_text("50000\n")
    source = "cgroup2 cgroup2 rw" if version == 2 else "cgroup cgroup rw,cpu,cpuacct"
    point = str(mount).replace(" ", r"\040")
    (folder / "mountinfo").write_text(
        "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
        f"2 1 0:2 / {folder}/sets rw - cgroup cgroup rw,cpuset\n"
        f"3 1 0:3 {root} {point} rw shared:9 - {source}\n"
    )
    groups = f"0::{path}\n" if version == 2 else f"3:cpu,cpuacct:{path}\n2:cpuset:/other\n0::/\n"
    (folder / "cgroup").write_text(groups)
    return str(folder)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("quotas", "place", "cores"),
    [
        ({"pod/app": 4}, {}, 4),
        ({"pod/app": 2.5}, {}, 3),
        ({"pod/app": 0.1}, {}, 1),
        ({"pod/app": None, "pod/other": 1}, {}, None),
        ({"pod": 2, "pod/app": 8}, {}, 2),
        ({"": 6, "pod": None, "pod/app": 3}, {}, 3),
        ({"": 5}, {"path": "/"}, 5),
        ({"": 5, "app": 2}, {"root": "/pod"}, 2),
        ({"": 5, "pod/app": 1}, {"root": "/pod/app"}, 5),
        ({"a:b": 2}, {"path": "/a:b"}, 2),
    ],
)
def test_the_tightest_quota_above_the_process_counts(tmp_path, version, quotas, place, cores):
    assert cpu_quota(mock_process(tmp_path, version, quotas, **place)) == cores


def test_without_cgroups_there_is_no_quota(tmp_path):
    assert cpu_quota(str(tmp_path)) is None


ON_64_CORES = """
import builtins, os, sys
own = open
def mocked(path, *rest, **options):
    if path in ("/proc/self/cgroup", "/proc/self/mountinfo"):
        path = path.replace("/proc/self", sys.argv[1])
    return own(path, *rest, **options)
builtins.open, os.sched_getaffinity = mocked, lambda _: set(range(64))
if not os.environ["OMP_NUM_THREADS"]:
    del os.environ["OMP_NUM_THREADS"]
import umiak
"""


@pytest.mark.parametrize(("setting", "threads"), [("", 1), ("3", 3)])
def test_the_quota_bounds_the_default_threads(tmp_path, setting, threads):
    source = ON_64_CORES + "print(umiak.get_num_threads())"
    process = mock_process(tmp_path, 2, {"pod": 1})
    assert output(python("-c", source, process, OMP_NUM_THREADS=setting)) == f"{threads}\n"


def test_ranks_share_the_quota(tmp_path):
    pytest.importorskip("mpi4py")
    source = ON_64_CORES + "umiak.distributed.spawn(exec, [sys.argv[2]], nprocs=2)"
    rank = "import os, umiak; os.write(1, b'%d ' % umiak.get_num_threads())"
    process = mock_process(tmp_path, 1, {"pod": 7})
    assert output(python("-c", source, process, rank, OMP_NUM_THREADS="")) == "3 3 "
