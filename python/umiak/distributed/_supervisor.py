"""Runs one rank for `_launcher`, and names it if it fails: MPI's launcher names only a process.

It is a script, and needs nothing but the standard library.
"""

import os
import signal
import subprocess
import sys
import time


def main() -> None:
    count, gpus, log_dir, *program = (argument[1:] for argument in sys.argv[1:])
    rank = int(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ["PMI_RANK"])
    os.environ.update(PADDLE_TRAINER_ID=str(rank), PADDLE_TRAINERS_NUM=count)
    os.environ.setdefault(
        "OMP_NUM_THREADS", str(max(len(os.sched_getaffinity(0)) // int(count), 1))
    )
    if gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus.split(",")[rank]
    log = None
    if log_dir:
        os.makedirs(log_dir, exist_ok=True)
        log = open(os.path.join(log_dir, f"workerlog.{rank}"), "ab", buffering=0)  # noqa: SIM115
        os.environ["PYTHONUNBUFFERED"] = "1"

    # Ctrl-C is for the program. MPI reaches its launcher through an inherited descriptor.
    signal.signal(signal.SIGINT, lambda *_: None)
    output = None if log is None else subprocess.PIPE
    errors = None if log is None else subprocess.STDOUT
    process = subprocess.Popen(
        [sys.executable, *program], stdout=output, stderr=errors, close_fds=False
    )
    if log is not None and process.stdout is not None:
        for line in process.stdout:
            log.write(line)
            if rank == 0 or line.startswith(b"umiak: rank"):
                os.write(1 if rank == 0 else 2, line)
    if status := process.wait():
        fate = (
            f"was killed by {signal.strsignal(-status)} ({-status})"
            if status < 0
            else f"exited with status {status}"
        )
        print(f"umiak: rank {rank} {fate}", file=sys.stderr, flush=True)
        time.sleep(0.1)  # The launcher drops output that it has not forwarded by the end.
        # Only a death by signal makes it end ranks that have yet to join the job.
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
