"""A write between the passes leaves the gradient that of what the forward pass computed."""

import numpy as np
import pytest

import umiak
from tests.ops.table import all_rows, leaves
from umiak import nn

T = umiak.to_tensor


def leaf(values):
    return T(values, "float32", stop_gradient=False)


def step(kind):
    def write(layer):
        layer.weight.grad = umiak.ones([2, 1])
        kind(1.0, parameters=[layer.weight]).step()

    return write


def through_an_operator(layer):
    with umiak.no_grad():
        umiak.assign(umiak.zeros([2, 1]), layer.weight)


WRITES = {
    "set_value": lambda layer: layer.weight.set_value(np.zeros([2, 1], "float32")),
    "set_state_dict": lambda layer: layer.set_state_dict({"weight": umiak.zeros([2, 1])}),
    "copy_": lambda layer: layer.weight.copy_(umiak.zeros([2, 1])),
    "an element": lambda layer: layer.weight.detach().__setitem__((0, 0), 9.0),
    "a view": lambda layer: layer.weight.data.T[:, 1:].scale_(5.0),
    "an initializer": lambda layer: nn.initializer.Constant(7.0)(layer.weight),
    "assign": through_an_operator,
    "dlpack": lambda layer: umiak.from_dlpack(layer.weight).zero_(),
    "SGD": step(umiak.optimizer.SGD),
    "Adam": step(umiak.optimizer.Adam),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_parameter_may_be_written_before_backward(write):
    layer, x = nn.Linear(2, 1, bias_attr=False), leaf([[1, 1]])
    layer.weight.set_value(T([[2.0], [3.0]]))
    y = layer(x)
    write(layer)
    assert layer.weight.tolist() != [[2], [3]]
    y.backward()
    assert x.grad.tolist() == [[2, 3]]


@pytest.mark.parametrize("row", [row for row in all_rows() if row.order], ids=lambda row: row.name)
def test_no_rule_reads_an_input_or_a_result_as_it_is_later(row):
    dtype = "float64" if "float64" in row.dtypes else row.dtypes[-1]

    def gradients(case, overwrite):
        umiak.seed(0)
        inputs = [T(array) for array in case.arrays]
        sources = [inputs[position] for position in case.differentiated]
        for source in sources:
            source.stop_gradient = False
        results = [r for r in leaves(case.function(*inputs)) if isinstance(r, umiak.Tensor)]
        live = [result for result in results if not result.stop_gradient]
        seeds = [umiak.arange(r.size).reshape(r.shape).astype(r.dtype) + 1 for r in live]
        for tensor in (*inputs, *results) if overwrite else ():
            tensor.detach().zero_()
        found = umiak.grad(live, sources, seeds, allow_unused=True) if live and sources else []
        return [None if each is None else each.to_dense().numpy() for each in found]

    for case in row.cases(dtype):
        np.testing.assert_equal(gradients(case, True), gradients(case, False))


def test_columns_may_be_rewritten_from_themselves():
    x = leaf([[-1, 5, 0.25, 5]])
    boxes = x * 2
    boxes[:, ::2] = boxes[:, ::2].clip(0, 1)
    boxes[:, 1::2] = boxes[:, 1::2] * boxes[:, ::2]
    boxes.sum().backward()
    assert x.grad.tolist() == [[0, 0, 22, 1]]


def test_a_buffer_may_be_filled_from_its_earlier_rows():
    rate, rows = leaf([2]), umiak.ones([4, 1])
    for t in range(1, 4):
        rows[t] = rows[t - 1] * rate
    (slope,) = umiak.grad(rows[3], rate, create_graph=True)
    assert (slope.item(), umiak.grad(slope, rate)[0].item()) == (12, 12)


def test_sparse_gradients_keep_their_ids_and_values_until_they_are_read():
    table, ids, seed = nn.Embedding(4, 1, sparse=True), T([0, 1]), umiak.ones([2, 1])
    for _ in range(3):
        umiak.autograd.backward([table(ids), table(ids)], [seed, seed])
        ids.add_(1)
        seed.scale_(2.0)
    assert table.weight.grad.to_dense().flatten().tolist() == [2, 6, 12, 8]
    table(T([0])).backward()
    (table.weight * 1).backward()
    assert table.weight.grad.flatten().tolist() == [4, 7, 13, 9]
