"""In-place functions, and the moments of what the random ones draw."""

from functools import partial

import numpy as np

import umiak
from tests.scenarios.operands import drawn
from tests.scenarios.scenario_table import Scenario

# The arguments after the target, in which a tuple is the shape of a positive tensor.
FLOATING = {
    **dict.fromkeys(["frac_", "i0_", "nan_to_num_", "sinc_", "t_", "tril_", "triu_"], ()),
    **dict.fromkeys(["copysign_", "gammainc_", "gammaincc_", "hypot_"], ((3, 3),)),
    "addmm_": ((3, 2), (2, 3), 0.5, 2.0),
    "cast_": ("float64",),
    "cumprod_": (1,),
    "cumsum_": (1,),
    "logit_": (0.3,),
    "multigammaln_": (1,),
    "renorm_": (2.0, 0, 0.5),
    "transpose_": ([1, 0],),
}
INTEGRAL = {"bitwise_invert_": 0, "gcd_": 1, "lcm_": 1}


def positive(*shape):
    return drawn(*shape).detach().abs()


def written(name, x, *args):
    return getattr(umiak, name)(x, *args), x


def floating(name):
    args = [positive(*each) if isinstance(each, tuple) else each for each in FLOATING[name]]
    return written(name, positive(3, 3), *args)


def integral(name):
    return written(name, *map(umiak.to_tensor, np.random.randint(1, 30, (1 + INTEGRAL[name], 4))))


def indexed():
    mask, index = positive(2, 3) > 0.4, umiak.to_tensor([[1, 1], [0, 2]])
    return (
        written("masked_scatter_", positive(2, 3), mask, positive(6)),
        written("scatter_add_", positive(2, 3), 1, index, positive(2, 2)),
        written("ldexp_", positive(2, 2), index.astype("float32")),
        written("baddbmm_", positive(2, 2, 2), positive(2, 2, 3), positive(2, 3, 2), 0.5, 2.0),
        umiak.where_(mask, x := positive(2, 3), positive(2, 3)),
        x,
    )


def many(value):
    return umiak.full([20000], value, "float32")


# The arguments put both quartiles far from where they would round to another whole number.
VARIATES = {
    "bernoulli_": lambda: many(0).bernoulli_(0.6),
    "binomial": lambda: umiak.binomial(many(4).astype("int64"), many(0.5)),
    "cauchy_": lambda: many(0).cauchy_(3, 2),
    "exponential_": lambda: many(0).exponential_(0.33),
    "geometric_": lambda: many(0).geometric_(0.28),
    "log_normal": lambda: umiak.log_normal(0.9, 0.3, [20000]),
    "log_normal_": lambda: many(0).log_normal_(0.9, 0.3),
    "poisson": lambda: umiak.poisson(many(2.2)),
    "rand_like": lambda: umiak.rand_like(many(0)) * 4,
    "randn_like": lambda: umiak.randn_like(many(0)) * 3,
    "random_": lambda: many(0).random_(2, 5),
    "standard_gamma": lambda: umiak.standard_gamma(many(3.3)),
}


def quartiles(name):
    x = VARIATES[name]()
    return str(x.dtype), [round(float(each)) for each in np.quantile(x.numpy(), [0.25, 0.75])]


SCENARIOS = [
    *(Scenario(f"in_place:{name}", partial(floating, name)) for name in FLOATING),
    *(Scenario(f"in_place:{name}", partial(integral, name)) for name in INTEGRAL),
    Scenario("in_place:less_", lambda: written("less_", positive(3), positive(3))),
    Scenario("in_place:indexed", indexed),
    *(Scenario(f"variates:{name}", partial(quartiles, name)) for name in VARIATES),
]
