"""A step on a growing table against one on a fixed table."""

import math
import time
from collections.abc import Callable, Iterable
from itertools import cycle
from statistics import median
from typing import Any

import numpy as np

import umiak
from benchmarks.harness.memory import resident
from benchmarks.harness.report import rounded_up, with_unit
from benchmarks.steps.workloads import BATCH, BATCHES, FIELDS, uniform, zipf
from umiak import nn, optimizer

WIDTH, ROUNDS = 16, 9

Step = Callable[[], None]


def seconds(step: Callable[[], Any], count: int = 1) -> float:
    started = time.perf_counter()
    for _ in range(count):
        step()
    return (time.perf_counter() - started) / count


def medians(*steps: Step) -> list[float]:
    """Returns the time of each, from rounds in which they take turns."""
    rounds = [[seconds(step, BATCHES) for step in steps] for _ in range(ROUNDS)]
    return list(map(median, zip(*rounds, strict=True)))


def raw(rows: Any) -> Any:
    """Spreads row numbers over all 64 bits."""
    return rows * -7_046_029_254_386_353_131


def lazy_adam(table: Any) -> Any:
    return optimizer.Adam(0.01, parameters=table.parameters(), lazy_mode=True)


def stepper(look_up: Any, rule: Any, batches: Iterable[Any], seed: Any) -> Step:
    inputs = iter(batches)

    def step() -> None:
        look_up(next(inputs)).backward(seed)
        rule.step()
        rule.clear_grad(set_to_zero=False)

    return step


def tensors(batches: Any) -> Iterable[Any]:
    return cycle([umiak.to_tensor(batch) for batch in batches])


def _held() -> int:
    umiak._core.release_cache()
    return resident()


def growth(size: int) -> None:
    """Every id of every step is new, until the table has `size`."""
    table, chunk = nn.HashEmbedding(WIDTH), BATCH * FIELDS
    adam, seed = lazy_adam(table), umiak.rand([BATCH, FIELDS, WIDTH])
    times, overheads, before = [], [], _held()
    for number, start in enumerate(range(0, size, chunk)):
        ids = raw(np.arange(start, start + chunk).reshape(BATCH, FIELDS) % size)
        times.append(seconds(stepper(table, adam, [umiak.to_tensor(ids)], seed)))
        if 2 * start > size and number % 8 == 0:
            overheads.append((_held() - before) / table.num_embeddings - 3 * WIDTH * 4)
    print(
        f"Growing to {table.num_embeddings:,} ids: median step {with_unit(median(times))}, longest "
        f"{rounded_up(max(times) / median(times))}x that (aim: at most 5).\n  At most "
        f"{math.ceil(max(overheads, default=0))} resident bytes a row over values and state."
    )
    fixed = nn.Embedding(size, WIDTH, sparse=True)
    fixed_adam = lazy_adam(fixed)
    for draw in (zipf, uniform):
        ids = draw(np.random.default_rng(0), size, BATCHES, BATCH, FIELDS)
        plain, hashed = medians(
            stepper(fixed, fixed_adam, tensors(ids), seed),
            stepper(table, adam, tensors(raw(ids)), seed),
        )
        print(
            f"  {draw.__name__} ids: {with_unit(hashed)}, and {with_unit(plain)} on a fixed table: "
            f"{rounded_up(hashed / plain)}x (aim: at most 1.3)"
        )
