"""Runs one rank for `_launcher`, and names it if it fails: MPI's launcher names only a process.

It ends the rank when the process that started the job is gone, or any between that and the rank.
After SIGTERM, it gives the ranks time to finish their handlers, as when they save on pre-emption.
It is a script, and needs nothing but the standard library.
"""

import ctypes
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

# Files in `spawn`'s scratch folder. SIGTERM has reached a rank; the owner has outlived that signal.
TOLD, AWAITED = "told", "awaited"
# A signal passes from the launcher to the ranks within this.
FORWARDING_SECONDS = 1
# How long a rank that got SIGTERM may outlive its owner, or another rank.
_SAVING_SECONDS = 600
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


def end_with(owner: int, scratch: str, told: threading.Event) -> None:
    """Polls, since the kernel's signal comes only from a parent, and when its thread ends."""
    if not descends_from(owner) and parent_of(owner):
        return  # This MPI starts ranks through a daemon.
    launcher = os.getppid()
    while launcher and parent_of(launcher) not in (0, owner):
        launcher = parent_of(launcher)
    while descends_from(owner):
        time.sleep(_POLL_SECONDS)
    # An owner that does not await its ranks dies of the signal that is still on its way to them.
    is_awaited = os.path.exists(os.path.join(scratch, AWAITED))
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
        if not is_awaited and descends_from(launcher) and told.wait(FORWARDING_SECONDS):
            deadline = time.monotonic() + _SAVING_SECONDS
            while descends_from(launcher) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
    os.kill(os.getpid(), signal.SIGKILL)


def await_siblings(lock: int) -> None:
    """Returns once no other supervisor holds the lock, which each shares while its rank lives."""
    fcntl.flock(lock, fcntl.LOCK_UN)
    deadline = time.monotonic() + _SAVING_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return fcntl.flock(lock, fcntl.LOCK_UN)
        time.sleep(_POLL_SECONDS)


def main() -> None:
    count, gpus, log_dir, owner, scratch, *program = (argument[1:] for argument in sys.argv[1:])
    rank = int(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ["PMI_RANK"])
    for name in [name for name in os.environ if name.startswith(_HIDDEN)]:
        os.environ[name.removeprefix(_HIDDEN)] = os.environ.pop(name)
    os.environ.update(PADDLE_TRAINER_ID=str(rank), PADDLE_TRAINERS_NUM=count)
    os.environ["PADDLE_RANK_IN_NODE"] = os.environ["PADDLE_LOCAL_RANK"] = str(rank)
    if gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus.split(",")[rank]
    log = None
    if log_dir:
        os.makedirs(log_dir, exist_ok=True)
        log = open(os.path.join(log_dir, f"workerlog.{rank}"), "ab", buffering=0)  # noqa: SIM115
        os.environ["PYTHONUNBUFFERED"] = "1"

    # The launcher passes these to the rank's whole process group, and they are for the program.
    for number in signal.SIGINT, signal.SIGUSR1, signal.SIGUSR2:
        signal.signal(number, lambda *_: None)
    told = threading.Event()

    def note_termination(*_: object) -> None:
        told.set()
        if scratch:
            with suppress(OSError):
                open(os.path.join(scratch, TOLD), "w").close()

    signal.signal(signal.SIGTERM, note_termination)
    # All supervisors have one parent, and its folder lasts as long as they need a lock.
    siblings = os.open(f"/proc/{os.getppid()}", os.O_RDONLY)
    fcntl.flock(siblings, fcntl.LOCK_SH)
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
    threading.Thread(target=end_with, args=(int(owner), scratch, told), daemon=True).start()
    if log is not None and process.stdout is not None:
        for line in process.stdout:
            log.write(line)
            if rank == 0 or line.startswith(b"umiak: rank"):
                os.write(1 if rank == 0 else 2, line)
    status = process.wait()
    if told.is_set():
        await_siblings(siblings)  # The launcher may kill all ranks once one supervisor has ended.
    if status:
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
