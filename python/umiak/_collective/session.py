"""This process's part in an MPI job, from joining it to leaving it.

No wait here outlasts the rank that it waits for. A rank that raises aborts the job, and one that
exits tells the others how far it got.
"""

import atexit
import os
import sys
import time
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cache
from types import TracebackType
from typing import Any

from umiak._collective.job import seat
from umiak.utils import try_import

_FAREWELL = 1
# A wait spins this long, for peers that keep step, and then naps.
_SPIN_SECONDS, _NAP_SECONDS = 0.05, 0.001


class Session:
    """The job's ranks, and what this one has done with them."""

    def __init__(self) -> None:
        advice = "distributed: several processes need MPI; try `pip install 'umiak[distributed]'`"
        self.mpi = try_import("mpi4py.MPI", advice)
        self.world = self.mpi.COMM_WORLD
        self.rank, self.size = self.world.rank, self.world.size
        if self.size != seat().size:
            raise RuntimeError(
                f"distributed: the launcher started {seat().size} ranks, MPI found {self.size}; "
                "mpi4py and the launcher must belong to one MPI"
            )
        self._news = self.world.Dup()
        self._pid = os.getpid()
        # How many exchanges of each kind this rank has begun, and those of the ranks that left.
        self.begun: Counter[Hashable] = Counter()
        self._departed: dict[int, Counter[Hashable]] = {}
        self._report, sys.excepthook = sys.excepthook, self._abort
        atexit.register(self._leave)

    def begin(self, kind: Hashable) -> int:
        """Returns the number of a new exchange among those of its kind."""
        if os.getpid() != self._pid:
            raise RuntimeError("distributed: a forked process cannot talk to the job's ranks")
        self.begun[kind] += 1
        return self.begun[kind]

    def wait(
        self,
        what: str,
        request: Any,
        peers: Iterable[int],
        kind: Hashable,
        number: int,
        limit: float,
    ) -> None:
        """Waits for an exchange that each peer begins as its `number`th of that kind."""
        started = time.monotonic()
        while not request.Test():
            self._hear_farewells()
            for peer in peers:
                if peer in self._departed and self._departed[peer][kind] < number:
                    raise RuntimeError(f"{what}: rank {peer} exited without taking part")
            if (waited := time.monotonic() - started) > limit:
                raise TimeoutError(
                    f"{what}: rank {self.rank} has waited {limit:g} s for the others"
                )
            time.sleep(_NAP_SECONDS) if waited > _SPIN_SECONDS else os.sched_yield()

    def _hear_farewells(self) -> None:
        while message := self._news.improbe(tag=_FAREWELL):
            rank, begun = message.recv()
            self._departed[rank] = begun

    def _leave(self) -> None:
        if os.getpid() != self._pid or self.mpi.Is_finalized():
            return
        others = [rank for rank in range(self.size) if rank != self.rank]
        farewells = [self._news.isend((self.rank, self.begun), rank, _FAREWELL) for rank in others]
        while not self.mpi.Request.Testall(farewells) or len(self._departed) < len(others):
            self._hear_farewells()
            time.sleep(_NAP_SECONDS)

    def _abort(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        self._report(kind, error, trace)
        if os.getpid() == self._pid:
            sys.stdout.flush()
            print(
                f"umiak: rank {self.rank} raised {kind.__name__}: {error}",
                file=sys.stderr,
                flush=True,
            )
            time.sleep(0.1)  # The launcher drops output that it has not forwarded by the abort.
            self.world.Abort(1)


@cache
def session() -> Session:
    """Joins the job, on the first call."""
    return Session()
