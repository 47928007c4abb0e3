"""Running a function on several ranks of this host."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import process
from multiprocessing import spawn as preparation
from pathlib import Path
from typing import Any

from umiak import _core
from umiak._collective.job import seat
from umiak.distributed._launcher import gpu_list, job_command
from umiak.distributed._supervisor import AWAITED, FORWARDING_SECONDS, TOLD

# How long ranks have to end by themselves, as after Ctrl-C, once `spawn` is interrupted.
_GRACE_SECONDS = 5


class _Terminated(BaseException):
    """SIGTERM has come."""


class Job:
    """The ranks that `spawn` started. This process waits for them as it exits, and they end if it
    is killed."""

    def __init__(self, call: bytes, count: int, gpus: list[str]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="umiak-")
        path = os.path.join(self._folder.name, "call")
        with open(path, "wb") as stream:
            stream.write(call)
        source = "from umiak.distributed._spawn import serve; serve()"
        command, environment = job_command(
            count, ["-c", source, path], gpus, scratch=self._folder.name
        )
        self._process = subprocess.Popen(command, env=environment)
        atexit.register(self.join)

    def join(self, timeout: float | None = None) -> bool:
        """Returns whether they have ended within `timeout` seconds. Raises if one failed."""
        try:
            with self._outliving_sigterm():
                status = self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            return False
        self._forget()
        if status:
            raise RuntimeError("spawn: a rank failed; its error is printed above")
        return True

    @contextmanager
    def _outliving_sigterm(self) -> Iterator[None]:
        """Puts off this process's death by SIGTERM until the ranks have handled that signal."""
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
            yield
            return

        def interrupt(*_: object) -> None:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            raise _Terminated

        try:
            signal.signal(signal.SIGTERM, interrupt)
            yield
        except _Terminated:
            # One that was sent to the process group reaches them anyway, and must not come twice.
            if not self._is_told_within(FORWARDING_SECONDS):
                self._process.terminate()
            self._process.wait()
            self._forget()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
            sys.exit(128 + signal.SIGTERM)  # The first process of a container does not die of it.
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def _is_told_within(self, seconds: float) -> bool:
        """Returns whether SIGTERM has reached the ranks by then, unless they end sooner."""
        with suppress(FileNotFoundError):
            Path(self._folder.name, AWAITED).touch()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return Path(self._folder.name, TOLD).exists()

    def _stop(self) -> None:
        try:
            if self._is_told_within(max(_GRACE_SECONDS, FORWARDING_SECONDS)):
                self._process.wait()
        finally:
            self._process.kill()
            self._process.wait()
            self._forget()

    def _forget(self) -> None:
        atexit.unregister(self.join)
        self._folder.cleanup()


def spawn(
    func: Callable[..., Any],
    args: Iterable[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    *,
    gpus: str | None = None,
    backend: str = "auto",
    start_method: str = "spawn",
) -> Job:
    """Calls `func(*args)` in `nprocs` new processes; by default one for each GPU, or else one.

    They import the main module, so that must keep its work under `if __name__ == "__main__"`.
    Whichever `backend` is named, a tensor's place chooses between MPI and NCCL.
    """
    if daemon or start_method != "spawn" or backend not in ("auto", "gloo", "nccl"):
        raise NotImplementedError("spawn: umiak starts ordinary new processes, for MPI and NCCL")
    if getattr(process.current_process(), "_inheriting", False) or seat().size > 1:
        raise RuntimeError(
            'spawn: a rank cannot start a job; call it under `if __name__ == "__main__"`'
        )
    chosen = gpu_list(gpus)
    count = (len(chosen) or _core.gpu_count() or 1) if nprocs == -1 else nprocs
    setup = preparation.get_preparation_data("rank")
    del setup["authkey"], setup["start_method"]
    job = Job(pickle.dumps(setup) + pickle.dumps((func, tuple(args))), count, chosen)
    if join:
        try:
            job.join()
        except BaseException:
            job._stop()
            raise
    return job


def serve() -> None:
    """Makes the call that `spawn` stored."""
    with open(sys.argv[1], "rb") as stream:
        vars(process.current_process())["_inheriting"] = True
        preparation.prepare(pickle.load(stream))
        function, arguments = pickle.load(stream)
        del vars(process.current_process())["_inheriting"]
    function(*arguments)
