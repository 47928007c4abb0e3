"""Saving and restoring the variables that a program keeps in the scope."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from umiak import _whole_file
from umiak._core import Tensor, ops
from umiak._program import Program, mode_guard
from umiak._serialization import (
    checked_protocol,
    dump,
    file_name,
    read,
    sliced,
    state_files,
    values_of,
    writable,
)
from umiak.static._executor import Executor, global_scope

Variables = Iterable[Tensor | str] | None

_RATE = "learning_rate_"


def save(
    program: Program,
    model_path: str | os.PathLike[str],
    protocol: int = 4,
    *,
    pickle_protocol: int | None = None,
) -> None:
    """Writes the parameters to `model_path`.pdparams and other state to .pdopt, as one change."""
    caller = "static.save"
    protocol = checked_protocol(caller, protocol if pickle_protocol is None else pickle_protocol)
    others = {name: values_of(v) for name, v in _persistables(caller, program).items()}
    parameters = {p.name: others.pop(p.name) for p in program.all_parameters()}
    # Paddle keeps each optimizer's rate in the scope, and will not load a file without it.
    for number, rate in enumerate(program._rates):
        others.setdefault(f"{_RATE}{number}", np.array(rate(), "float32"))
    states = zip(state_files(file_name(caller, model_path)), (others, parameters), strict=True)
    _whole_file.replace_together(
        {path: partial(dump, sliced(state, protocol), protocol) for path, state in states}
    )


def load(
    program: Program,
    model_path: str | os.PathLike[str],
    executor: Executor | None = None,
    var_list: Variables = None,
) -> None:
    """Restores a program's variables, or those in `var_list`, in the global scope: all or none.

    Parameters and optimizer state must be in the files. Other variables are restored if they are.
    """
    caller = f"static.load: {model_path}"
    if not isinstance(executor, Executor | None):
        raise TypeError(f"static.load: executor must be an Executor, got {type(executor).__name__}")
    variables = _persistables("static.load", program)
    if var_list is None:
        required = {parameter.name for parameter in program.all_parameters()}
        for op in program.global_block().ops:
            if op._role != "forward":
                required.update(variables.keys() & {*op.input_arg_names, *op.output_arg_names})
    else:
        required = set(_names(var_list))
        if strangers := required - variables.keys():
            raise ValueError(f"static.load: the program keeps no variable {min(strangers)!r}")
        variables = {name: variables[name] for name in required}
    state = _read("static.load", model_path)
    if missing := required - state.keys():
        raise AssertionError(f"{caller} has no value for {', '.join(sorted(missing))}")
    _restore(caller, variables, state, None if executor is None else executor.place)


def load_program_state(
    model_path: str | os.PathLike[str], var_list: Variables = None
) -> dict[str, Any]:
    """Returns the arrays that `static.save` wrote, or those in `var_list`, by name."""
    state = _read("load_program_state", model_path)
    names = list(state) if var_list is None else _names(var_list)
    if missing := [name for name in names if name not in state]:
        raise ValueError(f"load_program_state: {model_path} has no value for {', '.join(missing)}")
    return {name: writable(state[name]) for name in names}


def set_program_state(program: Program, state_dict: Mapping[str, Any]) -> None:
    """Sets the program's variables that `state_dict` names, and warns of names that it lacks."""
    variables = _persistables("set_program_state", program)
    _restore("set_program_state", variables, state_dict, None)
    strangers = (name for name in state_dict if name not in variables)
    if unused := ", ".join(name for name in strangers if not name.startswith(_RATE)):
        warnings.warn(f"set_program_state: the program has no {unused}", stacklevel=2)


def require_fit(caller: str, variable: Tensor, dtype: Any, shape: Sequence[int]) -> None:
    """Raises unless a value of that dtype and shape is what the variable was declared with."""
    sizes = zip(variable.shape, shape, strict=False)
    fits = variable.ndim == len(shape) and all(want in (-1, got) for want, got in sizes)
    if not fits or variable.dtype != dtype:
        raise AssertionError(
            f"{caller}: {variable.name} needs {variable.dtype} {list(variable.shape)}, "
            f"got {dtype} {list(shape)}"
        )


def _names(variables: Iterable[Tensor | str]) -> list[str]:
    return [item if isinstance(item, str) else item.name for item in variables]


def _persistables(caller: str, program: Program) -> dict[str, Tensor]:
    if not isinstance(program, Program):
        raise TypeError(f"{caller}: needs a Program, got {type(program).__name__}")
    return {variable.name: variable for variable in program.list_vars() if variable.persistable}


def _read(caller: str, model_path: str | os.PathLike[str]) -> dict[str, Any]:
    prefix = file_name(caller, model_path)
    stem, suffix = os.path.splitext(prefix)
    if suffix in (".pdparams", ".pdopt", ".pdmodel"):
        prefix = stem
    others, parameters = _whole_file.current(state_files(prefix))
    arrays = {}
    for path in (parameters, others) if os.path.exists(others) else (parameters,):
        state = read(caller, path)
        if not isinstance(state, dict):
            raise ValueError(f"{caller}: {path} holds a {type(state).__name__}, not a state dict")
        arrays.update({key: v for key, v in state.items() if isinstance(v, np.ndarray)})
    return arrays


def _restore(
    caller: str, variables: Mapping[str, Tensor], state: Mapping[str, Any], place: Any
) -> None:
    arrays = {name: np.asarray(state[name]) for name in variables if name in state}
    with mode_guard(dynamic=True):
        for name, array in arrays.items():
            dtype = ops.to_tensor(np.empty(0, array.dtype)).dtype
            require_fit(caller, variables[name], dtype, array.shape)
    for name, array in arrays.items():
        global_scope().var(name).get_tensor().set(array, place or ops.get_device())
