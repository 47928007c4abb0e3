"""A click model on two ranks that share its table, against two jobs that share nothing."""

import subprocess
import sys
from itertools import cycle
from statistics import median
from typing import Any

import numpy as np

import umiak
from benchmarks.harness.libraries import ENVIRONMENT
from benchmarks.harness.report import rounded_down, with_unit
from benchmarks.steps.workloads import BATCH, BATCHES, FIELDS, zipf
from benchmarks.tables.steps import WIDTH, lazy_adam, raw, seconds
from umiak import distributed as dist
from umiak import nn
from umiak.nn import functional as F

COUNTS, HIDDEN, ROUNDS = 13, 400, 5


def _tower(*sizes: int) -> list[Any]:
    return [part for size in sizes for part in (nn.Linear(size, HIDDEN), nn.ReLU())]


class ClickModel(nn.Layer):
    def __init__(self, group: Any) -> None:
        super().__init__()
        self.table = nn.HashEmbedding(WIDTH, group=group)
        self.bottom = nn.Sequential(*_tower(COUNTS), nn.Linear(HIDDEN, WIDTH))
        self.top = nn.Sequential(*_tower((FIELDS + 1) * WIDTH, HIDDEN), nn.Linear(HIDDEN, 1))

    def forward(self, counts: Any, ids: Any) -> Any:
        wait = self.table.start(ids)
        dense = self.bottom(counts)
        return self.top(umiak.concat([dense, wait().flatten(1)], 1))


def _time_steps(size: int) -> None:
    model = ClickModel(dist.init_parallel_env())
    parallel, rng = umiak.DataParallel(model), np.random.default_rng(dist.get_rank())
    dense = [*model.bottom.parameters(), *model.top.parameters()]
    rules = lazy_adam(model.table), umiak.optimizer.Adam(1e-3, parameters=dense)
    counts, labels = umiak.rand([BATCH, COUNTS]), umiak.rand([BATCH, 1]).round()
    ids = cycle(map(umiak.to_tensor, raw(zipf(rng, size, BATCHES, BATCH, FIELDS))))
    ahead = [model.table.prefetch(next(ids))]

    def step() -> None:
        ahead.append(model.table.prefetch(next(ids)))
        F.binary_cross_entropy_with_logits(parallel(counts, ahead.pop(0)), labels).backward()
        for rule in rules:
            rule.step()
            rule.clear_grad(set_to_zero=False)

    seconds(step, BATCHES)
    taken = seconds(step, 2 * BATCHES)
    if dist.get_rank() == 0:
        print(taken)


def _jobs(count: int, ranks: int, size: int) -> float:
    launcher = f"-m umiak run -m paddle.distributed.launch --nproc_per_node {ranks}".split()
    command = [sys.executable, *launcher, __file__, str(size)]
    environment = {**ENVIRONMENT, "OMP_NUM_THREADS": "1"}
    jobs = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(count)
    ]
    return sum(float(job.communicate()[0]) for job in jobs) / count


def ranks(size: int) -> None:
    rounds = [(_jobs(2, 1, size), _jobs(1, 2, size)) for _ in range(ROUNDS)]
    apart, together = map(median, zip(*rounds, strict=True))
    print(
        f"Click model, {BATCH} samples a rank: {with_unit(together)} on two ranks, "
        f"{with_unit(apart)} in two unconnected jobs: {rounded_down(apart / together)} of their "
        "speed (aim: 0.95)"
    )


if __name__ == "__main__":
    _time_steps(int(sys.argv[1]))
