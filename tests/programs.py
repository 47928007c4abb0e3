"""What tests of static programs share."""

from contextlib import contextmanager

import numpy as np

import umiak
from umiak import static
from umiak.pir_utils import IrGuard


@contextmanager
def fresh_programs():
    """Static mode, with new default programs, a new scope and new names."""
    programs = static.program_guard(static.Program(), static.Program())
    with IrGuard(), programs, static.scope_guard(static.Scope()), umiak.utils.unique_name.guard():
        yield


def started():
    """An executor that has run the default startup program."""
    executor = static.Executor()
    executor.run(static.default_startup_program())
    return executor


def tracked(name, shape=()):
    """A float64 input that takes a gradient."""
    variable = static.data(name, shape, "float64")
    variable.stop_gradient = False
    return variable


def in_scope(name):
    """The value of a variable in the global scope."""
    return np.array(static.global_scope().find_var(name).get_tensor())
