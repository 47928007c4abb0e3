"""Looks for cliffs: times each indexing, sparse and reduction kernel against PyTorch's, over many
shapes, views, dtypes and ids, and against itself at ten times the size."""

import argparse
import re
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import geometric_mean

from benchmarks.harness.libraries import (
    THREADS,
    Library,
    Worker,
    agree,
    provide_environment,
    take_turns,
)
from benchmarks.harness.report import against, table, with_unit
from benchmarks.sweep.points import COMPARED, LARGE, SCALED, Point

FLOOR = 0.8
STEEPEST = 12
TOLERANCES = {"float16": 2e-2, "bfloat16": 2e-2, "float32": 1e-3, "float64": 1e-3}


@dataclass
class Timing:
    point: Point
    threads: int
    own: float
    peer: float
    agrees: bool

    @property
    def ratio(self) -> float:
        return self.peer / self.own

    @property
    def cells(self) -> list[str]:
        name = self.point.name + " †" * (not self.agrees)
        times = map(with_unit, (self.own, self.peer))
        return [name, str(self.threads), *times, against(self.ratio, FLOOR)]


def compare(points: list[Point], threads: int, rounds: int) -> Iterator[Timing]:
    # A process that resumes may have its threads on one core for longer than these rounds last.
    own = Worker(Library("umiak", sys.executable, threads=threads, pinned=True))
    peer = Worker(Library("PyTorch", provide_environment("peers"), threads=threads, pinned=True))
    with closing(own), closing(peer):
        for point in points:
            own.send(point.name)
            peer.send(point.name)
            agrees = agree(own.receive(), peer.receive(), TOLERANCES[point.dtype])
            # On several threads, PyTorch keeps any one of the rows that share an id.
            agrees |= point.kernel == "scatter" and threads > 1
            timing = Timing(point, threads, *take_turns([own, peer], rounds).values(), agrees)
            print(*timing.cells, sep="\t", file=sys.stderr)
            yield timing


def growth(pairs: list[tuple[Point, Point]], rounds: int) -> dict[Point, float]:
    """Returns how many times longer the larger of each pair takes."""
    library = Library("umiak", sys.executable, pinned=True)
    workers = [Worker(library, name) for name in ("large", "larger")]
    factors = {}
    with closing(workers[0]), closing(workers[1]):
        for pair in pairs:
            for worker, point in zip(workers, pair, strict=True):
                worker.send(point.name)
                worker.receive()
            large, larger = take_turns(workers, rounds).values()
            factors[pair[0]] = larger / large
            print(pair[1].name, with_unit(larger), f"{larger / large:.1f}", file=sys.stderr)
    return factors


def by_kernel(timings: list[Timing], factors: dict[Point, float]) -> str:
    rows = []
    for kernel, group in groupby(timings, lambda timing: timing.point.kernel):
        ratios = [timing.ratio for timing in group]
        grown = [f"{factor:.1f}" for point, factor in factors.items() if point.kernel == kernel]
        means = against(geometric_mean(ratios), 0), against(min(ratios), FLOOR)
        rows.append([kernel, str(len(ratios)), *means, ", ".join(grown)])
    return table(["kernel", "points", "geometric mean", "lowest", "growth, by axis"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", type=re.compile, metavar="PATTERN")
    parser.add_argument("--threads", nargs="+", type=int, default=sorted({1, THREADS}))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-growth", action="store_true", help="leaves out the largest size")
    args = parser.parse_args()
    points = [point for point in COMPARED if args.only.search(point.name)]
    if not points:
        sys.exit(f"no point matches {args.only.pattern!r}")
    timings = [t for threads in args.threads for t in compare(points, threads, args.rounds)]
    timings.sort(key=lambda timing: points.index(timing.point))
    pairs = (
        []
        if args.no_growth
        else [pair for pair in SCALED if replace(pair[0], elements=LARGE) in points]
    )
    factors = growth(pairs, args.rounds)

    print(by_kernel(timings, factors), end="\n\n")
    notable = [timing.cells for timing in timings if timing.ratio < FLOOR or not timing.agrees]
    print(table(["point", "threads", "umiak", "PyTorch", "ratio"], notable), end="\n\n")
    low = sum(timing.ratio < FLOOR for timing in timings)
    steep = sum(factor > STEEPEST for factor in factors.values())
    print(f"{low} of {len(timings)} points lie below {FLOOR}. † The two results differ.")
    print(f"{steep} of {len(factors)} grow more than {STEEPEST} times for ten times the work.")


if __name__ == "__main__":
    main()
