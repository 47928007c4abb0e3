"""The laws of the rarely used random functions, held to their distribution functions."""

import math

import numpy as np
import pytest

import umiak as paddle
from umiak import to_tensor

COUNT = 20_000
# Kolmogorov and Smirnov's bound for a chance of one in a million.
BOUND = 2.7 / math.sqrt(COUNT)
normal_cdf = np.vectorize(lambda z: math.erfc(-z / math.sqrt(2)) / 2)


@pytest.fixture(autouse=True)
def seeded():
    paddle.seed(1)


def filled(value):
    return paddle.full([COUNT], value, "float64")


def assert_continuous(draws, cdf):
    assert np.abs(cdf(np.sort(draws.numpy())) - np.arange(COUNT) / COUNT).max() < BOUND


def assert_discrete(draws, log_mass):
    counts = np.bincount(draws.numpy().astype("int64"))
    masses = np.exp([log_mass(k) for k in range(len(counts))])
    assert np.abs(np.cumsum(counts / COUNT - masses)).max() < BOUND


@pytest.mark.parametrize("shape", [0.05, 0.7, 1, 3.5, 1e6])
def test_gamma_values_follow_their_law(shape):
    draws = paddle.standard_gamma(filled(shape))
    assert_continuous(draws, lambda x: paddle.gammainc(filled(shape), to_tensor(x)).numpy())


@pytest.mark.parametrize("rate", [0.01, 3, 9.9, 10, 37, 150])
def test_poisson_counts_follow_their_law(rate):
    draws = paddle.poisson(filled(rate))
    assert_discrete(draws, lambda k: k * math.log(rate) - rate - math.lgamma(k + 1))


@pytest.mark.parametrize(("n", "p"), [(1, 0.3), (12, 0.8), (20, 0.5), (400, 0.7), (10**18, 3e-17)])
def test_binomial_counts_follow_their_law(n, p):
    draws = paddle.binomial(to_tensor(n), filled(p))
    assert draws.dtype == paddle.int64
    assert_discrete(
        draws, lambda k: math.log(math.comb(n, k)) + k * math.log(p) + (n - k) * math.log1p(-p)
    )


def test_huge_parameters_give_the_normal_law():
    size = filled(1e17)
    for draws in (paddle.poisson(size), paddle.standard_gamma(size)):
        assert_continuous((draws - size) / size.sqrt(), normal_cdf)
    assert_continuous((paddle.binomial(size * 4, filled(0.5)) - size * 2) / size.sqrt(), normal_cdf)


def test_parameters_at_and_beyond_their_limits():
    limits = to_tensor([0, -1, math.nan, math.inf])
    np.testing.assert_array_equal(paddle.poisson(limits), [0, np.nan, np.nan, np.inf])
    assert paddle.standard_gamma(paddle.full([99], 1e-4)).min() > 0
    assert paddle.binomial(to_tensor([7, 7, 0]), to_tensor([0.0, 1, 0.5])).tolist() == [0, 7, 0]
    with pytest.raises(ValueError, match="prob in"):
        paddle.binomial(to_tensor([7, 7]), to_tensor([0.5, 1.5]))


def test_the_draws_are_the_same_at_any_thread_count(thread_counts):
    outcomes, size = set(), paddle.linspace(0, 40, 3000)
    for _ in thread_counts:
        paddle.seed(3)
        draws = paddle.poisson(size), paddle.standard_gamma(size), paddle.binomial(size, size / 40)
        outcomes.add(b"".join(each.numpy().tobytes() for each in draws))
    assert len(outcomes) == 1


LAWS = {
    "rand_like": (paddle.rand_like, lambda x: x),
    "randn_like": (paddle.randn_like, normal_cdf),
    "log_normal": (
        lambda x: paddle.log_normal(0.5, 2.0, x.shape),
        lambda x: normal_cdf((np.log(x) - 0.5) / 2),
    ),
    "log_normal_": (lambda x: x.log_normal_(0.5, 2), lambda x: normal_cdf((np.log(x) - 0.5) / 2)),
    "exponential_": (lambda x: x.exponential_(lambd=3), lambda x: 1 - np.exp(-3 * x)),
    "cauchy_": (lambda x: x.cauchy_(1, 2), lambda x: np.arctan((x - 1) / 2) / np.pi + 0.5),
    "geometric_": (lambda x: x.geometric_(0.3), lambda x: 1 - 0.7**x),
}


@pytest.mark.parametrize("name", LAWS)
def test_a_continuous_law(name):
    draw, cdf = LAWS[name]
    x = filled(0)
    result = draw(x)
    assert (result is x) == name.endswith("_")
    assert_continuous(result, cdf)


def test_the_discrete_fills():
    assert_discrete(filled(0).bernoulli_(0.2), lambda k: math.log([0.8, 0.2][k]))
    assert_discrete(filled(0).random_(2, 7) - 2, lambda k: math.log(0.2))
    assert_discrete(paddle.zeros([COUNT], "uint8").random_(), lambda k: -math.log(256))


def test_a_program_draws_anew_in_the_size_that_it_is_fed():
    program = paddle.static.Program()
    with paddle.pir_utils.IrGuard(), paddle.static.program_guard(program):
        x = paddle.static.data("x", [None], "float64")
        draws = [paddle.rand_like(x), x.clone().exponential_(), paddle.standard_gamma(x)]
    executor, feed = paddle.static.Executor(), {"x": np.ones(5)}
    runs = np.array([executor.run(program, feed, draws) for _ in range(2)])
    assert np.unique(runs).shape == (2 * 3 * 5,)


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({}, [0, 5 / 7, 2 / 7]),
        ({"mode": "non-truncated"}, [0, 5 / 8, 3 / 8]),
        ({"threshold": [0.4]}, [0, 1, 0]),
    ],
)
def test_top_p_sampling_draws_from_the_nucleus(options, shares):
    options = {key: to_tensor(v) if isinstance(v, list) else v for key, v in options.items()}
    x = to_tensor([[0.2, 0.5, 0.3]]).tile([COUNT, 1])
    scores, ids = paddle.tensor.top_p_sampling(x, paddle.full([COUNT], 0.7), **options)
    assert (scores == x.take_along_axis(ids, 1)).all()
    np.testing.assert_allclose(ids.flatten().bincount(minlength=3) / COUNT, shares, atol=BOUND)


def test_the_generator_is_the_one_that_seed_restarts():
    generator = paddle.manual_seed(5)
    assert generator is paddle.Generator("cpu")
    assert generator.initial_seed() == 5
    state, first = generator.get_state(), paddle.rand([3]).tolist()
    before = generator.get_state_index()
    following = generator.get_state()
    generator.register_state_index(state)
    assert paddle.rand([3]).tolist() == first
    paddle.rand([3])
    generator.set_state_index(before)
    assert generator.get_state() == following
    assert paddle.compat.seed() == generator.initial_seed() != 5
