import numpy as np

import umiak
from tests.scenarios.scenario_table import Scenario

WEIGHTS = np.array([[[1.0, 2, 5], [3, 1, 4]], [[1, 1, 2], [1, 2, 7]]])


def leaf(values, dtype="float32"):
    return umiak.to_tensor(values, dtype, stop_gradient=False)


def with_gradients(results, *sources):
    umiak.add_n([result.sum() for result in results]).backward()
    return results, [source.grad for source in sources]


def draws(distribution):
    sample = distribution.sample([4, 5])
    return sample.shape, str(sample.dtype), distribution.sample().shape


def normal(loc, scale):
    p, q = umiak.distribution.Normal(loc, scale), umiak.distribution.Normal(0.5, 3.0)
    value = umiak.to_tensor([0.0, 2.5], p.dtype)
    densities = p.log_prob(value), p.prob(value), p.probs(value)
    divergences = p.kl_divergence(q), umiak.distribution.kl_divergence(p, p)
    return p.batch_shape, draws(p), p.mean, p.variance, p.entropy(), densities, divergences


def normal_gradients(dtype):
    loc, scale = leaf([0.0, 1], dtype), leaf([2.0, 0.5], dtype)
    p, q = umiak.distribution.Normal(loc, scale), umiak.distribution.Normal(scale, loc + 1)
    return with_gradients([p.log_prob(scale), p.entropy(), p.kl_divergence(q)], loc, scale)


def uniform(low, high):
    p = umiak.distribution.Uniform(low, high)
    value = umiak.to_tensor([[0.0], [0.5], [1.5], [2], [3]], p.dtype)
    return p.batch_shape, draws(p), p.entropy(), p.log_prob(value), p.prob(value), p.probs(value)


def categorical(weights, dtype, *indices):
    logits = leaf(weights, dtype)
    p, q = umiak.distribution.Categorical(logits), umiak.distribution.Categorical(logits * 2)
    indices = [umiak.to_tensor(index) for index in indices]
    shapes = [p.probs(index).shape for index in indices], p.log_prob(indices[0]).shape
    return draws(p), shapes, with_gradients([p.entropy(), p.kl_divergence(q)], logits)


SCENARIOS = [
    Scenario("distribution.Normal:numbers", lambda: normal(1, 2.0)),
    Scenario("distribution.Normal:lists", lambda: normal([0.0, 1], 2.0)),
    Scenario("distribution.Normal:arrays", lambda: normal(np.zeros(2), np.full((3, 1), 2.0))),
    Scenario("distribution.Normal:float32", lambda: normal_gradients("float32")),
    Scenario("distribution.Normal:float64", lambda: normal_gradients("float64")),
    Scenario("distribution.Uniform:numbers", lambda: uniform(0, 2.0)),
    Scenario("distribution.Uniform:arrays", lambda: uniform(np.arange(2.0), np.full(2, 2.0))),
    Scenario(
        "distribution.Categorical:chances",
        lambda: umiak.distribution.Categorical(leaf(WEIGHTS[0])).probs(umiak.to_tensor([2, 0])),
        unlike="`probs` and `log_prob` of `Categorical`",
    ),
    Scenario(
        "distribution.Categorical:vector",
        lambda: categorical(WEIGHTS[0, 0], "float32", [2, 0], 1, [[2], [0]]),
    ),
    Scenario(
        "distribution.Categorical:matrix",
        lambda: categorical(WEIGHTS[0], "float64", [2, 0], [[2], [0]], [[2, 1, 0]]),
    ),
    Scenario(
        "distribution.Categorical:batches",
        lambda: categorical(WEIGHTS, "float32", [2], [[[2], [1]], [[0], [1]]]),
    ),
]
