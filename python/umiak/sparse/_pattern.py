"""Where a sparse tensor has entries.

A pattern lies on the host and never changes. Tensors share it, and it keeps all that has been
worked out from it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from umiak import _core
from umiak._core import Place, Tensor, ops
from umiak._graph.mode import mode_guard

Integers: TypeAlias = NDArray[np.int64]
Result = TypeVar("Result")


def constant(array: NDArray[Any], place: Place | str) -> Tensor:
    """Returns a copy as a tensor that has its value, even while a program is built."""
    with mode_guard(dynamic=True):
        return ops.to_tensor(array, place=place)


def distinct(keys: Integers) -> tuple[Integers, Integers]:
    """Returns the distinct keys in rising order, and where among them each key is."""
    if np.all(keys[1:] > keys[:-1]):
        return keys, np.arange(keys.size)
    with mode_guard(dynamic=True):
        found, slots = ops.unique(constant(keys, "cpu"), return_inverse=True)
    return found.numpy(), slots.numpy()


def ravel(coordinates: Integers, shape: Sequence[int]) -> Integers:
    """Returns the row-major position of each column of coordinates."""
    keys = np.zeros(coordinates.shape[1], np.int64)
    for index, size in zip(coordinates, shape, strict=True):
        keys *= size
        keys += index
    return keys


def unravel(keys: Integers, shape: Sequence[int]) -> Integers:
    """Returns the coordinates of row-major positions."""
    coordinates = np.empty((len(shape), keys.size), np.int64)
    for axis in reversed(range(len(shape))):
        keys, coordinates[axis] = np.divmod(keys, shape[axis])
    return coordinates


class Pattern:
    """Checked coordinates of [sparse axes, entries], in any order and perhaps repeated."""

    def __init__(self, coordinates: Integers, shape: Sequence[int], place: Place) -> None:
        self.coordinates, self.count = coordinates, coordinates.shape[1]
        self.shape, self.place = tuple(shape), place

    @classmethod
    def of_keys(cls, keys: Integers, shape: Sequence[int], place: Place) -> Pattern:
        """Returns the pattern with entries at these row-major positions."""
        pattern = cls(unravel(keys, shape), shape, place)
        pattern.keys = keys
        return pattern

    @cached_property
    def keys(self) -> Integers:
        """The row-major position of each entry."""
        return ravel(self.coordinates, self.shape)

    @cached_property
    def index(self) -> Tensor:
        """The coordinates as `gather_nd` takes them."""
        return constant(self.coordinates.T, self.place)

    @cached_property
    def is_coalesced(self) -> bool:
        return bool(np.all(self.keys[1:] > self.keys[:-1]))

    @cached_property
    def order(self) -> Integers:
        """The entries in row-major order."""
        return np.argsort(self.keys, kind="stable")

    @cached_property
    def merged(self) -> tuple[Pattern, Tensor]:
        """The pattern with each place once in row-major order, and where each entry goes there."""
        keys, slots = distinct(self.keys)
        return Pattern.of_keys(keys, self.shape, self.place), constant(slots, self.place)

    @property
    def has_repeats(self) -> bool:
        return not self.is_coalesced and self.merged[0].count < self.count

    def matches(self, other: Pattern) -> bool:
        """Returns whether the two list the same entries in the same order."""
        return self is other or (
            self.shape == other.shape and np.array_equal(self.keys, other.keys)
        )

    def find(self, keys: Integers) -> Integers:
        """Returns the entry at each row-major position, or -1. No entry may be repeated."""
        if self.count == 0:
            return np.full(keys.shape, -1)
        rising = self.keys[self.order]
        nearest = np.searchsorted(rising[:-1], keys)
        return np.where(rising[nearest] == keys, self.order[nearest], -1)

    def on(self, place: Place) -> Pattern:
        """Returns the same entries, for values that lie there."""
        if place == self.place:
            return self
        return self.kept(str(place), lambda: Pattern(self.coordinates, self.shape, place))

    def only(self, entries: Integers) -> Pattern:
        """Returns the pattern of some entries."""
        return Pattern(self.coordinates[:, entries], self.shape, self.place)

    def along(self, axes: Sequence[int | None]) -> Pattern:
        """Returns the entries with these axes of theirs. None stands for a new one of size 1."""

        def make() -> Pattern:
            zeros = np.zeros(self.count, np.int64)
            rows = [zeros if axis is None else self.coordinates[axis] for axis in axes]
            shape = [1 if axis is None else self.shape[axis] for axis in axes]
            return Pattern(np.stack(rows), shape, self.place)

        return self.kept(("along", *axes), make)

    def kept(self, key: Hashable, make: Callable[[], Result]) -> Result:
        """Returns what `make` gave when this key first came."""
        if key not in self._kept:
            self._kept[key] = make()
        result: Result = self._kept[key]
        return result

    @cached_property
    def _kept(self) -> dict[Hashable, Any]:
        return {}

    def block_diagonal(self) -> tuple[Integers, Integers]:
        """Returns the entries' rows and columns in one matrix with the stack's on its diagonal."""
        if len(self.shape) == 2:
            return self.coordinates[0], self.coordinates[1]
        matrices = ravel(self.coordinates[:-2], self.shape[:-2])
        rows, columns = (matrices * self.shape[axis] + self.coordinates[axis] for axis in (-2, -1))
        return rows, columns

    @cached_property
    def matrix(self) -> Any:
        """That matrix's pattern, as the kernels take it."""
        rows, columns = (constant(part, "cpu") for part in self.block_diagonal())
        shape = [math.prod(self.shape[:-2]) * size for size in self.shape[-2:]]
        return _core.matrix_pattern(rows, columns, shape, self.place)

    def times(self, other: Pattern) -> Product:
        """Returns the pattern of the product, which is kept for as long as both live."""
        products: WeakKeyDictionary[Pattern, Product] = self.kept("products", WeakKeyDictionary)
        if other not in products:
            products[other] = Product(self, other)
        return products[other]


class Product(Pattern):
    """The pattern of a product of two sparse tensors. It has coordinates only if they are read."""

    is_coalesced = True

    def __init__(self, a: Pattern, b: Pattern) -> None:
        self.factors: Any = _core.product_pattern(a.matrix, b.matrix)
        self.matrix = self.factors.result()
        self.count = self.matrix.count()
        self.shape, self.place = (*a.shape[:-1], b.shape[-1]), a.place

    @cached_property
    def coordinates(self) -> Integers:  # type: ignore[override]
        rows, columns = (part.numpy() for part in _core.pattern_entries(self.matrix))
        if len(self.shape) == 2:
            return np.stack([rows, columns])
        return np.vstack([unravel(rows, self.shape[:-1]), columns % self.shape[-1]])
