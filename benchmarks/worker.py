"""One library's process. It answers each line of input with one line of JSON.

A workload's name prepares that workload, and gets a digest of its results. An empty line runs a
round of it, and gets the seconds that a step took.
"""

import gc
import importlib
import json
import os
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

from workloads import WORKLOADS, Array, Step

ROUND_SECONDS = 0.08
COMPARED_LOSSES = 20
SAMPLE_SECONDS = 0.002  # quicker steps are timed in batches that last this long


def digest(array: Array) -> dict[str, Any]:
    """Returns the shape, the norm and a random projection, which moves as far as the array does."""
    rng = np.random.default_rng(0)
    matrix = np.atleast_2d(array).astype("float32", copy=False)
    rows, columns = (rng.standard_normal(size, dtype="float32") for size in matrix.shape)
    norm = np.einsum("ij,ij->i", matrix, matrix).sum(dtype="float64") ** 0.5
    return {"shape": array.shape, "norm": norm, "projection": float(rows @ (matrix @ columns))}


def digests(step: Step, to_numpy: Callable[[Any], Array], group: str) -> list[dict[str, Any]]:
    if group == "models":
        return [digest(to_numpy(step())) for _ in range(COMPARED_LOSSES)]
    if group in ("sparse", "static"):
        # A step's change is far smaller than the table, and the second's depends on the moments.
        before = to_numpy(step()).copy()
        before -= to_numpy(step())
        return [digest(before)]
    results = step()
    return [
        digest(to_numpy(r)) for r in (results if isinstance(results, tuple | list) else [results])
    ]


def time_round(step: Step) -> float:
    """Returns the median time of a step, after one that wakes the threads and warms the caches."""
    timer = timeit.Timer(step)
    timer.timeit(1)
    deadline = time.perf_counter() + ROUND_SECONDS
    count, samples = 1, []
    while not samples or time.perf_counter() < deadline:
        seconds = timer.timeit(count)
        if seconds < SAMPLE_SECONDS / 2:
            count *= 2
        else:
            samples.append(seconds / count)
    return statistics.median(samples)


def main() -> None:
    # Whatever a library prints must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    library = importlib.import_module(f"on_{sys.argv[1]}")
    step: Any = None
    for line in sys.stdin:
        answer: Any
        if name := line.strip():
            step = None
            gc.collect()
            workload = WORKLOADS[name]
            home = importlib.import_module("models") if workload.group == "models" else library
            step = getattr(home, workload.function)(*workload.inputs(np.random.default_rng(0)))
            answer = digests(step, library.to_numpy, workload.group)
        else:
            answer = time_round(step)
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
