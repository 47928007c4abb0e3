"""One batch through a Model's network, eagerly or in a program."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from umiak import static
from umiak._core import Tensor, ops
from umiak._model.precision import Precision
from umiak._parameters.optimizer_state import SCHEDULE_KEY
from umiak._parameters.parameter import HALVES
from umiak._pickles.pickler import values_of
from umiak._runtime.arguments import as_list
from umiak._runtime.grad_mode import set_grad_enabled
from umiak.metric import Metric
from umiak.nn import Layer

Mode: TypeAlias = Literal["train", "eval", "predict"]


class Outcome(NamedTuple):
    """The outputs of a prediction; otherwise the losses, and each metric's arguments."""

    values: list[Any]
    measured: list[list[Any]]


@dataclass
class EagerSteps:
    """Runs batches at once."""

    network: Layer
    optimizer: Any = None
    loss: Callable[..., Any] | None = None
    metrics: Sequence[Metric] = ()
    precision: Precision = field(default_factory=Precision)

    def run(self, mode: Mode, inputs: list[Any], labels: list[Any], update: bool) -> Outcome:
        """Returns the batch's outcome as arrays. In training, `update` applies the gradients."""
        with set_grad_enabled(mode == "train"):
            values, measured = self._forward(mode, _tensors(inputs), _tensors(labels))
            if mode == "train":
                scaler = self.precision.scaler
                scaler.scale(ops.add_n(values)).backward()
                if update:
                    scaler.step(self.optimizer)
                    scaler.update()
                    self.network.clear_gradients()
        return Outcome(_arrays(values), [_arrays(arguments) for arguments in measured])

    def _forward(self, mode: Mode, inputs: list[Any], labels: list[Any]) -> Outcome:
        (self.network.train if mode == "train" else self.network.eval)()
        with self.precision.casting() if self.precision.level != "O0" else nullcontext():
            outputs = as_list(self.network(*inputs))
        if self.precision.level != "O0":
            outputs = [x.astype("float32") if x.dtype in HALVES else x for x in outputs]
        if mode == "predict":
            return Outcome(outputs, [])
        losses = [] if self.loss is None else as_list(self.loss(*outputs, *labels))
        return Outcome(losses, [as_list(m.compute(*outputs, *labels)) for m in self.metrics])

    def optimizer_state(self) -> dict[str, Any]:
        """Returns what a checkpoint keeps of the optimizer."""
        return {} if self.optimizer is None else dict(self.optimizer.state_dict())

    def restore(self, weights: Mapping[str, Any], optimizer_state: Mapping[str, Any]) -> None:
        """Sets some of the network's state, and the optimizer's unless that is empty."""
        if optimizer_state:
            self.optimizer.set_state_dict(optimizer_state)
        targets = self.network.state_dict()
        for key, array in weights.items():
            targets[key].set_value(array)


@dataclass
class ProgramSteps(EagerSteps):
    """Runs batches in a program for each mode, on the global scope."""

    inputs: Sequence[Any] = ()
    labels: Sequence[Any] = ()
    _programs: dict[Mode, tuple[static.Program, Outcome]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        modes: list[Mode] = ["predict", "eval"]
        if self.optimizer is not None and self.loss is not None:
            modes.append("train")
        for mode in modes:
            program = static.Program()
            with static.program_guard(program):
                labels = [] if mode == "predict" else _declare("label", self.labels)
                outcome = self._forward(mode, _declare("input", self.inputs), labels)
                if mode == "train":
                    self.optimizer.minimize(ops.add_n(outcome.values))
            self._programs[mode] = program, outcome
        self._initialise()

    def _initialise(self) -> None:
        """Runs the startup program, but keeps the values that were loaded or trained before."""
        fresh, scope = static.Scope(), static.global_scope()
        static.Executor().run(static.default_startup_program(), scope=fresh)
        for name in fresh.var_names():
            if scope.find_var(name) is None:
                _put(name, np.asarray(fresh.var(name).get_tensor()))

    def run(self, mode: Mode, inputs: list[Any], labels: list[Any], update: bool) -> Outcome:
        if not update:
            raise NotImplementedError("Model: gradients accumulate only in eager mode")
        program, (values, measured) = self._programs[mode]
        feed = {f"input{i}": value for i, value in enumerate(inputs)}
        feed |= {f"label{i}": value for i, value in enumerate(labels)}
        results = iter(static.Executor().run(program, feed, [values, *measured]))
        arrays = [[next(results) for _ in group] for group in (values, *measured)]
        return Outcome(arrays[0], arrays[1:])

    def optimizer_state(self) -> dict[str, Any]:
        state = super().optimizer_state()
        return {key: values_of(v) if isinstance(v, Tensor) else v for key, v in state.items()}

    def restore(self, weights: Mapping[str, Any], optimizer_state: Mapping[str, Any]) -> None:
        if optimizer_state:
            slots = self.optimizer.state_dict()
            if missing := slots.keys() - optimizer_state.keys():
                raise ValueError(f"Model.load: the optimizer's file has no {min(missing)}")
            tensors = {key: optimizer_state[key] for key in slots if key != SCHEDULE_KEY}
            static.set_program_state(self._programs["train"][0], tensors)
            if SCHEDULE_KEY in slots:
                self.optimizer._learning_rate.set_state_dict(optimizer_state[SCHEDULE_KEY])
        targets = self.network.state_dict()
        for key, array in weights.items():
            if targets[key]._is_symbol():
                _put(targets[key].name, array)
            else:
                targets[key].set_value(array)


def _put(name: str, array: np.ndarray) -> None:
    static.global_scope().var(name).get_tensor().set(array, ops.get_device())


def _declare(role: str, specs: Sequence[Any]) -> list[Tensor]:
    return [static.data(f"{role}{i}", spec.shape, spec.dtype) for i, spec in enumerate(specs)]


def _tensors(values: list[Any]) -> list[Tensor]:
    return [value if isinstance(value, Tensor) else ops.to_tensor(value) for value in values]


def _arrays(values: list[Any]) -> list[Any]:
    return [value.numpy() if isinstance(value, Tensor) else value for value in values]
