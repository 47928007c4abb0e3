"""Training on a table in a file, of twice the memory that its process is allowed."""

import tempfile
from pathlib import Path

import numpy as np

import umiak
from benchmarks.harness.report import rounded_down, with_unit
from benchmarks.steps.workloads import BATCH, FIELDS, zipf
from benchmarks.tables.steps import WIDTH, lazy_adam, raw, seconds, stepper
from umiak import nn

STEPS = 100
ROW_BYTES = 3 * WIDTH * 4


def allowed() -> str:
    """Returns the memory limit of this process's cgroup."""
    group = Path("/proc/self/cgroup").read_text().splitlines()[-1].split(":")[2]
    limit = Path(f"/sys/fs/cgroup{group}/memory.max")
    return limit.read_text().strip() if limit.exists() else "max"


def _time(size: int, directory: str | None) -> float:
    table, rng = nn.HashEmbedding(WIDTH, directory=directory), np.random.default_rng(0)
    # No batch comes twice, or its rare ids would be in memory.
    batches = (umiak.to_tensor(raw(zipf(rng, size, BATCH, FIELDS))) for _ in range(3 * STEPS))
    adam, seed = lazy_adam(table), umiak.rand([BATCH, FIELDS, WIDTH])
    # As in training, popular ids come early, and so get neighbouring rows.
    seconds(stepper(table, adam, batches, seed), STEPS)
    for start in range(0, size, BATCH * FIELDS):
        ids = np.arange(start, start + BATCH * FIELDS).reshape(BATCH, FIELDS) % size
        stepper(table, adam, [umiak.to_tensor(raw(ids))], seed)()
    seconds(stepper(table, adam, batches, seed), STEPS)
    return seconds(stepper(table, adam, list(batches), seed), STEPS)


def mapped(size: int) -> None:
    """Without a limit on memory it also times the table in memory, to compare with."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        in_file = _time(size, folder)
    print(f"{size * ROW_BYTES:,} bytes in a file, memory.max {allowed()}: {with_unit(in_file)}")
    if allowed() == "max":
        in_memory = _time(size, None)
        print(
            f"  In memory: {with_unit(in_memory)}, {rounded_down(in_memory / in_file)} of that. "
            "For the aim of a third, run this part again under\n"
            f"  systemd-run --user --scope -p MemoryMax={size * ROW_BYTES // 2} -p MemorySwapMax=0"
        )
