"""Times umiak against peers' special kernels, and against its own single thread on shared cores."""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext

from benchmarks.harness.libraries import Library, Worker, agree, provide_environment, take_turns
from benchmarks.harness.report import against, table, with_unit
from benchmarks.specialists.workloads import TARGETS

CLICK_MODEL = "DeepFM, 512x26"
# A scheduler keeps its choice of cores for many steps, so those rows take more rounds.
NEIGHBOUR_ROUNDS = 8
TOLERANCE = 1e-2  # bfloat16's


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def compare(workload: str, peer: Library, rounds: int, target: float) -> list[str]:
    """Returns a row's cells after its name."""
    workers = [Worker(Library("umiak", sys.executable)), Worker(peer, "peer")]
    with closing(workers[0]), closing(workers[1]):
        for worker in workers:
            worker.send(workload)
        first, second = (worker.receive() for worker in workers)
        own, other = take_turns(workers, rounds).values()
    return [
        peer.name + " on 1 thread" * (peer.name == "umiak"),
        with_unit(own) + " †" * (not agree(first, second, TOLERANCE)),
        with_unit(other),
        against(other / own, target),
        str(target),
        ", ".join(f"{x.peak_bytes / 2**20:.0f}" for x in workers if x.peak_bytes is not None),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", type=re.compile, metavar="PATTERN")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    rows = [
        [name, *compare(name, Library("PyTorch", provide_environment("peers")), args.rounds, aim)]
        for name, (_, aim) in TARGETS.items()
        if args.only.search(name)
    ]
    alone, rounds = Library("umiak", sys.executable, threads=1), NEIGHBOUR_ROUNDS * args.rounds
    for name, company, aim in (
        ("a click model's step, on idle cores", nullcontext, 1.0),
        ("a click model's step, beside one busy process", busy_process, 0.9),
    ):
        if args.only.search(name):
            with company():
                rows.append([name, *compare(CLICK_MODEL, alone, rounds, aim)])
    head = ["work", "peer", "umiak", "peer's time", "ratio", "target", "added MiB of the two"]
    print(table(head, rows), "† The two results differ.", sep="\n\n")


if __name__ == "__main__":
    main()
