"""Measures HashEmbedding in training: umiak run -m benchmarks.tables [--ids N] [PART ...]"""

import argparse

from benchmarks.tables.bags import bags
from benchmarks.tables.ranks import ranks
from benchmarks.tables.spilled import spilled
from benchmarks.tables.steps import growth

PARTS = {part.__name__: part for part in (growth, bags, spilled, ranks)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--ids", type=int, default=20_000_000)
    args = parser.parse_args()
    if unknown := set(args.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}")
    for name in args.parts or PARTS:
        PARTS[name](args.ids)


if __name__ == "__main__":
    main()
