"""Random ops have no reference values, so these tests stand in for rows of the op table."""

import math

import numpy as np
import pytest

import umiak as paddle
from tests.ops.table import FLOATS, decode
from umiak import _core, to_tensor

COUNT = 100_003
DRAWS = {
    "rand": lambda: paddle.rand([COUNT]),
    "randn": lambda: paddle.randn([COUNT], "float64"),
    "randint": lambda: paddle.randint(1000, shape=[COUNT]),
    "randperm": lambda: paddle.randperm(COUNT),
    "bernoulli": lambda: paddle.bernoulli(paddle.full([COUNT], 0.5)),
    "multinomial": lambda: paddle.multinomial(paddle.ones([50]), COUNT, replacement=True),
    "multinomial rows": lambda: paddle.multinomial(paddle.ones([999, 50]), 3),
    "truncated_normal": lambda: _core.truncated_normal([COUNT], 0, 1, -2, 2, "float32"),
}


@pytest.fixture(autouse=True)
def seeded():
    paddle.seed(1)


def normal_tail(x):
    return np.vectorize(math.erfc)(x / math.sqrt(2)) / 2


def assert_uniform(values):
    """Kolmogorov's test against [0, 1], which a true sample fails once in 100,000 times."""
    gap = np.abs(np.sort(values) - (np.arange(values.size) + 0.5) / values.size).max()
    assert gap < 2.5 / math.sqrt(values.size)


def assert_frequencies(values, weights):
    expected = np.array(weights) / sum(weights) * values.size
    counts = np.bincount(values, minlength=len(weights))
    assert np.all(np.abs(counts - expected) <= 5 * np.sqrt(expected))


@pytest.mark.parametrize("name", DRAWS)
def test_a_seed_gives_the_same_draws_at_any_thread_count(name, thread_counts):
    results = []
    for _ in thread_counts:
        paddle.seed(5)
        results.append(DRAWS[name]().numpy())
        np.testing.assert_array_equal(results[-1], results[0])
    assert not np.array_equal(DRAWS[name](), results[0])


def test_a_saved_state_repeats_the_draws_after_it():
    paddle.rand([3])
    state = paddle.get_rng_state()
    first = paddle.rand([3]).tolist()
    paddle.seed(9)
    paddle.set_rng_state(state)
    assert paddle.rand([3]).tolist() == first


def test_uniform_with_its_own_seed_leaves_the_generator_alone():
    state = paddle.get_rng_state()
    assert paddle.uniform([3], seed=3).tolist() == paddle.uniform([3], seed=3).tolist()
    assert paddle.get_rng_state() == state


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("low", "high"), [(0, 1), (-3, -1), (-2, 0)])
def test_uniform_fills_a_half_open_interval(low, high, dtype):
    values = decode(paddle.uniform([COUNT], dtype, low, high).numpy())
    assert low <= values.min() and values.max() < high
    assert_uniform((values - low) / (high - low))


@pytest.mark.parametrize("dtype", FLOATS)
def test_normal_values_are_normal_and_independent(dtype):
    values = decode(paddle.standard_normal([COUNT], dtype).numpy())
    assert_uniform(normal_tail(values))
    for lag in (1, 64, 128, 256):
        assert abs(np.corrcoef(values[lag:] ** 2, values[:-lag] ** 2)[0, 1]) < 0.02


def test_normal_takes_numbers_or_tensors():
    assert_uniform(normal_tail((paddle.normal(3, 2, [COUNT]).numpy() - 3) / 2))
    std = paddle.linspace(1, 9, COUNT)
    assert_uniform(normal_tail(((paddle.normal(3, std) - 3) / std).numpy()))


def test_complex_normal_values_have_unit_variance():
    values = paddle.randn([COUNT], "complex64").numpy()
    assert (values.real.var(), values.imag.var()) == pytest.approx((0.5, 0.5), rel=0.03)


@pytest.mark.parametrize(("a", "b"), [(-2, 2), (-0.1, 0.3), (-1, math.inf), (8, 9), (-3, -0.5)])
def test_truncated_normal_follows_its_distribution(a, b):
    values = _core.truncated_normal([COUNT], 1, 2, 1 + 2 * a, 1 + 2 * b, "float64").numpy()
    standard = (values - 1) / 2
    assert a <= standard.min() and standard.max() <= b
    assert_uniform((normal_tail(standard) - normal_tail(b)) / (normal_tail(a) - normal_tail(b)))


def test_truncated_normal_ends_on_a_remote_interval():
    assert _core.truncated_normal([2], 0, 1e-300, 1e300, 2e300, "float64").tolist() == [1e300] * 2


def test_randint_is_even_over_narrow_and_wide_ranges():
    assert_frequencies(paddle.randint(-2, 5, [COUNT], "int32").numpy() + 2, [1] * 7)
    assert_uniform(paddle.randint(-(2**63), 2**62, [COUNT]).numpy() / 2**62 / 3 + 2 / 3)


def test_randint_like_takes_shape_and_dtype():
    values = paddle.randint_like(paddle.zeros([50, 2]), 2)
    assert (values.shape, values.dtype) == ([50, 2], paddle.float32)
    assert set(values.numpy().flat) == {0, 1}


def test_randperm_gives_every_order_equally_often():
    assert sorted(paddle.randperm(1000, "int32").tolist()) == list(range(1000))
    orders = np.array([paddle.randperm(3).tolist() for _ in range(3000)])
    assert_frequencies(np.unique(orders @ [9, 3, 1], return_inverse=True)[1], [1] * 6)


def test_bernoulli_follows_its_probabilities():
    draws = paddle.bernoulli(to_tensor([0, 0.3, 1]).expand([COUNT, 3])).numpy()
    assert draws.mean(0, "float64") == pytest.approx([0, 0.3, 1], rel=0.02)
    assert paddle.bernoulli(paddle.zeros([3]), p=1).tolist() == [1, 1, 1]
    assert paddle.bernoulli(to_tensor([1.0], stop_gradient=False)).stop_gradient
    assert paddle.bernoulli(paddle.zeros([0, 2])).shape == [0, 2]


@pytest.mark.parametrize("replacement", [True, False])
def test_multinomial_follows_its_weights(replacement):
    weights = [0, 1, 0, 0, 5, 0.1, 2, 0]
    rows = to_tensor(weights).expand([COUNT, 8])
    assert_frequencies(paddle.multinomial(rows, 2, replacement).numpy()[:, 0], weights)


def test_multinomial_draws_many_from_one_row():
    weights = [0, *(1 / rank for rank in range(1, 100)), 0]
    assert_frequencies(paddle.multinomial(to_tensor(weights), COUNT, True).numpy(), weights)


def test_multinomial_without_replacement_repeats_nothing():
    assert sorted(paddle.multinomial(to_tensor([9.0, 0, 1e-30, 1]), 3).tolist()) == [0, 2, 3]


def test_in_place_draws_fill_a_view():
    x = paddle.zeros([COUNT, 3])
    x[:, 0].uniform_(2, 3)
    x[:, 2].normal_(5, 2)
    first, middle, last = x.numpy().T
    assert_uniform(first - 2)
    assert_uniform(normal_tail((last - 5) / 2))
    assert not middle.any()


@pytest.mark.parametrize(
    ("draw", "error", "words"),
    [
        (lambda: paddle.rand([2], "int64"), TypeError, "int64"),
        (lambda: paddle.rand([-1]), ValueError, "negative size"),
        (lambda: paddle.uniform([2], min=float("nan")), ValueError, "must be finite"),
        (lambda: paddle.normal(0, -1, [2]), ValueError, "std"),
        (lambda: paddle.normal(), ValueError, "shape"),
        (lambda: paddle.bernoulli(to_tensor([0.5, 1.5])), ValueError, r"in \[0, 1\], got 1.5"),
        (lambda: paddle.bernoulli(to_tensor([0.5, -1])), ValueError, "got -1"),
        (lambda: paddle.bernoulli(to_tensor([0.5, math.nan])), ValueError, "got -?nan"),
        (lambda: paddle.randint(3, 3), ValueError, "below high"),
        (lambda: paddle.randint(0, 2**40, dtype="int32"), ValueError, "cannot hold"),
        (lambda: paddle.randperm(-1), ValueError, "randperm.*negative"),
        (lambda: paddle.multinomial(to_tensor([1.0, -1])), ValueError, "weight -1"),
        (lambda: paddle.multinomial(to_tensor([math.nan])), ValueError, "weight nan"),
        (lambda: paddle.multinomial(to_tensor([0.0, 1]), 2), ValueError, "1 positive"),
        (lambda: paddle.multinomial(paddle.ones([0]), 1, True), ValueError, "0 positive"),
        (lambda: _core.truncated_normal([1], 0, 1, 2, 2, "float32"), ValueError, "below b"),
        (lambda: paddle.set_rng_state([]), ValueError, "get_rng_state"),
    ],
)
def test_bad_arguments_raise(draw, error, words):
    with pytest.raises(error, match=words):
        draw()


def test_uniform_takes_its_bounds_in_either_order():
    drawn = paddle.uniform([1000], min=2, max=1).numpy()
    assert 1 <= drawn.min() < 1.1 and 1.9 < drawn.max() <= 2
