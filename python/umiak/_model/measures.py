"""`summary` and `flops`, which watch a network's layers during one call."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, TypeAlias

from umiak import nn, static
from umiak._core import Tensor, ops
from umiak._graph.mode import mode_guard
from umiak._runtime.arguments import as_list
from umiak._runtime.columns import aligned
from umiak._runtime.grad_mode import no_grad
from umiak.nn import Layer

Watcher: TypeAlias = Callable[[Any, tuple[Any, ...], Any], None]


def summary(
    net: Layer, input_size: Any = None, dtypes: Any = None, input: Any = None
) -> dict[str, int]:
    """Prints each layer's shapes and own parameters, and returns the network's parameter counts.

    `input_size` is a shape or an InputSpec, or a list of them; an unknown size is taken as 1.
    """
    if input_size is None and input is None:
        raise ValueError("summary: needs input_size or input")
    rows: dict[Layer, list[str]] = {}

    def note(layer: Layer, inputs: tuple[Any, ...], output: Any) -> None:
        number = int(layer.full_name().rpartition("_")[2]) + 1
        shapes = str(_shapes(inputs)), str(_shapes(output))
        own = _count(layer.parameters(include_sublayers=False))
        rows[layer] = [f"{type(layer).__name__}-{number}", *shapes, f"{own:,}"]

    layers = [part for part in net.sublayers() if not isinstance(part, nn.Sequential)] or [net]
    with _watching(net, layers, note):
        net(*(_samples(input_size, dtypes) if input is None else [input]))
    parameters = net.parameters()
    total, trainable = _count(parameters), _count(p for p in parameters if p.trainable)
    size = sum(math.prod(p.shape) * p.element_size() for p in parameters)
    _print_table(["Layer (type)", "Input Shape", "Output Shape", "Param #"], rows.values())
    print(f"Total params: {total:,}")
    print(f"Trainable params: {trainable:,}")
    print(f"Non-trainable params: {total - trainable:,}")
    print(f"Params size (MB): {size / 2**20:.2f}")
    return {"total_params": total, "trainable_params": trainable}


def flops(
    net: Layer,
    input_size: Sequence[int],
    custom_ops: Mapping[type, Watcher] | None = None,
    print_detail: bool = False,
) -> int:
    """Returns the multiply-adds of one call by Paddle's rules, and names the layers without one.

    `custom_ops` maps a class to a function of (layer, inputs, output) that adds to `total_ops`.
    """
    if not isinstance(net, Layer):
        raise TypeError(f"flops: needs a Layer, got {type(net).__name__}")
    rules, custom = _flop_rules(), custom_ops or {}
    totals: dict[Layer, int] = {}
    shapes: dict[Layer, list[str]] = {}

    def note(layer: Layer, inputs: tuple[Any, ...], output: Any) -> None:
        kind, cost = type(layer), 0
        if kind in custom:
            with mode_guard(dynamic=True):
                layer.total_ops = ops.zeros([1], "int64")
                try:
                    custom[kind](layer, inputs, output)
                    cost = int(layer.total_ops)
                finally:
                    del layer.total_ops
        elif kind in rules:
            cost = rules[kind](layer, inputs[0].shape, output.shape)
        totals[layer] = totals.get(layer, 0) + cost
        shapes[layer] = [str(_shapes(inputs[:1])[0] if inputs else []), str(_shapes(output))]

    leaves = [part for part in net.sublayers(include_self=True) if not part.sublayers()]
    with _watching(net, leaves, note):
        net(*_samples(tuple(input_size), None))
    if uncounted := {type(layer) for layer in totals} - rules.keys() - custom.keys():
        print("Counted as zero:", ", ".join(sorted(kind.__name__ for kind in uncounted)))
    if print_detail:
        rows = (
            [layer.full_name(), *shapes[layer], str(_count(layer.parameters())), str(cost)]
            for layer, cost in totals.items()
        )
        _print_table(["Layer Name", "Input Shape", "Output Shape", "Params", "Flops"], rows)
    print(f"Total Flops: {sum(totals.values())}     Total Params: {_count(net.parameters())}")
    return sum(totals.values())


def _flop_rules() -> dict[type, Callable[[Any, list[int], list[int]], int]]:
    """Returns, by class, a function of the layer and the shapes of its input and output."""

    def convolution(layer: Any, x: list[int], y: list[int]) -> int:
        window = layer._in_channels // layer._groups * math.prod(layer.weight.shape[2:])
        return math.prod(y) * int(window + (layer.bias is not None))

    def adaptive_pool(layer: Any, x: list[int], y: list[int]) -> int:
        window = math.prod(before // after for before, after in zip(x[2:], y[2:], strict=True))
        return math.prod(y) * (window + 1)

    families: dict[tuple[type, ...], Callable[[Any, list[int], list[int]], int]] = {
        (nn.Conv1D, nn.Conv2D, nn.Conv3D): convolution,
        (nn.Conv1DTranspose, nn.Conv2DTranspose, nn.Conv3DTranspose): convolution,
        (nn.AdaptiveAvgPool1D, nn.AdaptiveAvgPool2D, nn.AdaptiveAvgPool3D): adaptive_pool,
        (nn.AvgPool1D, nn.AvgPool2D, nn.AvgPool3D, nn.LeakyReLU): lambda _, x, y: math.prod(y),
        (nn.BatchNorm, nn.BatchNorm2D): lambda _, x, y: 2 * math.prod(y),
        (nn.Linear,): lambda _, x, y: x[-1] * math.prod(y),
        (nn.ReLU, nn.ReLU6, nn.Dropout): lambda _, x, y: 0,
    }
    return {kind: rule for kinds, rule in families.items() for kind in kinds}


@contextmanager
def _watching(net: Layer, layers: Iterable[Layer], note: Watcher) -> Iterator[None]:
    """Has calls of `layers` noted, and leaves no trace in the network or the user's program."""
    modes = {layer: layer.training for layer in net.sublayers(include_self=True)}
    hooks = [layer.register_forward_post_hook(note) for layer in layers]
    net.eval()
    try:
        with no_grad(), static.program_guard(static.Program()):
            yield
    finally:
        for hook in hooks:
            hook.remove()
        for layer, training in modes.items():
            layer.training = training


def _samples(input_size: Any, dtypes: Any) -> list[Tensor]:
    """Returns an input for each shape or InputSpec. A tuple of numbers is one shape."""
    is_one = isinstance(input_size, tuple) and all(_is_size(size) for size in input_size)
    specs = [input_size] if is_one else as_list(input_size)
    kinds = as_list(dtypes) or [getattr(spec, "dtype", "float32") for spec in specs]
    if len(kinds) not in (1, len(specs)):
        raise ValueError(f"summary: got {len(kinds)} dtypes for {len(specs)} inputs")
    samples = []
    for spec, kind in zip(specs, kinds * len(specs), strict=False):
        sizes = as_list(getattr(spec, "shape", spec))
        if not all(map(_is_size, sizes)):
            raise ValueError(f"summary: needs shapes or InputSpecs, got {spec!r}")
        # Zeros are valid indices, whatever an integer input selects from.
        samples.append(ops.zeros([1 if size in (None, -1) else size for size in sizes], kind))
    return samples


def _is_size(size: object) -> bool:
    return size is None or isinstance(size, Integral)


def _shapes(value: Any) -> Any:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [_shapes(item) for item in value]
    return list(getattr(value, "shape", ()))


def _count(parameters: Iterable[Tensor]) -> int:
    return sum(math.prod(parameter.shape) for parameter in parameters)


def _print_table(titles: list[str], rows: Iterable[list[str]]) -> None:
    head, *body = lines = aligned([titles, *rows], left=3)
    rule = "=" * max(map(len, lines))
    print(rule, head, rule, *body, rule, sep="\n")
