"""Compares umiak with its peers. A ratio is the best peer's time over umiak's, within one run."""

import argparse
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from statistics import median
from timeit import repeat

import numpy as np

from benchmarks.harness.libraries import (
    COMPILED,
    MODULES,
    THREADS,
    Library,
    Worker,
    agree,
    provide_environment,
    take_turns,
)
from benchmarks.harness.report import EAGER, TARGETS, Fusion, Result, shortfalls
from benchmarks.steps.record import Record
from benchmarks.steps.workloads import TRAFFIC, WORKLOADS

# The groups that not every library has.
ABLE = {
    "models": ("umiak", "Paddle"),
    "static": ("umiak", "Paddle"),
    "loop": ("umiak", "Paddle", "PyTorch"),
    "dense": ("umiak", "Paddle", "PyTorch", COMPILED),
    "bags": ("umiak", "PyTorch"),
    "graphs": ("umiak", "PyTorch", COMPILED),
}


def measure_steps(names: list[str], libraries: list[Library], rounds: int) -> Iterator[Result]:
    on_cpu = libraries[0].device == "cpu"
    with ExitStack() as stack:
        everyone = [stack.enter_context(closing(Worker(library))) for library in libraries]
        unmarked = [
            stack.enter_context(closing(Worker(replace(library, marked=False), EAGER)))
            for library in libraries
            if library.name == "umiak" and on_cpu
        ]
        for name in names:
            workload = WORKLOADS[name]
            able = set(ABLE.get(workload.group, MODULES))
            if not workload.fusion_target:
                able.discard(COMPILED)
            jobs = {worker: name for worker in everyone if worker.name in able}
            if workload.fusion_target:
                jobs = {**dict.fromkeys(unmarked, workload.eager_twin or name), **jobs}
            if not (workers := list(jobs)):
                continue
            print(name, file=sys.stderr)
            for worker, job in jobs.items():
                worker.send(job)
            digests = {worker.name: worker.receive() for worker in workers}
            reference = digests[workers[-1].name]
            costs = take_turns(workers, rounds)
            dissenters = [library for library in digests if not agree(digests[library], reference)]
            peaks = {worker.name: worker.peak_bytes for worker in workers}
            result = Result(name, workload.group, costs, False, dissenters, {} if on_cpu else peaks)
            if eager := costs.pop(EAGER, None):
                result.fusion = Fusion(eager, peaks[EAGER], peaks["umiak"], workload.fusion_target)
            yield result


def measure_first_use(libraries: list[Library], rounds: int) -> Iterator[Result]:
    print("import", file=sys.stderr)
    libraries = [library for library in libraries if library.name != COMPILED]
    runs = [{library.name: library.first_use() for library in libraries} for _ in range(rounds)]
    for position, quantity in enumerate(["time", "resident memory"]):
        costs = {name: median(run[name][position] for run in runs) for name in runs[0]}
        yield Result(f"import and one op: {quantity}", "overhead", costs, in_bytes=position == 1)


def measure_bandwidth() -> float:
    """Returns the bytes a second that all threads read and write, copying far beyond the caches."""
    source, target = np.ones((2, THREADS, 2**28 // THREADS), "float32")
    with ThreadPoolExecutor(THREADS) as pool:
        seconds = repeat(lambda: list(pool.map(np.copyto, target, source)), number=1, repeat=7)
    return 2 * source.nbytes / median(seconds)


def name_in_arguments(name: str) -> str:
    return name if name == COMPILED else MODULES[name]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    names = [name_in_arguments(name) for name in MODULES]
    parser.add_argument("--only", default="", metavar="PATTERN", help="matches names and groups")
    parser.add_argument("--libraries", nargs="+", choices=names, default=names)
    parser.add_argument(
        "--device", choices=list(TARGETS), default="cpu", help="a GPU has PyTorch as its one peer"
    )
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--save", type=Path, metavar="FILE", help="also writes the results as JSON")
    parser.add_argument("--paddle-python", metavar="PATH", help="an interpreter with Paddle")
    parser.add_argument("--peers-python", metavar="PATH", help="one with PyTorch, JAX and NumPy")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be positive")
    try:
        args.only = re.compile(args.only, re.IGNORECASE)
    except re.error as error:
        parser.error(f"--only is not a regular expression: {error}")
    return args


def interpreter(module: str, args: argparse.Namespace) -> str:
    if module == "umiak":
        return sys.executable
    if module == "paddle":
        return args.paddle_python or provide_environment("paddle")
    return args.peers_python or provide_environment("peers")


def main() -> None:
    args = parse_arguments()
    chosen = args.only.search
    names = [name for name, workload in WORKLOADS.items() if chosen(name) or chosen(workload.group)]
    first_use = chosen("import") or chosen("overhead")
    if args.device == "gpu":
        names = [name for name in names if WORKLOADS[name].group in TARGETS["gpu"]]
        first_use = None
        args.libraries = set(args.libraries) & {"umiak", "torch"}
    if not (names or first_use):
        sys.exit(f"no workload or group matches {args.only.pattern!r}")
    libraries = [
        Library(name, interpreter(module, args), args.device, marked=name in ("umiak", COMPILED))
        for name, module in MODULES.items()
        if name_in_arguments(name) in args.libraries
    ]
    versions = {library.name: library.version() for library in libraries}
    results = [
        *(measure_steps(names, libraries, args.rounds) if names else ()),
        *(measure_first_use(libraries, args.rounds) if first_use else ()),
    ]
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["CPU"]
    waits_for_memory = args.device == "cpu" and "umiak" in versions and TRAFFIC.keys() & names
    bandwidth = measure_bandwidth() if waits_for_memory else None
    record = Record(processor[0], args.device, THREADS, versions, args.rounds, results, bandwidth)
    print(*record.sections().values(), shortfalls(results, args.device), sep="\n\n")
    if args.save:
        record.save(args.save)
    if wrong := [result.name for result in results if {"umiak", EAGER} & {*result.dissenters}]:
        sys.exit(f"umiak's results differ from the reference's in: {'; '.join(wrong)}")


if __name__ == "__main__":
    main()
