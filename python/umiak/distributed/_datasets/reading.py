"""Reading slot files through their commands, on threads that keep ahead of the program."""

import codecs
import os
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, TypeVar

from umiak._core import SlotFormat, SlotParser

T = TypeVar("T")

_PIECE_BYTES = 1 << 20
_REMOTE = ("hdfs:", "afs:")
# A stage that ends so was cut off on purpose by a later one, such as `head`.
_CUT_OFF = 128 + signal.SIGPIPE


class Reading:
    """One pass over files. `close` ends its commands and threads, from any thread."""

    def __init__(
        self, files: list[str], slots: SlotFormat, pipe_command: str, download_cmd: str
    ) -> None:
        for path in files:
            if not path.startswith(_REMOTE):
                os.stat(path)  # A missing file must not wait for hours of training.
            elif download_cmd == "cat":
                raise NotImplementedError(
                    f"dataset: umiak has no client for {path}; set download_cmd to a command that "
                    "prints the file, such as 'hadoop fs -cat'"
                )
        self.files, self._slots = files, slots
        self._pipe_command, self._download_cmd = pipe_command, download_cmd
        self._commands: set[subprocess.Popen[bytes]] = set()
        self._lock, self._is_closed = threading.Lock(), False

    def close(self) -> None:
        """Makes those who are reading raise."""
        with self._lock:
            self._is_closed = True
            for command in self._commands:
                _kill(command)

    def blocks(self, files: Iterable[str]) -> Generator[list[bytes], None, None]:
        """Yields the samples of the files, some at a time."""
        for path in files:
            parser, stages = SlotParser(self._slots), self._stages(path)
            source = f"the output of {' | '.join(stages)!r} for {path}" if stages else path
            try:
                with self._opened(path, stages) as stream:
                    while piece := stream.read(_PIECE_BYTES):
                        self._require_open()
                        yield parser.parse(piece)
                # A command that fails may leave half a line, so its failure is told first.
                yield parser.parse(b"")
            except ValueError as error:
                raise ValueError(f"dataset: {source}, {error}") from None

    def ahead(self, lanes: list[Generator[T, None, None]]) -> Generator[T, None, None]:
        """Yields an item of each lane in turn, while a thread for each makes its next one."""
        pool = ThreadPoolExecutor(max(len(lanes), 1), "umiak-dataset")
        try:
            pending = deque((lane, pool.submit(next, lane, None)) for lane in lanes)
            while pending:
                lane, future = pending.popleft()
                if (item := future.result()) is not None:
                    pending.append((lane, pool.submit(next, lane, None)))
                    yield item
        except BaseException:
            self.close()
            raise
        finally:
            pool.shutdown()
            for lane in lanes:
                lane.close()

    def _require_open(self) -> None:
        if self._is_closed:
            raise Abandoned

    def _stages(self, path: str) -> list[str]:
        stages = [f'{self._download_cmd} "$1"'] * path.startswith(_REMOTE)
        stages += ["gzip -dc"] * path.endswith(".gz")
        return stages + [self._pipe_command] * (self._pipe_command.strip() not in ("", "cat"))

    @contextmanager
    def _opened(self, path: str, stages: list[str]) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            file = stack.enter_context(open(os.devnull if path.startswith(_REMOTE) else path, "rb"))
            if not stages:
                yield file
                return
            if file.seekable() and os.pread(file.fileno(), 3, 0) == codecs.BOM_UTF8:
                os.lseek(file.fileno(), 3, os.SEEK_SET)
            # The file's name is an argument, and never a part of the script.
            script = " | ".join(f"{{ {stage}\n}}" for stage in stages)
            with self._lock:
                self._require_open()
                command = subprocess.Popen(
                    ["bash", "-o", "pipefail", "-c", script, "pipe_command", path],
                    stdin=file,
                    stdout=subprocess.PIPE,
                    start_new_session=True,
                )
                self._commands.add(stack.enter_context(command))
            stack.callback(self._forget, command)
            assert command.stdout is not None
            yield command.stdout
            status = command.wait()
            self._require_open()
            if status not in (0, _CUT_OFF):
                raise RuntimeError(
                    f"dataset: {' | '.join(stages)!r} failed with status {status} on {path}"
                )

    def _forget(self, command: subprocess.Popen[bytes]) -> None:
        with self._lock:
            self._commands.remove(command)
            _kill(command)


class Abandoned(Exception):
    """The pass was closed before this file's end."""


def _kill(command: subprocess.Popen[bytes]) -> None:
    if command.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(command.pid, signal.SIGKILL)
