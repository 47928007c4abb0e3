"""The transforms themselves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor, exact_softmax, functional, ops
from umiak.distribution import constraint, variable
from umiak.distribution._tensors import sum_last, tensor_of
from umiak.distribution._transform import Transform, Type, checked_transforms, log_stretch

_SIMPLEX = variable.Variable(False, 1, constraint.simplex)


class AbsTransform(Transform):
    """`|x|`. Its inverse is the pair `-y` and `y`."""

    _type, _codomain = Type.SURJECTION, variable.positive

    def _forward(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> Any:
        return -y, y

    def _inverse_log_det_jacobian(self, y: Tensor) -> Any:
        return ops.zeros([], y.dtype), ops.zeros([], y.dtype)


class AffineTransform(Transform):
    """`loc + scale * x`."""

    _type = Type.BIJECTION

    def __init__(self, loc: Tensor, scale: Tensor) -> None:
        self.loc, self.scale = tensor_of(loc), tensor_of(scale)

    def _forward(self, x: Tensor) -> Tensor:
        return self.loc + self.scale * x

    def _inverse(self, y: Tensor) -> Any:
        return (y - self.loc) / self.scale

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self.scale.abs().log()

    def _forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return tuple(
            ops.broadcast_shape(ops.broadcast_shape(shape, self.loc.shape), self.scale.shape)
        )

    _inverse_shape = _forward_shape


class ExpTransform(Transform):
    """`exp(x)`."""

    _type, _codomain = Type.BIJECTION, variable.positive

    def _forward(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Any:
        return y.log()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return x


class PowerTransform(Transform):
    """`x ** power`."""

    _type, _codomain = Type.BIJECTION, variable.positive

    def __init__(self, power: Tensor) -> None:
        self.power = tensor_of(power)

    def _forward(self, x: Tensor) -> Tensor:
        return x**self.power

    def _inverse(self, y: Tensor) -> Any:
        return y ** (1 / self.power)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return (self.power * x ** (self.power - 1)).abs().log()

    def _forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return tuple(ops.broadcast_shape(shape, self.power.shape))

    _inverse_shape = _forward_shape


class SigmoidTransform(Transform):
    """`1 / (1 + exp(-x))`."""

    _codomain = variable.Variable(False, 0, constraint.Range(0, 1))

    def _forward(self, x: Tensor) -> Tensor:
        return x.sigmoid()

    def _inverse(self, y: Tensor) -> Any:
        return y.log() - (-y).log1p()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return functional.log_sigmoid(x) + functional.log_sigmoid(-x)


class TanhTransform(Transform):
    """`tanh(x)`."""

    _type, _codomain = Type.BIJECTION, variable.Variable(False, 0, constraint.Range(-1, 1))

    def _forward(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Any:
        return y.atanh()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return math.log(4) + functional.log_sigmoid(2 * x) + functional.log_sigmoid(-2 * x)


class SoftmaxTransform(Transform):
    """The softmax of the last axis. It is not injective, and its inverse is `log(y)`."""

    _type, _domain, _codomain = Type.OTHER, variable.Real(1), _SIMPLEX

    def _forward(self, x: Tensor) -> Tensor:
        return exact_softmax(x)

    def _inverse(self, y: Tensor) -> Any:
        return y.log()


class StickBreakingTransform(Transform):
    """From n numbers to n + 1 shares: each breaks a piece off the rest. Zeros give equal ones."""

    _type, _domain, _codomain = Type.BIJECTION, variable.Real(1), _SIMPLEX

    def _forward(self, x: Tensor) -> Tensor:
        logits = x - _log_remaining(x)
        left = functional.log_sigmoid(-logits).cumsum(-1)
        whole = ops.zeros_like(x[..., :1])
        pieces = ops.concat([functional.log_sigmoid(logits), whole], -1)
        return (pieces + ops.concat([whole, left], -1)).exp()

    def _inverse(self, y: Tensor) -> Any:
        pieces, left = y[..., :-1], y[..., 1:].flip(-1).cumsum(-1).flip(-1)
        return pieces.log() - left.log() + _log_remaining(pieces)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        logits = x - _log_remaining(x)
        left = functional.log_sigmoid(-logits).cumsum(-1)
        return (functional.log_sigmoid(logits) + left).sum(-1)

    def _forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return (*shape[:-1], shape[-1] + 1)

    def _inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return (*shape[:-1], shape[-1] - 1)


def _log_remaining(x: Tensor) -> Tensor:
    return ops.arange(x.shape[-1], 0, -1, dtype=x.dtype).log()


class ReshapeTransform(Transform):
    """Gives the last axes another shape."""

    _type = Type.BIJECTION

    def __init__(self, in_event_shape: Sequence[int], out_event_shape: Sequence[int]) -> None:
        self.in_event_shape, self.out_event_shape = tuple(in_event_shape), tuple(out_event_shape)
        if math.prod(in_event_shape) != math.prod(out_event_shape):
            raise ValueError(f"ReshapeTransform: {in_event_shape} cannot become {out_event_shape}")
        self._domain = variable.Real(len(in_event_shape))
        self._codomain = variable.Real(len(out_event_shape))

    def _forward(self, x: Tensor) -> Tensor:
        return x.reshape(self._forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Any:
        return y.reshape(self._inverse_shape(y.shape))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return sum_last(ops.zeros_like(x), len(self.in_event_shape))

    def _forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return _with_end(shape, self.in_event_shape, self.out_event_shape)

    def _inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return _with_end(shape, self.out_event_shape, self.in_event_shape)


def _with_end(shape: Sequence[int], old: tuple[int, ...], new: tuple[int, ...]) -> tuple[int, ...]:
    start = len(shape) - len(old)
    if start < 0 or tuple(shape[start:]) != old:
        raise ValueError(f"ReshapeTransform: shape {list(shape)} does not end in {list(old)}")
    return (*shape[:start], *new)


class StackTransform(Transform):
    """Applies each transform to its own slice along `axis`."""

    def __init__(self, transforms: Sequence[Transform], axis: int = 0) -> None:
        self.transforms, self.axis = checked_transforms("StackTransform", transforms), axis
        rank = max(part._domain.event_rank for part in transforms)
        self._domain = self._codomain = variable.Real(rank)

    def _is_injective(self) -> bool:
        return all(part._is_injective() for part in self.transforms)

    def _forward(self, x: Tensor) -> Tensor:
        return ops.stack([part.forward(piece) for part, piece in self._pairs(x)], self.axis)

    def _inverse(self, y: Tensor) -> Any:
        return ops.stack([part.inverse(piece) for part, piece in self._pairs(y)], self.axis)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        rank = self._domain.event_rank
        logs = [log_stretch(part, piece, rank) for part, piece in self._pairs(x)]
        return ops.stack(logs, self.axis % x.ndim)

    def _pairs(self, x: Tensor) -> list[tuple[Transform, Tensor]]:
        if x.shape[self.axis] != len(self.transforms):
            raise ValueError(f"StackTransform: {len(self.transforms)} parts for shape {x.shape}")
        return list(zip(self.transforms, x.unbind(self.axis), strict=True))
