"""Finding one form for the values that a place has at the ends of several paths."""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from umiak._core import Tensor, dtype_name
from umiak.jit._number import DTYPES, Number, kind_of, may_be_int, may_be_negative
from umiak.jit._tracing import forms
from umiak.jit._tracing.forms import Conflicting, Form, Same, Sample
from umiak.jit._tracing.places import Attributes, Binding, Items, Namespace, places_in
from umiak.jit._tracing.stand_ins import UNBOUND, UNUSED, Conflict, Maybe, StandIn, type_of


@dataclass(frozen=True)
class Join:
    """The meeting of the paths through the statement at `where`."""

    where: str
    # The ids of the objects that are older than the paths, and so are there after any of them.
    outside: Collection[int] = ()
    # Whether the first path is a loop's turns, and the second has none.
    follows_loop: bool = False
    # Whether these are items of a list, of which each has tensors of its own.
    is_item: bool = False
    # The ids of the containers in which they lie.
    within: frozenset[int] = frozenset()

    def form(self, name: str, samples: list[Sample]) -> Form:
        """`name` is what the user calls the values."""
        samples = [sample for sample in samples if sample.value is not UNUSED]
        values = [sample.value for sample in samples]
        if not values:
            return Same(UNUSED)
        if self._lasts(values[0]) and all(forms.are_same(values[0], x) for x in values):
            return Same(values[0])
        # A dict or a set for whose items there was no one form holds that as its only key.
        keys = [key for x in samples if type(x.value) in (dict, set) for key in x.value]
        if conflicts := [x for x in (*values, *keys) if isinstance(x, Conflict)]:
            return Conflicting(conflicts[0].reason)
        for is_other in (_is_unbound, _is_none):
            if any(is_other(x.otherwise if isinstance(x, Maybe) else x) for x in values):
                return self._maybe(name, samples, is_other)
        if all(map(kind_of, values)):
            kind = max(map(kind_of, values), key=list(DTYPES).index)
            return forms.NumberForm(
                kind, any(map(may_be_negative, values)), any(map(may_be_int, values))
            )
        if all(isinstance(x, Tensor | Maybe) or kind_of(x) for x in values):
            return self._tensor(name, samples)
        return self._nest(name, samples)

    def _lasts(self, value: Any) -> bool:
        """Returns whether it can be used after the paths as it is."""
        if isinstance(value, Tensor | StandIn) or kind_of(value):
            is_constant = not isinstance(value, Tensor | StandIn)
            return not self.is_item and (is_constant or id(value) in self.outside)
        return not _has_parts(value) or (id(value) in self.outside and not self.is_item)

    def _conflict(self, name: str, samples: list[Sample], advice: str = "") -> Conflicting:
        first, *others = dict.fromkeys(map(_describe, samples))
        second = others[0] if others else "a different one"
        return Conflicting(
            f"{name} is {first} on one path through {self.where} and {second} on another{advice}"
        )

    def _maybe(self, name: str, samples: list[Sample], is_other: Callable[[Any], bool]) -> Form:
        parts = [forms.split(sample.value, is_other) for sample in samples]
        form, otherwise = (
            self.form(name, [x.part(part[side]) for x, part in zip(samples, parts, strict=True)])
            for side in (1, 2)
        )
        if isinstance(form, Conflicting):
            return form
        is_expected = self.follows_loop or any(
            isinstance(sample.value, Maybe) and sample.value.is_expected for sample in samples
        )
        return forms.MaybeForm(form, otherwise, is_other, name, self.where, is_expected)

    def _tensor(self, name: str, samples: list[Sample]) -> Form:
        if any(isinstance(sample.value, Maybe) or kind_of(sample.value) for sample in samples):
            return self._maybe(name, samples, kind_of)
        first, *_ = tensors = [sample.look(Binding(sample.value)) for sample in samples]
        if any((x.ndim, x.dtype) != (first.ndim, first.dtype) for x in tensors):
            if self.follows_loop and not self.is_item:
                return self._after_a_turn(name, *samples)
            conflict = self._conflict(name, samples, "; give it one dtype and one rank")
            return replace(conflict, is_of_tensors=True)
        axes = zip(*(x.shape for x in tensors), strict=True)
        return forms.TensorForm(tuple(x[0] if len(set(x)) == 1 else -1 for x in axes), first.dtype)

    def _after_a_turn(self, name: str, after: Sample, before: Sample) -> Form:
        """A tensor that the first turn gives another dtype or rank has no use without a turn."""
        form, old = self.form(name, [after]), before.value
        return forms.MaybeForm(form, Same(UNBOUND), lambda x: x is old, name, self.where, True)

    def _nest(self, name: str, samples: list[Sample]) -> Form:
        values = [sample.value for sample in samples]
        kind = type_of(values[0])
        if any(type_of(x) is not kind or not _has_parts(x) or id(x) in self.within for x in values):
            return self._conflict(name, samples)
        if self.is_item and not issubclass(kind, tuple):
            return Conflicting(
                f"the length of {name} depends on {self.where}, so its items must be tensors, "
                f"numbers or tuples of those, and not {_describe(samples[0])}"
            )
        contents = [sample.contents() for sample in samples]
        keys = list({key: None for each in contents for key in each})
        are_alike = kind is Namespace or all(list(each) == keys for each in contents)
        if kind is list and (not are_alike or any(forms.head_of(x.items()) for x in samples)):
            return self.list_form(name, samples)
        if not are_alike:
            advice = "; give it all its keys beforehand" if issubclass(kind, dict) else ""
            return self._conflict(name, samples, advice)
        inner = replace(self, within=self.within.union(map(id, values)))
        parts = {
            key: inner.form(
                _path(name, values[0], key),
                [x.part(each.get(key, UNBOUND)) for x, each in zip(samples, contents, strict=True)],
            )
            for key in keys
        }
        return forms.NestForm(kind, parts, name, values)

    def list_form(self, name: str, samples: list[Sample]) -> forms.ListForm | Conflicting:
        """Returns the form of lists of any lengths."""
        examples: list[Sample] = []
        heads = []
        for sample in samples:
            items = sample.items()
            if head := forms.head_of(items):
                heads.append(head)
            examples += (head.form.examples if head else []) + list(
                map(sample.part, items[bool(head) :])
            )
        examples = list({id(example.value): example for example in examples}.values())
        item = replace(self, is_item=True).form(f"an item of {name}", examples)
        if conflict := _conflict_in(item):
            return conflict
        if any(_outline(head.form.item) != _outline(item) for head in heads):
            return Conflicting(f"the items of {name} change their dtype or kind at {self.where}")
        return forms.ListForm(item, examples, name, [sample.value for sample in samples])


def _is_unbound(value: Any) -> bool:
    return value is UNBOUND


def _is_none(value: Any) -> bool:
    return value is None


def _has_parts(value: Any) -> bool:
    """Returns whether it is data that can be taken apart and built again."""
    if isinstance(value, set | enum.Enum) or callable(value):
        return False
    places = places_in(value)
    return isinstance(value, tuple) or any(isinstance(x, Items | Attributes) for x in places)


def _path(name: str, owner: Any, key: Any) -> str:
    if isinstance(key, type):
        return name
    if isinstance(owner, tuple) and hasattr(owner, "_fields"):
        is_own = hasattr(owner, "_described_as")
        return owner._described_as() if is_own else f"{name}.{owner._fields[key]}"  # type: ignore[attr-defined]
    return f"{name}.{key}" if isinstance(owner, Namespace) else f"{name}[{key!r}]"


def _describe(sample: Sample) -> str:
    value = sample.value
    if isinstance(value, Maybe):
        return _describe(sample.part(value.value))
    if isinstance(value, Number):
        return "a number"
    if isinstance(value, Tensor):
        return f"a tensor of {dtype_name(value.dtype)}{value.shape}"
    if isinstance(value, dict):
        return f"a dict with the keys {list(sample.look(Items(value)))}"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of {len(sample.items())}"
    is_plain = value is None or isinstance(value, str | int | float)
    return repr(value) if is_plain else f"a {type(value).__name__}"


def _conflict_in(form: Form) -> Conflicting | None:
    if isinstance(form, Conflicting):
        return form
    return next(filter(None, map(_conflict_in, form.parts())), None)


def _outline(form: Form) -> Any:
    """What must stay as it is for tensors that are packed already to keep their meaning."""
    if isinstance(form, Same):
        return form
    tensors = [(len(shape), dtype) for shape, dtype in form.specs()]
    return type(form), tensors, [_outline(part) for part in form.parts()]
