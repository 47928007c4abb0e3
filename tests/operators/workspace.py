"""A scope whose variables are written and read as plain values."""

from dataclasses import dataclass

import numpy as np
from umiak.fluid.op import Operator

from umiak.base import core

CPU = core.CPUPlace()


@dataclass
class Rows:
    rows: list[int]
    height: int
    value: np.ndarray | None = None

    def dense(self):
        table = np.zeros((self.height, *self.value.shape[1:]))
        np.add.at(table, self.rows, self.value)
        return table


@dataclass
class Ragged:
    value: np.ndarray
    lod: list[list[int]]


def floats(values):
    return np.array(values, "float32")


def ints(values):
    return np.array(values, "int64")


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0.5, 1.5, shape).astype("float32")


def fill(tensor, value):
    if isinstance(value, Ragged):
        tensor.set_lod(value.lod)
        value = value.value
    if value is not None:
        tensor.set(value, CPU)
    return tensor


def contents(tensor):
    array = np.array(tensor) if tensor._is_initialized() else np.array(None)
    return array.dtype, array.tolist(), tensor.shape(), tensor.lod()


class Workspace:
    """A value is an array, `Ragged`, `Rows`, a list of steps, or None for an unset tensor."""

    def __init__(self, **values):
        self.scope = core.Scope()
        self.handles = {}
        for name, value in values.items():
            self[name] = value

    def __setitem__(self, name, value):
        variable = self.scope.var(name)
        if isinstance(value, Rows):
            handle = variable.get_selected_rows()
            handle.set_rows(value.rows)
            handle.set_height(value.height)
            fill(handle.get_tensor(), value.value)
        elif isinstance(value, list):
            handle = variable.get_lod_tensor_array()
            for step in value:
                handle.append(fill(core.LoDTensor(), step))
        else:
            handle = fill(variable.get_tensor(), value)
        self.handles[name] = handle

    def __getitem__(self, name):
        return np.array(self.scope.find_var(name).get_tensor())

    def lod(self, name):
        return self.scope.find_var(name).get_tensor().lod()

    def rows(self, name):
        sparse = self.scope.find_var(name).get_selected_rows()
        return Rows(sparse.rows(), sparse.height(), np.array(sparse.get_tensor()))

    def run(self, operator, *own_names, **keywords):
        """Each of `own_names` is a slot that takes the variable of that same name."""
        Operator(operator, **{name: name for name in own_names}, **keywords).run(self.scope, CPU)
        return self

    def snapshot(self):
        def of(handle):
            if isinstance(handle, core.SelectedRows):
                return handle.rows(), handle.height(), contents(handle.get_tensor())
            if isinstance(handle, core.LoDTensorArray):
                return [contents(step) for step in handle]
            return contents(handle)

        return self.scope.var_names(), {name: of(handle) for name, handle in self.handles.items()}
