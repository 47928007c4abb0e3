import pytest

from tests.programs import fresh_programs, started
from umiak import static


@pytest.fixture(autouse=True)
def in_fresh_programs():
    with fresh_programs():
        yield


@pytest.fixture
def run():
    """Runs the default main program: `run(fetches, name=value, ...)`."""
    return lambda fetches=(), **feed: static.Executor().run(feed=feed, fetch_list=fetches)


@pytest.fixture
def start():
    """Runs the default startup program."""
    return started
