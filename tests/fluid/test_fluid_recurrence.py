"""What the recurrent layers do that Paddle 1.8.5 cannot confirm."""

import numpy as np
import pytest

import umiak
from umiak import fluid
from umiak.fluid import layers

X = np.arange(6, dtype="float32").reshape(3, 2)


def test_lstm_lays_out_its_weights_as_cudnn_does(executor, start, place):
    reference = umiak.nn.LSTM(2, 4, 2, "bidirect", time_major=True)
    own = reference.parameters()
    flat = np.concatenate([p.numpy().ravel() for p in sorted(own, key=lambda p: -p.ndim)])
    x, state = fluid.data("x", [3, None, 2]), layers.zeros([4, 1, 4], "float32")
    initializer = fluid.initializer.NumpyArrayInitializer(flat)
    results = layers.lstm(
        x, state, state, 3, 4, 2, is_bidirec=True, default_initializer=initializer
    )
    start()
    out, (hidden, memory) = reference(umiak.to_tensor(X[:, None]))
    found = executor.run(feed={"x": X[:, None]}, fetch_list=results)
    for ours, expected in zip(found, (out, hidden, memory), strict=True):
        np.testing.assert_allclose(ours, expected.numpy(), 1e-4, 1e-6)


def test_an_argument_that_paddle_ignored_is_honoured_with_a_warning(executor, start):
    drive, state = layers.assign(np.array([[0, 0, -1]], "float32")), layers.ones([1, 1], "float32")
    with pytest.warns(UserWarning, match="which Paddle 1.8 ignored"):
        hidden, *_ = layers.gru_unit(drive, state, 3, fluid.initializer.Constant(0), None, "relu")
    start()
    assert executor.run(fetch_list=[hidden])[0].tolist() == [[0.5]]


def test_gradients_pass_back_from_an_lstms_memory(executor, start, place):
    x = layers.data("x", [4], dtype="float64", lod_level=1, stop_gradient=False)
    loss = layers.reduce_sum(layers.dynamic_lstm(x, 4, dtype="float64")[1])
    fetches = [loss, *fluid.gradients(loss, x)]
    start()
    rows, nudge = np.random.default_rng(0).standard_normal((2, 3, 4))
    (before, grad), (after, _) = (
        executor.run(feed={"x": fluid.create_lod_tensor(at, [[1, 2]], place)}, fetch_list=fetches)
        for at in (rows, rows + 1e-7 * nudge)
    )
    assert (after - before)[0] / 1e-7 == pytest.approx((grad * nudge).sum(), rel=1e-5)


def test_a_long_sequence_gives_alone_what_it_gives_in_a_batch(executor, start, place):
    x = fluid.data("x", [None, 192], lod_level=1)
    out = layers.dynamic_gru(x, 64)
    start()
    rows = np.random.default_rng(0).standard_normal((23, 192), "float32")
    alone, batched = (
        executor.run(
            feed={"x": fluid.create_lod_tensor(rows[: sum(lengths)], [lengths], place)},
            fetch_list=[out],
            return_numpy=False,
        )[0]
        for lengths in ([20], [20, 3])
    )
    np.testing.assert_allclose(np.array(alone), np.array(batched)[:20], atol=1e-6)
