"""Reads a pickle as data, and walks what it holds."""

import os
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from umiak import _core
from umiak._pickles import stand_ins
from umiak._pickles.stand_ins import NAMESPACES

_LEAVES = frozenset({bool, bytes, float, int, str, type(None), np.float32, np.float64, np.int64})
# Paddle looks into no other containers.
_PADDLES = (dict, list, tuple, OrderedDict)
_CONTAINERS = frozenset({*_PADDLES, *NAMESPACES, Counter, defaultdict, deque})


def as_array(array: np.ndarray, name: object) -> np.ndarray:
    """Stands for the maker of tensors where arrays are wanted."""
    return array


def read(stream: IO[bytes], tensor: Callable[[np.ndarray, Any], Any] = as_array) -> Any:
    """Returns the next object in a stream, and leaves the stream at its end.

    `tensor` makes the tensors that are stored as calls.
    """
    stand_ins.tensor_maker.set(tensor)
    start = stream.tell()
    end = stream.seek(0, os.SEEK_END)
    stream.seek(start)
    root, left = _core.unpickle(stream, end - start, stand_ins)
    stream.seek(end - left)
    return root


def members(part: Any) -> Any:
    """Returns the dict or sequence that holds a container's values, and None for anything else."""
    if type(part) in NAMESPACES:
        return vars(part)
    if type(part) in _CONTAINERS:
        return part
    return part.reshape(-1) if type(part) is np.ndarray and part.dtype.kind == "O" else None


def holds(root: object, test: Callable[[Any], bool], everywhere: bool = True) -> bool:
    """Returns whether any part of nested containers passes a test that no number or text does.

    Unless `everywhere`, it enters only the containers that Paddle does.
    """
    pending, seen = [root], set()
    while pending:
        part = pending.pop()
        if test(part):
            return True
        held = members(part) if everywhere or type(part) in _PADDLES else None
        if held is not None and id(part) not in seen:
            seen.add(id(part))
            values = held.values() if isinstance(held, dict) else held
            pending += [value for value in values if type(value) not in _LEAVES]
    return False


def rebuild(root: Any, convert: Callable[[Any], Any], everywhere: bool) -> Any:
    """Returns `root` with each part that `convert` changes replaced, in place but for tuples.

    Unless `everywhere`, it enters only the containers that Paddle does.
    """
    # Only parts that were there from the start are looked up, so a reused id does no harm.
    done: dict[int, Any] = {}

    def visit(part: Any) -> Any:
        if id(part) in done:
            return done[id(part)]
        result = done[id(part)] = convert(part)
        held = members(part) if everywhere or type(part) in _PADDLES else None
        if result is not part or held is None:
            return result
        if isinstance(held, tuple | deque):
            held = list(held)
        for key, value in held.items() if isinstance(held, dict) else enumerate(held):
            if type(value) not in _LEAVES:
                held[key] = visit(value)
        if isinstance(part, tuple):
            result = done[id(part)] = tuple(held)
        elif isinstance(part, deque):
            part.clear()
            part.extend(held)
        return result

    return visit(root)
