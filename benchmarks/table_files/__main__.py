"""Measures a HashEmbedding's checkpoints, deltas and exports, and how soon a predictor answers.

The table has rows of 16 float32 and Adam's state. Each part runs in a fresh process. A save is held
against a copy of its files that is synced, as it is, and a load also against one that is not.
The server finds its files in the page cache.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import umiak
from benchmarks.harness.memory import peak_resident, resident
from benchmarks.harness.report import rounded_down, rounded_up, table, with_unit

WIDTH, BATCH, REQUEST = 16, 100_000, (512, 26)
INPUTS = [umiak.static.InputSpec([None, REQUEST[1]], "int64")]

Figures = dict[str, float]


def ids_at(positions: Any) -> Any:
    """Returns distinct ids that are spread over all 64 bits."""
    return umiak.to_tensor((positions.astype("uint64") * 0x9E3779B97F4A7C15).astype("int64"))


def timed(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def timed_with_peak(work: Callable[[], Any]) -> tuple[float, int]:
    Path("/proc/self/clear_refs").write_text("5")
    return timed(work), peak_resident()


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*.pdrows"))


def read_into_page_cache(folder: Path) -> None:
    for file in folder.iterdir():
        with file.open("rb") as stream:
            while stream.read(1 << 24):
                pass


def copy_time(folder: Path, synced: bool) -> float:
    twin = folder.with_name("copy")

    def copy() -> None:
        for file in shutil.copytree(folder, twin).iterdir():
            with file.open("rb") as stream:
                if synced:
                    os.fsync(stream.fileno())

    seconds = timed(copy)
    shutil.rmtree(twin)
    return seconds


class Trained:
    def __init__(self) -> None:
        self.table = umiak.nn.HashEmbedding(WIDTH)
        self.adam = umiak.optimizer.Adam(0.01, parameters=self.table.parameters(), lazy_mode=True)

    def train(self, positions: Any) -> None:
        for first in range(0, len(positions), BATCH):
            self.table(ids_at(positions[first : first + BATCH])).sum().backward()
            self.adam.step()
            self.adam.clear_grad()


def write(folder: Path, ids: int) -> Figures:
    own, empty = Trained(), resident()
    own.train(np.arange(ids))
    held, checkpoint, served = resident(), folder / "checkpoint", folder / "model.pdrows"
    save = partial(own.table.save, checkpoint, own.adam, incremental=True)
    tower = umiak.nn.Linear(REQUEST[1] * WIDTH, 1)
    model = umiak.nn.Sequential(own.table, umiak.nn.Flatten(), tower)
    export = partial(umiak.jit.save, model, folder / "model", INPUTS, incremental=True)

    seconds, peak = timed_with_peak(save)
    found = {"save": seconds, "save memory": (peak - held) / (held - empty)}
    found |= {"synced copy": copy_time(checkpoint, True), "export": timed(export)}
    found |= {"size": size_of(checkpoint), "export size": size_of(served)}
    own.train(np.random.default_rng(0).choice(ids, ids // 100, replace=False))
    found |= {"delta": timed(save), "export delta": timed(export)}
    return found | {
        "delta size": size_of(checkpoint) / found["size"] - 1,
        "export delta size": size_of(served) / found["export size"] - 1,
    }


def read(folder: Path, ids: int) -> Figures:
    own, checkpoint = Trained(), folder / "checkpoint"
    copy, empty = copy_time(checkpoint, False), resident()
    seconds, peak = timed_with_peak(partial(own.table.load, checkpoint, own.adam))
    assert own.table.num_embeddings == ids
    umiak._core.release_cache()
    return {"load": seconds, "copy": copy, "load memory": (peak - empty) / (resident() - empty) - 1}


def serve(folder: Path, ids: int) -> Figures:
    rng = np.random.default_rng(0)
    predictor = umiak.inference.create_predictor(umiak.inference.Config(folder / "model"))
    predictor.run([ids_at(rng.integers(ids, size=REQUEST))])
    answered = time.time()
    requests = [[ids_at(rng.integers(ids, size=REQUEST))] for _ in range(300)]
    later = [timed(partial(predictor.run, request)) for request in requests]
    return {"answered": answered, "request": median(later[200:])}


PARTS = {"write": write, "read": read, "serve": serve}


def one_round(parent: str | None, ids: int) -> Figures:
    found: Figures = {}
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        for part in PARTS:
            print(part, file=sys.stderr)
            if part == "serve":
                read_into_page_cache(Path(folder, "model.pdrows"))
            command = ["-m", __package__, "--ids", str(ids), "--folder", folder, "--part", part]
            started = time.time()
            found |= json.loads(subprocess.check_output([sys.executable, *command]))
    return found | {"start": found["answered"] - started}


def report(x: Figures) -> str:
    def percent(key: str) -> str:
        return f"{rounded_up(100 * x[key])}%"

    def speed(own: str, copy: str) -> str:
        return f"{rounded_down(x[copy] / x[own])}: {with_unit(x[own])} against {with_unit(x[copy])}"

    rows = [
        ["a checkpoint's size", f"{x['size'] / 1e9:.2f} GB", ""],
        ["saving's speed over a synced copy's", speed("save", "synced copy"), "0.5"],
        ["loading's speed over a copy's", speed("load", "copy"), "0.5"],
        ["the same over a synced copy's", speed("load", "synced copy"), ""],
        ["more memory to save", percent("save memory"), "at most 10%"],
        ["more memory to load", percent("load memory"), "at most 10%"],
        [
            "a delta of 1% of the rows",
            f"{percent('delta size')}, in {with_unit(x['delta'])}",
            "at most 2%",
        ],
        ["an export", f"{x['export size'] / 1e9:.2f} GB, in {with_unit(x['export'])}", ""],
        [
            "its delta",
            f"{percent('export delta size')}, in {with_unit(x['export delta'])}",
            "at most 2%",
        ],
        [
            "from a server's start to its first answer, from the page cache",
            with_unit(x["start"]),
            "at most 1 s",
        ],
        ["a later request of 512 by 26 ids", with_unit(x["request"]), ""],
    ]
    return table(["what", "measured", "aim"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ids", type=int, default=20_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", help="on the disk to measure; it needs 450 bytes for each id")
    parser.add_argument("--part", choices=PARTS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.part:
        return print(json.dumps(PARTS[options.part](Path(options.folder), options.ids)))
    rounds = [one_round(options.folder, options.ids) for _ in range(options.rounds)]
    print(report({key: median(found[key] for found in rounds) for key in rounds[0]}))


if __name__ == "__main__":
    main()
