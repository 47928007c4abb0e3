"""Deep gradient compression."""

import copy

import numpy as np
import pytest

import umiak
from tests.distributed.rank import assert_close
from umiak import distributed as dist
from umiak import nn, to_tensor
from umiak._collective.channel import Channel
from umiak.distributed.fleet.meta_optimizers import DGCMomentumOptimizer


def on_ranks_compress():
    """Holds DGC to the paper's rule, worked out in NumPy for all ranks."""
    size, count = 20_000, dist.get_world_size()
    weight = umiak.create_parameter([100, 200], "float32", is_bias=True)
    model = nn.Layer()
    model.weight = weight
    umiak.DataParallel(model)
    optimizer = DGCMomentumOptimizer(0.1, 0.9, 1, 4, [0.9, 0.99], [weight], regularization=0.01)
    expected, velocity, residual = np.zeros(size), np.zeros((count, size)), np.zeros((count, size))
    for step, kept in enumerate([None, 0.1, 0.1, 0.01, 0.01, 0.01]):
        slopes = np.random.default_rng(step).standard_normal((count, size)).astype("float32")
        grads = slopes + 0.01 * expected
        before = Channel.bytes_sent
        (weight.flatten() * to_tensor(slopes[dist.get_rank()])).sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        if kept is None:
            velocity = 0.9 * velocity + grads.mean(0)
            expected -= 0.1 * velocity[0]
            continue
        k = int(size * (1 - (1 - kept)))
        assert Channel.bytes_sent - before == 8 * k * (count - 1)
        velocity = 0.9 * velocity + grads
        residual += velocity
        for rank in range(count):
            top = np.argsort(-np.abs(residual[rank]))[:k]
            expected[top] -= 0.1 * residual[rank, top] / count
            velocity[rank, top] = residual[rank, top] = 0
        assert_close(weight.flatten(), expected.astype("float32"))
        optimizer.set_state_dict(copy.deepcopy(optimizer.state_dict()))


def test_dgc_needs_no_job():
    on_ranks_compress()


@pytest.mark.parametrize("ranks", [2, 3])
def test_ranks_follow_the_papers_rule(job, ranks):
    job(ranks, on_ranks_compress)
