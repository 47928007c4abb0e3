"""The base class of models and their parts."""

from __future__ import annotations

import re
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, TypeVar

from umiak._core import Tensor, as_dtype, dtype_name, ops
from umiak._graph.mode import mode_guard
from umiak._parameters.initializer import Initializer, Shape
from umiak._parameters.parameter import FLOATS, AttrLike, Parameter, new_parameter
from umiak.nn._borrowing import Lendable
from umiak.nn._keywords import also
from umiak.nn._module import ModuleMethods
from umiak.nn._registry import Hook, Members
from umiak.utils import unique_name

AnyLayer = TypeVar("AnyLayer", bound="Layer")

_REGISTRIES = ("_parameters", "_sub_layers", "_buffers")
# Where Paddle breaks a class name into words: BCELoss is bce_loss, ReLU re_lu and Conv2D conv2d.
_WORD_BREAK = re.compile(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])")

# By thread. It is empty unless some thread watches, so that a call costs one test.
_watchers: dict[int, tuple[Callable[[Layer], None], ...]] = {}


@contextmanager
def watching_calls(watcher: Callable[[Layer], None]) -> Iterator[None]:
    """Shows `watcher` each layer that this thread calls inside the block, before it runs."""
    thread = threading.get_ident()
    outer = _watchers.get(thread, ())
    _watchers[thread] = (*outer, watcher)
    try:
        yield
    finally:
        if outer:
            _watchers[thread] = outer
        else:
            del _watchers[thread]


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Layer(Lendable, ModuleMethods):
    """A function with parameters. A subclass assigns its parts as attributes and has a `forward`.

    An assigned Parameter or Layer is registered under the attribute's name, and so is any other
    tensor, as a buffer that `state_dict` leaves out.
    """

    # The dtype of the floating values in `state_dict`, if `amp.decorate` has set one.
    _saved_dtype: Any = None
    # False spares a layer's weights from `amp.decorate`.
    _cast_to_low_precision = True
    # Libraries' layers ask it for the default dtype.
    _helper: Any = SimpleNamespace(get_default_dtype=ops.get_default_dtype)

    _parameters: Members[Parameter | None]
    _sub_layers: Members[Any]
    _buffers: Members[Tensor | None]

    def __init__(self, name_scope: str | None = None, dtype: Any = "float32") -> None:
        vars(self).update({registry: Members(self) for registry in _REGISTRIES})
        self.training = True
        scope = name_scope or _WORD_BREAK.sub("_", type(self).__name__).lower()
        self._full_name = unique_name.generate(scope)
        self._dtype = dtype
        self._non_persistable_buffer_names_set: set[str] = set()
        self._forward_pre_hooks: list[Hook] = []
        self._forward_post_hooks: list[Hook] = []

    def full_name(self) -> str:
        """Returns the automatic name, such as `linear_0`, that begins its parameters' names."""
        return self._full_name

    # Calling

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """Returns the layer's output. Call the layer itself, so that its hooks run."""
        raise NotImplementedError(f"{type(self).__name__} does not define forward")

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if _watchers:
            for watcher in _watchers.get(threading.get_ident(), ()):
                watcher(self)
        if self._forward_pre_hooks or self._forward_post_hooks:
            return self._call_with_hooks(inputs, kwargs)
        return self.forward(*inputs, **kwargs)

    def _call_with_hooks(self, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        def call_after(hook: Hook, output: Any) -> Any:
            extra = (kwargs,) if hook._with_kwargs else ()
            result = hook._function(self, inputs, *extra, output)
            return output if result is None else result

        try:
            for hook in tuple(self._forward_pre_hooks):
                if hook._with_kwargs:
                    inputs, kwargs = hook._function(self, inputs, kwargs) or (inputs, kwargs)
                elif (result := hook._function(self, inputs)) is not None:
                    inputs = result if isinstance(result, tuple) else (result,)
            output = self.forward(*inputs, **kwargs)
        except Exception:
            for hook in tuple(self._forward_post_hooks):
                if hook._always_call:
                    call_after(hook, None)
            raise
        for hook in tuple(self._forward_post_hooks):
            output = call_after(hook, output)
        return output

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> Hook:
        """Calls `hook(layer, inputs)` before `forward`; a result replaces the inputs."""
        return Hook(self._forward_pre_hooks, hook, prepend, with_kwargs)

    def register_forward_post_hook(
        self,
        hook: Callable[..., Any],
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> Hook:
        """Calls `hook(layer, inputs, output)` after `forward`; a result replaces the output."""
        return Hook(self._forward_post_hooks, hook, prepend, with_kwargs, always_call)

    register_forward_hook = register_forward_post_hook

    # Members

    def create_parameter(
        self,
        shape: Shape,
        attr: AttrLike = None,
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Initializer | None = None,
        device: Any = None,
    ) -> Any:
        """Returns a new parameter named after this layer, or None if `attr` is False."""
        if attr is False:
            return None
        parameter = new_parameter(self._full_name, shape, dtype, attr, is_bias, default_initializer)
        if device is not None:
            _convert(parameter, device, None)
        return parameter

    def create_tensor(
        self, name: str | None = None, persistable: bool | None = None, dtype: Any = None
    ) -> Tensor:
        """Returns an empty tensor named after this layer, for `assign` to fill."""
        tensor = ops.empty([0], dtype or self._dtype)
        label = _join(self._full_name, name or "_generated_var")
        tensor.name = label if name else unique_name.generate(label)
        tensor.persistable = bool(persistable)
        return tensor

    create_variable = create_tensor

    def add_parameter(self, name: str, parameter: Parameter | None) -> Parameter | None:
        """Registers a parameter and returns it."""
        self._register("_parameters", name, parameter, Parameter)
        return parameter

    def add_sublayer(self, name: str, sublayer: AnyLayer) -> AnyLayer:
        """Registers a layer as a part of this one and returns it."""
        self._register("_sub_layers", name, sublayer, Layer)
        return sublayer

    @also(persistent="persistable")
    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        """Registers state that is not trained; `state_dict` includes it if it is persistable."""
        self._register("_buffers", name, tensor, Tensor)
        if persistable:
            self._non_persistable_buffer_names_set.discard(name)
            if tensor is not None and not tensor._is_symbol() and not tensor.persistable:
                # A program that uses this layer saves it, under a name that another run repeats.
                tensor.persistable = True
                if tensor.name.startswith("generated_tensor_"):
                    tensor.name = f"{self._full_name}.{name}"
        else:
            self._non_persistable_buffer_names_set.add(name)

    def _register(self, registry: str, name: str, member: object, kind: type) -> None:
        owner = type(self).__name__
        if registry not in vars(self):
            raise ValueError(f"{owner}: call super().__init__() before adding {name!r}")
        if not isinstance(name, str):
            raise TypeError(f"{owner}: a member's name must be a string, got {name!r}")
        if member is not None and not isinstance(member, kind):
            got = type(member).__name__
            raise TypeError(f"{owner}: {name!r} must be a {kind.__name__} or None, got {got}")
        for other in _REGISTRIES:
            if other != registry:
                vars(self)[other].pop(name, None)
        vars(self)[registry][name] = member

    def _registry_of(self, name: str) -> str | None:
        return next((r for r in _REGISTRIES if name in vars(self).get(r, ())), None)

    def __getattr__(self, name: str) -> Any:
        if registry := self._registry_of(name):
            member = vars(self)[name] = vars(self)[registry][name]
            return member
        # Raises what the ordinary lookup raised, which may have come from inside a property.
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        registry = self._registry_of(name)
        if name in _REGISTRIES:
            members = dict(value)
            vars(self)[name].clear()
            vars(self)[name].update(members)
            return
        if isinstance(getattr(type(self), name, None), property) or not (
            registry or isinstance(value, Tensor | Layer)
        ):
            super().__setattr__(name, value)
            return
        if isinstance(value, Parameter) or registry == "_parameters":
            self.add_parameter(name, value)
        elif isinstance(value, Layer) or registry == "_sub_layers":
            self.add_sublayer(name, value)
        else:
            kept = registry is not None and name not in self._non_persistable_buffer_names_set
            self.register_buffer(name, value, persistable=kept)
        vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        if registry := self._registry_of(name):
            del vars(self)[registry][name]
        else:
            super().__delattr__(name)

    def __dir__(self) -> list[str]:
        names = (name for registry in _REGISTRIES for name in vars(self)[registry])
        return sorted({*super().__dir__(), *filter(str.isidentifier, names)})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for registry in _REGISTRIES:
            vars(self)[registry] = Members(self)
            vars(self)[registry].update(state[registry])

    # Walking the tree

    def named_children(self) -> Iterator[tuple[str, Layer]]:
        """Yields the direct sublayers with their names, each once."""
        seen = {id(None)}
        for name, layer in self._sub_layers.items():
            if id(layer) not in seen:
                seen.add(id(layer))
                yield name, layer

    def children(self) -> Iterator[Layer]:
        """Yields the direct sublayers, each once."""
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set[Layer] | None = None,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Layer]]:
        """Yields the layers at every depth with their dotted names, parents first."""
        seen = set() if layers_set is None else layers_set
        if self in seen:
            return
        # When duplicates are wanted, only ancestors count as seen, which still ends a cycle.
        seen = seen if remove_duplicate else set(seen)
        seen.add(self)
        if include_self:
            yield prefix, self
        for name, layer in self._sub_layers.items():
            if layer is not None:
                yield from layer.named_sublayers(_join(prefix, name), True, seen, remove_duplicate)

    def sublayers(self, include_self: bool = False) -> list[Layer]:
        """Returns the layers at every depth, parents first."""
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def _named_tensors(
        self, registry: str, prefix: str, include_sublayers: bool, remove_duplicate: bool
    ) -> Iterator[tuple[str, Any]]:
        seen = {id(None)}
        for path, layer in self.named_sublayers(prefix, True, None, remove_duplicate):
            for name, tensor in vars(layer)[registry].items():
                if id(tensor) not in seen:
                    if remove_duplicate:
                        seen.add(id(tensor))
                    yield _join(path, name), tensor
            if not include_sublayers:
                return

    @also(recurse="include_sublayers")
    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Yields the parameters with their dotted names."""
        return self._named_tensors("_parameters", prefix, include_sublayers, remove_duplicate)

    @also(recurse="include_sublayers")
    def parameters(self, include_sublayers: bool = True) -> list[Parameter]:
        """Returns the parameters, each once."""
        return [parameter for _, parameter in self.named_parameters("", include_sublayers)]

    @also(recurse="include_sublayers")
    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Yields the buffers with their dotted names."""
        return self._named_tensors("_buffers", prefix, include_sublayers, remove_duplicate)

    @also(recurse="include_sublayers")
    def buffers(self, include_sublayers: bool = True) -> list[Tensor]:
        """Returns the buffers, each once."""
        return [buffer for _, buffer in self.named_buffers("", include_sublayers)]

    # Changing the whole tree

    def apply(self: AnyLayer, fn: Callable[[Layer], object]) -> AnyLayer:
        """Calls `fn` on every layer, children first, and returns this one."""
        for layer in self.children():
            layer.apply(fn)
        fn(self)
        return self

    def train(self: AnyLayer, mode: bool = True) -> AnyLayer:
        """Sets `training` to `mode` at every depth and returns this layer."""
        for layer in self.sublayers(include_self=True):
            layer.training = bool(mode)
        return self

    def eval(self: AnyLayer) -> AnyLayer:
        """Clears `training` at every depth and returns this layer."""
        for layer in self.sublayers(include_self=True):
            layer.training = False
        return self

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        """Clears the gradient of every trainable parameter."""
        for parameter in self.parameters():
            if parameter.trainable:
                parameter.clear_gradient(set_to_zero)

    def to(
        self: AnyLayer,
        device: Any = None,
        dtype: Any = None,
        blocking: bool | None = None,
        non_blocking: bool | None = None,
    ) -> AnyLayer:
        """Moves the parameters and buffers, casts the floating ones, and returns this layer.

        The tensors keep their identity, gradients and hooks, and every copy is complete on return.
        """
        if dtype is not None and as_dtype(dtype) not in FLOATS:
            raise ValueError(f"Layer.to: dtype must be floating, got {dtype_name(dtype)}")
        for layer in self.sublayers(include_self=True):
            layer._convert_own(device, dtype)
        return self

    def _convert_own(self, device: Any, dtype: Any) -> None:
        for tensor in (*self._parameters.values(), *self._buffers.values()):
            if tensor is not None:
                _convert(tensor, device, dtype if tensor.dtype in FLOATS else None)
        if dtype is not None:
            self._dtype = dtype_name(dtype)

    def astype(self: AnyLayer, dtype: Any = None) -> AnyLayer:
        """Casts the floating parameters and buffers, and returns this layer."""
        return self.to(dtype=dtype)

    # State

    def state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
        *,
        prefix: str = "",
    ) -> dict[str, Tensor]:
        """Returns the parameters and persistable buffers themselves, by dotted name.

        `prefix` is another name for `structured_name_prefix`.
        """
        prefix = prefix or structured_name_prefix
        state = OrderedDict() if destination is None else destination
        for name, tensor in self._state(include_sublayers):
            if self._saved_dtype is not None and tensor.dtype in FLOATS:
                tensor = _renamed(tensor.detach().astype(self._saved_dtype), tensor.name)
            state[prefix + name] = tensor if keep_vars else tensor.detach()
        for hook in self._hooks_on_state(include_sublayers) if use_hook else ():
            state = state if (result := hook._function(state)) is None else result
        return state

    def to_static_state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> dict[str, Tensor]:
        """Returns `state_dict` with all of the buffers."""
        state = OrderedDict() if destination is None else destination
        for name, buffer in self.named_buffers("", include_sublayers, remove_duplicate=False):
            state[structured_name_prefix + name] = buffer if keep_vars else buffer.detach()
        return self.state_dict(
            state, include_sublayers, structured_name_prefix, use_hook, keep_vars
        )

    def register_state_dict_hook(self, hook: Callable[..., Any]) -> Hook:
        """Calls `hook(state)` on what `state_dict` returns; a result replaces that."""
        return Hook(vars(self).setdefault("_state_dict_hooks", []), hook)

    def _hooks_on_state(self, include_sublayers: bool = True) -> list[Hook]:
        layers = self.sublayers(include_self=True) if include_sublayers else [self]
        return [hook for x in reversed(layers) for hook in vars(x).get("_state_dict_hooks", ())]

    def _extra_state(self) -> dict[str, Tensor]:
        """Returns state that is neither parameter nor buffer, for a `_state_loader` to take."""
        return {}

    def _state(self, include_sublayers: bool = True) -> Iterator[tuple[str, Tensor]]:
        for path, layer in self.named_sublayers(include_self=True, remove_duplicate=False):
            transient = layer._non_persistable_buffer_names_set
            buffers = [item for item in layer._buffers.items() if item[0] not in transient]
            for name, tensor in (
                *layer._parameters.items(),
                *buffers,
                *layer._extra_state().items(),
            ):
                if tensor is not None:
                    yield _join(path, name), tensor
            if not include_sublayers:
                break

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copies values in, and returns the keys that were missing and those that went unused.

        A value that is absent or of another shape is skipped with a warning. One of another dtype
        is an error, and then nothing is loaded.
        """
        loads: list[tuple[Tensor, Tensor]] = []
        missing: list[str] = []
        used: set[str] = set()
        is_altered = self._saved_dtype is not None or self._hooks_on_state()
        targets = dict(self._state()) if is_altered else self.state_dict()
        commits = []
        # Some of such a layer's tensors change shape. It checks them, and returns what takes them.
        for path, layer in self._self_loading():
            keys = {name: _join(path, name) for name in layer._SELF_LOADED}
            for key in keys.values():
                targets.pop(key, None)
            if absent := [key for key in keys.values() if key not in state_dict]:
                warnings.warn(
                    f"set_state_dict: skipped {path!r}: no value for {absent[0]}", stacklevel=2
                )
                missing += keys.values()
            else:
                given = {
                    name: ops.to_tensor(state_dict[key], place="cpu") for name, key in keys.items()
                }
                commits.append(layer._state_loader(given))
                used.update(keys.values())
        for path, target in targets.items():
            key = path if use_structured_name else target.name
            with mode_guard(dynamic=True):
                value = ops.to_tensor(state_dict[key], place="cpu") if key in state_dict else None
                if value is not None and value.dtype == self._saved_dtype:
                    value = value.astype(target.dtype)
            if value is None or value.shape != list(target.shape):
                warnings.warn(_why_skipped(key, target, value), stacklevel=2)
                missing.append(key)
            elif value.dtype != target.dtype:
                needs, got = dtype_name(target.dtype), dtype_name(value.dtype)
                raise AssertionError(f"set_state_dict: {key} needs dtype {needs}, got {got}")
            else:
                loads.append((target, value))
                used.add(key)
        for target, value in loads:
            target.set_value(value)
        for commit in commits:
            commit()
        return missing, [key for key in state_dict if key not in used]

    set_dict = load_dict = set_state_dict

    def _self_loading(self) -> list[tuple[str, Any]]:
        layers = self.named_sublayers(include_self=True, remove_duplicate=False)
        return [(path, layer) for path, layer in layers if hasattr(layer, "_state_loader")]

    # Printing

    def extra_repr(self) -> str:
        """Returns the settings that `repr` shows between the parentheses."""
        return ""

    def __repr__(self) -> str:
        lines = self.extra_repr().splitlines()
        if self._sub_layers or len(lines) > 1:
            lines += [f"({name}): {layer!r}" for name, layer in self._sub_layers.items()]
            lines = [f"\n{line}".replace("\n", "\n  ") for line in lines] + ["\n"]
        return f"{type(self).__name__}({''.join(lines)})"


def _why_skipped(key: str, target: Tensor, value: Tensor | None) -> str:
    """PaddleNLP tells the two cases apart by a phrase in each, and takes others for failures."""
    if value is None:
        return f"set_state_dict: skipped {key}, which is not found in the provided dict"
    return (
        f"set_state_dict: skipped {key}, which receives a shape {value.shape}, "
        f"but the expected shape is {target.shape}"
    )


def _renamed(tensor: Tensor, name: str) -> Tensor:
    tensor.name = name
    return tensor


def _convert(tensor: Tensor, device: Any, dtype: Any) -> None:
    """Moves and casts a tensor and its gradient in place."""
    dtype = None if dtype is None else as_dtype(dtype)
    if tensor._is_symbol():  # A variable lies wherever its executor runs.
        if dtype not in (None, tensor.dtype):
            raise NotImplementedError(f"Layer.to: cannot cast {tensor.name}, which is in a program")
        return
    if not tensor._is_initialized():
        tensor._retype(dtype or tensor.dtype, device or tensor.place)
        return
    with mode_guard(dynamic=True):
        value = tensor.detach()
        if (converted := value.to(device=device, dtype=dtype)) is not value:
            tensor.data = converted
