"""Layers that only hold other layers or parameters."""

from __future__ import annotations

import operator
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any

from umiak._parameters.parameter import Parameter
from umiak.nn._keywords import also
from umiak.nn._layer import Layer


def _check_layers(owner: Layer, layers: Iterable[object]) -> None:
    for layer in layers:
        if not isinstance(layer, Layer | None):
            raise TypeError(f"{type(owner).__name__}: holds layers, got {type(layer).__name__}")


class _LayerSequence(Layer):
    """Sublayers that are reached by position."""

    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._sub_layers.data.values())

    def __getitem__(self, index: int | slice | str) -> Any:
        if isinstance(index, slice):
            return self._holding(list(self)[index])
        return self._sub_layers[self._name_at(index)]

    def __setitem__(self, index: int | str, layer: Layer) -> None:
        self.add_sublayer(self._name_at(index), layer)

    def __delitem__(self, index: int | slice | str) -> None:
        names = (
            list(self._sub_layers)[index] if isinstance(index, slice) else [self._name_at(index)]
        )
        self._store([item for item in self._sub_layers.items() if item[0] not in names])

    @also(module="sublayer")
    def append(self, sublayer: Layer) -> _LayerSequence:
        """Adds a layer at the end and returns this container."""
        return self.extend([sublayer])

    @also(modules="sublayers")
    def extend(self, sublayers: Iterable[Layer]) -> _LayerSequence:
        """Adds layers at the end and returns this container."""
        layers = list(sublayers)
        _check_layers(self, layers)
        for layer in layers:
            number = len(self)
            while str(number) in self._sub_layers:
                number += 1
            self.add_sublayer(str(number), layer)
        return self

    @also(module="sublayer")
    def insert(self, index: int, sublayer: Layer) -> None:
        """Adds a layer before position `index`."""
        if not -len(self) <= index <= len(self):
            raise self._out_of_range(index)
        _check_layers(self, [sublayer])
        items = list(self._sub_layers.items())
        items.insert(index, ("0", sublayer))
        self._store(items)

    def pop(self, key: int | slice) -> Any:
        """Removes a layer, or a slice of them, and returns that."""
        found = self[key]
        del self[key]
        return found

    def _store(self, items: list[tuple[str, Any]]) -> None:
        """Replaces the sublayers. Those that a number names take that of their new position."""
        self._sub_layers.clear()
        for position, (name, layer) in enumerate(items):
            self._sub_layers[str(position) if name.isdigit() else name] = layer

    def _name_at(self, index: int | str) -> str:
        if isinstance(index, str):
            return index
        if not -len(self) <= operator.index(index) < len(self):
            raise self._out_of_range(index)
        return list(self._sub_layers.data)[index]

    def _out_of_range(self, index: int) -> IndexError:
        owner = type(self).__name__
        return IndexError(f"{owner}: index {index} is out of range for {len(self)} layers")

    def _holding(self, layers: list[Layer]) -> Layer:
        raise NotImplementedError


class LayerList(_LayerSequence):
    """A list whose layers are registered as sublayers."""

    @also(modules="sublayers")
    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__()
        self.extend(() if sublayers is None else sublayers)

    def _holding(self, layers: list[Layer]) -> Layer:
        return LayerList(layers)


class Sequential(_LayerSequence):
    """Calls layers in turn. Takes layers, (name, layer) pairs, or one mapping of them."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        if len(layers) == 1 and isinstance(layers[0], Mapping):
            layers = tuple(layers[0].items())
        for layer in layers:
            if isinstance(layer, list | tuple):
                self.add_sublayer(*layer)
            else:
                self.append(layer)

    def forward(self, input: Any) -> Any:
        for layer in self._sub_layers.data.values():
            input = layer(input)
        return input

    def _holding(self, layers: list[Layer]) -> Layer:
        return Sequential(*layers)


class LayerDict(Layer):
    """An ordered dict whose layers are registered as sublayers."""

    @also(modules="sublayers")
    def __init__(self, sublayers: Any = None) -> None:
        super().__init__()
        self.update(() if sublayers is None else sublayers)

    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._sub_layers)

    def __contains__(self, key: str) -> bool:
        return key in self._sub_layers

    def __getitem__(self, key: str) -> Any:
        return self._sub_layers[key]

    def __setitem__(self, key: str, sublayer: Layer) -> None:
        self.add_sublayer(key, sublayer)

    def __delitem__(self, key: str) -> None:
        del self._sub_layers[key]

    def keys(self) -> KeysView[str]:
        """Returns the names."""
        return self._sub_layers.keys()

    def values(self) -> ValuesView[Any]:
        """Returns the layers."""
        return self._sub_layers.values()

    def items(self) -> ItemsView[str, Any]:
        """Returns the (name, layer) pairs."""
        return self._sub_layers.items()

    def pop(self, key: str) -> Any:
        """Removes a layer and returns it."""
        return self._sub_layers.pop(key)

    def clear(self) -> None:
        """Removes every layer."""
        self._sub_layers.clear()

    @also(modules="sublayers")
    def update(self, sublayers: Any) -> None:
        """Adds the layers of a mapping, or of (name, layer) pairs."""
        layers = dict(sublayers)
        _check_layers(self, layers.values())
        for key, layer in layers.items():
            self[key] = layer


class ParameterList(Layer):
    """A list whose parameters are registered."""

    def __init__(self, parameters: Iterable[Parameter] | None = None) -> None:
        super().__init__()
        for parameter in () if parameters is None else parameters:
            self.append(parameter)

    def __len__(self) -> int:
        return len(self._parameters)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parameters.data.values())

    def __getitem__(self, index: int) -> Any:
        return list(self)[index]

    def __setitem__(self, index: int, parameter: Parameter) -> None:
        self.add_parameter(list(self._parameters)[index], parameter)

    def append(self, parameter: Parameter) -> ParameterList:
        """Adds a parameter at the end and returns this container."""
        self.add_parameter(str(len(self)), parameter)
        return self


class ParameterDict(Layer):
    """An ordered dict whose parameters are registered."""

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self.update(() if parameters is None else parameters)

    def __len__(self) -> int:
        return len(self._parameters)

    def __iter__(self) -> Iterator[str]:
        return iter(self._parameters)

    def __getitem__(self, key: str) -> Any:
        return self._parameters[key]

    def __setitem__(self, key: str, param: Parameter) -> None:
        self.add_parameter(key, param)

    def update(self, parameters: Any) -> None:
        """Adds the parameters of a mapping, or of (name, parameter) pairs."""
        is_own_kind = isinstance(parameters, ParameterDict)
        for key, parameter in dict(parameters._parameters if is_own_kind else parameters).items():
            self[key] = parameter
