"""One library's process. It answers each line of input with one line of JSON.

A workload's name prepares that workload, and gets a digest of its results. An empty line runs a
round of it, and gets the seconds that a step took and the most bytes that it held: on a GPU, or
for specialists and marked steps beyond their inputs.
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

from benchmarks.harness.memory import added_peak
from benchmarks.specialists.workloads import SPECIALISTS
from benchmarks.steps.workloads import WORKLOADS, Array, Step
from benchmarks.sweep.points import POINTS

ROUND_SECONDS = 0.08
SWEEP_ROUND_SECONDS = 0.015
# Training amplifies rounding, so only a model's first losses compare. Its first gradients do too,
# each to a share of its norm: rounding may flip a ReLU, which moves them by about 1%.
COMPARED_LOSSES = 4
GRADIENT_TOLERANCE = 0.05
SAMPLE_SECONDS = 0.002  # quicker steps are timed in batches that last this long


def digest(array: Array) -> dict[str, Any]:
    """Returns the shape, the norm and a random projection, which moves as far as the array does."""
    rng = np.random.default_rng(0)
    matrix = np.atleast_2d(array).astype("float32", copy=False)
    rows, columns = (rng.standard_normal(size, dtype="float32") for size in matrix.shape)
    norm = np.einsum("ij,ij->i", matrix, matrix).sum(dtype="float64") ** 0.5
    # Not `@`, after which OpenBLAS's threads spin for 0.1 s on the cores that are being timed.
    projection = (rows * np.einsum("ij,j->i", matrix, columns)).sum(dtype="float64")
    return {"shape": array.shape, "norm": norm, "projection": projection}


def gradient_digests(gradients: list[Array]) -> list[dict[str, Any]]:
    """A gradient that is zero but for rounding is measured against the largest."""
    found = [digest(gradient.reshape(1, -1)) for gradient in gradients]
    least = 1e-4 * max(each["norm"] for each in found)
    return [{**each, "slack": GRADIENT_TOLERANCE * max(each["norm"], least)} for each in found]


def digests(step: Any, to_numpy: Callable[[Any], Array], group: str) -> list[dict[str, Any]]:
    if group == "models":
        gradients = gradient_digests(step.gradients())
        return gradients + [digest(to_numpy(step())) for _ in range(COMPARED_LOSSES)]
    if group in ("sparse", "static", "bags"):
        # A step's change is far smaller than the table, and the second's depends on the moments.
        before = to_numpy(step()).copy()
        before -= to_numpy(step())
        return [digest(before)]
    if group == "dense":
        step()  # so that a loss shows the step before it
    results = step()
    return [
        digest(to_numpy(r)) for r in (results if isinstance(results, tuple | list) else [results])
    ]


def time_round(step: Step, wait: Callable[[], None], length: float) -> float:
    """Returns the median time of a step, after one that wakes the threads and warms the caches."""
    timer = timeit.Timer(step)
    timer.timeit(1)
    wait()
    deadline = time.perf_counter() + length
    count, samples = 1, []
    while not samples or time.perf_counter() < deadline:
        started = time.perf_counter()
        timer.timeit(count)
        wait()
        seconds = time.perf_counter() - started
        if seconds < SAMPLE_SECONDS / 2:
            count *= 2
        else:
            samples.append(seconds / count)
    return statistics.median(samples)


def main() -> None:
    # Whatever a library prints must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    module, device = sys.argv[1:]
    library = importlib.import_module(f"benchmarks.steps.on_{module}")
    gpu = library.use_gpu() if device == "gpu" else None
    homes = {
        "models": "steps.models",
        "dense": f"steps.dense_on_{module}",
        "specialists": f"specialists.on_{module}",
        "sweep": f"sweep.on_{module}",
    }
    step: Any = None
    length, peak = ROUND_SECONDS, 0
    for line in sys.stdin:
        answer: Any
        if name := line.strip():
            step = None
            gc.collect()
            gc.freeze()  # or each collection would walk all of PyTorch again
            workload = WORKLOADS.get(name) or SPECIALISTS.get(name) or POINTS[name].workload
            length = SWEEP_ROUND_SECONDS if name in POINTS else ROUND_SECONDS
            home = importlib.import_module(
                "benchmarks." + homes.get(workload.group, f"steps.on_{module}")
            )
            step = getattr(home, workload.function)(*workload.inputs(np.random.default_rng(0)))
            peak = added_peak(step) if name in SPECIALISTS else 0
            answer = digests(step, library.to_numpy, workload.group)
            if workload.fusion_target and hasattr(library, "release_cache"):
                library.release_cache()
                peak = added_peak(step)
        elif gpu is None:
            answer = time_round(step, lambda: None, length), peak
        else:
            gpu.reset_max_memory_allocated()
            answer = time_round(step, gpu.synchronize, length), gpu.max_memory_allocated()
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
