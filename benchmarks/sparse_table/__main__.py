"""Times lookups in sparse tables of 1 and 10 million rows. They should cost about the same."""

from collections.abc import Callable
from statistics import median
from time import perf_counter

import numpy as np
from umiak.fluid.op import Operator

from benchmarks.harness.report import rounded_up, table, with_unit
from umiak.base import core

HEIGHTS = (1_000_000, 10_000_000)
WIDTH = 16
BATCH = 65_536
ROUNDS = 31
PLACE = core.CPUPlace()


def lookup_timer(height: int, new_share: float) -> Callable[[], float]:
    """Returns a function that times a batch of random ids, of which a share is new."""
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 2**62, height)
    scope = core.Scope()
    weights = scope.var("W").get_selected_rows()
    weights.set_rows(rows)
    weights.get_tensor().set(np.ones((height, WIDTH), "float32"), PLACE)
    look_up = Operator("lookup_sparse_table", W="W", Ids="Ids", Out="Out")

    def time_batch() -> float:
        ids = rng.choice(rows, BATCH)
        new = rng.random(BATCH) < new_share
        ids[new] = rng.integers(-(2**62), 0, new.sum())
        scope.var("Ids").get_tensor().set(ids, PLACE)
        start = perf_counter()
        look_up.run(scope, PLACE)
        return perf_counter() - start

    time_batch()  # builds the index
    return time_batch


def main() -> None:
    print(f"Median time to look up {BATCH:,} random ids in rows of {WIDTH} float32.\n")
    rows = []
    for new_share in (0, 0.01):
        timers = [lookup_timer(height, new_share) for height in HEIGHTS]
        rounds = [[timer() for timer in timers] for _ in range(ROUNDS)]
        small, large = (median(times) for times in zip(*rounds, strict=True))
        times = with_unit(small), with_unit(large), rounded_up(large / small)
        rows.append([f"{new_share:.0%}", *times])
        del timers
    print(table(["new ids", *(f"{height:,} rows" for height in HEIGHTS), "ratio"], rows))


if __name__ == "__main__":
    main()
