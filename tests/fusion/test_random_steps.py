"""Seeded random training steps, fused against eager."""

import random

import numpy as np
import pytest

import umiak as paddle
import umiak.nn.functional as F
from umiak import _core

UNARY = [
    paddle.tanh,
    paddle.square,
    F.relu,
    F.gelu,
    F.leaky_relu,
    F.sigmoid,
    lambda x: 0.5 - x,
    lambda x: x.clip(-0.3, 0.4),
    lambda x: x.astype("float16").astype(x.dtype),
    lambda x: x.flip(0),
    lambda x: x.reshape([-1, x.shape[-1]]).reshape(x.shape),
    lambda x: (x.flatten(0, 1) * 2).reshape(x.shape),
    lambda x: (x.flatten(1) + 1).reshape(x.shape),
    lambda x: (x.transpose([1, 0, 2]) * 3).transpose([1, 0, 2]),
    lambda x: x[:, :1].expand(x.shape),
]
BINARY = [
    paddle.add,
    paddle.multiply,
    paddle.maximum,
    lambda x, y: x / (y * y + 1),
    lambda x, y: paddle.where(x > y, x, y * 2),
]
# These keep eager's bits, as long as no gradient is summed over the first axis.
FOLDS = [
    lambda x, y: x * y.sum(2, keepdim=True).tanh(),
    lambda x, y: x - y.mean(1, keepdim=True),
    lambda x, y: x + y.max(2, keepdim=True),
    lambda x, y: x * F.softmax(y),
    lambda x, y: x * paddle.matmul(x, y[:, 0].unsqueeze(2)).tanh(),
]


def train(seed, mark, with_totals):
    """Returns all that two steps of a random model compute."""
    choice, rng = random.Random(seed), np.random.default_rng(seed)
    dtype = choice.choice(["float32", "float64"])
    shape = batch, slots, width = [
        choice.choice(n) for n in ([2, 7, 33], [1, 3, 8], [1, 5, 16, 40])
    ]

    def parameter(*sizes):
        weight = paddle.create_parameter(sizes, dtype)
        weight.set_value(rng.uniform(-1, 1, sizes).astype(dtype))
        return weight

    tables, dense = [parameter(11, width) for _ in range(3)], parameter(*shape)
    shared = [parameter(width), parameter(1, slots, 1)]
    for weight in shared:
        weight.stop_gradient = not with_totals
    weights = [*tables, dense, *shared]
    optimizer = choice.choice(
        [paddle.optimizer.SGD, paddle.optimizer.Adagrad, paddle.optimizer.Adam]
    )
    clip = choice.choice([None, paddle.nn.ClipGradByGlobalNorm(0.5)])
    if with_totals:
        optimizer = paddle.optimizer.SGD  # The others magnify a gradient that is all rounding.
    optimizer = optimizer(0.01, parameters=weights, grad_clip=clip)

    def model(ids):
        values = [
            F.embedding(ids, tables[0], choice.choice([None, 3]), sparse=True),
            F.embedding(ids[:, :1], tables[1], sparse=True).expand(shape),
            paddle.gather(tables[2], ids.flatten()).reshape(shape),
            dense * shared[0] + shared[1],
        ]
        for _ in range(choice.randint(1, 25)):
            x, y, kind = choice.choice(values), choice.choice(values), choice.random()
            if kind < 0.4:
                values.append(choice.choice(UNARY)(x))
            elif kind < 0.85:
                values.append(choice.choice(BINARY if kind < 0.7 else FOLDS)(x, y))
            elif kind < 0.92:
                values.append(paddle.index_add(x, ids[:, 0] % batch, 0, y))
            else:
                values.append(x * 1)
                (x * y).detach().scale_(2)
                values[-1].add_(y)
            if choice.random() < 0.5:
                del values[choice.randrange(len(values) - 1)]
        return values

    seen = []
    for _ in range(2):
        values = (paddle.jit.to_static(model) if mark else model)(
            paddle.to_tensor(rng.integers(0, 11, [batch, slots]))
        )
        losses = sum(value.sum([1, 2]) for value in values)
        (losses.sum() if with_totals else losses).backward()
        optimizer.step()
        optimizer.clear_grad()
        seen += [losses.numpy(), values[0].numpy()]  # the latter after its tables have changed
    return seen + [weight.numpy() for weight in weights]


def tiles_for(seed):
    _core.exchange_fusion_sizes(1, [4, 48, 200][seed % 3])


@pytest.mark.cpu_only
@pytest.mark.parametrize("seed", range(150))
def test_a_fused_step_gives_eager_bits(seed):
    tiles_for(seed)
    for fused, eager in zip(train(seed, True, False), train(seed, False, False), strict=True):
        np.testing.assert_array_equal(fused, eager)


@pytest.mark.cpu_only
@pytest.mark.parametrize("seed", range(150, 200))
def test_sums_over_rows_round_alike_at_any_thread_count(seed, thread_counts):
    tiles_for(seed)
    first, *others = [train(seed, True, True) for _ in thread_counts]
    for other in others:
        for expected, found in zip(first, other, strict=True):
            np.testing.assert_array_equal(found, expected)
    for fused, eager in zip(first, train(seed, False, True), strict=True):
        np.testing.assert_allclose(fused, eager, atol=2e-3 * max(1, np.abs(eager).max()))


@pytest.mark.parametrize("seed", range(200, 240))
def test_a_fused_step_differs_only_by_the_order_of_its_sums(seed):
    """On a GPU, every fused sum has an order of its own."""
    tiles_for(seed)
    fused, again, eager = (train(seed, mark, True) for mark in (True, True, False))
    for found, repeat, expected in zip(fused, again, eager, strict=True):
        np.testing.assert_array_equal(found, repeat)
        tolerance = 2e-3 if expected.dtype == np.float32 else 1e-10
        np.testing.assert_allclose(found, expected, 0, tolerance * max(1, np.abs(expected).max()))
