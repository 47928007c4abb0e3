"""Matrices of derivatives, whose rows are computed when they are first read."""

from collections.abc import Callable, Sequence
from typing import Any

from umiak._core import Tensor, ops
from umiak._runtime.grad_mode import enable_grad


def pull_back(
    ys: Sequence[Tensor], xs: Sequence[Tensor], seeds: Sequence[Tensor] | None = None
) -> list[Tensor]:
    """Returns the gradient for each of `xs`, which is zeros for one that no output depends on.

    The graph is kept, and the gradients have one of their own if gradients are enabled.
    """
    live = [i for i, y in enumerate(ys) if not y.stop_gradient]
    if not live:
        return [ops.zeros_like(x) for x in xs]
    found = ops.grad(
        [ys[i] for i in live],
        xs,
        None if seeds is None else [seeds[i] for i in live],
        retain_graph=True,
        create_graph=ops.is_grad_enabled(),
        allow_unused=True,
    )
    return [ops.zeros_like(x) if grad is None else grad for x, grad in zip(xs, found, strict=True)]


def _on_matrix(name: str) -> Callable[..., Any]:
    def operator(self: "Jacobian", *others: Any) -> Any:
        operands = [other[...] if isinstance(other, Jacobian) else other for other in others]
        return getattr(self[...], name)(*operands)

    return operator


class Jacobian:
    """The derivatives of `ys` by `xs`, of shape `[batch] + [outputs] + [inputs]`.

    An axis that the tensors lack is left out. Indexing computes just the rows that it reads, once.
    Operators and a tensor's members act on the whole matrix.
    """

    def __init__(self, ys: Tensor, xs: Tensor, is_batched: bool = False) -> None:
        self._axis = first = int(is_batched)
        for name, x in ("ys", ys), ("xs", xs):
            if not isinstance(x, Tensor):
                raise TypeError(f"jacobian: {name} must hold tensors, got {type(x).__name__}")
            if x.ndim not in (first, first + 1):
                batch = "with" if is_batched else "without"
                raise ValueError(
                    f"jacobian: {batch} a batch, {name} must have rank {first} or {first + 1}, "
                    f"got shape {list(x.shape)}"
                )
        if is_batched and ys.shape[0] != xs.shape[0] and -1 not in (ys.shape[0], xs.shape[0]):
            raise ValueError(f"jacobian: got {ys.shape[0]} outputs for {xs.shape[0]} inputs")
        if xs.stop_gradient:
            raise ValueError("jacobian: xs must have stop_gradient=False")
        self._ys, self._xs = ys, xs
        self._rows: dict[int | None, Tensor] = {}
        self.shape: Sequence[int] = [*ys.shape, *xs.shape[first:]]

    def _row(self, row: int | None) -> Tensor:
        if row not in self._rows:
            with enable_grad():
                y = self._ys if row is None else self._ys[..., row]
                self._rows[row] = pull_back([y], [self._xs])[0]
        return self._rows[row]

    def __getitem__(self, index: Any) -> Tensor:
        parts = list(index) if isinstance(index, tuple) else [index]
        if self._ys.ndim == self._axis:
            return self._row(None)[index]
        rows = range(self._ys.shape[-1])
        if len(parts) > self._axis and all(type(part) in (int, slice) for part in parts):
            try:
                chosen = rows[parts[self._axis]]
            except IndexError:
                raise IndexError(
                    f"jacobian: row {parts[self._axis]} is out of range for {len(rows)} outputs"
                ) from None
            if isinstance(chosen, int):
                del parts[self._axis]
                return self._row(chosen)[tuple(parts)]
            rows, parts[self._axis] = chosen, slice(None)
        if not rows:
            shape = [*self._xs.shape[: self._axis], 0, *self._xs.shape[self._axis :]]
            return ops.zeros(shape, self._xs.dtype)[tuple(parts)]
        return ops.stack([self._row(row) for row in rows], self._axis)[tuple(parts)]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self[...], name)


_ARITHMETIC = "add radd sub rsub mul rmul truediv rtruediv floordiv mod pow rpow matmul neg abs"
for _name in f"{_ARITHMETIC} eq ne lt le gt ge".split():
    setattr(Jacobian, f"__{_name}__", _on_matrix(f"__{_name}__"))


class Hessian(Jacobian):
    """The `Jacobian` of a gradient."""


def _is_batched(function: str, batch_axis: int | None) -> bool:
    if batch_axis not in (None, 0):
        raise ValueError(f"{function}: batch_axis must be None or 0, got {batch_axis!r}")
    return batch_axis is not None


def _for_each(tensors: Any, make: Callable[[Any], Any]) -> Any:
    return tuple(map(make, tensors)) if isinstance(tensors, Sequence) else make(tensors)


def jacobian(
    ys: Tensor | Sequence[Tensor], xs: Tensor | Sequence[Tensor], batch_axis: int | None = None
) -> Any:
    """Returns the `Jacobian` of `ys` by `xs`, in a tuple for each of the two that is a sequence.

    Both have at most one axis, besides a first one of independent samples if `batch_axis` is 0.
    """
    is_batched = _is_batched("jacobian", batch_axis)
    return _for_each(ys, lambda y: _for_each(xs, lambda x: Jacobian(y, x, is_batched)))


def hessian(ys: Tensor, xs: Tensor | Sequence[Tensor], batch_axis: int | None = None) -> Any:
    """Returns the `Hessian` of one number, or with `batch_axis=0` of one for each sample.

    For a sequence `xs`, it returns a tuple of tuples with the block for each pair.
    """
    is_batched = _is_batched("hessian", batch_axis)
    if not isinstance(ys, Tensor):
        raise TypeError(f"hessian: ys must be a tensor, got {type(ys).__name__}")
    if any(size != 1 for size in ys.shape[is_batched:]):
        raise ValueError(f"hessian: needs one output for each sample, got shape {list(ys.shape)}")
    with enable_grad():
        y = ys.reshape([-1] if is_batched else [])
        slopes = _for_each(xs, lambda x: Jacobian(y, x, is_batched)._row(None))
    return _for_each(slopes, lambda slope: _for_each(xs, lambda x: Hessian(slope, x, is_batched)))
