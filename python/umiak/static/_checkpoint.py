"""Saving and restoring the variables that a program keeps from run to run."""

import os
import warnings
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from umiak._core import Tensor, ops
from umiak._graph.mode import mode_guard
from umiak._graph.program import Program, require_fit
from umiak._graph.scope import global_scope
from umiak._parameters.parameter import Parameter
from umiak._pickles.pickler import dump, values_of
from umiak._pickles.serialization import (
    checked_protocol,
    file_name,
    load_states,
    save_states,
    sliced,
)
from umiak.static._eager_state import eager_state, refuse_tables
from umiak.static._executor import Executor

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
    variables = _persistables(caller, program)
    others = {name: values_of(variable) for name, variable in variables.items()}
    parameters = {name: others.pop(name) for name in _parameter_names(program, variables)}
    # Paddle keeps each optimizer's rate in the scope, and will not load a file without it.
    for number, rate in enumerate(program._rates):
        others.setdefault(f"{_RATE}{number}", np.array(rate(), "float32"))
    weights, state = (partial(dump, sliced(x, protocol), protocol) for x in (parameters, others))
    save_states(file_name(caller, model_path), weights, state)


def load(
    program: Program,
    model_path: str | os.PathLike[str],
    executor: Executor | None = None,
    var_list: Variables = None,
) -> None:
    """Restores a program's variables, or those in `var_list`: all or none.

    Parameters and optimizer state must be in the files. Other variables are restored if they are.
    """
    caller = f"static.load: {model_path}"
    if not isinstance(executor, Executor | None):
        raise TypeError(f"static.load: executor must be an Executor, got {type(executor).__name__}")
    variables = _persistables("static.load", program)
    if var_list is None:
        required = set(_parameter_names(program, variables))
        if program._rates:
            required.update(name for name, x in variables.items() if not x._is_symbol())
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
    return {name: state[name] for name in names}


def set_program_state(program: Program, state_dict: Mapping[str, Any]) -> None:
    """Sets the program's variables that `state_dict` names, and warns of names that it lacks."""
    variables = _persistables("set_program_state", program)
    _restore("set_program_state", variables, state_dict, None)
    strangers = (name for name in state_dict if name not in variables)
    if unused := ", ".join(name for name in strangers if not name.startswith(_RATE)):
        warnings.warn(f"set_program_state: the program has no {unused}", stacklevel=2)


def _names(variables: Iterable[Tensor | str]) -> list[str]:
    return [item if isinstance(item, str) else item.name for item in variables]


def _persistables(caller: str, program: Program) -> dict[str, Tensor]:
    if not isinstance(program, Program):
        raise TypeError(f"{caller}: needs a Program, got {type(program).__name__}")
    if program._lookups:
        raise NotImplementedError(
            f"{caller}: the table of a sparse_embedding lies outside the scope; call fleet.init(), "
            "and use fleet.save_persistables and fleet.load_model"
        )
    in_scope = {variable.name: variable for variable in program.list_vars() if variable.persistable}
    if not program._omits_tables:
        refuse_tables(caller, program, in_scope)
    return in_scope | eager_state(caller, program)


def _parameter_names(program: Program, variables: Mapping[str, Tensor]) -> list[str]:
    eager = [
        name for name, x in variables.items() if isinstance(x, Parameter) and not x._is_symbol()
    ]
    return [*(parameter.name for parameter in program.all_parameters()), *eager]


def _read(caller: str, model_path: str | os.PathLike[str]) -> dict[str, Any]:
    prefix = file_name(caller, model_path)
    stem, suffix = os.path.splitext(prefix)
    if suffix in (".pdparams", ".pdopt", ".pdmodel"):
        prefix = stem
    states = load_states(caller, prefix)
    return {k: v for state in states for k, v in (state or {}).items() if isinstance(v, np.ndarray)}


def _restore(
    caller: str, variables: Mapping[str, Tensor], state: Mapping[str, Any], place: Any
) -> None:
    arrays = {name: np.asarray(state[name]) for name in variables if name in state}
    with mode_guard(dynamic=True):
        for name, array in arrays.items():
            dtype = ops.to_tensor(np.empty(0, array.dtype)).dtype
            require_fit(caller, variables[name], dtype, array.shape)
    for name, array in arrays.items():
        if variables[name]._is_symbol():
            global_scope().var(name).get_tensor().set(array, place or ops.get_device())
        else:
            with mode_guard(dynamic=True):
                variables[name].set_value(array)
