"""The families of distributions, and transforms."""

import contextlib
from functools import partial

import umiak
from tests.scenarios.scenario_table import Scenario

COVARIANCE = [[2.0, 0.6], [0.6, 1]]
# The arguments of two of a kind, with lists for tensors; and a value.
FAMILIES = {
    "Bernoulli": (([0.3, 0.8],), ([0.5, 0.1],), [1.0, 0]),
    "Beta": (([0.5, 2], [3.0, 1]), ([1.0, 1], [2.0, 4]), [0.2, 0.7]),
    "Binomial": ((9, [0.3, 0.8]), (9, [0.5, 0.1]), [2.0, 9]),
    "Cauchy": (([0.0, 1], [2.0, 0.5]), ([1.0, 1], [1.0, 3]), [-2.0, 1.5]),
    "Chi2": (([1.0, 5],), ([2.0, 3],), [0.5, 4]),
    "ContinuousBernoulli": (([0.3, 0.5], (0.49, 0.51)), ([0.6, 0.1],), [0.2, 0.7]),
    "Dirichlet": (([[1.0, 2, 3]],), ([[2.0, 2, 0.5]],), [0.2, 0.3, 0.5]),
    "Exponential": (([0.5, 2],), ([1.0, 3],), [0.2, 0.7]),
    "Gamma": (([0.5, 2], [3.0, 1]), ([1.0, 1], [2.0, 4]), [0.2, 3]),
    "Geometric": (([0.3, 0.8],), None, None),
    "Gumbel": (([0.0, 1], [2.0, 0.5]), None, [-2.0, 1.5]),
    "Laplace": (([0.0, 1], [2.0, 0.5]), ([1.0, 1], [1.0, 3]), [0.2, 0.7]),
    "LogNormal": (([0.0, 1], [1.0, 0.5]), ([1.0, 1], [1.0, 3]), [0.2, 3]),
    "Multinomial": ((4, [[1.0, 2, 5]]), None, [1.0, 0, 3]),
    "MultivariateNormal": (([0.0, 1], COVARIANCE), ([1.0, 1], None, COVARIANCE), [0.5, 2]),
    "MultivariateNormal:factor": (([[0.0, 1]], None, None, [[2.0, 0], [1, 1]]), None, [0.5, 2]),
    "Poisson": (([0.5, 20],), ([1.0, 18],), [2.0, 17]),
    "StudentT": (([3.0, 8], [0.0, 1], [2.0, 0.5]), None, [-2.0, 1.5]),
}


def make(name, arguments):
    kind = getattr(umiak.distribution, name.partition(":")[0])
    return kind(*(umiak.to_tensor(x) if isinstance(x, list) else x for x in arguments))


def family(name, arguments, others, value):
    p = make(name, arguments)
    seen = [list(p.batch_shape), list(p.event_shape), p.sample([3]).shape, p.entropy()]
    with contextlib.suppress(ValueError):
        seen += [p.mean, p.variance]
    for method in ("log_prob", "prob", "cdf", "icdf") if value else ():
        seen += [getattr(p, method)(umiak.to_tensor(value))] if hasattr(p, method) else []
    return seen + ([umiak.distribution.kl_divergence(p, make(name, others))] if others else [])


def correlations(method):
    p = umiak.distribution.LKJCholesky(3, 2.0, method)
    factor = umiak.to_tensor([[1, 0, 0], [0.6, 0.8, 0], [0, 0.6, 0.8]])
    return p.sample([2]).shape, float(p.log_prob(factor))


def transformed():
    d = umiak.distribution
    base = d.Independent(make("Normal", ([[0.0, 1]], [[1.0, 2]])), 1)
    affine = d.AffineTransform(umiak.to_tensor([1.0, 0]), umiak.to_tensor([2.0, 3]))
    p = d.TransformedDistribution(base, [affine, d.TanhTransform()])
    value = umiak.to_tensor([0.2, -0.4])
    return base.entropy(), base.log_prob(value), p.sample([3]).shape, p.log_prob(value)


def transform(name, *arguments):
    t, x = make(name, arguments), umiak.to_tensor([[0.3, 0.8], [1.5, 0.1]])
    seen = [t.forward(x), t.inverse(t.forward(x)), list(t.forward_shape([2, 2]))]
    with contextlib.suppress(NotImplementedError):
        seen += [t.forward_log_det_jacobian(x), t.inverse_log_det_jacobian(t.forward(x))]
    return seen


def combined(name, *more):
    parts = [umiak.distribution.ExpTransform(), umiak.distribution.SigmoidTransform()]
    return transform(name, parts[0] if name == "IndependentTransform" else tuple(parts), *more)


PLAIN = ["Abs", "Exp", "Sigmoid", "Softmax", "StickBreaking", "Tanh"]
TRANSFORMS = {f"{name}Transform": () for name in PLAIN} | {
    "AffineTransform": ([1.0, 0], [2.0, -3]),
    "PowerTransform": ([2.0, 3],),
    "ReshapeTransform": ((2,), (1, 2)),
}
COMBINED = {"ChainTransform": (), "IndependentTransform": (1,), "StackTransform": (1,)}

SCENARIOS = [
    *(Scenario(f"distribution.{n}", partial(family, n, *row)) for n, row in FAMILIES.items()),
    Scenario("distribution.LKJCholesky", partial(correlations, "cvine")),
    Scenario("distribution.TransformedDistribution", transformed),
    *(Scenario(f"distribution.{n}", partial(transform, n, *row)) for n, row in TRANSFORMS.items()),
    *(Scenario(f"distribution.{n}", partial(combined, n, *row)) for n, row in COMBINED.items()),
]
