"""Gradients in a program. `umiak.static` is their public home."""

from collections.abc import Iterable, Sequence
from typing import Any

from umiak import _core
from umiak._core import Tensor
from umiak._graph.program import Program
from umiak._runtime.arguments import as_list

Variables = Tensor | Sequence[Tensor]


def _named(program: Program, items: Iterable[Tensor | str] | None) -> list[Tensor]:
    block = program.global_block()
    return [block.var(item) if isinstance(item, str) else item for item in items or ()]


def gradients(
    targets: Variables,
    inputs: Variables,
    target_gradients: Tensor | Sequence[Tensor | None] | None = None,
    no_grad_set: Iterable[Tensor | str] | None = None,
) -> list[Tensor | None]:
    """Returns a variable for the gradient of `targets` with respect to each of `inputs`.

    It is None for an input that stops gradients or does not affect the targets.
    """
    targets = as_list(targets)
    constants = _named(Program._of(targets[0]), no_grad_set) if targets else []
    return _core.append_gradients(targets, inputs, target_gradients, constants)


def append_backward(
    loss: Tensor,
    parameter_list: Iterable[Tensor | str] | None = None,
    no_grad_set: Iterable[Tensor | str] | None = None,
    callbacks: Any = None,
    checkpoints: Any = None,
) -> list[tuple[Tensor, Tensor]]:
    """Returns (parameter, gradient) for each trainable parameter that affects `loss`."""
    if callbacks or checkpoints:
        raise NotImplementedError("append_backward: umiak has neither callbacks nor checkpoints")
    program = Program._of(loss)
    declared = {parameter.name: parameter for parameter in program.all_parameters()}
    chosen = list(declared.values()) if parameter_list is None else _named(program, parameter_list)
    parameters = [declared.get(p.name, p) if p._is_symbol() else p for p in chosen]
    trained = [parameter for parameter in parameters if not parameter.stop_gradient]
    found = gradients(loss, trained, no_grad_set=no_grad_set)
    pairs = [(param, grad) for param, grad in zip(trained, found, strict=True) if grad is not None]
    if not pairs:
        raise ValueError(f"append_backward: no trainable parameter affects {loss.name!r}")
    return pairs
