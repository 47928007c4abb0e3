"""Functions whose gradient rule is written in Python."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from umiak import _core
from umiak._core import DataType, Tensor, ops
from umiak._graph.mode import in_dynamic_mode
from umiak._runtime.grad_mode import no_grad


class PyLayerContext:
    """What one call's `forward` leaves for its `backward`. It takes any attribute."""

    def __init__(self) -> None:
        self._saved: tuple[Any, ...] = ()
        self._constants: tuple[Tensor, ...] = ()
        self._materialize = True

    def save_for_backward(self, *tensors: Any) -> None:
        """Keeps tensors for `backward`, with the values that they have when `forward` returns."""
        self._saved = tensors

    def saved_tensor(self) -> tuple[Any, ...]:
        """Returns what `save_for_backward` was given."""
        return self._saved

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """Has these results of `forward` stop gradients."""
        self._constants += args

    def mark_not_inplace(self, *args: Tensor) -> None:
        """Says that returning these inputs does not change them, which is always so here."""

    def set_materialize_grads(self, value: bool) -> None:
        """Sets whether `backward` gets zeros, or else None, for a result that was not used."""
        self._materialize = value

    def set_grad_in_dtype_consistent(self, flag: bool) -> None:
        """With `False`, allows `backward` gradients of other dtypes than the results. None has."""

    def _holds_values(self) -> bool:
        return bool(self._saved) or vars(self).keys() != vars(PyLayerContext()).keys()


def _tensors_in(values: Iterable[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors_in(value)


def _map_tensors(change: Callable[[Any], Any], value: Any, kind: type = Tensor) -> Any:
    if isinstance(value, list | tuple) and not isinstance(value, kind):
        items = [_map_tensors(change, item, kind) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return change(value) if isinstance(value, kind) else value


class _Place:
    """Stands where a tensor was, so that a rule keeps none alive."""

    def __init__(self, tensor: Tensor) -> None:
        self.shape: list[int] = tensor.shape
        self.dtype: DataType = tensor.dtype


class _Rule:
    """Calls a `backward` with its gradients and saved tensors nested as `forward` had them."""

    def __init__(
        self, layer: type["PyLayer"], ctx: PyLayerContext, inputs: Sequence[Any], results: Any
    ) -> None:
        self._layer, self._ctx = layer, ctx
        tensors = [found for value in inputs if (found := [*_tensors_in([value])])]
        self._counts = [len(each) for each in tensors]
        self._are_constant = [all(x.stop_gradient for x in each) for each in tensors]
        several = results if isinstance(results, list | tuple) else [results]
        self._results = [_map_tensors(_Place, part) for part in several if [*_tensors_in([part])]]
        self._saved = _map_tensors(_Place, ctx._saved)

    def __call__(self, saved: list[Tensor], grads: list[Tensor | None]) -> list[Tensor | None]:
        ctx, kept, given = self._ctx, iter(saved), iter(grads)

        def gradient(place: _Place) -> Tensor | None:
            grad = next(given)
            absent = grad is None and ctx._materialize
            return ops.zeros(place.shape, place.dtype) if absent else grad

        ctx._saved = _map_tensors(lambda _: next(kept), self._saved, _Place)
        try:
            returned = self._layer.backward(ctx, *_map_tensors(gradient, self._results, _Place))
        finally:
            ctx._saved = ()
        return self._flatten(returned)

    def _flatten(self, returned: Any) -> list[Tensor | None]:
        parts = returned if isinstance(returned, list | tuple) else [returned]
        if len(self._counts) == 1 and len(parts) == self._counts[0] > 1:
            parts = [parts]
        if all(self._are_constant[len(parts) :]):
            parts = [*parts, *[None] * (len(self._counts) - len(parts))]
        flat: list[Tensor | None] = []
        for part, count in zip(parts, self._counts, strict=False):
            items = part if isinstance(part, list | tuple) else [part]
            flat += [None] * count if part is None else items
        if len(parts) != len(self._counts) or len(flat) != sum(self._counts):
            raise ValueError(
                f"{self._layer.__name__}.backward: must return a gradient or None for each of the "
                f"{len(self._counts)} tensor arguments of forward, got {len(parts)}"
            )
        return flat


def _as_exported(result: Tensor, ctx: PyLayerContext, inputs: list[Tensor]) -> Tensor:
    """No file holds a `backward`, so a result gets a mark at which a gradient is an error."""
    if not ops.is_grad_enabled() or any(result is constant for constant in ctx._constants):
        return result.detach()
    marked: Tensor = _core.py_layer_result(result, [x for x in inputs if not x.stop_gradient])
    return marked


class PyLayer:
    """A subclass defines the static methods `forward` and `backward`, and is used by `apply`."""

    @staticmethod
    def forward(ctx: PyLayerContext, *args: Any, **kwargs: Any) -> Any:
        """Returns the results. It runs without recording gradients."""
        raise NotImplementedError("PyLayer: a subclass must define forward")

    @staticmethod
    def backward(ctx: PyLayerContext, *args: Any) -> Any:
        """Returns a gradient for each tensor argument, given one for each tensor result."""
        raise NotImplementedError("PyLayer: a subclass must define backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Returns the results of `forward`, whose gradients will go through `backward`."""
        if not in_dynamic_mode() and not _core.has_symbolic_sizes():
            raise RuntimeError(f"{cls.__name__}.apply: a static program cannot hold a PyLayer")
        ctx, arguments = PyLayerContext(), [*args, *kwargs.values()]
        with no_grad():
            results = cls.forward(ctx, *args, **kwargs)
        inputs, outputs = [*_tensors_in(arguments)], [*_tensors_in([results])]
        if not outputs:
            raise ValueError(f"{cls.__name__}.forward: must return at least one tensor")
        if not in_dynamic_mode():
            return _map_tensors(lambda x: _as_exported(x, ctx, inputs), results)
        if not ops.is_grad_enabled() or all(tensor.stop_gradient for tensor in inputs):
            return results

        rule = _Rule(cls, ctx, arguments, results)
        saved, has_context = [*_tensors_in(ctx._saved)], ctx._holds_values()
        tracked = _core.attach_rule(cls.__name__, inputs, outputs, saved, rule, has_context)
        for output, tensor in zip(outputs, tracked, strict=True):
            if any(output is constant for constant in ctx._constants):
                tensor.detach_()
        ctx._saved = ctx._constants = ()
        remaining = iter(tracked)
        return _map_tensors(lambda _: next(remaining), results)
