import pytest

import umiak
from umiak import fluid
from umiak._graph.mode import requesting


@pytest.fixture
def place():
    return umiak._core.as_place(umiak.get_device())


@pytest.fixture
def executor(place):
    """An executor, with fresh programs, scope and names, in a process that has chosen no mode."""
    programs = fluid.program_guard(fluid.Program(), fluid.Program())
    with (
        programs,
        fluid.scope_guard(fluid.Scope()),
        fluid.unique_name.guard(),
        requesting(eager=None),
    ):
        yield fluid.Executor(place)


@pytest.fixture
def start(executor):
    return lambda: executor.run(fluid.default_startup_program())
