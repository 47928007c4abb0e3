"""Recurrences whose step is a block of the program."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from umiak import _core
from umiak._core import Tensor
from umiak._graph.mode import default_main_program, requesting
from umiak.fluid._variable import new_variable
from umiak.fluid.layers._arithmetic import less_than
from umiak.fluid.layers._emit import Name, apply
from umiak.fluid.layers.tensor import assign, fill_constant_batch_size_like, increment, zeros

__all__ = [
    "DynamicRNN",
    "StaticRNN",
]


@contextmanager
def _inside(block: int) -> Iterator[int]:
    handle = default_main_program()._handle
    before = _core.open_block(handle, block)
    try:
        with requesting(eager=False):
            yield block
    finally:
        _core.open_block(handle, before)


def inner_block() -> AbstractContextManager[int]:
    """What follows goes into a new block."""
    return _inside(_core.add_block(default_main_program()._handle))


def outside() -> AbstractContextManager[int]:
    """What follows goes into the block around the open one, and so runs before that."""
    return _inside(default_main_program().current_block().parent_idx)


class _Recurrence:
    def __init__(self, name: Name = None) -> None:
        self._is_open = False
        self._updates: dict[str, Tensor | None] = {}
        self._outputs: list[Tensor] = []

    def _require_open(self, method: str) -> None:
        if not self._is_open:
            raise ValueError(
                f"{type(self).__name__}.{method}: must be called inside the step's block"
            )

    @contextmanager
    def _stepping(self) -> Iterator[None]:
        self._is_open = True
        try:
            yield
        finally:
            self._is_open = False

    def _update(self, memory: Tensor, value: Tensor) -> None:
        self._require_open("update_memory")
        if memory.name not in self._updates:
            raise ValueError(
                f"{type(self).__name__}.update_memory: {memory.name!r} is not its memory"
            )
        self._updates[memory.name] = value

    def __call__(self) -> Any:
        """Returns the outputs of all steps: one, or a list of several."""
        if self._is_open or not self._outputs:
            raise ValueError(
                f"{type(self).__name__}: has outputs only after a block that gave some"
            )
        return self._outputs[0] if len(self._outputs) == 1 else list(self._outputs)


class StaticRNN(_Recurrence):
    """Runs a block for each position along the first axis of its inputs."""

    def __init__(self, name: Name = None) -> None:
        super().__init__(name)
        self._sequences: dict[Tensor, Tensor] = {}  # by their slices
        self._first: dict[Tensor, Tensor] = {}  # by the memories
        self._results: list[Tensor] = []
        self._reverse = False

    @contextmanager
    def step(self) -> Iterator[None]:
        """The block of one step."""
        with self._stepping(), inner_block() as body:
            yield
        if not self._sequences:
            raise ValueError("StaticRNN: needs a step_input")
        steps = next(iter(self._sequences.values())).shape[0]
        self._outputs = [
            new_variable("static_rnn", [steps, *x.shape], x.dtype) for x in self._results
        ]
        following = [
            memory if (new := self._updates[memory.name]) is None else new for memory in self._first
        ]
        _core.append_scan(
            default_main_program()._handle,
            body,
            list(self._sequences.values()),
            list(self._sequences),
            list(self._first.values()),
            list(self._first),
            following + self._results,
            self._outputs,
            self._reverse,
        )

    def step_input(self, x: Tensor) -> Tensor:
        """Returns the step's slice of `x`."""
        self._require_open("step_input")
        part = new_variable("static_rnn_input", x.shape[1:], x.dtype)
        self._sequences[part] = x
        return part

    def memory(
        self,
        init: Tensor | None = None,
        shape: Sequence[int] | None = None,
        batch_ref: Tensor | None = None,
        init_value: float = 0.0,
        init_batch_dim_idx: int = 0,
        ref_batch_dim_idx: int = 1,
    ) -> Tensor:
        """Returns a state that starts as `init`, or as `init_value` for a step input's batch."""
        self._require_open("memory")
        if init is None:
            if shape is None or batch_ref is None:
                raise ValueError("StaticRNN.memory: needs init, or shape and batch_ref")
            with outside():
                model = self._sequences.get(batch_ref, batch_ref)
                init = fill_constant_batch_size_like(
                    model, shape, model.dtype, init_value, ref_batch_dim_idx, init_batch_dim_idx
                )
        memory = new_variable("static_rnn_memory", init.shape, init.dtype)
        self._first[memory], self._updates[memory.name] = init, None
        return memory

    def update_memory(self, mem: Tensor, var: Tensor) -> None:
        """Makes `var` the next step's value of a state."""
        self._update(mem, var)

    def step_output(self, o: Tensor) -> None:
        """Collects a tensor from every step."""
        self._require_open("step_output")
        self._results.append(o)

    def output(self, *outputs: Tensor) -> None:
        """Collects tensors from every step."""
        for out in outputs:
            self.step_output(out)


class DynamicRNN(_Recurrence):
    """Runs a block for each step of a ragged batch, on the sequences that have not ended.

    Inside, they are in order of falling length.
    """

    def __init__(self, name: Name = None) -> None:
        super().__init__(name)
        self._table: Tensor | None = None
        self._states: dict[str, Tensor] = {}  # outside the loop, by the memories' names
        self._arrays: list[Tensor] = []

    @contextmanager
    def block(self) -> Iterator[None]:
        """The block of one step."""
        with requesting(eager=False):
            self._step = zeros([1], "int64")
        with self._stepping(), inner_block() as body:
            yield
            self._ranks("block")
            updates = {
                name: assign(value) for name, value in self._updates.items() if value is not None
            }
            for name, value in updates.items():
                assign(value, self._states[name])
            less_than(increment(self._step), self._longest, cond=self._going)
        _core.append_while(default_main_program()._handle, self._going, body)
        self._outputs = [
            apply("array_to_lod_tensor", X=x, RankTable=self._table) for x in self._arrays
        ]

    def _ranks(self, method: str) -> Tensor:
        self._require_open(method)
        if self._table is None:
            raise ValueError(f"DynamicRNN.{method}: needs a step_input first")
        return self._table

    def _alive(self, x: Tensor) -> Tensor:
        return apply("shrink_rnn_memory", X=x, I=self._step, RankTable=self._table)

    def step_input(self, x: Tensor, level: int = 0) -> Tensor:
        """Returns the step's entry of each sequence. All inputs must have the same sequences."""
        self._require_open("step_input")
        with outside():
            if self._table is None:
                self._table = apply("lod_rank_table", X=x, level=level)
                self._longest = apply("max_sequence_len", RankTable=self._table)
                self._going = less_than(self._step, self._longest)
            self._steps = new_variable("dynamic_rnn_input", None, x.dtype, kind="list")
            apply("lod_tensor_to_array", X=x, RankTable=self._table, Out=self._steps)
        return apply("read_from_array", X=self._steps, I=self._step)

    def static_input(self, x: Tensor) -> Tensor:
        """Returns the whole entry of `x` for each sequence."""
        table = self._ranks("static_input")
        with outside():
            ranked = apply("reorder_lod_tensor_by_rank", X=x, RankTable=table)
        return self._alive(ranked)

    def memory(
        self,
        init: Tensor | None = None,
        shape: Sequence[int] | None = None,
        value: float = 0.0,
        need_reorder: bool = False,
        dtype: Any = "float32",
    ) -> Tensor:
        """Returns a state that starts as `value`, or as `init`: with `need_reorder` that is in the
        batch's order, and otherwise already in order of falling length."""
        table = self._ranks("memory")
        with outside():
            if init is None:
                if shape is None:
                    raise ValueError("DynamicRNN.memory: needs init or shape")
                model = apply("read_from_array", X=self._steps, I=self._step)
                init = fill_constant_batch_size_like(model, [-1, *shape], dtype, value)
            elif need_reorder:
                init = apply("reorder_lod_tensor_by_rank", X=init, RankTable=table)
            state = assign(init)
        memory = self._alive(state)
        self._states[memory.name], self._updates[memory.name] = state, None
        return memory

    def update_memory(self, ex_mem: Tensor, new_mem: Tensor) -> None:
        """Makes `new_mem` the next step's value of a state."""
        self._update(ex_mem, new_mem)

    def output(self, *outputs: Tensor) -> None:
        """Collects tensors from every step, as ragged batches in the inputs' order."""
        self._ranks("output")
        for out in outputs:
            with outside():
                self._arrays.append(
                    new_variable("dynamic_rnn_output", None, out.dtype, kind="list")
                )
            apply("write_to_array", X=out, I=self._step, Out=self._arrays[-1])
