"""Sums that are shared out among threads must not depend on how many there are."""

import pytest

import umiak
from umiak.nn import functional


def batch_norm(x, weight):
    statistics = umiak.zeros_like(weight), umiak.ones_like(weight)
    return functional.batch_norm(x, *statistics, weight, weight, training=True)


CALLS = {
    "sum": lambda x: x.sum(),
    "sum of columns": lambda x: x.sum(0),
    "mean of rows": lambda x: x.mean(1),
    "cumsum": lambda x: x.cumsum(0),
    "norm": lambda x: x.norm(1.3, 0),
    "norm of large numbers": lambda x: (x * 1e30).norm(2, 1) * 1e-30,
    "mean of large numbers": lambda x: (x * 5e37).mean(0) * 1e-37,
    "std far from zero": lambda x: (x + 1e4).std(0),
    "batch_norm far from zero": lambda x: batch_norm(x + x[0] * 200, x[0]),
    "dist": lambda x: umiak.dist(x, x[0], 1.5),
    "cdist": lambda x: umiak.cdist(x, x[:20]),
    "matrix by vector": lambda x: umiak.mv(x, x[0]),
    "softmax": lambda x: functional.softmax(x, 0),
    "cross_entropy": lambda x: functional.cross_entropy(x, x.argmin(1)),
    "gelu": functional.gelu,
    "dropout": lambda x: (umiak.seed(0), functional.dropout(x))[1],
    "layer_norm": lambda x: functional.layer_norm(x, 523, x[0], x[1]),
    "batch_norm of vectors": lambda x: batch_norm(x, x[0]),
    "batch_norm of sequences": lambda x: batch_norm(x[:700].reshape([7, 100, 523]), x[0, :100]),
    "topk": lambda x: x.flatten().topk(50)[0],
}


@pytest.mark.parametrize("name", CALLS)
def test_values_and_gradients_have_the_same_bits_at_any_thread_count(name, rng, thread_counts):
    array, outcomes = rng.normal(size=(701, 523)).astype("float32"), set()
    for _ in thread_counts:
        x = umiak.to_tensor(array, stop_gradient=False)
        result = CALLS[name](x)
        result.square().sum().backward()
        outcomes.add((result.numpy().tobytes(), x.grad.numpy().tobytes()))
    assert len(outcomes) == 1


def test_the_count_is_the_last_good_one_that_was_set(thread_counts):
    for count in thread_counts:
        with pytest.raises(ValueError, match="set_num_threads"):
            umiak.set_num_threads(0)
        assert umiak.get_num_threads() == count
