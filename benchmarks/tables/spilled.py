"""Training on a table of twice its `cache_bytes`, against the same in memory."""

import tempfile
from collections.abc import Callable
from statistics import mean

import numpy as np

import umiak
from benchmarks.harness.memory import added_peak
from benchmarks.harness.report import rounded_down, with_unit
from benchmarks.steps.workloads import BATCH, BATCHES, FIELDS, zipf
from benchmarks.tables import disk
from benchmarks.tables.steps import WIDTH, lazy_adam, raw, seconds, stepper
from umiak import nn

ROW_BYTES, IDS = 3 * WIDTH * 4, BATCH * FIELDS
ROUNDS_IN_MEMORY = 25


class _Training:
    """A table that holds all of its ids. No batch comes twice, or its rare ids would be cached."""

    def __init__(self, table: nn.HashEmbedding, size: int) -> None:
        self._table, self._size, self._rng = table, size, np.random.default_rng(0)
        self._adam, self._seed = lazy_adam(table), umiak.rand([BATCH, FIELDS, WIDTH])
        # As in training, popular ids come early, and so get neighbouring rows.
        self.round()
        for start in range(0, size, IDS):
            self._train([np.arange(start, start + IDS).reshape(BATCH, FIELDS) % size])

    def _train(self, batches: list[np.typing.NDArray[np.int64]]) -> float:
        ids = [umiak.to_tensor(raw(batch)) for batch in batches]
        return seconds(stepper(self._table, self._adam, ids, self._seed), len(ids))

    def round(self) -> float:
        return self._train(list(zipf(self._rng, self._size, BATCHES, BATCH, FIELDS)))

    def turnover(self, after_round: Callable[[], None]) -> tuple[float, float]:
        """Trains until as many rows have come from the disk as the cache holds, which is also how
        often the log is compacted. Returns the time and the misses of a step."""
        core, times = self._table._table.core, []
        before = core.misses
        while core.misses - before < self._size // 2:
            times.append(self.round())
            after_round()
        return mean(times), (core.misses - before) / len(times) / BATCHES


def _on_disk(size: int, folder: str) -> tuple[float, float]:
    """Prints what it takes, and returns the time and the misses of a step."""
    budget, files, results = size * ROW_BYTES // 2, [], []

    def train() -> None:
        training = _Training(nn.HashEmbedding(WIDTH, directory=folder, cache_bytes=budget), size)
        for _ in "warm", "timed":
            results.append(training.turnover(lambda: files.append(disk.open_files(folder))))

    peak = added_peak(train)
    stored, cached = map(max, zip(*files, strict=True))
    print(
        f"{size * ROW_BYTES:,} bytes of rows and state, with a cache of {budget:,}.\n"
        f"  At most {peak:,} more were resident, with the index. The files had at most {stored:,}, "
        f"and {cached:,} in the page cache."
    )
    return results[-1]


def spilled(size: int) -> None:
    """The files lie in the working directory."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        step, misses = _on_disk(size, folder)
        rate = disk.random_reads_a_second(folder, size * ROW_BYTES)
    training = _Training(nn.HashEmbedding(WIDTH), size)
    in_memory = mean(training.round() for _ in range(ROUNDS_IN_MEMORY))
    # Under frequencies of 1 / rank, no cache of half the ids misses fewer than the rarer half.
    fewest = IDS * np.log(2) / np.log(size)
    print(
        f"  A step: {with_unit(step)}, and {with_unit(in_memory)} in memory: "
        f"{rounded_down(in_memory / step)} of the speed (aim: a third).\n"
        f"  It misses {misses:,.0f} rows, {misses / IDS:.1%} of its ids; the best cache would miss "
        f"{fewest / IDS:.1%}.\n"
        f"  The disk reads {rate:,.0f} random pages a second, so those take "
        f"{with_unit(misses / rate)}, and the best cache's {with_unit(fewest / rate)}."
    )
