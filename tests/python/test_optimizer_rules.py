"""Each optimizer against its rule in NumPy, for dense and sparse gradients."""

from collections import defaultdict

import numpy as np
import pytest

import umiak
from umiak import _core, nn
from umiak.optimizer import SGD, Adagrad, Adam, AdamW, Momentum, RMSProp
from umiak.regularizer import L1Decay, L2Decay

RATE = 0.1
RNG = np.random.default_rng(0)
TABLE = RNG.normal(size=(7, 19))
BATCHES = [[4, 1, 4, 4], [0, 1, 0, 3], [3, 4, 3, 1], [5, 5, 5, 5]]
UPSTREAM = RNG.normal(size=(len(BATCHES), 4, 19))


# A rule returns what to subtract from the weights, per unit of learning rate.


def sgd(g, state):
    return g


def momentum(g, state, momentum=0.9, use_nesterov=False, rescale_grad=1):
    g = g * rescale_grad
    state["v"] = momentum * state["v"] + g
    return g + momentum * state["v"] if use_nesterov else state["v"]


def adagrad(g, state, epsilon=1e-6, initial_accumulator_value=0):
    state["s"] = state["s"] + g * g
    return g / (np.sqrt(state["s"] + initial_accumulator_value) + epsilon)


def rmsprop(g, state, rho=0.95, epsilon=1e-6, momentum=0, centered=False):
    state["s"] = rho * state["s"] + (1 - rho) * g * g
    state["m"] = rho * state["m"] + (1 - rho) * g
    variance = state["s"] - centered * state["m"] ** 2
    state["v"] = momentum * state["v"] + g / np.sqrt(variance + epsilon)
    return state["v"]


def adam(g, state, beta1=0.9, beta2=0.999, epsilon=1e-8, amsgrad=False, rows=True):
    state["t"] += 1
    state["m"] = np.where(rows, beta1 * state["m"] + (1 - beta1) * g, state["m"])
    state["s"] = np.where(rows, beta2 * state["s"] + (1 - beta2) * g * g, state["s"])
    state["peak"] = np.maximum(state["peak"], state["s"])
    scale = np.sqrt(state["peak" if amsgrad else "s"] / (1 - beta2 ** state["t"])) + epsilon
    return rows * state["m"] / (1 - beta1 ** state["t"]) / scale


def lazy_adam(g, state):
    return adam(g, state, rows=g != 0)


RULES = [
    (SGD, sgd, {}),
    (Momentum, momentum, {}),
    (Momentum, momentum, {"momentum": 0.5, "use_nesterov": True}),
    (Adagrad, adagrad, {"epsilon": 0.01, "initial_accumulator_value": 0.3}),
    (RMSProp, rmsprop, {}),
    (RMSProp, rmsprop, {"rho": 0.8, "epsilon": 0.01, "momentum": 0.5, "centered": True}),
    (Adam, adam, {}),
    (Adam, adam, {"beta1": 0.5, "beta2": 0.6, "epsilon": 0.01, "amsgrad": True}),
]
both_kinds = pytest.mark.parametrize("sparse", [False, True], ids=["dense", "sparse"])


def by_hand(rule, adjust=lambda g, w: g, shrink=0, **settings):
    weights, state = TABLE, defaultdict(float)
    for batch, upstream in zip(BATCHES, UPSTREAM, strict=True):
        g = np.zeros_like(TABLE)
        np.add.at(g, batch, upstream)
        weights = weights - RATE * (rule(adjust(g, weights), state, **settings) + shrink * weights)
    return weights


def trained(kind, sparse, dtype="float64", own=None, **settings):
    attr = umiak.ParamAttr(initializer=nn.initializer.Assign(TABLE), regularizer=own)
    layer = nn.Embedding(*TABLE.shape, sparse=sparse, dtype=dtype, weight_attr=attr)
    optimizer = kind(RATE, parameters=layer.parameters(), **settings)
    for batch, upstream in zip(BATCHES, UPSTREAM, strict=True):
        layer(umiak.to_tensor(batch)).backward(umiak.to_tensor(upstream, dtype))
        optimizer.step()
        optimizer.clear_grad()
    return layer.weight.astype("float64").numpy()


def assert_close(got, expected, tolerance=1e-9):
    np.testing.assert_allclose(got, expected, tolerance, tolerance)


@both_kinds
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float64", 1e-9), ("float32", 1e-4), ("float16", 2e-2)]
)
@pytest.mark.parametrize(("kind", "rule", "settings"), RULES)
def test_steps_follow_the_rule(kind, rule, settings, dtype, tolerance, sparse):
    assert_close(trained(kind, sparse, dtype, **settings), by_hand(rule, **settings), tolerance)


def limit_norm(g, w):
    return g * min(1, 2 / np.linalg.norm(g))


@both_kinds
@pytest.mark.parametrize(
    ("extras", "adjust"),
    [
        ({"weight_decay": 0.2}, lambda g, w: g + 0.2 * w),
        ({"weight_decay": L1Decay(0.2)}, lambda g, w: g + 0.2 * np.sign(w)),
        ({"grad_clip": nn.ClipGradByValue(1, -0.5)}, lambda g, w: g.clip(-0.5, 1)),
        ({"grad_clip": nn.ClipGradByNorm(2)}, limit_norm),
        (
            {"grad_clip": nn.ClipGradByGlobalNorm(2), "weight_decay": 0.2},
            lambda g, w: limit_norm(g, w) + 0.2 * w,
        ),
    ],
)
@pytest.mark.parametrize(("kind", "rule", "settings"), RULES)
def test_clipping_then_decay_precede_the_rule(kind, rule, settings, extras, adjust, sparse):
    assert_close(trained(kind, sparse, **settings, **extras), by_hand(rule, adjust, **settings))


@both_kinds
def test_momentum_rescales_the_gradient(sparse):
    assert_close(trained(Momentum, sparse, rescale_grad=0.5), by_hand(momentum, rescale_grad=0.5))


@both_kinds
def test_adamw_shrinks_apart_from_the_gradient(sparse):
    assert_close(trained(AdamW, sparse, weight_decay=0.3), by_hand(adam, shrink=0.3))


@both_kinds
def test_lazy_adam_rests_only_the_rows_that_a_sparse_gradient_lacks(sparse):
    assert_close(trained(Adam, sparse, lazy_mode=True), by_hand(lazy_adam if sparse else adam))


@pytest.mark.parametrize(("kind", "term"), [(L2Decay, np.array), (L1Decay, np.sign)])
def test_lazy_adams_decay_reaches_only_the_batchs_rows(kind, term):
    expected = by_hand(lazy_adam, lambda g, w: g + 0.2 * term(w) * (g != 0))
    assert_close(trained(Adam, True, lazy_mode=True, weight_decay=kind(0.2)), expected)


def test_a_parameters_own_regularizer_reaches_every_row_as_in_paddle():
    expected = by_hand(adam, lambda g, w: g + 0.2 * w)
    assert_close(trained(Adam, True, lazy_mode=True, own=L2Decay(0.2)), expected)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("kind", "settings"), [(SGD, {}), (Adagrad, {}), (Adam, {"lazy_mode": True})]
)
@pytest.mark.parametrize("clip", [None, nn.ClipGradByGlobalNorm(1)], ids=["plain", "clipped"])
def test_a_sparse_step_allocates_by_the_batch(kind, settings, clip):
    def bytes_in_a_step(height):
        layer = nn.Embedding(height, 16, sparse=True)
        optimizer = kind(RATE, parameters=layer.parameters(), grad_clip=clip, **settings)
        ids = umiak.arange(4096) * 7 % 3001
        for _ in range(2):  # The first step makes the optimizer's state.
            before = _core.memory_stats()["total_allocated"]
            layer(ids).square().sum().backward()
            optimizer.step()
            optimizer.clear_grad()
        return _core.memory_stats()["total_allocated"] - before

    small, large = bytes_in_a_step(10_000), bytes_in_a_step(1_000_000)
    assert 0 < large <= 1.25 * small
