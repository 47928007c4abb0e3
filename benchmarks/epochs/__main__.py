"""Times whole training jobs, with their data loading, against Paddle running the same script, and
compares their peak memory with that of the same jobs in PyTorch."""

import argparse
import json
import sys
from statistics import median

from benchmarks.harness.libraries import Library, provide_environment
from benchmarks.harness.report import against, table, with_unit

TARGETS = {"word2vec": 3, "deepfm": 3, "graph_convolution": 3, "resnet": 1.5, "transformer": 1.5}


def run(library: Library, job: str) -> list[float]:
    """Returns the job's seconds, and the resident bytes after the imports and at the peak."""
    module = "epochs.on_torch" if library.name == "PyTorch" else "epochs.on_paddle"
    return json.loads(library.output(library.command(module, job)).splitlines()[-1])


def memory(before: float, peak: float) -> str:
    return f"{peak / 2**20:.0f} ({(peak - before) / 2**20:.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=list(TARGETS), default=list(TARGETS))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    pair = Library("umiak", sys.executable), Library("Paddle", provide_environment("paddle"))
    torch = Library("PyTorch", provide_environment("peers"))
    rows = []
    for job in args.jobs:
        print(job, file=sys.stderr)
        rounds = [[run(library, job) for library in pair] for _ in range(args.rounds)]
        own, peer = (median(runs[side][0] for runs in rounds) for side in (0, 1))
        peaks = memory(*rounds[-1][0][1:]), memory(*run(torch, job)[1:])
        rows.append(
            [job, with_unit(own), with_unit(peer), against(peer / own, TARGETS[job]), *peaks]
        )
    print(table(["job", "umiak", "Paddle", "ratio", "umiak's peak MiB", "PyTorch's"], rows))


if __name__ == "__main__":
    main()
