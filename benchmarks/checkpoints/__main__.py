"""Compares `load` with Paddle's: CPU time, and peak memory over the size of the tensors.

Paddle writes each file, and each library reads it in a fresh process, in turns.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from statistics import median
from typing import Any

import numpy as np

from benchmarks.harness.libraries import Library, provide_environment
from benchmarks.harness.memory import peak_resident, resident
from benchmarks.harness.report import rounded_up, table, with_unit

MILLION = 1_000_000
LARGE = 400 * MILLION  # bytes

# What each file holds, its protocol, and the bytes of its tensors if those are large.
FILES = {
    "a million ids by word": (4, None),
    "the same beside a weight": (4, None),
    "a million NumPy floats": (4, None),
    "a million tensors of 4 floats": (4, None),
    "one tensor of 400 MB": (4, LARGE),
    "the same in protocol 2": (2, LARGE),
    "20,000 tensors of 20 KB, nested": (4, LARGE),
}


def contents(paddle: Any, number: int) -> Any:
    def tensor(size: int) -> Any:
        return paddle.to_tensor(np.random.default_rng(0).random(size // 4, "float32"))

    match number:
        case 0 | 1:
            words = {f"word{i}": i for i in range(MILLION)}
            return {"weight": tensor(16), "words": words} if number else words
        case 2:
            return {"losses": list(np.arange(MILLION, dtype="float32"))}
        case 3:
            return {f"row{i}": np.full(4, i, "float32") for i in range(MILLION)}
        case 4 | 5:
            return {"weight": tensor(LARGE)}
    return {"epoch": 1, "model": {f"w{i}": tensor(20_000) for i in range(20_000)}}


def work(action: str, number: int, path: str) -> None:
    import paddle

    if action == "write":
        return paddle.save(contents(paddle, number), path, list(FILES.values())[number][0])
    load = paddle.load
    paddle.to_tensor(np.ones(1))
    before, start = resident(), time.process_time()
    loaded = load(path)
    print(json.dumps([time.process_time() - start, peak_resident() - before, len(loaded)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paddle-python", help="an interpreter that has Paddle")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--work", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        return work(options.work[0], int(options.work[1]), options.work[2])
    umiak = Library("umiak", sys.executable)
    paddle = Library("Paddle", options.paddle_python or provide_environment("paddle"))

    def run(library: Library, *job: str) -> str:
        command = library.command("checkpoints", "--work", *job)
        return subprocess.run(
            command, env=library.environment, capture_output=True, text=True, check=True
        ).stdout

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, (_, size)) in enumerate(FILES.items()):
            print(name, file=sys.stderr)
            job = str(number), f"{folder}/checkpoint"
            run(paddle, "write", *job)
            rounds = [
                [json.loads(run(library, "read", *job)) for library in (umiak, paddle)]
                for _ in range(options.rounds)
            ]
            own, peer = (
                [median(column) for column in zip(*runs, strict=True)]
                for runs in zip(*rounds, strict=True)
            )
            times = with_unit(own[0]), with_unit(peer[0]), f"{peer[0] / own[0]:.2f}"
            peaks = [rounded_up(x[1] / size) if size else "" for x in (own, peer)]
            rows.append([name, *times, *peaks])
    print(table(["file", "umiak", "Paddle", "ratio", "umiak's memory", "Paddle's memory"], rows))


if __name__ == "__main__":
    main()
