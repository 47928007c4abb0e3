"""A very large gather on the GPU, as a share of the rate at which the card copies."""

import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import umiak
from umiak.device import cuda

HEIGHT, WIDTH, COUNT = 226_862, 256, 8_859_027
ROUNDS = 15


def seconds(step: Callable[[], Any]) -> float:
    """Returns the median time of a step."""
    times = []
    for _ in range(ROUNDS):
        cuda.synchronize()
        started = time.perf_counter()
        step()
        cuda.synchronize()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    umiak.set_device("gpu")
    table, index = umiak.rand([HEIGHT, WIDTH]), umiak.randint(0, HEIGHT, [COUNT])
    rows = umiak.gather(table, index)
    sampled = slice(None, None, -997)
    if not umiak.equal_all(rows[sampled].cpu(), table.cpu()[index[sampled].cpu()]):
        raise SystemExit("the GPU gathered other rows than the CPU")

    gather, copy = seconds(lambda: umiak.gather(table, index)), seconds(rows.clone)
    moved = 2 * rows.size * rows.element_size()
    print(
        f"{cuda.get_device_name()}: gathering {COUNT:,} rows of {HEIGHT}x{WIDTH} takes "
        f"{gather * 1e3:.2f} ms, and copying the result {copy * 1e3:.2f} ms "
        f"({moved / copy / 1e12:.2f} TB/s read and written): {math.floor(100 * copy / gather)}%.\n"
    )


if __name__ == "__main__":
    main()
