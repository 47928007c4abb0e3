"""Trains a mixture of experts to apply another linear map to each cluster of points.

    umiak run examples/mixture_of_experts.py
    umiak run -m paddle.distributed.launch --nproc_per_node 2 examples/mixture_of_experts.py

The experts are spread over the ranks. Any number that divides 12 gives the same model.
"""

import sys
from typing import Any

import numpy as np
import paddle
import paddle.distributed as dist
import paddle.nn.functional as F
from paddle import nn
from paddle.incubate.distributed.models.moe import MoELayer, SwitchGate

WIDTH, CLUSTERS, EXPERTS, BATCH, STEPS = 16, 6, 12, 384, 200
BALANCE = 0.01


def expert(number: int) -> Any:
    paddle.seed(number)
    return nn.Sequential(nn.Linear(WIDTH, 64), nn.ReLU(), nn.Linear(64, WIDTH))


def main() -> None:
    group = dist.init_parallel_env()
    rank, ranks = group.rank, group.nranks
    if EXPERTS % ranks:
        sys.exit(f"mixture_of_experts: cannot spread {EXPERTS} experts over {ranks} ranks")
    own = EXPERTS // ranks
    experts = nn.LayerList([expert(rank * own + i) for i in range(own)])
    paddle.seed(EXPERTS)
    # No expert takes more than half of a batch.
    gate = SwitchGate(WIDTH, own, ranks, switch_eps=0, capacity=(0.5, 1), group=group)
    model = paddle.DataParallel(MoELayer(WIDTH, experts, gate, group))
    optimizer = paddle.optimizer.Adam(5e-3, parameters=model.parameters())

    rng = np.random.default_rng(0)
    centres = 2 * rng.standard_normal((CLUSTERS, WIDTH))
    maps = rng.standard_normal((CLUSTERS, WIDTH, WIDTH)) / WIDTH**0.5
    for step in range(STEPS + 1):
        clusters, offsets = rng.integers(0, CLUSTERS, BATCH), rng.standard_normal((BATCH, WIDTH))
        batch = centres[clusters] + offsets, np.einsum("ni,nij->nj", offsets, maps[clusters])
        x, y = (paddle.to_tensor(np.split(part, ranks)[rank], "float32") for part in batch)
        error = F.mse_loss(model(x), y)
        (error + BALANCE * gate.get_loss()).backward()
        optimizer.step()
        optimizer.clear_grad()
        if step % 50 == 0:
            mean = error.detach()
            dist.all_reduce(mean, dist.ReduceOp.AVG)
            if rank == 0:
                print(f"step {step}: error {float(mean):.4f}")


if __name__ == "__main__":
    main()
