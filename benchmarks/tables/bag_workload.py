"""26 features of 2,048 bags of 20 Zipf ids, by 64: sum, backward and Adagrad.

As a program it is FBGEMM's side. It prints a digest of its sums after a few steps, and then the
seconds of a step for each line that it reads.
"""

import json
import sys
import timeit
from itertools import cycle
from typing import Any

import numpy as np

from benchmarks.harness.worker import digest
from benchmarks.steps.workloads import BATCHES, FIELDS, floats, zipf

COUNT, LENGTH, WIDTH = 2048, 20, 64
RATE, EPSILON, COMPARED_STEPS = 0.01, 1e-6, 3


def inputs(height: int) -> tuple[Any, Any, Any]:
    """Returns batches of each feature's bags, the rows that each feature starts with, and the
    gradient of each sample's sums."""
    rng = np.random.default_rng(0)
    ids = zipf(rng, height, BATCHES, FIELDS, COUNT, LENGTH)
    return ids, floats(rng, height, WIDTH, scale=0.01), floats(rng, COUNT, FIELDS, WIDTH)


def _serve(height: int) -> None:
    import torch
    from fbgemm_gpu import split_table_batched_embeddings_ops_training as tbe

    ids, rows, grad = map(torch.from_numpy, inputs(height))
    spec = height, WIDTH, tbe.EmbeddingLocation.HOST, tbe.ComputeDevice.CPU
    tables = tbe.SplitTableBatchedEmbeddingBagsCodegen(
        [spec] * FIELDS, optimizer=tbe.OptimType.EXACT_ADAGRAD, learning_rate=RATE, eps=EPSILON
    )
    for weight in tables.split_embedding_weights():
        weight.copy_(rows)
    batches, offsets = cycle(ids.flatten(1)), torch.arange(FIELDS * COUNT + 1) * LENGTH

    def step() -> Any:
        sums = tables(next(batches), offsets)
        sums.backward(grad.flatten(1))
        return sums

    sums = [step() for _ in range(COMPARED_STEPS)][-1]
    print(json.dumps(digest(sums.detach().numpy())), flush=True)
    for _ in sys.stdin:
        print(timeit.timeit(step, number=BATCHES) / BATCHES, flush=True)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
