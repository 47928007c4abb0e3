"""Limits on gradients. `need_clip` says of each parameter whether its gradient counts."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from umiak._core import Tensor
from umiak._graph.mode import default_main_program
from umiak._graph.program import Program
from umiak.nn import clip as modern

__all__ = [
    "GradientClipByGlobalNorm",
    "GradientClipByNorm",
    "GradientClipByValue",
    "append_gradient_clip_ops",
    "set_gradient_clip",
]


_Choice: TypeAlias = Callable[[Tensor], bool] | None
_Pairs: TypeAlias = Sequence[tuple[Tensor, Tensor]]


class _Choosing(modern.ClipGradBase):
    _need_clip: _Choice

    def __call__(
        self, params_grads: _Pairs, spread_over: Any = None
    ) -> list[tuple[Tensor, Tensor]]:
        chosen = [
            pair for pair in params_grads if self._need_clip is None or self._need_clip(pair[0])
        ]
        clipped = {id(param): grad for param, grad in super().__call__(chosen, spread_over)}
        return [(param, clipped.get(id(param), grad)) for param, grad in params_grads]


class GradientClipByValue(_Choosing, modern.ClipGradByValue):
    """Confines each element to [min, max]; `min` is `-max` by default."""

    def __init__(self, max: float, min: float | None = None, need_clip: _Choice = None) -> None:
        super().__init__(max, min)
        self._need_clip = need_clip


class GradientClipByNorm(_Choosing, modern.ClipGradByNorm):
    """Scales down each gradient whose L2 norm exceeds `clip_norm`."""

    def __init__(self, clip_norm: float, need_clip: _Choice = None) -> None:
        super().__init__(clip_norm)
        self._need_clip = need_clip


class GradientClipByGlobalNorm(_Choosing, modern.ClipGradByGlobalNorm):
    """Scales down all gradients alike when their joint L2 norm exceeds `clip_norm`."""

    def __init__(
        self, clip_norm: float, group_name: str = "default_group", need_clip: _Choice = None
    ) -> None:
        super().__init__(clip_norm, group_name)
        self._need_clip = need_clip


def set_gradient_clip(
    clip: modern.ClipGradBase,
    param_list: Iterable[Tensor | str] | None = None,
    program: Program | None = None,
) -> None:
    """Has a later `minimize` without a `grad_clip` clip those parameters, by default all so far."""
    if not isinstance(clip, modern.ClipGradBase):
        raise TypeError(f"set_gradient_clip: needs a GradientClipBy*, got {clip!r}")
    known = {
        p.name: p for p in (default_main_program() if program is None else program).all_parameters()
    }
    for name in (
        known if param_list is None else (p if isinstance(p, str) else p.name for p in param_list)
    ):
        if name not in known:
            raise ValueError(f"set_gradient_clip: the program has no parameter {name!r}")
        vars(known[name])["gradient_clip_attr"] = clip


def append_gradient_clip_ops(param_grads: _Pairs) -> list[tuple[Tensor, Tensor]]:
    """Returns the pairs, clipped as `set_gradient_clip` asked."""
    rules = [vars(param).get("gradient_clip_attr") for param, _ in param_grads]
    clipped: dict[int, Tensor] = {}
    for rule in dict.fromkeys(filter(None, rules)):
        ruled = [pair for pair, own in zip(param_grads, rules, strict=True) if own is rule]
        clipped |= {id(param): grad for param, grad in rule(ruled)}
    return [(param, clipped.get(id(param), grad)) for param, grad in param_grads]
