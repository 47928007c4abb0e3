"""How a Python value passes through a branch or a loop: as which tensors, and in what wrapping."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from umiak._core import DataType, Tensor, as_dtype, ops
from umiak.jit._number import DTYPES, Number, exactly, kind_of, size_of
from umiak.jit._tracing.columns import Column, Shape, Spec
from umiak.jit._tracing.places import Attributes, Binding, Items, Namespace, Place, places_in
from umiak.jit._tracing.snapshot import ATOMS
from umiak.jit._tracing.stand_ins import (
    UNBOUND,
    UNUSED,
    Conflict,
    Maybe,
    StandIn,
    type_of,
    unviewed,
)


class Sample:
    """A value at the end of one path. `look` gives what any place held there."""

    def __init__(self, value: Any, look: Callable[[Place], Any] = lambda at: at.get()) -> None:
        self.value, self.look = unviewed(value), look

    def part(self, value: Any) -> Sample:
        return Sample(value, self.look)

    def contents(self) -> dict[Any, Any]:
        """Returns the items of a container, or else an object's by the kinds of its places."""
        if type(self.value) in (dict, Namespace):
            return dict(self.look(Items(self.value)))
        if isinstance(self.value, tuple) or type_of(self.value) is list:
            return dict(enumerate(self.items()))
        return {type(place): self.look(place) for place in places_in(self.value)}

    def items(self) -> list[Any]:
        return list(self.value if isinstance(self.value, tuple) else self.look(Items(self.value)))


@dataclass
class Supply:
    """The tensors from which values are built, and notes on the containers that this copies."""

    tensors: Iterator[Tensor]
    copies: list[tuple[Any, str, list[Any]]] = field(default_factory=list)


class Form:
    def specs(self) -> list[Spec]:
        return []

    def flatten(self, sample: Sample) -> list[Tensor]:
        """Returns the tensors for a value, and any that fit where it is not used."""
        if sample.value is not UNUSED:
            return self._tensors(sample)
        return [ops.zeros([abs(size) for size in shape], dtype) for shape, dtype in self.specs()]

    def _tensors(self, sample: Sample) -> list[Tensor]:
        return []

    def build(self, supply: Supply) -> Any:
        raise NotImplementedError

    def parts(self) -> Iterable[Form]:
        return ()


@dataclass(eq=False)
class Same(Form):
    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and are_same(self.value, other.value)

    def build(self, supply: Supply) -> Any:
        return self.value


@dataclass
class Conflicting(Form):
    reason: str = field(compare=False)
    is_of_tensors: bool = field(default=False, compare=False)

    def build(self, supply: Supply) -> Conflict:
        return Conflict(self.reason)


@dataclass
class NumberForm(Form):
    kind: type
    may_be_negative: bool
    may_be_int: bool

    def specs(self) -> list[Spec]:
        return [((), as_dtype(DTYPES[self.kind]))]

    def _tensors(self, sample: Sample) -> list[Tensor]:
        return [exactly(sample.value, DTYPES[self.kind])]

    def build(self, supply: Supply) -> Number:
        return Number(next(supply.tensors), self.may_be_negative, self.may_be_int)


@dataclass
class TensorForm(Form):
    shape: Shape
    dtype: DataType

    def specs(self) -> list[Spec]:
        return [(self.shape, self.dtype)]

    def _tensors(self, sample: Sample) -> list[Tensor]:
        return [sample.look(Binding(sample.value))]

    def build(self, supply: Supply) -> Tensor:
        return next(supply.tensors)


@dataclass
class NestForm(Form):
    """A tuple, container or object whose parts match."""

    kind: type
    forms: dict[Any, Form]
    name: str = field(compare=False)
    originals: list[Any] = field(compare=False)

    def parts(self) -> Iterable[Form]:
        return self.forms.values()

    def specs(self) -> list[Spec]:
        return [spec for form in self.forms.values() for spec in form.specs()]

    def _tensors(self, sample: Sample) -> list[Tensor]:
        contents = sample.contents()
        return [
            tensor
            for key, form in self.forms.items()
            for tensor in form.flatten(sample.part(contents.get(key, UNBOUND)))
        ]

    def build(self, supply: Supply) -> Any:
        parts = {key: form.build(supply) for key, form in self.forms.items()}
        made: Any
        if issubclass(self.kind, tuple):
            return tuple.__new__(self.kind, parts.values())
        if self.kind in (dict, Namespace):
            made = self.kind(pair for pair in parts.items() if pair[1] is not UNBOUND)
        elif self.kind is list:
            made = list(parts.values())
        else:
            made = copy.copy(self.originals[0])
            for place in sorted(places_in(made), key=lambda place: isinstance(place, Attributes)):
                place.set(parts[type(place)])
        supply.copies.append((made, self.name, self.originals))
        return made


@dataclass
class MaybeForm(Form):
    """`is_other` picks out the values that `otherwise` describes."""

    form: Form
    otherwise: Form
    is_other: Callable[[Any], bool] = field(compare=False)
    name: str = field(compare=False)
    where: str = field(compare=False)
    is_expected: bool = field(compare=False)

    def parts(self) -> Iterable[Form]:
        return (self.form,)

    def specs(self) -> list[Spec]:
        return [((), DataType.BOOL), *self.form.specs(), *self.otherwise.specs()]

    def _tensors(self, sample: Sample) -> list[Tensor]:
        present, value, other = split(sample.value, self.is_other)
        return [
            exactly(present, "bool"),
            *self.form.flatten(sample.part(value)),
            *self.otherwise.flatten(sample.part(other)),
        ]

    def build(self, supply: Supply) -> Maybe:
        present = Number(next(supply.tensors))
        value, other = self.form.build(supply), self.otherwise.build(supply)
        return Maybe(self.name, self.where, value, present, other, self.is_expected)


def split(value: Any, is_other: Callable[[Any], bool]) -> tuple[Any, Any, Any]:
    """Returns whether the value is present, what it is if so, and what it is if not."""
    if isinstance(value, Maybe) and is_other(value.otherwise):
        return value.present, value.value, value.otherwise
    return (False, UNUSED, value) if is_other(value) else (True, value, UNUSED)


@dataclass(eq=False)
class Packed(StandIn):
    """Stands at the head of a real list for any number of items, so `append` works as it is."""

    form: ListForm
    count: Any
    # One for each tensor of an item.
    columns: list[Column]

    def item(self, position: Any) -> Any:
        return self.form.item.build(Supply(column.item(position) for column in self.columns))

    def cut(self, key: slice) -> Packed:
        count = size_of(ops.arange(self.count, dtype="int64")[key], 0)
        return Packed(self.form, count, [column.cut(key) for column in self.columns])

    def take(self, order: Tensor, count: Any) -> Packed:
        return Packed(self.form, count, [column.take(order) for column in self.columns])


def head_of(items: list[Any]) -> Packed | None:
    return items[0] if items and isinstance(items[0], Packed) else None


@dataclass
class ListForm(Form):
    """A list whose length differs from run to run."""

    item: Form
    examples: list[Sample] = field(compare=False)
    name: str = field(compare=False)
    originals: list[Any] = field(compare=False)

    def specs(self) -> list[Spec]:
        return [((), DataType.INT64), *map(Column.table_spec, self.item.specs())]

    def pack(self, sample: Sample) -> Packed:
        items, specs = sample.items(), self.item.specs()
        count, columns = 0, [Column.empty(spec) for spec in specs]
        if head := head_of(items):
            count, items = head.count, items[1:]
            pairs = zip(specs, head.columns, strict=True)
            columns = [Column(spec, old.table) for spec, old in pairs]
        rows = [self.item.flatten(sample.part(item)) for item in items]
        columns = [column.extended([row[i] for row in rows]) for i, column in enumerate(columns)]
        return Packed(self, count + len(items) if items else count, columns)

    def _tensors(self, sample: Sample) -> list[Tensor]:
        packed = self.pack(sample)
        return [exactly(packed.count, "int64"), *(column.table for column in packed.columns)]

    def build(self, supply: Supply) -> list[Packed]:
        tensors = supply.tensors
        count = Number(next(tensors))
        columns = [Column(spec, next(tensors)) for spec in self.item.specs()]
        made = [Packed(self, count, columns)]
        supply.copies.append((made, self.name, self.originals))
        return made


def are_same(first: Any, second: Any) -> bool:
    """Returns whether no code could tell the two apart."""
    if first is second or type(first) is not type(second):
        return first is second
    if type(first) in (float, complex) or (kind_of(first) and not isinstance(first, Number)):
        return repr(first) == repr(second)
    has_equality = type(first) in ATOMS or type(first) in (set, DataType) or _is_method(first)
    return has_equality and bool(first == second)


def _is_method(value: Any) -> bool:
    return type(value).__name__ in ("method", "builtin_function_or_method")
