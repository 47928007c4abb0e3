import pytest

import umiak
from umiak import static
from umiak.pir_utils import IrGuard


@pytest.fixture(autouse=True)
def fresh_programs():
    programs = static.program_guard(static.Program(), static.Program())
    with IrGuard(), programs, static.scope_guard(static.Scope()), umiak.utils.unique_name.guard():
        yield


@pytest.fixture
def run():
    """Runs the default main program: `run(fetches, name=value, ...)`."""
    return lambda fetches=(), **feed: static.Executor().run(feed=feed, fetch_list=fetches)


@pytest.fixture
def start():
    """Runs the default startup program."""
    return lambda: static.Executor().run(static.default_startup_program())
