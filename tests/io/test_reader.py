import itertools
import threading

import pytest

import umiak
from tests.processes import output, python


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


def numbers():
    return iter([1, 2, 3])


def test_chain_reads_one_reader_after_another():
    read = umiak.reader.chain(numbers, lambda: [(4, 5), [6]])
    assert list(read()) == list(read()) == [1, 2, 3, (4, 5), [6]]


def test_map_readers_ends_with_the_shortest():
    read = umiak.reader.map_readers(pow, numbers, lambda: [5, 4])
    assert list(read()) == list(read()) == [1, 16]


def test_compose_splices_tuples_only():
    read = umiak.reader.compose(numbers, lambda: [(4, 5), [6], None])
    assert list(read()) == [(1, 4, 5), (2, [6]), (3, None)]


def test_compose_refuses_readers_of_different_lengths_unless_told_not_to():
    with pytest.raises(umiak.reader.ComposeNotAligned, match="reader 1 ends after 2 samples"):
        list(umiak.reader.compose(numbers, lambda: "ab")())
    read = umiak.reader.compose(numbers, lambda: "ab", check_alignment=False)
    assert list(read()) == [(1, "a"), (2, "b")]


def test_cache_reads_once_and_at_once():
    source = numbers()
    read = umiak.reader.cache(lambda: source)
    assert list(source) == []
    assert list(read()) == list(read()) == [1, 2, 3]


@pytest.mark.parametrize("size", [0, 1, 7])
@pytest.mark.parametrize("order", [False, True])
def test_xmap_maps_every_sample_once_in_each_pass(size, order):
    read = umiak.reader.xmap_readers(lambda x: x * x, lambda: range(200), 3, size, order)
    for _ in range(2):
        assert (list if order else sorted)(read()) == [x * x for x in range(200)]


def test_xmap_with_order_waits_for_a_slow_sample():
    last_is_mapped = threading.Event()

    def mapper(sample):
        if sample == 1:
            assert last_is_mapped.wait(60)
        if sample == 3:
            last_is_mapped.set()
        return sample

    assert list(umiak.reader.xmap_readers(mapper, numbers, 2, 4, order=True)()) == [1, 2, 3]


def test_xmap_without_order_overtakes_a_slow_sample():
    released = threading.Event()
    samples = umiak.reader.xmap_readers(
        lambda x: x if x > 1 else released.wait(60) and x, numbers, 2, 4
    )()
    assert {next(samples), next(samples)} == {2, 3}
    released.set()
    assert list(samples) == [1]


@pytest.mark.parametrize("order", [False, True])
def test_xmap_raises_the_readers_exception_after_its_samples(order):
    def read():
        yield from (1, 2)
        raise KeyError("bad record")

    samples = umiak.reader.xmap_readers(str, read, 2, 1, order)()
    assert {next(samples), next(samples)} == {"1", "2"}
    with pytest.raises(KeyError, match="bad record"):
        next(samples)


@pytest.mark.parametrize("order", [False, True])
@pytest.mark.parametrize("fails", [False, True])
def test_xmap_stays_near_its_consumer_and_ends_its_threads(order, fails):
    before, source = set(threading.enumerate()), itertools.count()
    failing = threading.Event()

    def mapper(sample):
        return 1 / (not failing.is_set())

    samples = umiak.reader.xmap_readers(mapper, lambda: source, 2, 3, order)()
    assert next(samples) == 1
    if fails:
        failing.set()
        with pytest.raises(ZeroDivisionError):
            list(samples)
    else:
        samples.close()
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
    assert set(threading.enumerate()) <= before
    assert next(source) < 20


def test_an_exit_in_the_middle_of_xmap_finishes_the_calls_under_way_and_no_others():
    source = """
import atexit, itertools, time, umiak
under_way = set()
atexit.register(print, under_way)

def mapper(sample):
    under_way.add(sample)
    time.sleep(0.05)
    under_way.remove(sample)

samples = umiak.reader.xmap_readers(mapper, itertools.count, 2, 10_000)()
next(samples)
"""
    assert output(python("-c", source)) == "set()\n"


def test_xmap_needs_a_thread():
    with pytest.raises(ValueError, match="process_num must be an integer of at least 1"):
        umiak.reader.xmap_readers(str, numbers, 0, 1)
