"""Feeders, readers and loaders."""

import numpy as np
import pytest

from umiak import fluid
from umiak.fluid import layers

X = np.arange(6, dtype="float32").reshape(3, 2)


def test_the_feeder_nests_sequences(executor, place):
    words, label = layers.data("words", [1], dtype="int64", lod_level=2), layers.data("y", [1])
    feed = fluid.DataFeeder([words, label], place).feed([([[1, 2], [3]], 0.5), ([[], [4]], 1)])
    assert feed["words"].recursive_sequence_lengths() == [[2, 2], [2, 1, 0, 1]]
    assert np.array(feed["words"]).tolist() == [[1], [2], [3], [4]]
    assert np.array(feed["y"]).tolist() == [[0.5], [1]]


def test_the_feeder_names_the_field_that_does_not_fit(executor, place):
    with pytest.raises(ValueError, match="do not fit 'x'"):
        fluid.DataFeeder([layers.data("x", [2])], place).feed([([1, 2],), ([3],)])


def test_a_sequence_layer_needs_a_lod(executor):
    out = layers.sequence_pool(fluid.data("x", [None, 2], lod_level=1), "sum")
    with pytest.raises(ValueError, match="sequence_pool.*LoD"):
        executor.run(feed={"x": X}, fetch_list=[out])


def test_an_iterable_loader_gives_feeds(executor, place):
    x = fluid.data("x", [None, 2])
    total = layers.reduce_sum(x)
    loader = fluid.io.DataLoader.from_generator([x], 2)
    loader.set_sample_generator(lambda: ((row,) for row in X), 2, drop_last=False, places=place)
    program = fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel()
    for _ in range(2):
        assert [executor.run(program, feed, [total])[0][0] for feed in loader()] == [6, 9]


def test_a_started_reader_feeds_until_its_end(executor):
    reader = layers.py_reader(2, [[-1, 2]], ["float32"])
    total = layers.reduce_sum(layers.read_file(reader))
    reader.decorate_tensor_provider(lambda: ([X[:n]] for n in (1, 3)))
    for _ in range(2):
        reader.start()
        assert [executor.run(fetch_list=[total])[0][0] for _ in range(2)] == [1, 15]
        with pytest.raises(fluid.core.EOFException):
            executor.run(fetch_list=[total])
        reader.reset()


def test_a_readers_error_reaches_the_program(executor):
    loader = fluid.io.DataLoader.from_generator([fluid.data("x", [None, 2])], 2)
    loader.set_batch_generator(lambda: ([X[n]] for n in (0, 9)))
    with pytest.raises(IndexError):
        list(loader)
