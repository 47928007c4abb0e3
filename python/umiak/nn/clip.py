"""Limits on gradients, for an optimizer's `grad_clip`. Sparse rows are merged before clipping."""

from collections.abc import Sequence

from umiak import _core
from umiak._core import Tensor

__all__ = ["ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"]


class ClipGradBase:
    """Maps (parameter, gradient) pairs to clipped pairs, sparing those without `need_clip`."""

    def __call__(
        self, params_grads: Sequence[tuple[Tensor, Tensor]]
    ) -> list[tuple[Tensor, Tensor]]:
        pairs = [(param, grad) for param, grad in params_grads if grad is not None]
        chosen = [i for i, (param, _) in enumerate(pairs) if getattr(param, "need_clip", True)]
        if chosen:
            for i, grad in zip(chosen, self._clip([pairs[i][1] for i in chosen]), strict=True):
                pairs[i] = pairs[i][0], grad
        return pairs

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


class ClipGradByNorm(_ClipNorm):
    """Scales down each gradient whose L2 norm exceeds `clip_norm`."""

    def _clip(self, grads: list[Tensor]) -> list[Tensor]:
        return [_core.clip_by_norm(grad, self.clip_norm) for grad in grads]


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
