"""Starting jobs, and ending them when a rank fails."""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.cpu_only

EXAMPLES = Path(__file__).parents[2] / "examples"
UMIAK = [sys.executable, "-m", "umiak", "run"]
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


def run(command, folder):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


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
    done = run([MPIEXEC, "-n", "2", *UMIAK, "job.py", "1 / 0", "pass"], tmp_path)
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
    done = run([*UMIAK, "job.py"], tmp_path)
    assert done.stdout.startswith("3\n")
    assert "rank 1 raised ZeroDivisionError" in done.stderr
    assert "spawn: a rank failed" in done.stderr


def figures(done):
    assert done.returncode == 0, done.stderr
    return np.array([float(number) for number in re.findall(r"\d+\.\d+", done.stdout)])


@pytest.mark.parametrize(
    ("example", "gain"), [("click_through.py", 0.8), ("mixture_of_experts.py", 0.2)]
)
def test_an_example_learns_alike_on_one_rank_and_on_several(launch, tmp_path, example, gain):
    alone = figures(run([*UMIAK, EXAMPLES / example], tmp_path))
    assert alone[-1] < gain * alone[0]
    np.testing.assert_allclose(figures(launch(2, EXAMPLES / example)), alone, 0.03)


def test_the_click_model_reads_files_as_people_save_them(launch, tmp_path):
    lines = [
        "\t".join([str(i % 2), "-1", *[""] * 12, f"{i % 3:08x}", *[""] * 25]) for i in range(9)
    ]
    (tmp_path / "clean.txt").write_text("\n".join(lines))
    (tmp_path / "día 1.txt").write_bytes("\r\n\r\n".join([*lines, ""]).encode("utf-8-sig"))
    (tmp_path / "bad.txt").write_text(f"{lines[0]}\n1\t2\n")
    script = [EXAMPLES / "click_through.py", "--batch", "4"]
    clean = run([*UMIAK, *script, "clean.txt", "--checkpoint", "model"], tmp_path)
    assert clean.stdout.endswith("28 ids\n")
    np.testing.assert_allclose(figures(launch(3, *script, "día 1.txt")), figures(clean), 1e-3)
    assert figures(launch(2, *script, "clean.txt", "--checkpoint", "model")) != figures(clean)
    assert "bad.txt:2: needs 40 fields" in run([*UMIAK, *script, "bad.txt"], tmp_path).stderr
