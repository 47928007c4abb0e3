"""Limits on gradients, for an optimizer's `grad_clip`. Sparse rows are merged before clipping."""

from collections.abc import Sequence
from typing import Any

from umiak import _core
from umiak._collective.differentiable import sum_over
from umiak._collective.gradients import scaled
from umiak._collective.sharding import groups_of, owners_of, split_over
from umiak._core import Tensor, ops
from umiak._parameters.parameter import table_of

__all__ = ["ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"]


class ClipGradBase:
    """Maps (parameter, gradient) pairs to clipped pairs, sparing those without `need_clip`."""

    def __call__(
        self, params_grads: Sequence[tuple[Tensor, Tensor]], spread_over: Any = None
    ) -> list[tuple[Tensor, Tensor]]:
        """`spread_over` lists the groups over which parameters lie, with a gradient here or not."""
        spread_over = spread_over or groups_of(param for param, _ in params_grads)
        pairs = [(param, grad) for param, grad in params_grads if grad is not None]
        chosen = [i for i, (param, _) in enumerate(pairs) if getattr(param, "need_clip", True)]
        if spread_over:
            clipped = self._clip_over(spread_over, [pairs[i] for i in chosen])
        else:
            clipped = self._clip([pairs[i][1] for i in chosen]) if chosen else []
        for i, grad in zip(chosen, clipped, strict=True):
            pairs[i] = pairs[i][0], grad
        return pairs

    def _clip_over(self, groups: Any, pairs: list[tuple[Tensor, Tensor]]) -> list[Tensor]:
        return self._clip([grad for _, grad in pairs])

    def _clip(self, grads: list[Tensor]) -> list[Tensor]:
        raise NotImplementedError


class ClipGradByValue(ClipGradBase):
    """Confines each element to [min, max]; `min` is `-max` by default."""

    def __init__(self, max: float, min: float | None = None) -> None:
        self.max = float(max)
        self.min = -self.max if min is None else float(min)
        if not self.min <= self.max:
            raise ValueError(f"ClipGradByValue: min {self.min} must not exceed max {self.max}")

    def _clip(self, grads: list[Tensor]) -> list[Tensor]:
        return [_core.clip_by_value(grad, self.min, self.max) for grad in grads]


class _ClipNorm(ClipGradBase):
    def __init__(self, clip_norm: float) -> None:
        self.clip_norm = float(clip_norm)
        if not self.clip_norm > 0:
            raise ValueError(f"{type(self).__name__}: clip_norm must be positive, got {clip_norm}")

    def _scaled(self, param: Tensor, grad: Tensor, square: Tensor) -> Tensor:
        return scaled(grad, self.clip_norm / square.sqrt().clip(min=self.clip_norm), param)


def _square(grad: Tensor) -> Tensor:
    """Returns the squared norm of a dense or merged gradient."""
    values = _core.split_rows(grad)[1] if grad.is_selected_rows() else grad
    return values.astype("float64").square().sum()


class ClipGradByNorm(_ClipNorm):
    """Scales down each gradient whose L2 norm exceeds `clip_norm`."""

    def _clip(self, grads: list[Tensor]) -> list[Tensor]:
        return [_core.clip_by_norm(grad, self.clip_norm) for grad in grads]

    def _clip_over(self, groups: Any, pairs: list[tuple[Tensor, Tensor]]) -> list[Tensor]:
        if any(table_of(param) for param, _ in pairs):
            raise NotImplementedError("ClipGradByNorm: a sharded table needs ClipGradByGlobalNorm")
        return [self._clip_whole(param, grad) for param, grad in pairs]

    def _clip_whole(self, param: Tensor, grad: Tensor) -> Tensor:
        if (group := split_over(param)) is None:
            return self._clip([grad])[0]
        grad = _core.merge_rows(grad)
        return self._scaled(param, grad, sum_over("ClipGradByNorm", group._channel, _square(grad)))


class ClipGradByGlobalNorm(_ClipNorm):
    """Scales down all gradients alike when their joint L2 norm exceeds `clip_norm`.

    `auto_skip_clip` tunes Paddle's internals and has no effect on the result.
    """

    def __init__(
        self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False
    ) -> None:
        super().__init__(clip_norm)
        self.group_name, self.auto_skip_clip = group_name, auto_skip_clip

    def _clip(self, grads: list[Tensor]) -> list[Tensor]:
        return _core.clip_by_global_norm(grads, self.clip_norm)

    def _clip_over(self, groups: Any, pairs: list[tuple[Tensor, Tensor]]) -> list[Tensor]:
        """The parameters that lie on several ranks count on all of them."""
        pairs = [(param, _core.merge_rows(grad)) for param, grad in pairs]
        sums = {group: ops.zeros([], "float64", device="cpu") for group in (None, *groups)}
        for param, grad in pairs:
            sums[owners_of(param)].add_(_square(grad))
        square = sums[None]
        for group in groups:
            square = square + sum_over("ClipGradByGlobalNorm", group._channel, sums[group])
        return [self._scaled(param, grad, square) for param, grad in pairs]
