"""What all transforms have, their chains, and the distributions that they make."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import Any

from umiak._core import Tensor, ops
from umiak._runtime.arguments import require_count
from umiak.distribution import variable
from umiak.distribution._distribution import Distribution
from umiak.distribution._tensors import sum_last, tensor_of


class Type(Enum):
    """How a transform maps its domain to its codomain."""

    BIJECTION = "bijection"
    INJECTION = "injection"
    SURJECTION = "surjection"
    OTHER = "other"

    @classmethod
    def is_injective(cls, _type: Type) -> bool:
        """Returns whether different values stay different."""
        return _type in (cls.BIJECTION, cls.INJECTION)


class Transform:
    """A function of random values, which knows how it stretches their density.

    A subclass defines `_forward`, `_inverse`, and `_forward_log_det_jacobian` or its inverse's.
    """

    _type = Type.INJECTION
    _domain: variable.Variable = variable.real
    _codomain: variable.Variable = variable.real

    def __call__(self, input: Any) -> Any:
        """Returns a tensor or a distribution transformed, or the chain of this and another."""
        if isinstance(input, Distribution):
            return TransformedDistribution(input, [self])
        return (
            ChainTransform([self, input]) if isinstance(input, Transform) else self.forward(input)
        )

    def forward(self, x: Tensor) -> Tensor:
        """Returns the function's values."""
        return self._forward(self._checked(x, self._domain))

    def inverse(self, y: Tensor) -> Any:
        """Returns the values that give `y`."""
        return self._inverse(self._checked(y, self._codomain))

    def forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        """Returns the logarithm of the factor by which it stretches a volume at `x`."""
        if not self._is_injective():
            raise NotImplementedError(f"{type(self).__name__}: it is not injective")
        x = self._checked(x, self._domain)
        if type(self)._forward_log_det_jacobian is Transform._forward_log_det_jacobian:
            return -self._inverse_log_det_jacobian(self._forward(x))  # type: ignore[no-any-return]
        return self._forward_log_det_jacobian(x)

    def inverse_log_det_jacobian(self, y: Tensor) -> Any:
        """Returns the same for the inverse, at `y`."""
        return self._inverse_log_det_jacobian(self._checked(y, self._codomain))

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        """Returns the shape that `forward` gives for one of its input."""
        return self._forward_shape(shape)

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        """Returns the shape that `inverse` gives for one of its input."""
        return self._inverse_shape(shape)

    def _is_injective(self) -> bool:
        return Type.is_injective(self._type)

    def _forward(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _forward")

    def _inverse(self, y: Tensor) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define _inverse")

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define a log-determinant")

    def _inverse_log_det_jacobian(self, y: Tensor) -> Any:
        return -self._forward_log_det_jacobian(self._inverse(y))

    def _forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return shape

    def _inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return shape

    def _checked(self, x: Tensor, space: variable.Variable) -> Tensor:
        name = type(self).__name__
        if not isinstance(x, Tensor):
            raise TypeError(f"{name}: needs a Tensor, got {type(x).__name__}")
        if x.ndim < space.event_rank:
            raise ValueError(f"{name}: needs at least {space.event_rank} axes, got {x.shape}")
        return x


def checked_transforms(owner: str, transforms: Sequence[Transform]) -> Sequence[Transform]:
    """Returns a list or tuple of transforms as it is."""
    if not isinstance(transforms, Sequence) or not all(
        isinstance(t, Transform) for t in transforms
    ):
        raise TypeError(f"{owner}: needs a list of transforms, got {transforms!r}")
    return transforms


class ChainTransform(Transform):
    """Applies transforms one after the other."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        self.transforms = checked_transforms("ChainTransform", transforms)
        # An event has as many axes as the most demanding step needs.
        rank = gained = 0
        for step in transforms:
            rank = max(rank, step._domain.event_rank - gained)
            gained += step._codomain.event_rank - step._domain.event_rank
        if transforms:
            first, last = transforms[0]._domain, transforms[-1]._codomain
            self._domain = variable.Independent(first, rank - first.event_rank)
            self._codomain = variable.Independent(last, rank + gained - last.event_rank)

    def _is_injective(self) -> bool:
        return all(step._is_injective() for step in self.transforms)

    def _forward(self, x: Tensor) -> Tensor:
        for step in self.transforms:
            x = step.forward(x)
        return x

    def _inverse(self, y: Tensor) -> Any:
        for step in reversed(self.transforms):
            y = step.inverse(y)
        return y

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        total, rank = ops.zeros([], x.dtype), self._domain.event_rank
        for step in self.transforms:
            total = total + log_stretch(step, x, rank)
            x, rank = step.forward(x), rank + step._codomain.event_rank - step._domain.event_rank
        return total

    def _forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        for step in self.transforms:
            shape = step.forward_shape(shape)
        return shape

    def _inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        for step in reversed(self.transforms):
            shape = step.inverse_shape(shape)
        return shape


def log_stretch(step: Transform, x: Tensor, rank: int) -> Tensor:
    """Returns the log-determinant for events of `rank` axes. A step's own may only broadcast."""
    own = step._domain.event_rank
    each = step.forward_log_det_jacobian(x) + sum_last(ops.zeros_like(x), own)
    return sum_last(each, rank - own)


class IndependentTransform(Transform):
    """Another transform, whose events take in `reinterpreted_batch_rank` further axes."""

    def __init__(self, base: Transform, reinterpreted_batch_rank: int) -> None:
        (self._base,) = checked_transforms("IndependentTransform", [base])
        rank = require_count(
            "IndependentTransform", "its rank", reinterpreted_batch_rank, 1, ValueError
        )
        self._domain = variable.Independent(base._domain, rank)
        self._codomain = variable.Independent(base._codomain, rank)

    def _is_injective(self) -> bool:
        return self._base._is_injective()

    def _forward(self, x: Tensor) -> Tensor:
        return self._base.forward(x)

    def _inverse(self, y: Tensor) -> Any:
        return self._base.inverse(y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return log_stretch(self._base, x, self._domain.event_rank)

    def _forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self._base.forward_shape(shape)

    def _inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self._base.inverse_shape(shape)


class TransformedDistribution(Distribution):
    """The draws of `base`, passed through transforms."""

    def __init__(self, base: Distribution, transforms: Sequence[Transform]) -> None:
        if not isinstance(base, Distribution):
            raise TypeError(f"TransformedDistribution: base is no distribution: {base!r}")
        self._base, self._transforms, self._chain = base, transforms, ChainTransform(transforms)
        takes, gives = self._chain._domain.event_rank, self._chain._codomain.event_rank
        shape = base._extend_shape(())
        if len(shape) < takes:
            raise ValueError(f"TransformedDistribution: needs draws of {takes} axes, got {shape}")
        self._base_rank = max(takes, len(base.event_shape))
        result = tuple(self._chain.forward_shape(shape))
        batch_rank = len(result) - (self._base_rank + gives - takes)
        super().__init__(result[:batch_rank], result[batch_rank:])
        # Transforms that broadcast the batch need a draw for each of its members.
        self._further = result[: batch_rank - (len(shape) - self._base_rank)]

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        return self._chain.forward(self._base.sample([*shape, *self._further]))

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self._chain.forward(self._base.rsample([*shape, *self._further]))

    def log_prob(self, value: Tensor) -> Tensor:
        x = self._chain.inverse(tensor_of(value))
        before = sum_last(self._base.log_prob(x), self._base_rank - len(self._base.event_shape))
        return before - log_stretch(self._chain, x, self._base_rank)
