"""The datasets of the end-to-end benchmark, as arrays with a row for each sample, and its clock."""

import json
import time
from collections.abc import Callable

import numpy as np

from benchmarks.harness.memory import peak_resident, resident
from benchmarks.steps.workloads import FIELDS, MILLION, VOCABULARY, Array, floats, uniform, zipf

NODES, EDGES, FEATURES, CLASSES = 100_000, MILLION, 64, 16
GRAPH_EPOCHS = 20
BATCHES = {"deepfm": 1024, "resnet": 16, "transformer": 16}
_rng = np.random.default_rng(0)


class Samples:
    """Gives a loader one sample at a time."""

    def __init__(self, *arrays: Array) -> None:
        self.arrays = arrays

    def __len__(self) -> int:
        return len(self.arrays[0])

    def __getitem__(self, which: int) -> tuple[Array, ...]:
        return tuple(array[which] for array in self.arrays)


def clicks() -> tuple[Array, Array]:
    ids = zipf(_rng, MILLION, 100 * BATCHES["deepfm"], FIELDS)
    return ids, (ids[:, :1] % 2).astype("float32")


def images() -> tuple[Array, Array]:
    count = 20 * BATCHES["resnet"]
    return floats(_rng, count, 3, 64, 64), uniform(_rng, 10, count, 1)


def sentences() -> tuple[Array, Array]:
    tokens = zipf(_rng, VOCABULARY, 20 * BATCHES["transformer"], 65)
    return tokens[:, :-1], tokens[:, 1:]


def graph() -> tuple[Array, ...]:
    """Features, classes, the edges' sources and targets, and one over the root of each degree."""
    sources, targets = zipf(_rng, NODES, EDGES), uniform(_rng, NODES, EDGES)
    scale = (np.bincount(targets, minlength=NODES)[:, None] + 1) ** -0.5
    features, classes = floats(_rng, NODES, FEATURES), uniform(_rng, CLASSES, NODES)
    return features, classes, sources, targets, scale.astype("float32")


def report(job: Callable[[], None]) -> None:
    """Runs the job, and prints its seconds and the resident bytes before it and at the peak."""
    before, started = resident(), time.perf_counter()
    job()
    print(json.dumps([time.perf_counter() - started, before, peak_resident()]))
