"""Functions that overwrite a tensor with an initializer's values, under PyTorch's names.

The fans are Paddle's: a matrix is [in, out].
"""

from umiak._core import Tensor, ops
from umiak._parameters.initializer import (
    Constant,
    Dirac,
    KaimingNormal,
    KaimingUniform,
    Normal,
    Orthogonal,
    TruncatedNormal,
    Uniform,
    XavierNormal,
    XavierUniform,
)
from umiak._parameters.initializer import calculate_gain as calculate_gain

__all__ = [
    "calculate_gain",
    "constant_",
    "dirac_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]


def constant_(tensor: Tensor, val: float) -> None:
    """Fills a tensor with one value."""
    Constant(val)(tensor)


def ones_(tensor: Tensor) -> None:
    """Fills a tensor with ones."""
    constant_(tensor, 1)


def zeros_(tensor: Tensor) -> None:
    """Fills a tensor with zeros."""
    constant_(tensor, 0)


def eye_(tensor: Tensor) -> None:
    """Makes a matrix the identity."""
    if tensor.ndim != 2:
        raise AssertionError(f"eye_: needs a matrix, got shape {tensor.shape}")
    tensor.set_value(ops.eye(tensor.shape[0], tensor.shape[1], tensor.dtype))


def dirac_(tensor: Tensor, groups: int = 1) -> None:
    """Applies `initializer.Dirac`."""
    Dirac(groups)(tensor)


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> None:
    """Applies `initializer.Uniform`."""
    Uniform(a, b)(tensor)


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> None:
    """Applies `initializer.Normal`."""
    Normal(mean, std)(tensor)


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> None:
    """Applies `initializer.TruncatedNormal`."""
    TruncatedNormal(mean, std, a, b)(tensor)


def orthogonal_(tensor: Tensor, gain: float = 1) -> None:
    """Applies `initializer.Orthogonal`."""
    Orthogonal(gain)(tensor)


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> None:
    """Applies `initializer.KaimingNormal`, for a negative slope `a`."""
    KaimingNormal(None, a, nonlinearity, mode)(tensor)


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> None:
    """Applies `initializer.KaimingUniform`, for a negative slope `a`."""
    KaimingUniform(None, a, nonlinearity, mode)(tensor)


def xavier_normal_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> None:
    """Applies `initializer.XavierNormal`."""
    XavierNormal(fan_in, fan_out, gain)(tensor)


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> None:
    """Applies `initializer.XavierUniform`."""
    XavierUniform(fan_in, fan_out, gain)(tensor)
