"""Trains a click-through model on Criteo-format files, with a table that has no vocabulary.

    umiak run examples/click_through.py [FILE ...]
    umiak run -m paddle.distributed.launch --nproc_per_node 2 examples/click_through.py [FILE ...]

A line has a label, 13 counts and 26 hexadecimal categories, with tabs between; any but the label
may be empty. Without a file it makes data up. Any number of ranks gives the same model.
"""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import paddle
import paddle.distributed as dist
import paddle.nn.functional as F
from numpy.typing import NDArray
from paddle import nn

COUNTS, CATEGORIES, WIDTH, HIDDEN = 13, 26, 16, 400
MISSING = 2**32

Line = tuple[str, str]  # where it is from, and its text
Batch = tuple[NDArray[np.float32], NDArray[np.int64], NDArray[np.float32]]


class ClickModel(nn.Layer):
    def __init__(self, group: Any, admit_after: int = 2) -> None:
        super().__init__()
        self.table = nn.HashEmbedding(WIDTH, admit_after=admit_after, group=group)
        sizes = [COUNTS + CATEGORIES * WIDTH, HIDDEN, HIDDEN, HIDDEN]
        hidden = [part for size in sizes[:-1] for part in (nn.Linear(size, HIDDEN), nn.ReLU())]
        self.tower = nn.Sequential(*hidden, nn.Linear(HIDDEN, 1))

    def forward(self, counts: Any, ids: Any) -> Any:
        vectors = self.table(ids).reshape([len(ids), CATEGORIES * WIDTH])
        return self.tower(paddle.concat([counts, vectors], 1))


class Trainer:
    """The model on this rank, and its two optimizers."""

    def __init__(self, admit_after: int = 2) -> None:
        self.group = dist.init_parallel_env()
        paddle.seed(0)
        self.model = ClickModel(self.group, admit_after)
        self.parallel = paddle.DataParallel(self.model)
        self.sparse = paddle.optimizer.Adam(
            1e-2, parameters=self.model.table.parameters(), lazy_mode=True
        )
        self.dense = paddle.optimizer.Adam(1e-3, parameters=self.model.tower.parameters())

    def step(self, batch: Batch, total: int) -> Any:
        """Trains on this rank's part of `total` samples, and returns its sum of losses."""
        counts, ids, labels = map(paddle.to_tensor, batch)
        loss = F.binary_cross_entropy_with_logits(
            self.parallel(counts, ids), labels, reduction="sum"
        )
        (loss * (self.group.nranks / total)).backward()
        for optimizer in (self.sparse, self.dense):
            optimizer.step()
            optimizer.clear_grad(set_to_zero=False)
        return loss.detach()

    def save(self, folder: str) -> None:
        rest = {"tower": self.model.tower.state_dict(), "optimizer": self.dense.state_dict()}
        self.model.table.save(folder, self.sparse, extra=rest)

    def load(self, folder: str) -> None:
        rest = self.model.table.load(folder, self.sparse)
        self.model.tower.set_state_dict(rest["tower"])
        self.dense.set_state_dict(rest["optimizer"])


def read_lines(paths: Iterable[str]) -> Iterator[Line]:
    for path in paths:
        try:
            with open(path, encoding="utf-8-sig") as file:
                numbered = enumerate(file, 1)
                yield from (
                    (f"{path}:{n}", text.rstrip("\n")) for n, text in numbered if text.strip()
                )
        except OSError as error:
            sys.exit(f"click_through: cannot read {path}: {error.strerror}")
        except UnicodeDecodeError as error:
            sys.exit(f"click_through: {path} is not UTF-8 text ({error.reason})")


def invent_lines(count: int) -> Iterator[Line]:
    """Clicks that depend on the first count and the first three categories."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        counts, kinds = rng.poisson(3, COUNTS), rng.zipf(1.3, CATEGORIES) * 2_654_435_761 % MISSING
        appeal = counts[0] - 3 + np.where(kinds[:3] % 2, 1.5, -1.5).sum()
        fields = [int(rng.logistic() < appeal), *counts, *(f"{kind:08x}" for kind in kinds)]
        yield "invented", "\t".join(map(str, fields))


def parse(lines: list[Line]) -> Batch:
    numbers, ids = (
        np.zeros((len(lines), 1 + COUNTS), "float32"),
        np.zeros((len(lines), CATEGORIES), "int64"),
    )
    for row, (origin, text) in enumerate(lines):
        fields = text.split("\t")
        try:
            if len(fields) != 1 + COUNTS + CATEGORIES:
                raise ValueError(
                    f"needs {1 + COUNTS + CATEGORIES} fields between tabs, got {len(fields)}"
                )
            if fields[0] not in ("0", "1"):
                raise ValueError(f"the label must be 0 or 1, got {fields[0]!r}")
            numbers[row] = [int(field or 0) for field in fields[: 1 + COUNTS]]
            kinds = [int(field, 16) if field else None for field in fields[1 + COUNTS :]]
            if not all(kind is None or 0 <= kind < MISSING for kind in kinds):
                raise ValueError("a category has more than 8 hexadecimal digits")
            ids[row] = [MISSING if kind is None else kind for kind in kinds]
        except (ValueError, OverflowError) as error:
            sys.exit(f"click_through: {origin}: {error}")
    # A column's number keeps its categories apart from those of the others.
    return (
        np.log1p(numbers[:, 1:].clip(0)),
        ids + np.arange(CATEGORIES) * 2 * MISSING,
        numbers[:, :1],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="*")
    parser.add_argument("--batch", type=int, default=512, help="samples in a step, over all ranks")
    parser.add_argument("--checkpoint", metavar="FOLDER", help="resumes from it, and saves to it")
    args = parser.parse_args()
    if args.batch < 1:
        parser.error("--batch must be positive")

    trainer = Trainer()
    rank, ranks = dist.get_rank(), dist.get_world_size()
    if args.checkpoint and os.path.isdir(args.checkpoint) and os.listdir(args.checkpoint):
        trainer.load(args.checkpoint)
    lines = read_lines(args.files) if args.files else invent_lines(20 * 1024)
    samples = 0
    # Each loss is measured before the model has trained on its samples.
    while batches := [batch for _ in range(10) if (batch := list(islice(lines, args.batch)))]:
        loss = sum(trainer.step(parse(batch[rank::ranks]), len(batch)) for batch in batches)
        figures = paddle.to_tensor([float(loss), trainer.model.table.num_embeddings], "float64")
        dist.all_reduce(figures)
        samples += (count := sum(map(len, batches)))
        if rank == 0:
            print(f"{samples} samples: loss {float(figures[0]) / count:.4f}, {int(figures[1])} ids")
    if not samples:
        sys.exit("click_through: the files have no samples")
    if args.checkpoint:
        trainer.save(args.checkpoint)


if __name__ == "__main__":
    main()
