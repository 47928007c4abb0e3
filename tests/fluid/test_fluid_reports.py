"""Printing, profiling and metrics."""

import numpy as np

from umiak import fluid
from umiak.fluid import layers

X = np.arange(6, dtype="float32").reshape(3, 2)


def test_print_shows_values_and_gradients(executor, capsys):
    x = layers.data("x", [2], stop_gradient=False)
    fluid.gradients(layers.reduce_sum(layers.Print(x, 1, "seen", 3) * 2), x)
    for _ in range(2):
        executor.run(feed={"x": X})
    forward, backward = capsys.readouterr().out.splitlines()
    assert forward.startswith("seen x shape [3, 2]") and forward.endswith("[0. 1. 2.]")
    assert backward.startswith("seen x@GRAD") and backward.endswith("[2. 2. 2.]")


def test_the_profiler_counts_operators(executor, tmp_path):
    layers.tanh(fluid.data("x", [None, 2]))
    with fluid.profiler.profiler("CPU", "calls", tmp_path / "table"):
        for _ in range(3):
            executor.run(feed={"x": X})
    assert ["tanh", "3"] in [
        line.split()[:2] for line in (tmp_path / "table").read_text().splitlines()
    ]


def test_metrics_add_up_batches():
    accuracy, chunks = fluid.metrics.Accuracy(), fluid.metrics.ChunkEvaluator()
    for share, weight in ((1.0, 1), (0.0, 3)):
        accuracy.update(share, weight)
        chunks.update(4, 2, weight // 3 + 1)
    assert accuracy.eval() == 0.25
    assert chunks.eval() == (3 / 8, 3 / 4, 0.5)
    chunks.reset()
    assert chunks.eval() == (0, 0, 0)


def test_the_evaluator_adds_up_edit_distances(executor, start, place):
    words = [fluid.data(name, [None, 1], "int64", 1) for name in "ab"]
    evaluator = fluid.evaluator.EditDistance(*words)
    start()
    sequences = {"a": [[1, 2], [3, 4]], "b": [[1, 2], [3, 5]]}
    feed = {name: fluid.create_lod_tensor(ids, [[2, 2]], place) for name, ids in sequences.items()}
    for _ in range(2):
        executor.run(feed=feed)
    assert [part.tolist() for part in evaluator.eval(executor)] == [[0.25], [0.5]]
