"""An exported model as a layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any

from umiak import _core
from umiak._core import Tensor, ops
from umiak._graph.mode import in_dynamic_mode
from umiak._graph.program import Program
from umiak._parameters.parameter import Parameter
from umiak._pickles import serialization
from umiak._runtime.nests import leaves
from umiak.jit._arguments import as_spec
from umiak.nn._layer import Layer
from umiak.static._input_spec import InputSpec
from umiak.static._model_files import (
    FORWARD,
    Loaded,
    Method,
    PathLike,
    is_json,
    note_in,
    read_methods,
    same_values,
    write_model,
)


@dataclass
class _Method:
    """One program of a model. It never changes, so copies of a layer share it."""

    program: Program
    feeds: list[str]
    fetches: list[str]
    # The layer's key for each stored value, by the program's name for it.
    keys: dict[str, str]
    sizes: _core.FixedSizes
    source: bytes
    info: bytes | None
    # The stored values that each call changes.
    state: list[str]
    tables: list[_core.ServedTable]

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Method":
        return self

    def input_spec(self) -> list[InputSpec]:
        return [InputSpec.from_tensor(self.program.global_block().var(x)) for x in self.feeds]


def _frozen_in(info: bytes | None) -> set[str]:
    """Returns the parameters that are not trained, which Paddle 2 notes in a file of its own."""
    entries = {} if info is None else serialization.load(BytesIO(info))
    return {name for name, entry in entries.items() if entry.get("stop_gradient")}


class TranslatedLayer(Layer):
    """A model that `jit.load` has read. It takes tensors or arrays, and gradients pass through it.

    Its program was exported for testing and stays so: `train()` does not turn dropout on, and batch
    norm goes on using its stored statistics. A buffer that the code updated goes on changing.
    """

    def __init__(self, methods: dict[str, Loaded]) -> None:
        super().__init__()
        self._methods: dict[str, _Method] = {}
        first: dict[str, tuple[Tensor, str]] = {}
        for name, model in methods.items():
            program = Program._around(model.handle)
            program._read_from_json = is_json(model.source)
            state = _core.state_of(model.handle)
            frozen, keys = _frozen_in(model.info) | set(state), {}
            for label, value in sorted(model.values.items()):
                # Methods share their layer's weights, but each numbers its constants for itself.
                if label in first and same_values(first[label][0], value):
                    keys[label] = first[label][1]
                    continue
                stops = label in frozen or program.global_block().var(label).stop_gradient
                keys[label] = self._hold(label, value, stops)
                first.setdefault(label, (value, keys[label]))
            sizes = _core.FixedSizes(model.handle, model.feeds)
            self._methods[name] = _Method(
                program,
                model.feeds,
                model.fetches,
                keys,
                sizes,
                model.source,
                model.info,
                state,
                model.tables,
            )
        self.eval()

    def _hold(self, label: str, value: Tensor, stop_gradient: bool) -> str:
        """Registers a stored value under Paddle's key for it, and returns that."""
        trainable = not stop_gradient and value.is_floating_point()
        parameter = Parameter(value.to(ops.get_device()), trainable)
        parameter.name = label
        key = f"param_{len(self._parameters)}"
        self.add_parameter(key, parameter)
        return key

    def forward(self, *inputs: Any) -> Any:
        """Returns the model's output, or the list of them."""
        return self._call("forward", *inputs)

    def program(self, method_name: str = "forward") -> Program:
        """Returns the program of a method."""
        if method_name not in self._methods:
            raise ValueError(f"TranslatedLayer: the model has no method {method_name!r}")
        return self._methods[method_name].program

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_methods", ()):
            return partial(self._call, name)
        return super().__getattr__(name)

    def _input_spec(self) -> list[InputSpec]:
        return self._methods["forward"].input_spec()

    def _values(self, method: _Method) -> dict[str, Any]:
        return {label: self._parameters[key] for label, key in method.keys.items()}

    def _call(self, name: str, *inputs: Any) -> Any:
        handle, method = self.program(name)._handle, self._methods[name]
        if len(inputs) != len(method.feeds):
            raise ValueError(f"TranslatedLayer: takes the inputs {method.feeds}, got {len(inputs)}")
        tensors = [x if isinstance(x, Tensor) else ops.to_tensor(x) for x in inputs]
        values = self._values(method) | dict(zip(method.feeds, tensors, strict=True))
        is_recorded = not in_dynamic_mode() or any(x._is_symbol() for x in tensors)
        watched: Any = [] if is_recorded else method.sizes.watched(tensors)
        found = _core.call_program(handle, values, method.fetches + method.state + watched)
        results, rest = found[: len(method.fetches)], found[len(method.fetches) :]
        if watched:
            method.sizes.check(tensors, rest[len(method.state) :])
        for label, value in zip(method.state, rest, strict=False):
            if is_recorded and not _core.has_symbolic_sizes():
                raise NotImplementedError(
                    f"TranslatedLayer: each call changes {label}, which a static program would "
                    "not keep; use static.load_inference_model"
                )
            values[label]._rebind(value.detach().clone())
        return results[0] if len(results) == 1 else results

    def _save(self, prefix: str, input_spec: Sequence[Any] | None) -> None:
        """Writes the programs as they were read, with the parameters as they now are."""
        if input_spec is not None:
            given = [(x.shape, x.dtype) for x in leaves(as_spec(input_spec))]
            if given != [(x.shape, x.dtype) for x in self._input_spec()]:
                raise ValueError(f"jit.save: a loaded model keeps its inputs, {self._input_spec()}")
        methods = {}
        for name, method in self._methods.items():
            streams = map(_core.stream_of_tensor, self._values(method).values())
            note = note_in(method.source)
            is_certain = name == FORWARD or bool(note)
            methods[name] = Method(
                method.source,
                streams,
                bool(note.get("baked_sizes")),
                is_certain,
                method.info,
                method.tables,
            )
        write_model("jit.save", prefix, methods)


def load(
    path: PathLike, model_filename: str | None = None, params_filename: str | None = None
) -> TranslatedLayer:
    """Returns the model that `path` names, in eval mode: its files' prefix, or their folder.

    The file names are for a folder whose files are not named as usual.
    """
    if not in_dynamic_mode():
        raise RuntimeError("jit.load: needs eager mode; use static.load_inference_model")
    return TranslatedLayer(read_methods(path, model_filename, params_filename))
