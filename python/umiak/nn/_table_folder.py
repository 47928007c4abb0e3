"""A folder of tables' files, which several ranks add to as one change.

A file is named for its version and its shard, and never changes. It counts only once rank 0 has
committed something that leads to it, so a save that breaks off leaves the one before it whole.
Rank 0 holds the folder's lock for all, so that no save removes files that another is using.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from umiak import _core
from umiak._collective.channel import Channel
from umiak._files import whole_file

# A longer run of deltas would slow loads and lookups down, so the next save is whole.
MOST_VERSIONS = 32

# By the name of a file, what writes it. Those that other ranks write have None.
Files: TypeAlias = Mapping[str, whole_file.Writer | None]

_FILE = re.compile(r"([0-9a-f]{16})-\d+\.(?:pdrows|pdshard)")


def new_stamp() -> str:
    """Returns the name of a new version."""
    return os.urandom(8).hex()


def shard_files(stamp: str, shard: list[int], write: whole_file.Writer) -> Files:
    """Returns the files of a version, of which this rank writes its shard's."""
    rank, count = shard
    return {f"{stamp}-{x}.pdrows": write if x == rank else None for x in range(count)}


@dataclass
class Folder:
    """All ranks of the channel call the same methods. What one of them raises, all do."""

    caller: str
    path: str
    channel: Channel | None

    @property
    def leads(self) -> bool:
        """Whether this is rank 0."""
        return self.channel is None or self.channel.rank == 0

    def gathered(self, value: Any) -> list[Any]:
        """Returns each rank's value."""
        if self.channel is None:
            return [value]
        self.channel.agree(self.caller)
        return list(self.channel.objects(value))

    def everywhere(self, work: Callable[[], Any]) -> Any:
        """Returns `work()`."""
        if self.channel is None:
            return work()
        try:
            result, failure = work(), None
        except Exception as error:
            result, failure = None, error
        faults = self.gathered(failure and f"{type(failure).__name__}: {failure}")
        if failure is not None:
            raise failure
        for rank, fault in zip(self.channel.ranks, faults, strict=True):
            if fault:
                raise RuntimeError(f"{self.caller}: rank {rank} raised {fault}")
        return result

    def by_leader(self, work: Callable[[], Any]) -> Any:
        """Returns `work()` on rank 0, and None on the others."""
        return self.everywhere(work if self.leads else lambda: None)

    @contextmanager
    def locked(self, *, shared: bool = False) -> Iterator[None]:
        """Keeps others out. Unless they may share it, the folder is made if it is missing."""

        def lock() -> None:
            if not shared:
                os.makedirs(self.path, exist_ok=True)
            held.enter_context(whole_file.locked(self.path, shared=shared))

        with ExitStack() as held:
            self.by_leader(lock)
            yield

    def stamps_up_to(self, stamp: str) -> list[str]:
        """Returns the versions that make up one, the oldest first."""
        return list(_core.table_stamps(os.fsencode(self.path), stamp))

    def add(
        self, files: Files, commit: Callable[[], None], in_use: Callable[[], Iterable[str]]
    ) -> None:
        """Writes the files, and has rank 0 commit them once it sees them all.

        `in_use` returns the stamps that are committed at the time. Other versions are removed, also
        beforehand: a killed save may have left as much as this one needs.
        """
        paths = {os.path.join(self.path, name): write for name, write in files.items()}
        own = {path: write for path, write in paths.items() if write}

        def write_own() -> None:
            for path, write in own.items():
                whole_file.create(path, write)

        def check() -> None:
            if absent := [path for path in paths if not os.path.exists(path)]:
                raise FileNotFoundError(
                    f"{self.caller}: rank 0 cannot see {absent[0]}; all ranks need one folder"
                )

        def finish() -> None:
            try:
                commit()
            finally:
                self.sweep(in_use)

        self.by_leader(lambda: self.sweep(in_use))
        try:
            self.everywhere(write_own)
        except BaseException:
            _remove(own)  # Rank 0 cannot pass the check without these.
            raise
        try:
            self.by_leader(check)
        except Exception:
            _remove(own)
            raise
        self.by_leader(finish)

    def sweep(self, in_use: Callable[[], Iterable[str]]) -> None:
        """On one rank, removes the other versions' files, unless damage hides which they are."""
        with suppress(ValueError, OSError):
            kept, found = set(in_use()), filter(None, map(_FILE.fullmatch, os.listdir(self.path)))
            _remove(os.path.join(self.path, file[0]) for file in found if file[1] not in kept)


def _remove(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(OSError):
            os.remove(path)
