"""The processes that make a DataLoader's batches.

Each has a pipe of its own and shares no lock, so any of them can be killed at any moment. Tasks go
round in turn and are answered in order, which keeps the batches in order without a buffer.

A dataset may start processes that keep a worker's end of its pipe open. So no wait here counts on
a pipe to close: each asks from time to time whether the workers live.
"""

import ctypes
import multiprocessing
import os
import pickle
import random
import signal
import socket
import threading
import time
import traceback
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Any, NoReturn

import numpy as np

from umiak._core import ops
from umiak._graph.mode import disable_static
from umiak.io._batches import End, Source

_PARENT_POLL_SECONDS = 0.5
_WORKER_POLL_SECONDS = 0.05
_EXIT_GRACE_SECONDS = 2.0
_LENGTH_BYTES = 8
_PR_SET_PDEATHSIG = 1


@dataclass
class WorkerInfo:
    """Which worker this process is, and its own copy of the dataset."""

    id: int
    num_workers: int
    dataset: Any
    seed: int


_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """Returns the description of this DataLoader worker, or None in any other process."""
    return _info


class Workers:
    """Forked workers, which live until this is closed or dropped."""

    def __init__(self, source: Source, count: int, init: Callable[[int], None] | None) -> None:
        self._processes: list[BaseProcess] = []
        self._pipes: list[socket.socket] = []
        self.owner = os.getpid()
        self.kill = weakref.finalize(self, _kill, self.owner, self._processes, self._pipes)
        context = multiprocessing.get_context("fork")
        seed = int(np.random.randint(2**63 - 1))
        from_main_thread = threading.current_thread() is threading.main_thread()
        for number in range(count):
            ours, theirs = socket.socketpair()
            ours.settimeout(_WORKER_POLL_SECONDS)
            theirs.settimeout(None)
            self._pipes.append(ours)
            info = WorkerInfo(number, count, source.dataset, seed + number)
            arguments = theirs, source, info, init, self.owner, from_main_thread
            process = context.Process(target=_serve, args=arguments, daemon=True)
            with theirs:
                process.start()
            self._processes.append(process)

    def epoch(self, tasks: Iterator[Any], prefetch: int, timeout: float) -> Iterator[Any]:
        """Yields the batch for each task. A worker whose stream has ended gets no more tasks."""
        turns: deque[int] = deque()

        def assign(worker: int, is_first: bool) -> None:
            for task in islice(tasks, 1):
                self._send(worker, (is_first, task), timeout)
                turns.append(worker)

        for lap in range(prefetch):
            for worker in range(len(self._pipes)):
                assign(worker, lap == 0)
        while turns:
            require_owner("DataLoader", self.owner)
            worker = turns.popleft()
            if (batch := self._receive(worker, timeout)) is not End:
                assign(worker, False)
                yield batch

    def close(self) -> None:
        """Lets idle workers leave in good order, flushing what they printed."""
        for pipe in self._pipes:
            with suppress(OSError):
                pipe.send(pickle.dumps(None))
        deadline = time.monotonic() + _EXIT_GRACE_SECONDS
        for process in self._processes:
            _join(process, deadline)
        self.kill()

    def _send(self, worker: int, message: Any, timeout: float) -> None:
        with suppress(ConnectionError):  # Its turn will tell how it died.
            self._transfer(worker, self._pipes[worker].send, pickle.dumps(message), timeout)

    def _receive(self, worker: int, timeout: float) -> Any:
        read, length = self._pipes[worker].recv_into, bytearray(_LENGTH_BYTES)
        try:
            self._transfer(worker, read, length, timeout)
            self._transfer(worker, read, reply := bytearray(int.from_bytes(length, "big")), timeout)
        except ConnectionError:
            self._report_death(worker)
        batch, error, trace = pickle.loads(reply)
        if error is not None:
            raise error from RuntimeError(f"in DataLoader worker {worker}:\n{trace}")
        return batch

    def _transfer(
        self, worker: int, move: Callable[[memoryview], int], data: Any, timeout: float
    ) -> None:
        """Sends or receives all of `data`."""
        rest, started = memoryview(data), time.monotonic()
        while rest:
            try:
                count = move(rest)
            except TimeoutError as error:
                if error.args != ("timed out",):  # A signal's handler raised it.
                    raise
            else:
                if not count:
                    raise ConnectionError
                rest = rest[count:]
                continue
            for number, process in enumerate(self._processes):
                if not process.is_alive():
                    self._report_death(number)
            if 0 < timeout < time.monotonic() - started:
                raise TimeoutError(
                    f"DataLoader: worker {worker} gave no batch in {timeout} seconds"
                )

    def _report_death(self, worker: int) -> NoReturn:
        process = self._processes[worker]
        _join(process, time.monotonic() + _EXIT_GRACE_SECONDS)
        code = process.exitcode or 0
        cause = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit status {code}"
        raise RuntimeError(f"DataLoader: worker {worker} ended with {cause}") from None


def require_owner(caller: str, owner: int) -> None:
    """Raises in a fork of the process that started a loop's workers or threads."""
    if os.getpid() != owner:
        raise RuntimeError(
            f"{caller}: a forked process cannot go on with its parent's loop; begin a new one"
        )


def _join(process: BaseProcess, deadline: float) -> None:
    while process.is_alive() and time.monotonic() < deadline:
        process.join(_WORKER_POLL_SECONDS)


def _kill(owner: int, processes: list[BaseProcess], pipes: list[socket.socket]) -> None:
    if os.getpid() != owner:  # A fork's copy of the workers was dropped.
        return
    for process in processes:
        process.kill()
    for process in processes:
        process.join()
    for pipe in pipes:
        pipe.close()


def _serve(
    pipe: socket.socket,
    source: Source,
    info: WorkerInfo,
    init: Callable[[int], None] | None,
    parent: int,
    from_main_thread: bool,
) -> None:
    global _info
    _info = info
    # The kernel ends even a worker that never lets go of the GIL, but when the forking thread ends.
    if from_main_thread:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main process to handle.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Its handler might write a checkpoint.
    disable_static("cpu")  # A forked process cannot use its parent's GPU.
    # NumPy and `random` are both Mersenne Twisters, and would draw alike from one seed.
    words = np.random.SeedSequence(info.seed).generate_state(8)
    np.random.seed(words[:4])
    random.seed(words[4:6].tobytes())
    ops.seed(int(words[6:].view("int64")[0]))

    # A thread sends, so that a full pipe stops neither the next batch nor the reading of tasks.
    replies: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_send_replies, args=(replies, pipe), daemon=True).start()
    threading.Thread(target=_exit_when_orphaned, args=(parent,), daemon=True).start()
    messages = pipe.makefile("rb")
    while (message := pickle.load(messages)) is not None:
        is_first, task = message
        try:
            if init is not None:
                init(info.id)
                init = None
            if is_first:
                fetch = source.epoch()
            replies.put(pickle.dumps((fetch(task), None, ""), pickle.HIGHEST_PROTOCOL))
        except Exception as error:
            replies.put(pickle.dumps((None, _portable(error), traceback.format_exc())))
        except BaseException as error:
            # Leaving would wait for any threads that the dataset has started.
            fault = RuntimeError(f"DataLoader: worker {info.id} was stopped by {error!r}")
            replies.put(pickle.dumps((None, fault, traceback.format_exc())))


def _portable(error: Exception) -> Exception:
    """Returns the error, or if it would not survive pickling, one that quotes it."""
    with suppress(Exception):
        pickle.loads(pickle.dumps(error))
        return error
    return RuntimeError(f"{type(error).__name__}: {error}")


def _send_replies(replies: SimpleQueue[bytes], pipe: socket.socket) -> None:
    with suppress(ConnectionError):
        while True:
            reply = replies.get()
            pipe.sendall(len(reply).to_bytes(_LENGTH_BYTES, "big"))
            pipe.sendall(reply)


def _exit_when_orphaned(parent: int) -> None:
    # Forks hold copies of the parent's end of the pipe, so its death does not close that.
    while os.getppid() == parent:
        time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)
