"""Embeddings and their SelectedRows gradients."""

import numpy as np
import pytest

import umiak
from umiak.nn.functional import embedding

T = umiak.to_tensor


def table(height=5, width=2):
    return T(np.arange(height * width, dtype="float32").reshape(height, width), stop_gradient=False)


def test_a_sparse_gradient_has_one_slot_for_each_id():
    weight = table()
    embedding(T([[4, 1], [4, 0]]), weight, padding_idx=0, sparse=True).sum().backward()
    assert weight.grad.is_selected_rows()
    # A GPU keeps the padding's slot, as zeros for a row that is there anyway.
    assert weight.grad.rows() == ([4, 1, 4, 4] if weight.place.is_gpu_place() else [4, 1, 4])
    assert weight.grad.to_dense()[:, 0].tolist() == [0, 1, 0, 0, 2]


def test_a_lazy_step_leaves_the_padding_row():
    weight = table()
    before = weight.numpy()
    embedding(T([2, 1]), weight, padding_idx=2, sparse=True).sum().backward()
    umiak.optimizer.AdamW(0.1, parameters=[weight], weight_decay=0.5, lazy_mode=True).step()
    assert (weight.numpy() != before).any(1).tolist() == [False, True, False, False, False]


@pytest.mark.parametrize(
    "write",
    [
        lambda seed: seed.fill_(9),
        lambda seed: seed[0].scale_(9),
        lambda seed: seed.__setitem__((0, 0), 9.0),
        lambda seed: seed.set_value(seed * 9),
        lambda seed: umiak.from_dlpack(seed).fill_(9),
        lambda seed: umiak._core.sgd(seed, seed, 9),
    ],
)
def test_sparse_gradients_outlive_changes_to_ids_and_seed(write):
    weights, ids, seed = [table(), table()], T([1, 2]), umiak.ones([2, 2])
    for weight in weights:
        embedding(ids, weight, sparse=True).backward(seed)
    grads = [weights[0].grad, weights[0].grad.detach(), weights[1].grad]
    ids[:] = 0
    write(seed)
    assert seed[0, 0] != 1
    assert [grad.to_dense()[:, 0].tolist() for grad in grads] == [[0, 1, 1, 0, 0]] * 3


@pytest.mark.cpu_only
@pytest.mark.parametrize("sparse", [True, False])
def test_ids_that_another_library_moved_out_of_range_get_no_gradient(sparse):
    ids = np.array([1, 2])
    rows = embedding(umiak.from_dlpack(ids), table(), sparse=sparse)
    ids[1] = 5
    with pytest.raises(ValueError, match="index 5 at position 1 is out of range"):
        rows.sum().backward()


@pytest.mark.parametrize("sparse_first", [True, False])
@pytest.mark.parametrize("one_pass", [True, False])
def test_sparse_and_dense_gradients_add_up(sparse_first, one_pass):
    weight = table()
    losses = [embedding(T([3, 3]), weight, sparse=True).sum(), weight.sum()][
        :: 2 * sparse_first - 1
    ]
    for loss in [losses[0] + losses[1]] if one_pass else losses:
        loss.backward()
    assert weight.grad[:, 0].tolist() == [1, 1, 1, 3, 1]


def test_a_sparse_gradient_passes_through_a_computed_table():
    weight = table()
    embedding(T([3, 3]), weight * 2, sparse=True).sum().backward()
    assert weight.grad[:, 0].tolist() == [0, 0, 0, 4, 0]


def test_gradients_can_be_scaled_by_frequency():
    weight = table()
    embedding(T([3, 3, 1]), weight, scale_grad_by_freq=True).sum().backward()
    assert weight.grad[:, 0].tolist() == [0, 1, 0, 1, 0]


def test_max_norm_shrinks_only_the_long_rows_that_are_read():
    weight = T([[3.0, 4.0], [0.3, 0.4], [6.0, 8.0]], stop_gradient=False)
    out = embedding(T([0, 1, 0]), weight, max_norm=1)
    np.testing.assert_allclose(out.numpy(), [[0.6, 0.8], [0.3, 0.4], [0.6, 0.8]], rtol=1e-6)
    assert weight[2].tolist() == [6, 8]


def test_dense_ops_refuse_selected_rows():
    weight = table()
    embedding(T([1]), weight, sparse=True).sum().backward()
    with pytest.raises(TypeError, match="to_dense"):
        weight.grad + weight


@pytest.mark.parametrize("width", [1, 9, 64])
@pytest.mark.parametrize("name", ["SGD", "Adagrad", "Momentum", "Adam"])
def test_a_large_sparse_step_equals_the_dense_one_at_any_thread_count(name, width, thread_counts):
    rng = np.random.default_rng(0)
    ids = T(np.minimum(rng.zipf(1.1, 30_000), 9000) - 1)
    upstream = T(rng.random((30_000, width), "float32"))

    def stepped(sparse):
        layer = umiak.nn.Embedding(9000, width, sparse=sparse)
        layer.weight.set_value(umiak.ones([9000, width]))
        layer(ids).backward(upstream)
        getattr(umiak.optimizer, name)(0.001, parameters=layer.parameters()).step()
        return layer.weight.numpy()

    first, *others = (stepped(True) for _ in thread_counts)
    assert all(np.array_equal(first, other) for other in others)
    np.testing.assert_allclose(first, stepped(False), rtol=1e-4, atol=1e-5)


def test_a_sparse_gradient_that_is_read_after_every_pass_is_seldom_moved():
    table = umiak.nn.Embedding(50, 2, sparse=True)
    seen = []
    for step in range(200):
        (table(umiak.to_tensor([step % 50, 7])) * step).sum().backward()
        seen.append(table.weight.grad)
    expected = np.zeros((50, 2))
    for step, grad in enumerate(seen):
        np.add.at(expected, [step % 50, 7], step)
        total = np.zeros((50, 2))
        np.add.at(total, grad.rows(), grad.numpy())
        assert (total == expected).all()
    assert len({grad.data_ptr() for grad in seen}) < 12
