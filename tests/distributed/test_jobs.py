"""Starting jobs, and ending them when a rank fails."""

import sys
import sysconfig
from pathlib import Path

import pytest

from processes import RUN, python, run

pytestmark = pytest.mark.cpu_only

MPIEXEC = str(Path(sysconfig.get_path("scripts")) / "mpiexec")

FAILING = """
import os, sys, time, paddle, paddle.distributed as dist
if dist.get_rank() == 1 and sys.argv[1] == "early":
    1 / 0
dist.init_parallel_env()
if dist.get_rank() == 1:
    exec(sys.argv[1])
exec(sys.argv[2])
time.sleep(600)
"""


@pytest.mark.parametrize(
    ("failure", "others", "words"),
    [
        ("early", "", "rank 1 exited with status 1"),
        ("1 / 0", "", "rank 1 raised ZeroDivisionError"),
        ("os.kill(os.getpid(), 9)", "dist.barrier()", "rank 1 was killed"),
        ("sys.exit()", "dist.all_reduce(paddle.ones([1]))", "rank 1 exited without taking part"),
        ("sys.exit()", "dist.recv(paddle.ones([1]), 1)", "rank 1 exited without taking part"),
        ("sys.exit()", "dist.send(paddle.ones([1 << 22]), 1)", "rank 1 exited without taking part"),
    ],
)
@pytest.mark.parametrize("ranks", [2, 3])
def test_a_failed_rank_ends_the_job_and_is_named(launch, tmp_path, ranks, failure, others, words):
    (tmp_path / "job.py").write_text(FAILING)
    done = launch(ranks, "job.py", failure, others)
    assert (done.returncode != 0, words in done.stderr) == (True, True), done.stderr


def test_plain_mpiexec_starts_and_ends_a_job(tmp_path):
    (tmp_path / "job.py").write_text(FAILING)
    done = run(MPIEXEC, "-n", "2", sys.executable, *RUN, "job.py", "1 / 0", "pass", cwd=tmp_path)
    assert (done.returncode != 0, "rank 1 raised ZeroDivisionError" in done.stderr) == (True, True)


def test_arguments_reach_each_rank_as_they_are_and_logs_are_kept(launch, tmp_path):
    source = """import os, sys, paddle
print(paddle.distributed.get_rank(), sys.argv[1:], os.environ["CUDA_VISIBLE_DEVICES"])"""
    (tmp_path / "my job.py").write_text(source)
    arguments = [":", "-n", "$HOME; a b", ""]
    done = launch(2, "my job.py", *arguments, options=["--log_dir", "logs", "--gpus", "5,3"])
    assert done.stdout == f"0 {arguments} 5\n"
    assert (tmp_path / "logs/workerlog.1").read_text() == f"1 {arguments} 3\n"


def test_spawn_calls_a_function_of_the_main_module(tmp_path):
    (tmp_path / "job.py").write_text("""
import paddle, paddle.distributed as dist

def work(start):
    dist.init_parallel_env()
    x = paddle.to_tensor(start // (dist.get_rank() + start - 1))
    dist.all_reduce(x)
    if dist.get_rank() == 0:
        print(int(x), flush=True)

if __name__ == "__main__":
    dist.spawn(work, args=(2,), nprocs=2)
    dist.spawn(work, args=(0,), nprocs=2)
""")
    done = python(*RUN, "job.py", cwd=tmp_path)
    assert done.stdout.startswith("3\n")
    assert "rank 1 raised ZeroDivisionError" in done.stderr
    assert "spawn: a rank failed" in done.stderr
