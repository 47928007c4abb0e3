"""Measures two ranks against one, and gradient compression.

umiak run -m benchmarks.distributed [ranks] [dgc]
"""

import json
import subprocess
import sys
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import umiak
from benchmarks.harness.libraries import ENVIRONMENT
from benchmarks.harness.report import rounded_down
from benchmarks.steps.workloads import BATCH, BATCHES, FIELDS, MILLION, floats, zipf
from benchmarks.tables.steps import raw, seconds
from umiak import distributed as dist
from umiak import nn
from umiak._collective.channel import Channel
from umiak.distributed.fleet.meta_optimizers import DGCMomentumOptimizer
from umiak.nn import functional as F

ROWS = 10 * MILLION


def on_ranks(count: int, *call: Any) -> Any:
    """Returns what rank 0 of a job of one-thread ranks reports."""
    launcher = f"-m umiak run -m paddle.distributed.launch --nproc_per_node {count}".split()
    command = [sys.executable, *launcher, __file__, "--rank", json.dumps(call)]
    return json.loads(subprocess.check_output(command, env={**ENVIRONMENT, "OMP_NUM_THREADS": "1"}))


def click_steps(steps: int) -> dict[str, float]:
    sys.path.append(str(Path(__file__).parents[2] / "examples"))
    from click_through import COUNTS, Trainer

    trainer, rng = Trainer(admit_after=1), np.random.default_rng(dist.get_rank())
    parts = floats(rng, BATCHES, BATCH, COUNTS), raw(zipf(rng, ROWS, BATCHES, BATCH, FIELDS))
    batches = cycle(
        zip(*parts, (floats(rng, BATCHES, BATCH, 1) > 0).astype("float32"), strict=True)
    )

    def step() -> None:
        trainer.step(next(batches), BATCH * dist.get_world_size())

    seconds(step, BATCHES)
    before = Channel.bytes_sent
    times = [seconds(step, 1) for _ in range(steps)]
    dense = 4 * sum(int(p.size) for p in trainer.model.tower.parameters())
    return {
        "seconds": median(times),
        "bytes": (Channel.bytes_sent - before) / steps,
        "dense": dense,
    }


def ranks() -> None:
    rounds = [[on_ranks(count, "click_steps", 16) for count in (1, 2)] for _ in range(5)]
    one, two = (median(run["seconds"] for run in runs) for runs in zip(*rounds, strict=True))
    sent = rounds[0][1]
    print(
        f"Click model, {BATCH} samples a rank: {one * 1e3:.1f} ms on one rank, {two * 1e3:.1f} on "
        f"two: {rounded_down(2 * one / two)}x the samples a second.\n"
        f"  Each of two sends {sent['bytes']:,.0f} bytes a step, {sent['dense']:,} of them dense."
    )


def classify(compresses: bool, steps: int, warm_up: int) -> dict[str, float]:
    """Learns ten classes, each a mixture of Gaussian clusters, from samples that never repeat."""
    centres = np.random.default_rng(0).standard_normal((200, 64))

    def draw(rng: Any, count: int) -> list[Any]:
        clusters = rng.integers(0, len(centres), count)
        points = (centres[clusters] + 1.6 * rng.standard_normal((count, 64))) / 2
        return [umiak.to_tensor(points, "float32"), umiak.to_tensor(clusters % 10)]

    umiak.seed(0)
    layers = nn.Linear(64, 512), nn.ReLU(), nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 10)
    model = umiak.DataParallel(nn.Sequential(*layers))
    rate = umiak.optimizer.lr.CosineAnnealingDecay(0.05, steps)
    stages = [0.75, 0.9375, 0.984375, 0.996, 0.999]
    optimizer: Any = umiak.optimizer.Momentum(rate, 0.9, model.parameters())
    if compresses:
        optimizer = DGCMomentumOptimizer(rate, 0.9, 0, warm_up, stages, model.parameters())
    rng, sent = np.random.default_rng(1 + dist.get_rank()), [Channel.bytes_sent]
    for _ in range(steps):
        x, labels = draw(rng, 128)
        F.cross_entropy(model(x), labels).backward()
        optimizer.step()
        optimizer.clear_grad(set_to_zero=False)
        rate.step()
        sent.append(Channel.bytes_sent)
    x, labels = draw(np.random.default_rng(100), 50_000)
    with umiak.no_grad():
        accuracy = float((model(x).argmax(1) == labels).astype("float64").mean())
    return {"accuracy": accuracy, "last": sent[-1] - sent[-2], "all": sent[-1] - sent[0]}


def dgc() -> None:
    steps, warm_up = 10_000, 250
    dense, sparse = (
        on_ranks(2, "classify", compresses, steps, warm_up) for compresses in (False, True)
    )
    print(
        f"DGC at 99.9% on two ranks: {sparse['last']:,} bytes a step against {dense['last']:,}, "
        f"{dense['last'] // sparse['last']}x fewer; {dense['all'] // sparse['all']}x over all "
        f"{steps} steps, with {warm_up} of warm-up.\n"
        f"  Accuracy {sparse['accuracy']:.2%} against {dense['accuracy']:.2%}."
    )


def main() -> None:
    if sys.argv[1:2] == ["--rank"]:
        name, *arguments = json.loads(sys.argv[2])
        report = globals()[name](*arguments)
        if dist.get_rank() == 0:
            print(json.dumps(report))
        return
    parts = {"ranks": ranks, "dgc": dgc}
    if not parts.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
