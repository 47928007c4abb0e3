import itertools
import threading

import pytest

import umiak


@pytest.mark.parametrize("size", [0, 1, 5])
def test_a_buffered_readers_exception_arrives_in_its_turn(size):
    def read():
        yield from (None, 1)
        raise KeyError("bad record")

    samples = umiak.reader.buffered(read, size)()
    assert [next(samples), next(samples)] == [None, 1]
    with pytest.raises(KeyError, match="bad record"):
        next(samples)


def test_an_abandoned_reader_ends_its_thread():
    before = set(threading.enumerate())
    samples = umiak.reader.buffered(itertools.count, 1)()
    assert next(samples) == 0
    (thread,) = set(threading.enumerate()) - before
    samples.close()
    thread.join(60)
    assert not thread.is_alive()


def test_a_batch_needs_a_sample():
    with pytest.raises(ValueError, match="batch_size must be an integer of at least 1"):
        umiak.batch(list, 0)
