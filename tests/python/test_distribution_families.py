"""Each family of distributions and each transform, against SciPy and against its own draws."""

import numpy as np
import pytest
from scipy import stats

import umiak
from umiak import distribution as d
from umiak import static
from umiak.pir_utils import IrGuard

DRAWS = 20_000
COVARIANCE = np.array([[2.0, 0.6], [0.6, 1]])


def tensor(values, **more):
    return umiak.to_tensor(values, "float64", **more)


# Each is made from one number, by umiak and by SciPy.
FAMILIES = {
    "Bernoulli": (lambda a: d.Bernoulli(a), stats.bernoulli),
    "Beta": (lambda a: d.Beta(a, 2.5), lambda a: stats.beta(a, 2.5)),
    "Binomial": (lambda a: d.Binomial(12, a), lambda a: stats.binom(12, a)),
    "Binomial:many": (lambda a: d.Binomial(5000, a), lambda a: stats.binom(5000, a)),
    "Cauchy": (lambda a: d.Cauchy(1, a), lambda a: stats.cauchy(1, a)),
    "Chi2": (lambda a: d.Chi2(9 * a), lambda a: stats.chi2(9 * a)),
    "ContinuousBernoulli": (
        lambda a: d.ContinuousBernoulli(a),
        lambda a: stats.truncexpon(np.log(1 / a - 1), scale=1 / np.log(1 / a - 1)),
    ),
    "Dirichlet": (
        lambda a: d.Dirichlet(a * tensor([4, 8, 9])),
        lambda a: stats.dirichlet(a * np.array([4, 8, 9])),
    ),
    "Exponential": (lambda a: d.Exponential(a), lambda a: stats.expon(scale=1 / a)),
    "Gamma": (lambda a: d.Gamma(a, 2), lambda a: stats.gamma(a, scale=0.5)),
    "Geometric": (lambda a: d.Geometric(a), lambda a: stats.geom(a, -1)),
    "Gumbel": (lambda a: d.Gumbel(1, a), lambda a: stats.gumbel_r(1, a)),
    "Laplace": (lambda a: d.Laplace(a, 2 * a), lambda a: stats.laplace(a, 2 * a)),
    "LogNormal": (lambda a: d.LogNormal(0, a), stats.lognorm),
    "Multinomial": (
        lambda a: d.Multinomial(7, umiak.stack([a, 1 - a])),
        lambda a: stats.multinomial(7, [a, 1 - a]),
    ),
    "MultivariateNormal": (
        lambda a: d.MultivariateNormal(a * tensor([1, 2]), a * tensor(COVARIANCE)),
        lambda a: stats.multivariate_normal([a, 2 * a], a * COVARIANCE),
    ),
    "MultivariateNormal:precision": (
        lambda a: d.MultivariateNormal(tensor([1, 2]), None, tensor(np.linalg.inv(COVARIANCE)) / a),
        lambda a: stats.multivariate_normal([1, 2], a * COVARIANCE),
    ),
    "Poisson": (lambda a: d.Poisson(9 * a), lambda a: stats.poisson(9 * a)),
    "Poisson:many": (lambda a: d.Poisson(700 * a), lambda a: stats.poisson(700 * a)),
    "StudentT": (lambda a: d.StudentT(30 * a, 1, 2), lambda a: stats.t(30 * a, 1, 2)),
}


@pytest.fixture(autouse=True)
def seeded():
    umiak.seed(0)


def log_density(reference, values):
    if isinstance(reference, type(stats.dirichlet([1, 1]))):
        values = values.T
    return (getattr(reference, "logpmf", None) or reference.logpdf)(values)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_has_scipys_values_and_draws_by_them(name):
    make, reference = FAMILIES[name][0], FAMILIES[name][1](0.3)
    p = make(tensor(0.3))
    draws = p.sample([DRAWS])
    assert draws.shape == [DRAWS, *p.event_shape]
    logs = p.log_prob(draws).numpy()
    is_density = isinstance(getattr(reference, "dist", None), stats.rv_continuous)
    wanted = reference.logpdf(draws) if is_density else log_density(reference, draws.numpy())
    np.testing.assert_allclose(logs, wanted, 1e-8, 1e-9)
    np.testing.assert_allclose(p.entropy(), reference.entropy(), 1e-6)
    assert abs(logs.mean() + float(p.entropy())) < 5 * logs.std() / DRAWS**0.5
    if name != "Cauchy":
        error = (draws.mean(0) - p.mean) / p.stddev
        assert float(error.abs().max()) < 5 / DRAWS**0.5
        np.testing.assert_allclose(draws.var(0), p.variance, 0.15)
    if hasattr(p, "cdf"):
        np.testing.assert_allclose(p.cdf(draws), reference.cdf(draws), 1e-8, 1e-12)
    if hasattr(p, "icdf"):
        np.testing.assert_allclose(p.icdf(p.cdf(draws)), draws, 1e-6, 1e-9)


@pytest.mark.parametrize("name", sorted(FAMILIES.keys() - {"Gumbel", "Multinomial", "StudentT"}))
def test_a_divergence_is_the_mean_log_ratio(name):
    p, q = (FAMILIES[name][0](tensor(a)) for a in (0.3, 0.45))
    draws = p.sample([DRAWS])
    ratios = (p.log_prob(draws) - q.log_prob(draws)).numpy()
    assert abs(ratios.mean() - float(d.kl_divergence(p, q))) < 5 * ratios.std() / DRAWS**0.5
    assert float(p.kl_divergence(p)) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    "name", ["Beta", "Chi2", "ContinuousBernoulli", "Exponential", "Gamma", "Gumbel", "LogNormal"]
)
def test_draws_pass_the_gradient_of_the_mean(name):
    a = tensor([0.3] * DRAWS, stop_gradient=False)
    p = FAMILIES[name][0](a)
    assert p.sample().stop_gradient is (name != "LogNormal")  # As `Normal.sample`.
    slopes = umiak.grad(p.rsample(), a, retain_graph=True)[0].numpy()
    assert abs(slopes.mean() - float(umiak.grad(p.mean, a)[0][0])) < 5 * slopes.std() / DRAWS**0.5


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_works_in_a_program(name):
    make, program = FAMILIES[name][0], static.Program()
    with IrGuard(), static.program_guard(program):
        p = make(static.data("a", [], "float64"))
        draws = p.sample([3])
        fetched = [draws, p.log_prob(draws), p.entropy()]
    draws, logs, entropy = static.Executor().run(program, {"a": np.array(0.3)}, fetched)
    np.testing.assert_allclose(logs, make(tensor(0.3)).log_prob(tensor(draws)))
    np.testing.assert_allclose(entropy, make(tensor(0.3)).entropy())


def test_the_edges_of_parameters_give_no_nan():
    shares = d.Dirichlet(umiak.full([3], 1e-4)).sample([100])
    np.testing.assert_allclose(shares.sum(-1), 1, 1e-6)
    assert d.Beta(1e-3, 1e-3).log_prob(d.Beta(1e-3, 1e-3).sample([100])).isfinite().all()
    assert d.Binomial(3, [0.0, 1]).entropy().tolist() == [0, 0]
    assert d.Poisson(0.0).entropy().tolist() == d.Poisson(0.0).log_prob(0.0).tolist() == [0]
    assert float(d.Binomial(4, 0.5).kl_divergence(d.Binomial(3, 0.5))) == np.inf
    flat = d.ContinuousBernoulli(tensor([0.5, 0.5009, 0.5011]))
    np.testing.assert_allclose(flat.mean, [0.5, 0.5003, 0.500367], 1e-6)


class NaturalExponential(d.ExponentialFamily):
    _mean_carrier_measure = 0

    def __init__(self, rate):
        self.rate = rate
        super().__init__(rate.shape)

    @property
    def _natural_parameters(self):
        return (-self.rate,)

    def _log_normalizer(self, theta):
        return -(-theta).log()


def test_an_exponential_family_gets_entropy_and_divergence_from_its_normalizer():
    rate, other = tensor([0.5, 3], stop_gradient=False), tensor([2.0, 1])
    results = [
        (
            value := kind(rate).entropy() + kind(rate).kl_divergence(kind(other)),
            umiak.grad(value, rate)[0],
        )
        for kind in (NaturalExponential, d.Exponential)
    ]
    np.testing.assert_allclose(*results)
    assert NaturalExponential(other).entropy().stop_gradient


def test_lkj_draws_are_factors_of_correlations_with_beta_marginals():
    p = d.LKJCholesky(4, tensor(2.0))
    factors = p.sample([DRAWS]).numpy()
    correlations = factors @ factors.transpose(0, 2, 1)
    np.testing.assert_allclose(np.diagonal(correlations, 0, 1, 2), 1)
    assert not np.triu(factors, 1).any()
    for pair in correlations[:, 1, 0], correlations[:, 3, 2]:
        assert stats.kstest(pair, stats.beta(3, 3, -1, 2).cdf).pvalue > 1e-4
    factor = tensor([[1, 0], [0.6, 0.8]])
    wanted = stats.beta(2, 2, -1, 2).logpdf(0.6)
    assert float(d.LKJCholesky(2, tensor(2.0)).log_prob(factor)) == pytest.approx(wanted)


TRANSFORMS = {
    "affine": lambda: d.AffineTransform(tensor(1.0), tensor(-2.0)),
    "chain": lambda: d.ChainTransform([d.ExpTransform(), d.StickBreakingTransform()]),
    "exp": d.ExpTransform,
    "power": lambda: d.PowerTransform(tensor(3.0)),
    "reshape": lambda: d.ReshapeTransform([2], [1, 2]),
    "sigmoid": lambda: d.IndependentTransform(d.SigmoidTransform(), 1),
    "stack": lambda: d.StackTransform([d.ExpTransform(), d.TanhTransform()], -1),
    "stick": d.StickBreakingTransform,
    "tanh": d.TanhTransform,
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_inverts_and_changes_a_density_by_its_jacobian(name):
    transform, x = TRANSFORMS[name](), tensor([0.3, 0.8], stop_gradient=False)
    y = transform(x)
    assert tuple(transform.forward_shape(x.shape)) == tuple(y.shape)
    assert tuple(transform.inverse_shape(y.shape)) == (2,)
    np.testing.assert_allclose(transform.inverse(y), x)
    stretch = np.linalg.slogdet(umiak.autograd.jacobian(y.flatten()[:2], x)[:].numpy())[1]
    base = d.Independent(d.Normal(tensor([0, 1]), 2), 1)
    p = transform(base)
    assert (p.batch_shape, p.sample([3]).shape) == ((), [3, *y.shape])
    assert float(p.log_prob(y)) == pytest.approx(float(base.log_prob(x)) - stretch)


def test_a_transform_that_broadcasts_gets_a_draw_for_each_member():
    p = d.TransformedDistribution(d.Normal(0, 1), [d.AffineTransform(umiak.zeros([50]), 1.0)])
    assert len(set(p.sample().tolist())) == 50
