"""What a disk can do, and what a process's files take of it and of the page cache."""

import ctypes
import mmap
import os
import platform
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

PAGE, READS, DEPTH = 4096, 200_000, 256
# io_setup, io_destroy, io_submit and io_getevents, which Python lacks.
_CALLS = {"x86_64": (206, 207, 209, 208), "aarch64": (0, 1, 2, 4)}


def open_files(folder: str) -> tuple[int, int]:
    """Returns the bytes of those in that folder, and how many of them the page cache has."""
    links = Path(f"/proc/{os.getpid()}/fd").iterdir()
    own = [x for x in links if x.exists() and x.readlink().is_relative_to(Path(folder).resolve())]
    report = subprocess.check_output(["fincore", "-bno", "SIZE,RES", *own])
    size, cached = np.array(report.split(), "int64").reshape(-1, 2).sum(0)
    return int(size), int(cached)


def random_reads_a_second(folder: str, size: int) -> float:
    """Reads single pages of a new file of that size, many at once and past the page cache."""
    buffer = mmap.mmap(-1, DEPTH * PAGE)
    buffer.write(os.urandom(len(buffer)))
    with tempfile.NamedTemporaryFile(dir=folder) as file:
        descriptor = os.open(file.name, os.O_RDWR | os.O_DIRECT)
        try:
            written = sum(os.write(descriptor, buffer) for _ in range(0, size, len(buffer)))
            # Each line is an iocb: its file, buffer, size and offset.
            requests = np.zeros((READS, 8), "int64")
            requests[:, 2], requests[:, 4] = descriptor << 32, PAGE
            requests[:, 3] = np.frombuffer(buffer).ctypes.data + np.arange(READS) % DEPTH * PAGE
            requests[:, 5] = np.random.default_rng(0).integers(0, written // PAGE, READS) * PAGE
            return READS / _seconds_for(requests.ctypes.data + 64 * np.arange(READS))
        finally:
            os.close(descriptor)


def _seconds_for(requests: np.typing.NDArray[np.int64]) -> float:
    setup, destroy, submit, collect = _CALLS[platform.machine()]
    syscall = ctypes.CDLL(None, use_errno=True).syscall

    def call(*arguments: int) -> int:
        if (result := int(syscall(*map(ctypes.c_long, arguments)))) < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return result

    queue, events = np.zeros(1, "int64"), np.zeros((DEPTH, 4), "int64")
    call(setup, DEPTH, queue.ctypes.data)
    started, sent, done = time.perf_counter(), 0, 0
    while done < READS:
        sent += call(submit, queue[0], min(READS, done + DEPTH) - sent, requests[sent:].ctypes.data)
        done += call(collect, queue[0], min(sent - done, DEPTH // 4), DEPTH, events.ctypes.data, 0)
    elapsed = time.perf_counter() - started
    call(destroy, queue[0])
    return elapsed
