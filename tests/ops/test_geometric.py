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
