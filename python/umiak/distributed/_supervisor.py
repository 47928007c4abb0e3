"""Runs one rank for `_launcher`, and names it if it fails: MPI's launcher names only a process.

It ends the rank when the process that started the job is gone, or any between that and the rank.
It is a script, and needs nothing but the standard library.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

_HIDDEN = "UMIAK_HIDDEN_"
_POLL_SECONDS = 0.2
_PR_SET_PDEATHSIG = 1


def parent_of(pid: int) -> int:
    """Returns 0 for a process that has ended."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as stream:
            state, parent = stream.read().rpartition(b")")[2].split()[:2]
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return 0 if state == b"Z" else int(parent)


def descends_from(owner: int) -> bool:
    pid = os.getppid()
    while pid not in (0, owner):
        pid = parent_of(pid)
    return pid == owner


def end_with(owner: int, scratch: str) -> None:
    """Polls, since the kernel's signal comes only from a parent, and when its thread ends."""
    if not descends_from(owner) and parent_of(owner):
        return  # This MPI starts ranks through a daemon.
    while descends_from(owner):
        time.sleep(_POLL_SECONDS)
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
    os.kill(os.getpid(), signal.SIGKILL)


def main() -> None:
    count, gpus, log_dir, owner, scratch, *program = (argument[1:] for argument in sys.argv[1:])
    rank = int(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ["PMI_RANK"])
    for name in [name for name in os.environ if name.startswith(_HIDDEN)]:
        os.environ[name.removeprefix(_HIDDEN)] = os.environ.pop(name)
    os.environ.update(PADDLE_TRAINER_ID=str(rank), PADDLE_TRAINERS_NUM=count)
    if gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus.split(",")[rank]
    log = None
    if log_dir:
        os.makedirs(log_dir, exist_ok=True)
        log = open(os.path.join(log_dir, f"workerlog.{rank}"), "ab", buffering=0)  # noqa: SIM115
        os.environ["PYTHONUNBUFFERED"] = "1"

    # The launcher passes these to the rank's whole process group, and they are for the program.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2:
        signal.signal(number, lambda *_: None)
    output = None if log is None else subprocess.PIPE
    errors = None if log is None else subprocess.STDOUT
    prctl = ctypes.CDLL(None).prctl
    process = subprocess.Popen(
        [sys.executable, *program],
        stdout=output,
        stderr=errors,
        close_fds=False,  # MPI reaches its launcher through an inherited descriptor.
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)),
    )
    threading.Thread(target=end_with, args=(int(owner), scratch), daemon=True).start()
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
