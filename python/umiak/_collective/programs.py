"""Data parallel training of a program."""

from collections.abc import Sequence
from functools import partial

from umiak import _core
from umiak._collective import gradients
from umiak._collective.channel import Channel
from umiak._collective.collectives import copy_from_first
from umiak._core import Tensor, ops
from umiak._graph.mode import default_startup_program, program_guard
from umiak._graph.program import Program
from umiak._parameters.parameter import table_of


def share_first_values(channel: Channel, program: Program, startup: Program | None) -> None:
    """Has the startup program end by giving all ranks the first one's parameters."""
    startup = startup or default_startup_program()
    found = (_core.find_variable(startup._handle, param.name) for param in program.all_parameters())
    with program_guard(startup):
        variables = [variable for variable in found if variable is not None]
        _core.record_callback("c_broadcast", partial(copy_from_first, channel), variables, 0)


def averaged(
    channel: Channel, pairs: Sequence[tuple[Tensor, Tensor]]
) -> list[tuple[Tensor, Tensor]]:
    """Returns each parameter with a variable for the mean of its gradient over the ranks."""
    params, count = [param for param, _ in pairs], len(pairs)
    if tables := [param.name for param in params if table_of(param)]:
        raise NotImplementedError(
            f"minimize: cannot average the gradient of {tables[0]}, whose rows belong to other ids "
            "on each rank; use fleet's parameter-server mode, or eager mode"
        )

    def average(values: list[Tensor]) -> list[Tensor]:
        channel.agree(
            f"Executor.run averaging the gradients of {[p.shape for p in values[count:]]}"
        )
        means = gradients.average(channel, values[count:], values[:count])
        return [
            ops.zeros_like(p) if g is None else g
            for p, g in zip(values[count:], means, strict=True)
        ]

    inputs = [*(grad for _, grad in pairs), *params]
    return list(
        zip(params, _core.record_callback("c_allreduce_avg", average, inputs, count), strict=True)
    )
