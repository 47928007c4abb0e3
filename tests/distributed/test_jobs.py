"""Starting jobs, and ending them when a rank fails."""

import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.processes import RUN, python, run, survivors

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


LAUNCH = (*RUN, "-m", "paddle.distributed.launch", "--nproc_per_node", "2")

WAITING = """
import os, signal, sys, time, paddle.distributed as dist

def save(*_):
    time.sleep(0.5)
    open(f"saved {dist.get_rank()}", "w").close()
    os._exit(0)

def work():
    signal.signal(signal.SIGTERM, save)
    os.write(1, b"%d %d\\n" % (os.getpid(), os.getppid()))
    for _ in range(6000):  # Python sleeps through a signal that comes just before it.
        time.sleep(0.1)

if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, lambda *_: sys.exit())
    dist._spawn._GRACE_SECONDS = 0
    dist.spawn(work, nprocs=2) if sys.argv[1:] else work()
"""


def signalled(folder, arguments, number, to_supervisor=False):
    """Starts a job, sends a signal, and returns the ranks and supervisors that stay."""
    (folder / "job.py").write_text(WAITING)
    options = {"cwd": folder, "env": {**os.environ, "TMPDIR": str(folder)}}
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, **options) as job:
        pids = [int(pid) for _ in range(2) for pid in job.stdout.readline().split()]
        os.kill(pids[1] if to_supervisor else job.pid, number)
        assert len(pids) == 4
        return survivors([*pids, job.pid])


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGUSR1], ids=["killed", "interrupted"])
def test_spawned_ranks_end_with_their_parent(tmp_path, number):
    assert signalled(tmp_path, [*RUN, "job.py", "spawn"], number) == []
    assert list(tmp_path.glob("umiak-*")) == []


@pytest.mark.parametrize("to_supervisor", [False, True])
def test_launched_ranks_end_with_a_process_above_them(tmp_path, to_supervisor):
    assert signalled(tmp_path, [*LAUNCH, "job.py"], signal.SIGKILL, to_supervisor) == []


def test_ranks_may_save_when_the_launcher_is_told_to_end(tmp_path):
    assert signalled(tmp_path, [*LAUNCH, "job.py"], signal.SIGTERM) == []
    assert sorted(path.name for path in tmp_path.glob("saved*")) == ["saved 0", "saved 1"]


PREEMPTED = """
import os, signal, sys, time, paddle.distributed as dist

def save(*_):
    with open(f"saved {dist.get_rank()}", "a") as file:
        time.sleep(3 if dist.get_rank() == 0 else 0)
        file.write("once")
    os._exit(143)

def work():
    dist.init_parallel_env()
    signal.signal(signal.SIGTERM, save)
    os.write(1, b"%d\\n" % os.getpid())
    for _ in range(6000):
        time.sleep(0.1)

if __name__ == "__main__":
    dist._spawn._GRACE_SECONDS = 0
    exec(sys.argv[1])
"""
JOINED = "dist.spawn(work, nprocs=2)"


@pytest.mark.parametrize(
    ("launcher", "main", "send", "is_last"),
    [
        (RUN, JOINED, os.killpg, True),
        (RUN, JOINED, os.kill, True),
        (RUN, f"signal.signal(signal.SIGTERM, lambda *_: sys.exit(1)); {JOINED}", os.killpg, True),
        (RUN, "dist.spawn(work, nprocs=2, join=False); time.sleep(600)", os.killpg, False),
        (LAUNCH, "work()", os.killpg, True),
    ],
    ids=["group", "parent alone", "parent's handler", "not joined", "launch"],
)
def test_each_rank_finishes_its_handler_of_sigterm(tmp_path, launcher, main, send, is_last):
    (tmp_path / "job.py").write_text(PREEMPTED)
    options = {"cwd": tmp_path, "env": {**os.environ, "TMPDIR": str(tmp_path)}}
    command = [sys.executable, *launcher, "job.py", main]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, start_new_session=True, **options
    ) as job:
        ranks = [int(job.stdout.readline()) for _ in range(2)]
        send(job.pid, signal.SIGTERM)
        assert survivors([job.pid] if is_last else ranks) == []
        saved = [(tmp_path / f"saved {rank}").read_text() for rank in range(2)]
        assert survivors(ranks) == []
    assert (saved, job.returncode != 0) == (["once", "once"], True)
    assert list(tmp_path.glob("umiak-*")) == []


def test_ranks_that_are_not_joined_outlive_their_thread_and_are_waited_for(tmp_path):
    source = """
import threading, paddle.distributed as dist
work = "import os, time; time.sleep(0.5); os.write(1, b'done ')"
threading.Thread(target=lambda: dist.spawn(exec, [work], nprocs=2, join=False)).start()
"""
    assert python(*RUN, "-c", source).stdout == "done done "


@pytest.mark.parametrize(
    "variables",
    [
        "SLURM_JOBID=1 SLURM_NODELIST=localhost SLURM_NNODES=1 SLURM_TASKS_PER_NODE=1 "
        "HYDRA_BOOTSTRAP=slurm HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher",
        "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 SLURM_LOCALID=0 PMI_RANK=0 PMI_SIZE=1 PMI_FD=99",
        "PBS_JOBID=1 PBS_ENVIRONMENT=PBS_BATCH PBS_NODEFILE=hosts",
        "LSB_JOBID=1 LSB_MCPU_HOSTS=localhost LSF_BINDIR=. LSF_ENVDIR=.",
        "SGE_ROOT=. ARC=lx JOB_ID=1 PE_HOSTFILE=hosts",
    ],
    ids=["sbatch", "srun", "PBS", "LSF", "Grid Engine"],
)
def test_a_launch_in_a_schedulers_job_stays_here_and_passes_its_variables(tmp_path, variables):
    given = dict(pair.split("=") for pair in variables.split())
    name = next(iter(given))
    (tmp_path / "job.py").write_text(f"""
import os, paddle.distributed as dist
from umiak._collective.job import seat
dist.all_gather_object(found := [], (seat().local_rank, os.environ["{name}"]))
if dist.get_rank() == 0:
    print(found)
""")
    done = python(*LAUNCH, "job.py", cwd=tmp_path, **given)
    assert done.stdout == f"{[(0, given[name]), (1, given[name])]}\n", done.stderr
