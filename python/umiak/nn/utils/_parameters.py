"""Many parameters, or their gradients, taken as one vector."""

import math
from collections.abc import Iterable
from itertools import accumulate, pairwise

from umiak._collective.group import Group
from umiak._collective.sharding import groups_of, owners_of
from umiak._core import DataType, Tensor, linalg, ops
from umiak._graph.mode import in_dynamic_mode
from umiak._parameters.parameter import HALVES
from umiak._runtime.grad_mode import no_grad

_DOUBLES = DataType.FLOAT64, DataType.COMPLEX128


@no_grad()
def clip_grad_norm_(
    parameters: Iterable[Tensor] | Tensor,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """Scales the gradients to a joint norm of at most `max_norm`, and returns the old norm."""
    listed = [parameters] if isinstance(parameters, Tensor) else list(parameters)
    grads, groups = _gradients("clip_grad_norm_", listed), groups_of(listed)
    if not grads and not groups:
        return ops.zeros([])
    owners = [owners_of(param) for param in listed if param.grad is not None]
    order = float(norm_type)
    wide = [grad.astype("float32") if grad.dtype in HALVES else grad for grad in grads]
    # To ask whether float32 has overflowed would have the host wait for a GPU.
    runs_ahead = not groups and any(grad.place.is_gpu_place() for grad in grads)
    total = _joint_norm(map(_doubled, grads) if runs_ahead else wide, order, owners, groups)
    if not runs_ahead and math.isinf(total):
        wide = [_doubled(grad) for grad in grads]
        total = _joint_norm(wide, order, owners, groups)
    if error_if_nonfinite and not math.isfinite(total):
        raise RuntimeError(f"clip_grad_norm_: the gradients' norm is {float(total)}")
    factor = (float(max_norm) / (total + 1e-6)).clip(max=1)
    if runs_ahead and not any(grad.dtype in _DOUBLES for grad in grads):
        total, factor = total.astype("float32"), factor.astype("float32")
    for grad, values in zip(grads, wide, strict=True):
        grad.copy_(values * factor)
    return total


def _doubled(x: Tensor) -> Tensor:
    return x.astype(_DOUBLES[x.is_complex()])


def _joint_norm(
    tensors: Iterable[Tensor], order: float, owners: list[Group | None], groups: list[Group]
) -> Tensor:
    """A tensor that has `owners` is one rank's part, and the other ranks' count too."""
    own = [(linalg.vector_norm(x, order), by) for x, by in zip(tensors, owners, strict=True)]
    norms = [norm for norm, owner in own if owner is None or owner._channel is None]
    dtype = own[0][0].dtype if own else ops.get_default_dtype()
    for group in groups:
        if (channel := group._channel) is not None:
            channel.agree("clip_grad_norm_")
            parts = channel.objects([float(norm) for norm, owner in own if owner is group])
            norms += [ops.to_tensor(norm, dtype) for part in parts for norm in part]
    return linalg.vector_norm(ops.stack(norms), order) if norms else ops.zeros([])


@no_grad()
def clip_grad_value_(parameters: Iterable[Tensor] | Tensor, clip_value: float) -> None:
    """Confines each element of the gradients to [-clip_value, clip_value]."""
    if not clip_value >= 0:
        raise ValueError(f"clip_grad_value_: clip_value must not be negative, got {clip_value}")
    for grad in _gradients("clip_grad_value_", parameters):
        grad.clip_(-float(clip_value), float(clip_value))


def _gradients(caller: str, parameters: Iterable[Tensor] | Tensor) -> list[Tensor]:
    if not in_dynamic_mode():
        raise RuntimeError(f"{caller}: in static mode, give the optimizer a grad_clip")
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    grads = [grad for parameter in listed if (grad := parameter.grad) is not None]
    if any(grad.is_selected_rows() for grad in grads):
        raise TypeError(f"{caller}: for a sparse gradient, give the optimizer a grad_clip")
    return grads


def parameters_to_vector(parameters: Iterable[Tensor], name: str | None = None) -> Tensor:
    """Returns a copy of the parameters, flattened and joined. It is a leaf that takes gradients."""
    vector = ops.concat([parameter.detach().reshape([-1]) for parameter in parameters])
    vector.stop_gradient = False
    return vector


@no_grad()
def vector_to_parameters(
    vec: Tensor, parameters: Iterable[Tensor], name: str | None = None
) -> None:
    """Copies successive pieces of `vec`, which may be longer than needed, into the parameters."""
    targets = list(parameters)
    ends = [0, *accumulate(math.prod(target.shape) for target in targets)]
    if vec.ndim != 1 or vec.shape[0] < ends[-1]:
        raise ValueError(f"vector_to_parameters: needs {ends[-1]} values, got shape {vec.shape}")
    for target, (start, end) in zip(targets, pairwise(ends), strict=True):
        piece = vec[start:end].reshape(target.shape)
        if piece._is_symbol() or target._is_symbol():
            target.copy_(piece)
        else:  # As in Paddle, what was detached from it before keeps the old values.
            target.data = piece.detach().to(target, copy=True)
