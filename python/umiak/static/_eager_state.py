"""The weights and optimizer state that a program shares with layers made in eager mode.

The program holds them as constants, and no scope has them.
"""

from collections.abc import Container

from umiak import _core
from umiak._core import Tensor, address_of
from umiak._graph.program import Program
from umiak._parameters.parameter import Parameter, table_of


def eager_state(caller: str, program: Program) -> dict[str, Tensor]:
    """Returns a persistable tensor on the memory of each, by name."""
    constants = _core.eager_state_of(program._handle)
    if not constants:
        return {}
    updates = [op for op in program.global_block().ops if op._role == "optimize"]
    trained = {name for op in updates for name in op.input_arg_names}
    in_scope = {variable.name for variable in program.list_vars() if variable.persistable}
    state: dict[str, Tensor] = {}
    for variable, name, memory, is_persistable, is_parameter in constants:
        if not is_persistable and variable not in trained:
            continue
        if name in in_scope or (name in state and address_of(state[name]) != address_of(memory)):
            raise ValueError(f"{caller}: the program has two tensors named {name!r}")
        # Its constructor would use up one of the automatic names.
        kind = Parameter if is_parameter or not is_persistable else Tensor
        tensor = state[name] = kind.__new__(kind)
        Tensor.__init__(tensor, memory)
        tensor.name, tensor.persistable = name, True
    return state


def refuse_tables(caller: str, program: Program, names: Container[str]) -> None:
    """Raises if one of the variables stands for a HashEmbedding, whose rows it does not hold."""
    for param in program.all_parameters():
        if table_of(param) and param.name in names:
            raise NotImplementedError(
                f"{caller}: the table of {param.name} lies outside the scope; use its layer's save "
                "and load, and for the other variables save_vars and load_vars"
            )
