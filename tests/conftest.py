import pytest

import umiak


@pytest.fixture
def thread_counts():
    """An iterator that sets the number of threads to each count that it yields."""

    def each():
        for count in (1, 2, 3, 7):
            umiak.set_num_threads(count)
            yield count

    before = umiak.get_num_threads()
    yield each()
    umiak.set_num_threads(before)
