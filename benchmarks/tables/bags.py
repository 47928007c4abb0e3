"""Pooled bags against FBGEMM's table-batched ones, and against the rows of a fixed table."""

import json
import subprocess
from statistics import median

import numpy as np

import umiak
from benchmarks.harness.libraries import Library, agree, provide_environment
from benchmarks.harness.report import rounded_down, with_unit
from benchmarks.harness.worker import digest
from benchmarks.steps.workloads import BATCHES, FIELDS
from benchmarks.tables import bag_workload as work
from benchmarks.tables.steps import raw, seconds, stepper, tensors
from umiak import nn, optimizer

ROUNDS = 5


def bags(size: int) -> None:
    height, peer = size // 200, Library("FBGEMM", provide_environment("fbgemm"))
    ids, rows, grad = work.inputs(height)
    ids += np.arange(FIELDS)[:, None, None] * height
    table = nn.HashEmbedding(work.WIDTH)
    for first in range(0, FIELDS * height, height):
        table.set_rows(umiak.to_tensor(raw(np.arange(height) + first)), umiak.to_tensor(rows))
    fixed = nn.Embedding(FIELDS * height, work.WIDTH, sparse=True)
    seed = umiak.to_tensor(grad.transpose(1, 0, 2).copy())
    rules = [optimizer.Adagrad(work.RATE, work.EPSILON, x.parameters()) for x in (table, fixed)]
    pooled = stepper(lambda x: table(nn.Bags(x)), rules[0], tensors(raw(ids)), seed)
    by_rows = stepper(lambda x: fixed(x).sum(2), rules[1], tensors(ids), seed)
    seconds(pooled, work.COMPARED_STEPS - 1)
    sums = table(nn.Bags(umiak.to_tensor(raw(ids[work.COMPARED_STEPS - 1])))).transpose([1, 0, 2])
    own = json.loads(json.dumps(digest(sums.flatten(1).numpy())))

    command, pipe = peer.command("tables.bag_workload", str(height)), subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=peer.environment) as process:
        assert process.stdin and process.stdout
        assert agree([own], [json.loads(process.stdout.readline())]), "the sums differ"
        rounds = []
        for _ in range(ROUNDS):
            process.stdin.write(b"\n")
            process.stdin.flush()
            theirs = float(process.stdout.readline())
            rounds.append((theirs, seconds(by_rows, BATCHES), seconds(pooled, BATCHES)))
    theirs, plain, ours = map(median, zip(*rounds, strict=True))
    print(
        f"Bags from {FIELDS} x {height:,} ids: {with_unit(ours)}.\n"
        f"  FBGEMM: {with_unit(theirs)}, {rounded_down(theirs / ours)}x that (aim: 7).\n"
        f"  The rows of a fixed table: {with_unit(plain)}, {rounded_down(plain / ours)}x that."
    )
