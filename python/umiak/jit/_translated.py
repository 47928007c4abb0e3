"""An exported model as a layer."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from umiak import _core, _serialization
from umiak._core import Tensor, ops
from umiak._nests import leaves
from umiak._parameter import Parameter
from umiak._program import Program, in_dynamic_mode
from umiak.jit._marks import as_spec
from umiak.nn._layer import Layer
from umiak.static._input_spec import InputSpec
from umiak.static._model_files import PathLike, locate, read_program, write_model


@dataclass
class _Method:
    """One program of a model. It never changes, so copies of a layer share it."""

    program: Program
    feeds: list[str]
    fetches: list[str]
    stored: list[str]
    source: bytes
    suffix: str

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Method":
        return self

    def input_spec(self) -> list[InputSpec]:
        return [InputSpec.from_tensor(self.program.global_block().var(x)) for x in self.feeds]


def _frozen_in(notes: str) -> set[str]:
    """Returns the parameters that are not trained, which Paddle 2 notes in a file of its own."""
    entries = _serialization.load(notes) if os.path.exists(notes) else {}
    return {name for name, entry in entries.items() if entry.get("stop_gradient")}


class TranslatedLayer(Layer):
    """A model that `jit.load` has read. It takes tensors or arrays, and gradients pass through it.

    Its program was exported for testing and stays so: `train()` does not turn dropout on, and batch
    norm goes on using its stored statistics.
    """

    def __init__(self, files: dict[str, tuple[str, str]]) -> None:
        super().__init__()
        self._methods: dict[str, _Method] = {}
        self._keys: dict[str, str] = {}
        for name, (program_file, parameters_file) in files.items():
            handle, feeds, fetches, values = _core.load_model(program_file, parameters_file)
            program = Program._around(handle)
            source, suffix = read_program(program_file)
            program._read_from_json = suffix == ".json"
            frozen = _frozen_in(f"{parameters_file}.info") if suffix == ".pdmodel" else set()
            for label in sorted(values.keys() - self._keys.keys()):
                stops = label in frozen or program.global_block().var(label).stop_gradient
                self._hold(label, values[label], stops)
            self._methods[name] = _Method(program, feeds, fetches, sorted(values), source, suffix)
        self.eval()

    def _hold(self, label: str, value: Tensor, stop_gradient: bool) -> None:
        """Registers a stored value under Paddle's key for it."""
        trainable = not stop_gradient and value.is_floating_point()
        parameter = Parameter(value.to(ops.get_device()), trainable)
        parameter.name = label
        self._keys[label] = f"param_{len(self._keys)}"
        self.add_parameter(self._keys[label], parameter)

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
        return {label: self._parameters[self._keys[label]] for label in method.stored}

    def _call(self, name: str, *inputs: Any) -> Any:
        handle, method = self.program(name)._handle, self._methods[name]
        if not in_dynamic_mode():
            raise NotImplementedError(
                "TranslatedLayer: runs only eagerly, and cannot be part of another program"
            )
        if len(inputs) != len(method.feeds):
            raise ValueError(f"TranslatedLayer: takes the inputs {method.feeds}, got {len(inputs)}")
        tensors = [x if isinstance(x, Tensor) else ops.to_tensor(x) for x in inputs]
        values = self._values(method) | dict(zip(method.feeds, tensors, strict=True))
        results = _core.call_program(handle, values, method.fetches)
        return results[0] if len(results) == 1 else results

    def _save(self, prefix: str, input_spec: Sequence[Any] | None) -> None:
        """Writes the programs as they were read, with the parameters as they now are."""
        if input_spec is not None:
            given = [(x.shape, x.dtype) for x in leaves(as_spec(input_spec))]
            if given != [(x.shape, x.dtype) for x in self._input_spec()]:
                raise ValueError(f"jit.save: a loaded model keeps its inputs, {self._input_spec()}")
        for name, method in self._methods.items():
            streams = map(_core.stream_of_tensor, self._values(method).values())
            stem = prefix if name == "forward" else f"{prefix}.{name}"
            write_model(stem, method.suffix, method.source, streams)


def _further_methods(prefix: Path) -> dict[str, tuple[str, str]]:
    """Returns the files of each model that is named `prefix`.METHOD."""
    files = {}
    for parameters in sorted(prefix.parent.glob(f"{glob.escape(prefix.name)}.*.pdiparams")):
        name = parameters.stem.removeprefix(f"{prefix.name}.")
        if name.isidentifier():
            files[name] = locate(parameters.with_suffix(""))
    return files


def load(
    path: PathLike, model_filename: str | None = None, params_filename: str | None = None
) -> TranslatedLayer:
    """Returns the model that `path` names, in eval mode: its files' prefix, or their folder.

    The file names are for a folder whose files are not named as usual.
    """
    if not in_dynamic_mode():
        raise RuntimeError("jit.load: needs eager mode; use static.load_inference_model")
    prefix = Path(path)
    files = {} if model_filename or params_filename else _further_methods(prefix)
    has_forward = any(os.path.exists(f"{prefix}{end}") for end in ("", ".json", ".pdmodel"))
    if has_forward or not files:
        files = {"forward": locate(path, model_filename, params_filename), **files}
    return TranslatedLayer(files)
