"""Paddle's wrapper that asks for a program to be optimised. The executor plans every program."""

import enum

from umiak._graph.program import Program


class BuildStrategy:
    """Takes Paddle's switches for fusing ops and reusing memory, none of which changes a result."""

    class ReduceStrategy(enum.Enum):
        """How Paddle's devices share the summing of gradients."""

        AllReduce = 0
        Reduce = 1


class CompiledProgram:
    """A program that an Executor runs as it would the program itself."""

    def __init__(
        self, program_or_graph: Program, build_strategy: BuildStrategy | None = None
    ) -> None:
        if not isinstance(program_or_graph, Program):
            kind = type(program_or_graph).__name__
            raise TypeError(f"CompiledProgram: needs a Program, got {kind}")
        self._program = program_or_graph
