"""Probability distributions whose parameters are tensors, so that gradients reach them."""

from umiak import _paths
from umiak.distribution._categorical import Categorical, Multinomial
from umiak.distribution._continuous_bernoulli import ContinuousBernoulli
from umiak.distribution._counts import Bernoulli, Binomial, Geometric, Poisson
from umiak.distribution._derived import Independent, LogNormal
from umiak.distribution._distribution import (
    Distribution,
    ExponentialFamily,
    kl_divergence,
    register_kl,
)
from umiak.distribution._gamma import Beta, Chi2, Dirichlet, Exponential, Gamma
from umiak.distribution._location_scale import Cauchy, Gumbel, Laplace, Normal, StudentT, Uniform
from umiak.distribution._multivariate import LKJCholesky, MultivariateNormal
from umiak.distribution._transform import (
    ChainTransform,
    IndependentTransform,
    Transform,
    TransformedDistribution,
)
from umiak.distribution._transforms import (
    AbsTransform,
    AffineTransform,
    ExpTransform,
    PowerTransform,
    ReshapeTransform,
    SigmoidTransform,
    SoftmaxTransform,
    StackTransform,
    StickBreakingTransform,
    TanhTransform,
)

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Cauchy",
    "ChainTransform",
    "Chi2",
    "ContinuousBernoulli",
    "Dirichlet",
    "Distribution",
    "ExpTransform",
    "Exponential",
    "ExponentialFamily",
    "Gamma",
    "Geometric",
    "Gumbel",
    "Independent",
    "IndependentTransform",
    "LKJCholesky",
    "Laplace",
    "LogNormal",
    "Multinomial",
    "MultivariateNormal",
    "Normal",
    "Poisson",
    "PowerTransform",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "StackTransform",
    "StickBreakingTransform",
    "StudentT",
    "TanhTransform",
    "Transform",
    "TransformedDistribution",
    "Uniform",
    "kl_divergence",
    "register_kl",
]

_paths.serve(globals())
