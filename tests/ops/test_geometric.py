import collections
import itertools

import numpy as np
import pytest

import umiak
from umiak import geometric, to_tensor

ROW, STARTS = to_tensor([10, 11, 12, 13, 20, 30, 31, 32]), to_tensor([0, 4, 5, 5, 8])


def test_every_ordered_draw_of_neighbours_is_as_likely():
    umiak.seed(0)
    drawn, counts = geometric.sample_neighbors(ROW, STARTS, umiak.zeros([12000], "int64"), 2)
    assert set(counts.tolist()) == {2}
    seen = collections.Counter(map(tuple, drawn.reshape([-1, 2]).tolist()))
    assert set(seen) == set(itertools.permutations(range(10, 14), 2))
    assert all(850 < count < 1150 for count in seen.values())


def test_drawn_neighbours_come_with_their_own_edge_ids():
    drawn, counts, ids = geometric.sample_neighbors(
        ROW, STARTS, to_tensor([3, 2, 1, 0]), 2, ROW * 2, return_eids=True
    )
    assert counts.tolist() == [2, 0, 1, 2]
    assert (drawn // 10).tolist() == [3, 3, 2, 1, 1]
    assert ids.tolist() == (drawn * 2).tolist()


def test_a_mean_of_narrow_numbers_does_not_overflow_on_the_way():
    for dtype, value in (("int8", 100), ("float16", 60000)):
        data, ids = umiak.full([5000], value, dtype), umiak.zeros([5000], "int64")
        assert geometric.segment_mean(data, ids).item() == pytest.approx(value, rel=1e-3)


def test_a_nan_reaches_the_maximum():
    out = geometric.segment_max(to_tensor([1, np.nan, 2, -np.inf]), to_tensor([0, 0, 0, 1]))
    np.testing.assert_array_equal(out.numpy(), [np.nan, -np.inf])


X, PAIR = umiak.ones([3, 2]), to_tensor([0, 1])


@pytest.mark.parametrize(
    ("error", "words", "function", "arguments"),
    [
        (IndexError, "index -1", "send_u_recv", (X, to_tensor([0, -1]), PAIR)),
        (IndexError, "index 3", "send_u_recv", (X, PAIR, to_tensor([0, 3]))),
        (IndexError, "index 1", "send_u_recv", (X, PAIR, PAIR, "max", 1)),
        (ValueError, "each of 1 ids", "send_u_recv", (X, PAIR, PAIR[:1])),
        (ValueError, "reduce_op", "send_u_recv", (X, PAIR, PAIR, "prod")),
        (ValueError, "each of 2 edges", "send_ue_recv", (X, X[:1], PAIR, PAIR)),
        (ValueError, "message_op", "send_uv", (X, X, PAIR, PAIR, "pow")),
        (IndexError, "index -2", "segment_sum", (X, to_tensor([-2, -2, -2]))),
        (IndexError, "node 4", "sample_neighbors", (ROW, STARTS, to_tensor([4]))),
        (ValueError, "colptr", "sample_neighbors", (ROW[:3], STARTS, PAIR)),
        (ValueError, "needs eids", "sample_neighbors", (ROW, STARTS, PAIR, 1, None, True)),
        (ValueError, "twice", "reindex_graph", (PAIR * 0, PAIR, PAIR * 2)),
        (ValueError, "add up to 1", "reindex_graph", (PAIR, PAIR, PAIR)),
    ],
)
def test_a_bad_graph_is_refused(error, words, function, arguments):
    with pytest.raises(error, match=f"{function}: .*{words}"):
        getattr(geometric, function)(*arguments)


@pytest.mark.parametrize("width", [1, 5, 70])
@pytest.mark.parametrize("pool", ["sum", "mean"])
def test_many_weighted_messages_equal_a_gather_and_a_scatter(width, pool, thread_counts):
    rng = np.random.default_rng(0)
    sources, targets = to_tensor(rng.integers(0, 300, (2, 40000)))
    arrays = rng.integers(-3, 4, (300, width)), rng.integers(-3, 4, (40000, 1))

    def outcome(send):
        x, weights = (to_tensor(array, "float64", stop_gradient=False) for array in arrays)
        out = send(x, weights)
        return out, *umiak.grad(out.square().sum(), [x, weights])

    def in_parts(x, weights):
        total = umiak.zeros_like(x).index_add(targets, 0, x[sources] * weights)
        return total / targets.bincount()[:, None].astype(x.dtype) if pool == "mean" else total

    expected = outcome(in_parts)
    for _ in thread_counts:
        found = outcome(lambda x, w: geometric.send_ue_recv(x, w, sources, targets, "mul", pool))
        for own, other in zip(found, expected, strict=True):
            np.testing.assert_allclose(own.numpy(), other.numpy(), atol=1e-9)


@pytest.mark.parametrize(("sources", "targets"), [([0, 3], [0, 1]), ([0, 1], [0, -1])])
def test_a_message_between_unknown_nodes_is_refused(sources, targets):
    with pytest.raises((IndexError, ValueError), match="send_u_recv: .*out of range"):
        geometric.send_u_recv(umiak.ones([3, 2]), to_tensor(sources), to_tensor(targets))


def test_neighbours_are_drawn_by_weight_and_without_repeats():
    row, starts = umiak.arange(5), umiak.to_tensor([0, 1, 5])
    weights, nodes = umiak.to_tensor([9.0, 1, 0, 3, 4]), umiak.ones([4000], "int64")
    drawn, counts = umiak.geometric.weighted_sample_neighbors(row, starts, weights, nodes, 1)
    assert counts.tolist() == [1] * 4000
    shares = np.bincount(drawn.numpy(), minlength=5) / 4000
    np.testing.assert_allclose(shares, [0, 1 / 8, 0, 3 / 8, 1 / 2], atol=0.04)
    drawn, _ = umiak.geometric.weighted_sample_neighbors(row, starts, weights, nodes[:9], 3)
    assert drawn.tolist() == [1, 3, 4] * 9
