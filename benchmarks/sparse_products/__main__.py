"""Products with sparse matrices in CSR form, against PyTorch's.

Paddle has these kernels for GPUs only. Its column is `send_ue_recv` and `send_uv`, by which its
users multiply on a CPU.
"""

import json
import math
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import cache
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness.libraries import ENVIRONMENT, TOLERANCE, provide_environment
from benchmarks.harness.report import rounded_down, table, with_unit

NODES, DEGREE = 50_000, 16
# A product of two sparse matrices has about the square of the degree in each row.
FEW_NODES, LOW_DEGREE = 20_000, 8
ROUNDS, STEPS, PATIENCE = 3, 9, 0.15  # the last in seconds for one case

Step = Callable[[], Any]


class Case(NamedTuple):
    product: str
    graph: str
    width: int
    backward: bool


GRAPHS = ("uniform", "power law")
CASES = [
    *(Case("SpMV", graph, 1, False) for graph in GRAPHS),
    *(Case("SpMM", graph, width, False) for graph in GRAPHS for width in (16, 64, 256)),
    *(Case("SpMM", graph, 64, True) for graph in GRAPHS),
    *(Case("SDDMM", graph, width, False) for graph in GRAPHS for width in (16, 64)),
    Case("SDDMM", "uniform", 64, True),
    *(Case("SpGEMM", graph, 0, False) for graph in GRAPHS),
    Case("SpGEMM", "uniform", 0, True),
    Case("SpGEMM again", "uniform", 0, False),
]


@cache
def square_matrix(graph: str, nodes: int, degree: int) -> list[np.ndarray]:
    """Returns its starts, columns and values."""
    rng, skew = np.random.default_rng(0), 1 if graph == "uniform" else 3
    rows, columns = (
        rng.permutation(nodes)[(nodes * rng.random(nodes * degree) ** skew).astype("int64")]
        for _ in range(2)
    )
    rows, columns = np.divmod(np.unique(rows * nodes + columns), nodes)
    return [np.searchsorted(rows, np.arange(nodes + 1)), columns, rng.random(rows.size, "float32")]


def operands(case: Case) -> list[np.ndarray]:
    """Returns the sparse matrix's parts, and a dense matrix."""
    nodes, degree = (FEW_NODES, LOW_DEGREE) if case.width == 0 else (NODES, DEGREE)
    dense = np.random.default_rng(1).random((nodes, case.width), "float32")
    return [*square_matrix(case.graph, nodes, degree), dense]


def on_umiak(case: Case, *arrays: np.ndarray) -> Step | None:
    import umiak
    from umiak import sparse

    def matrix() -> Any:
        shape = [len(arrays[3])] * 2
        return sparse.sparse_csr_tensor(*arrays[:3], shape, stop_gradient=not case.backward)

    a, x = matrix(), umiak.to_tensor(arrays[3], stop_gradient=not case.backward)
    vector = x.flatten()
    # A pair of factors keeps its product's pattern, so only "again" takes the same pair twice.
    others = [matrix() for _ in range(STEPS + 1) if case.product == "SpGEMM"]
    forward = {
        "SpMV": lambda: sparse.mv(a, vector),
        "SpMM": lambda: sparse.matmul(a, x),
        "SDDMM": lambda: sparse.masked_matmul(x, x.T, a).values(),
        "SpGEMM": lambda: sparse.matmul(a, others.pop()).values(),
        "SpGEMM again": lambda: sparse.matmul(a, a).values(),
    }[case.product]
    if not case.backward:
        return forward

    def step() -> Any:
        out = forward()
        out.backward(out.detach())
        grad = a.grad.values() if case.product == "SpGEMM" else x.grad
        a.grad = x.grad = None
        return grad

    return step


def on_torch(case: Case, *arrays: np.ndarray) -> Step | None:
    import torch

    warnings.simplefilter("ignore")
    starts, columns, values, x = map(torch.tensor, arrays)
    # These are its quickest forms: 32-bit indices, but for SpMM's gradients the reducing kernel.
    reduces = case.product == "SpMM" and case.backward
    indices = (starts, columns) if reduces else (starts.int(), columns.int())
    a, b = (torch.sparse_csr_tensor(*indices, values, [len(x)] * 2) for _ in range(2))
    if case.product == "SpGEMM" and case.backward:  # It has this gradient for COO only.
        a, b = (matrix.to_sparse_coo().coalesce() for matrix in (a, b))
    for leaf in (x, a, b) if case.product != "SDDMM" else (x,):
        leaf.requires_grad_(case.backward)
    vector = x.flatten()
    forward = {
        "SpMV": lambda: a @ vector,
        "SpMM": lambda: torch.sparse.mm(a, x, "sum") if reduces else a @ x,
        "SDDMM": lambda: torch.sparse.sampled_addmm(a, x, x.T, beta=0),
        "SpGEMM": lambda: torch.sparse.mm(a, b),
        "SpGEMM again": lambda: torch.sparse.mm(a, a),
    }[case.product]

    def step() -> Any:
        out = forward()
        if case.backward:
            out.backward(out.detach())
            out = a.grad if case.product == "SpGEMM" else x.grad
            a.grad = b.grad = x.grad = None
        return out._values() if out.is_sparse else out.values() if out.is_sparse_csr else out

    return step


def on_paddle(case: Case, *arrays: np.ndarray) -> Step | None:
    import paddle

    if case.width == 0 or case.backward:
        return None
    columns, values, x = map(paddle.to_tensor, arrays[1:])
    rows = paddle.to_tensor(np.arange(len(x)).repeat(np.diff(arrays[0])))
    if case.product == "SDDMM":
        return lambda: paddle.geometric.send_uv(x, x, columns, rows, "mul").sum(1)
    weights = values.unsqueeze(1)
    return lambda: paddle.geometric.send_ue_recv(x, weights, columns, rows, "mul")


def measure(library: str, case: Case) -> tuple[float, float]:
    """Returns the median seconds of a step after the first, and the norm of its result."""
    step = {"umiak": on_umiak, "torch": on_torch, "paddle": on_paddle}[library](
        case, *operands(case)
    )
    if step is None:
        return math.nan, math.nan
    # Not by BLAS, whose threads would go on spinning beside the timed steps.
    norm = math.sqrt(np.square(step().numpy(), dtype="float64").sum())
    times: list[float] = []
    while len(times) < STEPS and sum(times) < PATIENCE:
        started = time.perf_counter()
        step()
        times.append(time.perf_counter() - started)
    return median(times), norm


def run(python: str, library: str, rounds: int) -> np.ndarray:
    command = [python, __file__, library]
    found = [json.loads(subprocess.check_output(command, env=ENVIRONMENT)) for _ in range(rounds)]
    return np.asarray(np.median(found, 0))


def main() -> None:
    if sys.argv[1:]:
        print(json.dumps([measure(sys.argv[1], case) for case in CASES]))
        return
    results = (
        run(sys.executable, "umiak", ROUNDS),
        run(provide_environment("peers"), "torch", ROUNDS),
        run(provide_environment("paddle"), "paddle", 1),
    )
    rows = []
    for case, (ours, norm), *peers in zip(CASES, *results, strict=True):
        if any(abs(theirs - norm) > TOLERANCE * norm for _, theirs in peers):
            sys.exit(f"the results of {case} differ")
        label = case.product + " and its gradients" * case.backward
        times = ["" if math.isnan(seconds) else with_unit(seconds) for seconds, _ in peers]
        ratio = rounded_down(peers[0][0] / ours)
        rows.append([label, case.graph, str(case.width or ""), with_unit(ours), *times, ratio])
    print(table(["product", "graph", "width", "umiak", "PyTorch", "Paddle", "ratio"], rows))


if __name__ == "__main__":
    main()
