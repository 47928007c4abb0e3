"""The methods of a layer that restate its others, most of them under PyTorch's names."""

from __future__ import annotations

import builtins
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from umiak._core import DataType, ops
from umiak._parameters.parameter import Parameter
from umiak._runtime.arguments import as_list
from umiak.nn._keywords import also


class IncompatibleKeys(NamedTuple):
    """What `load_state_dict` left out."""

    missing_keys: list[str]
    unexpected_keys: list[str]


class ModuleMethods:
    """A base of `Layer` alone."""

    # Members

    def add_module(self: Any, name: str, module: Any) -> None:
        """Calls `add_sublayer`."""
        self.add_sublayer(name, module)

    register_module = add_module

    def register_parameter(self: Any, name: str, param: Parameter | None) -> None:
        """Calls `add_parameter`."""
        self.add_parameter(name, param)

    def modules(self: Any) -> Iterator[Any]:
        """Yields this layer and those at every depth, each once."""
        yield from self.sublayers(include_self=True)

    def named_modules(
        self: Any, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """Yields this layer and those at every depth with their dotted names, but for `memo`."""
        yield from self.named_sublayers(prefix, True, memo, remove_duplicate)

    def _member_at(self: Any, target: str, kind: builtins.type) -> Any:
        path, _, name = target.rpartition(".")
        if not isinstance(member := getattr(self.get_sublayer(path), name), kind):
            raise AttributeError(f"{builtins.type(self).__name__}: {target} is no {kind.__name__}")
        return member

    def get_sublayer(self: Any, target: str) -> Any:
        """Returns the layer of a dotted name; for an empty one, this layer."""
        return self._member_at(target, ModuleMethods) if target else self

    def get_parameter(self: Any, target: str) -> Any:
        """Returns the parameter of a dotted name."""
        return self._member_at(target, Parameter)

    def get_buffer(self: Any, target: str) -> Any:
        """Returns the buffer of a dotted name."""
        path, _, name = target.rpartition(".")
        if name not in (buffers := self.get_sublayer(path)._buffers):
            raise AttributeError(f"{builtins.type(self).__name__}: {target} is no buffer")
        return buffers[name]

    @also(module="layer")
    def set_sublayer(self: Any, target: str, layer: Any, strict: bool = False) -> None:
        """Puts a layer under a dotted name. With `strict`, there must be one to replace."""
        if not target or not isinstance(layer, ModuleMethods):
            raise ValueError(
                f"set_sublayer: needs a name and a layer, got {target!r} and {layer!r}"
            )
        path, _, name = target.rpartition(".")
        parent = self.get_sublayer(path)
        if strict or hasattr(parent, name):
            self.get_sublayer(target)
        setattr(parent, name, layer)

    get_submodule, set_submodule = get_sublayer, set_sublayer

    # Gradients and state

    def requires_grad_(self: Any, requires_grad: bool = True) -> Any:
        """Says whether the parameters get gradients, and returns this layer."""
        for parameter in self.parameters():
            parameter.stop_gradient = not requires_grad
        return self

    def zero_grad(self: Any, set_to_none: bool = True) -> None:
        """`clear_gradients`, with the opposite flag."""
        self.clear_gradients(not set_to_none)

    def load_state_dict(
        self: Any, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """Calls `set_state_dict`, but raises for a value of another shape, and with `strict` for a
        key that is missing or left over. With `assign`, tensors take their values' dtypes."""
        own = self.state_dict()
        resized = {f"{path}.".lstrip(".") for path, _ in self._self_loading()}
        faults = [
            f"{key} needs shape {own[key].shape}"
            for key in own.keys() & state_dict.keys()
            if list(getattr(state_dict[key], "shape", own[key].shape)) != list(own[key].shape)
            and not key.startswith(tuple(resized))
        ]
        if strict:
            faults += [f"{key} is missing" for key in own if key not in state_dict]
            faults += [f"{key} is unexpected" for key in state_dict if key not in own]
        if faults:
            raise RuntimeError(f"load_state_dict: {'; '.join(sorted(faults))}")
        for key in own.keys() & state_dict.keys() if assign else ():
            own[key].data = own[key].detach().astype(ops.to_tensor(state_dict[key]).dtype)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "set_state_dict: skipped")
            return IncompatibleKeys(*self.set_state_dict(state_dict))

    # Places and dtypes. Each returns this layer.

    def cpu(self: Any) -> Any:
        """Moves the parameters and buffers to the CPU."""
        return self.to("cpu")

    def cuda(self: Any, device: Any = None) -> Any:
        """Moves the parameters and buffers to a GPU, by its place or its number."""
        return self.to(f"gpu:{device}" if isinstance(device, int) else device or "gpu")

    def type(self: Any, dst_type: Any) -> Any:
        """Calls `astype`."""
        return self.astype(dst_type)

    def double(self: Any) -> Any:
        """Casts the floating parameters and buffers to float64."""
        return self.astype(DataType.FLOAT64)

    def half(self: Any) -> Any:
        """Casts the floating parameters and buffers to float16."""
        return self.astype(DataType.FLOAT16)

    def float(self: Any, excluded_layers: Any = None) -> Any:
        """Casts those to float32, but in layers of the excluded classes."""
        return self._cast_except(DataType.FLOAT32, excluded_layers or ())

    def float16(self: Any, excluded_layers: Any = None) -> Any:
        """Casts those to float16, but in layers of the excluded classes, by default `BatchNorm`."""
        return self._cast_except(DataType.FLOAT16, excluded_layers)

    def bfloat16(self: Any, excluded_layers: Any = None) -> Any:
        """Casts those to bfloat16, with the same exceptions as `float16`."""
        return self._cast_except(DataType.BFLOAT16, excluded_layers)

    def _cast_except(self: Any, dtype: DataType, excluded: Any) -> Any:
        from umiak.nn._batch_norm import BatchNorm

        spared = (BatchNorm,) if excluded is None else tuple(as_list(excluded))
        for layer in self.sublayers(include_self=True):
            if not isinstance(layer, spared):
                layer._convert_own(None, dtype)
        return self
