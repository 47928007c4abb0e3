import math

import numpy as np
import pytest

import umiak
from umiak import static
from umiak.distribution import Categorical, Normal, Uniform, kl_divergence, register_kl
from umiak.pir_utils import IrGuard

DRAWS = 20_000


@pytest.fixture(autouse=True)
def seeded():
    umiak.seed(0)


@pytest.mark.parametrize("seed", [0, 5])
def test_normal_draws_have_their_moments(seed):
    draws = Normal([1.0, -4], [2.0, 0.5]).sample([DRAWS], seed).numpy()
    scores = (draws - [1, -4]) / [2, 0.5]
    moments = [(scores**power).mean(0) for power in (1, 2, 4)]
    np.testing.assert_allclose(moments, [[0, 0], [1, 1], [3, 3]], rtol=0.08, atol=0.03)


def test_uniform_draws_fill_their_interval():
    draws = Uniform([1.0, -4], 3).sample([DRAWS]).numpy()
    quantiles = np.quantile(draws, [0, 0.5, 1], axis=0)
    np.testing.assert_allclose(quantiles, [[1, -4], [2, -0.5], [3, 3]], atol=0.1)


@pytest.mark.parametrize("kind", [Normal, Uniform])
def test_a_seed_repeats_draws_and_none_does_not(kind):
    first, second, third, fourth = (kind(0, 1).sample([3], seed).tolist() for seed in (7, 7, 0, 0))
    assert first == second and third != fourth


def test_each_row_draws_from_its_own_softmax():
    draws = Categorical(np.log([[0.1, 0.2, 0.7], [0.6, 0.3, 0.1]]) + 3).sample([DRAWS]).numpy()
    shares = [np.bincount(column) / DRAWS for column in draws.T]
    np.testing.assert_allclose(shares, [[0.1, 0.2, 0.7], [0.6, 0.3, 0.1]], atol=0.015)


@pytest.mark.parametrize("logits", [[3.0, 1, 0], [-1.0, 1, 0], [0.0, 0, 0], [0.0, -500, 500]])
def test_a_category_is_scored_by_the_chance_with_which_it_is_drawn(logits):
    source = umiak.to_tensor(logits, stop_gradient=False)
    choice, other, each = Categorical(source), Categorical([1.0, 2, 4]), umiak.arange(3)
    logs = logits - np.logaddexp.reduce(logits)
    shares = np.bincount(choice.sample([DRAWS]).numpy(), minlength=3) / DRAWS
    np.testing.assert_allclose(shares, np.exp(logs), atol=0.015)
    for chances in (choice.prob(each), choice.probs(each)):
        np.testing.assert_allclose(chances.numpy(), np.exp(np.maximum(logs, -64)), 1e-5)
    np.testing.assert_allclose(choice.log_prob(each).numpy(), logs, 1e-5)
    divergence = np.exp(logs) @ (logs - other.log_prob(each).numpy())
    assert float(choice.kl_divergence(other)) == pytest.approx(divergence, 1e-5)
    assert float(choice.entropy()) == pytest.approx(-np.exp(logs) @ logs, 1e-5)
    (slope,) = umiak.grad(choice.log_prob(each[1]), source)
    np.testing.assert_allclose(slope, [0, 1, 0] - np.exp(logs), atol=1e-6)


def test_each_row_is_scored_by_its_own_softmax():
    rows = Categorical(np.log([[0.1, 0.2, 0.7], [0.6, 0.3, 0.1]]) - 3)
    np.testing.assert_allclose(rows.probs([2, 0]), [[0.7, 0.1], [0.1, 0.6]])
    np.testing.assert_allclose(rows.probs([[2], [0]]), [[0.7], [0.6]])


def test_a_category_that_only_the_other_masks_makes_the_divergence_infinite():
    assert float(Categorical([0, -200.0]).kl_divergence(Categorical([0, -math.inf]))) == math.inf


def test_a_masked_category_adds_nothing():
    logits = umiak.to_tensor([0, 0, -math.inf], stop_gradient=False)
    masked = Categorical(logits)
    assert float(masked.entropy()) == pytest.approx(math.log(2))
    assert masked.kl_divergence(masked).tolist() == [0]
    assert umiak.grad(masked.entropy(), logits)[0].tolist() == pytest.approx([0, 0, 0], abs=1e-6)


def test_rsample_passes_gradients_through_broadcast_parameters():
    scale = umiak.to_tensor([[2.0], [4]], stop_gradient=False)
    draws = Normal(umiak.zeros([3]), scale).rsample([5])
    draws.sum().backward()
    assert draws.shape == [5, 2, 3]
    np.testing.assert_allclose(scale.grad, (draws / scale).sum([0, 2]).unsqueeze(1), rtol=1e-5)


def test_a_program_takes_any_batch_size():
    values = np.float32([[1, 2, 5], [3, 1, 4]])

    def measures(x):
        normal, choice = Normal(x, 2.0), Categorical(x)
        shapes = map(umiak.shape, (normal.sample([4]), Uniform(0, x).sample(), choice.sample([4])))
        return [*shapes, normal.log_prob(x * 2), choice.entropy(), choice.probs([2, 0])]

    with IrGuard(), static.program_guard(static.Program()):
        fetches = measures(static.data("x", [None, 3]))
        got = static.Executor().run(feed={"x": values}, fetch_list=fetches)
    assert [g.tolist() for g in got] == [w.tolist() for w in measures(umiak.to_tensor(values))]


def test_the_nearest_registered_rule_gives_the_divergence():
    class Narrow(Normal):
        pass

    with pytest.raises(NotImplementedError, match="no rule is registered for Narrow and Uniform"):
        kl_divergence(Narrow(0, 1), Uniform(0, 1))
    assert float(kl_divergence(Narrow(0, 1), Normal(1, 1))) == 0.5
    register_kl(Narrow, Normal)(lambda p, q: "own rule")
    assert Narrow(0, 1).kl_divergence(Narrow(1, 1)) == "own rule"
