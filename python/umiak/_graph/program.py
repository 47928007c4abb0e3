"""Programs, their blocks and their operators."""

from __future__ import annotations

import enum
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar

from umiak import _core
from umiak._core import Tensor
from umiak._runtime.arguments import as_list
from umiak.utils import unique_name


class _VariableType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor) and instance._is_symbol()


class Variable(metaclass=_VariableType):
    """For `isinstance`: a Tensor that belongs to a program, and has no value until that runs."""


class VariableKind(enum.Enum):
    """What a variable holds."""

    LOD_TENSOR = "dense"
    SELECTED_ROWS = "rows"
    LOD_TENSOR_ARRAY = "list"


class Operator:
    """One entry of a block, as it was when the block was asked for it."""

    def __init__(self, block: Block, described: dict[str, Any]) -> None:
        self.block = block
        self.type: str = described["type"]
        self._inputs: dict[str, list[str]] = described["inputs"]
        self._outputs: dict[str, list[str]] = described["outputs"]
        self._attrs: dict[str, Any] = described["attrs"]
        self._role: str = described["role"]

    def name(self) -> str:
        """Returns its type."""
        return self.type

    def input(self, name: str) -> list[str]:
        """Returns the names of the variables in an input slot."""
        return list(self._inputs[name])

    def output(self, name: str) -> list[str]:
        """Returns the names of the variables in an output slot."""
        return list(self._outputs[name])

    def attr(self, name: str) -> Any:
        """Returns the value of an attribute."""
        return self._attrs[name]

    def has_attr(self, name: str) -> bool:
        """Returns whether it has that attribute."""
        return name in self._attrs

    def all_attrs(self) -> dict[str, Any]:
        """Returns the attributes by name."""
        return dict(self._attrs)

    @property
    def input_names(self) -> list[str]:
        """The input slots."""
        return list(self._inputs)

    @property
    def output_names(self) -> list[str]:
        """The output slots."""
        return list(self._outputs)

    @property
    def attr_names(self) -> list[str]:
        """The attributes' names."""
        return list(self._attrs)

    @property
    def input_arg_names(self) -> list[str]:
        """The variables that it reads."""
        return [name for names in self._inputs.values() for name in names]

    @property
    def output_arg_names(self) -> list[str]:
        """The variables that it writes."""
        return [name for names in self._outputs.values() for name in names]

    def __repr__(self) -> str:
        parts = [f"{slot}=[{', '.join(names)}]" for slot, names in self._inputs.items()]
        parts += [f"{name}={value}" for name, value in self._attrs.items()]
        results = ", ".join(self.output_arg_names)
        role = "" if self._role == "forward" else f"  # {self._role}"
        return f"{results}{' = ' if results else ''}{self.type}({', '.join(parts)}){role}"


class Block:
    """A list of operators: a program's main one, a branch, or a loop's test or body."""

    def __init__(self, program: Program, idx: int) -> None:
        self.program, self.idx = program, idx

    @property
    def parent_idx(self) -> int:
        """The block that it lies in, or -1."""
        return _core.block_parents(self.program._handle)[self.idx]

    @property
    def ops(self) -> list[Operator]:
        """Its operators, in order."""
        return [Operator(self, op) for op in _core.block_operations(self.program._handle, self.idx)]

    @property
    def vars(self) -> dict[str, Tensor]:
        """Its variables by name."""
        symbols = _core.block_variables(self.program._handle, self.idx)
        return {
            symbol.name: symbol for symbol in symbols if symbol.name not in self.program._pruned
        }

    def has_var(self, name: str) -> bool:
        """Returns whether it has a variable of that name."""
        return name in self.vars

    def var(self, name: str) -> Tensor:
        """Returns the program's variable of that name."""
        found = _core.find_variable(self.program._handle, name)
        if found is None or name in self.program._pruned:
            raise ValueError(f"Block.var: the program has no variable {name!r}")
        return found

    def all_parameters(self) -> list[Tensor]:
        """Returns the parameters, which all belong to the first block."""
        return self.program.all_parameters() if self.idx == 0 else []

    def create_var(
        self,
        name: str | None = None,
        shape: Sequence[int | None] | None = None,
        dtype: Any = "float32",
        persistable: bool = False,
        stop_gradient: bool = False,
        lod_level: int | None = 0,
        type: VariableKind = VariableKind.LOD_TENSOR,
    ) -> Tensor:
        """Returns a new variable, for an appended operator to write or for the scope to hold.

        Without a shape, it takes its shape and dtype from the first operator that writes it.
        """
        variable = _core.declare_variable(
            self._open("create_var"),
            name or unique_name.generate("_generated_var"),
            None if shape is None else declared_shape(shape),
            dtype,
            persistable=persistable,
            lod_level=lod_level or 0,
            kind=type.value,
        )
        if stop_gradient or persistable:
            variable.stop_gradient = stop_gradient
        return variable

    def append_op(
        self,
        type: str,
        inputs: Mapping[str, Any] | None = None,
        outputs: Mapping[str, Any] | None = None,
        attrs: Mapping[str, Any] | None = None,
    ) -> Operator:
        """Appends one of Paddle's operators. A slot holds variables or their names."""

        def variables(slots: Mapping[str, Any] | None) -> dict[str, list[Any]]:
            return {
                slot: [self.var(v) if isinstance(v, str) else v for v in as_list(bound)]
                for slot, bound in (slots or {}).items()
            }

        handle = self._open("append_op")
        _core.append_operator(
            handle, type, variables(inputs), variables(outputs), dict(attrs or {})
        )
        return Operator(self, _core.block_operations(handle, self.idx, -1)[0])

    def _remove_op(self, index: int) -> None:
        _core.remove_operation(self.program._handle, self.idx, index)

    def _open(self, caller: str) -> _core.ProgramHandle:
        handle = self.program._handle
        if self.idx != _core.current_block(handle):
            raise ValueError(f"{caller}: block {self.idx} is not the one being built")
        return handle

    def __repr__(self) -> str:
        lines = "".join(f"    {item}\n" for item in [*self.vars.values(), *self.ops])
        return f"{{ // block {self.idx}\n{lines}}}"


class Program:
    """Operators on variables, which an Executor runs."""

    _live: ClassVar[weakref.WeakValueDictionary[int, Program]] = weakref.WeakValueDictionary()

    def __init__(self) -> None:
        self._adopt(_core.new_program())

    def _adopt(self, handle: _core.ProgramHandle) -> None:
        self._handle = handle
        self._parameters: dict[str, Tensor] = {}
        self._before_run: list[Callable[[], object]] = []
        self._rates: list[Callable[[], float]] = []  # One for each optimizer that trains it.
        self._sources: list[Callable[[], Mapping[str, Any]]] = []  # They add to each run's feed.
        self._functions: list[Callable[..., Any]] = []  # See `_kept`.
        self._lookups: list[Any] = []  # Those of `sparse_embedding`.
        self._omits_tables = False  # Whether its tables are saved apart, as fleet does it.
        self._fleet_opt: dict[str, Any] = {}  # What `train_from_dataset` dumps, and where.
        self._read_from_json = False  # Its operators then have forms that only umiak knows.
        self._pruned: frozenset[str] = frozenset()  # The variables that `_prune` left unused.
        self.random_seed = 0  # If it is not 0, fluid's initializers and dropout use it.
        Program._live[_core.program_id(handle)] = self

    @staticmethod
    def _around(handle: _core.ProgramHandle) -> Program:
        program = Program.__new__(Program)
        program._adopt(handle)
        return program

    @staticmethod
    def _of(variable: Tensor) -> Program:
        """Returns the program that a variable belongs to."""
        program = Program._live.get(_core.program_id(_core.program_of(variable)))
        if program is None:
            raise ValueError(f"the program of variable {variable.name!r} no longer exists")
        return program

    def _kept(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Returns what an operator may hold in place of a function that leads back to the program.
        The collector cannot see a cycle that passes through an operator."""
        self._functions.append(function)
        proxy: Callable[..., Any] = weakref.proxy(function)
        return proxy

    def _optimized_guard(self, param_and_grads: object) -> AbstractContextManager[None]:
        """Is what a subclass of an optimizer puts around its ops."""
        return self._optimizing()

    @contextmanager
    def _optimizing(self) -> Iterator[None]:
        before = _core.set_optimizing(self._handle, True)
        try:
            yield
        finally:
            _core.set_optimizing(self._handle, before)

    def clone(self, for_test: bool = False) -> Program:
        """Returns a copy that shares the parameters. One for testing does not train them."""
        twin = Program._around(_core.clone_program(self._handle, for_test))
        twin._parameters.update(self._parameters)
        twin._before_run += self._before_run
        twin._rates += self._rates
        twin._sources += self._sources
        twin._functions += self._functions
        twin._lookups += [x._replace(grows=x.grows and not for_test) for x in self._lookups]
        twin._fleet_opt.update(self._fleet_opt or {})
        twin._read_from_json = self._read_from_json
        twin._pruned, twin.random_seed = self._pruned, self.random_seed
        return twin

    def _prune(self, targets: Any) -> Program:
        """Returns a copy with only what these variables, or the variables of these names, need."""
        twin = self.clone()
        names = [x if isinstance(x, str) else x.name for x in as_list(targets)]
        needed = _core.prune_program(twin._handle, names)
        twin._pruned |= twin.global_block().vars.keys() - set(needed)
        twin._parameters = {k: v for k, v in twin._parameters.items() if k not in twin._pruned}
        twin._lookups = [x for x in twin._lookups if x.rows not in twin._pruned]
        return twin

    @property
    def num_blocks(self) -> int:
        """The number of blocks."""
        return len(_core.block_parents(self._handle))

    @property
    def blocks(self) -> list[Block]:
        """The main block, and those of branches and loops."""
        return [Block(self, index) for index in range(self.num_blocks)]

    def block(self, index: int) -> Block:
        """Returns one of the blocks."""
        return self.blocks[index]

    def global_block(self) -> Block:
        """Returns the main block."""
        return Block(self, 0)

    def current_block(self) -> Block:
        """Returns the block that is being built."""
        return Block(self, _core.current_block(self._handle))

    def list_vars(self) -> list[Tensor]:
        """Returns the variables of all blocks."""
        return [variable for block in self.blocks for variable in block.vars.values()]

    def all_parameters(self) -> list[Tensor]:
        """Returns the parameters that it declares or uses, wherever they were made."""
        for variable in self.global_block().vars.values():
            if variable.persistable and variable.name not in self._parameters:
                for other in list(Program._live.values()):
                    parameter = other._parameters.get(variable.name)
                    if parameter is not None and _core.same_variable(parameter, variable):
                        self._parameters[variable.name] = parameter
        return list(self._parameters.values())

    def state_dict(self, mode: str = "all", scope: Any = None) -> dict[str, Any]:
        """Returns a scope's values of its parameters ("param"), other state ("opt"), or "all"."""
        if mode not in ("all", "param", "opt"):
            raise ValueError(f"state_dict: mode must be all, param or opt, got {mode!r}")
        if any(is_kept for *_, is_kept, _ in _core.eager_state_of(self._handle)):
            raise ValueError("state_dict: no scope has eager layers' weights; use static.save")
        scope = _or_global(scope)
        parameters = {parameter.name for parameter in self.all_parameters()}
        state = {}
        for name in (x.name for x in self.list_vars() if x.persistable):
            if mode in ("all", "param" if name in parameters else "opt"):
                if (found := scope.find_var(name)) is None:
                    raise ValueError(f"state_dict: {name} has no value; run the startup program")
                state[name] = found.get_tensor()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any], scope: Any = None) -> None:
        """Gives its variables in a scope the values of a `state_dict`: all or none."""
        block, scope = self.global_block(), _or_global(scope)
        values = {}
        for name, given in state_dict.items():
            value = values[name] = _core.LoDTensor()
            value.set(given.__array__(), _core.as_place(_core.ops.get_device()))
            require_fit("set_state_dict", block.var(name), value._dtype(), value.shape())
        for name, value in values.items():
            _core.set_cell(scope, name, value, _core.ops.get_device())

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        """Returns its variables and operators as text, which is the same for any arguments."""
        return repr(self)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.blocks))


def _or_global(scope: Any) -> Any:
    from umiak._graph.scope import global_scope  # That module needs this one.

    return global_scope() if scope is None else scope


def declared_shape(shape: Sequence[int | None]) -> list[int]:
    """Returns the shape with -1 for each None."""
    return [-1 if size is None else size for size in shape]


def require_fit(caller: str, variable: Tensor, dtype: Any, shape: Sequence[int]) -> None:
    """Raises unless a value of that dtype and shape is what the variable was declared with."""
    sizes = zip(variable.shape, shape, strict=False)
    fits = variable.ndim == len(shape) and all(want in (-1, got) for want, got in sizes)
    if not fits or variable.dtype != dtype:
        raise AssertionError(
            f"{caller}: {variable.name} needs {variable.dtype} {list(variable.shape)}, "
            f"got {dtype} {list(shape)}"
        )
