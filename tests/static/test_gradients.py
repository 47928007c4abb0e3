import numpy as np
import pytest

import umiak
from tests.programs import tracked
from umiak import nn, static
from umiak.base import dygraph
from umiak.optimizer.lr import ExponentialDecay


def test_gradients_of_gradients(run):
    x = tracked("x", [2])
    (first,) = static.gradients(x**3, x)
    (second,) = static.gradients(first, x)
    assert (first.name, second.name) == ("x@GRAD", "x@GRAD_1")
    assert np.array(run([first, second], x=[1, 2])).tolist() == [[3, 12], [6, 12]]


def test_stopped_and_unused_inputs_get_none(run):
    x, unused, plain = (
        tracked("x", [2]),
        tracked("unused", [2]),
        static.data("plain", [2], "float64"),
    )
    stopped, excluded = x * 10, x * 100
    stopped.stop_gradient = True
    out = x * plain + stopped + excluded + x.detach()
    grads = static.gradients(out, [x, unused, plain], no_grad_set=[excluded.name])
    assert grads[1:] == [None, None]
    assert run(grads[0], x=[1, 1], plain=[2, 3])[0].tolist() == [2, 3]


def test_any_variables_gradient_can_be_fetched_by_name(run):
    x = tracked("x", [2])
    middle = x * 3
    static.gradients(middle * middle, x)
    assert run(middle.name + "@GRAD", x=[1, 2])[0].tolist() == [6, 12]


def test_append_backward_pairs_trainable_parameters_with_gradients(start, run):
    frozen = umiak.ParamAttr(trainable=False)
    loss = static.nn.fc(static.data("x", [None, 2]), 1, bias_attr=frozen).sum()
    ((parameter, grad),) = static.append_backward(loss)
    start()
    assert parameter.name == "fc_0.w_0"
    assert run(grad, x=[[1, 2], [3, 4]])[0].tolist() == [[4], [6]]


def test_a_loss_without_parameters_is_refused():
    with pytest.raises(ValueError, match="no trainable parameter"):
        umiak.optimizer.SGD().minimize(tracked("x", [2]).sum())


class Model(nn.Layer):
    def __init__(self, sparse):
        super().__init__()
        values = np.linspace(-1, 1, 12)
        slow = umiak.ParamAttr(initializer=nn.initializer.Assign(values), learning_rate=0.5)
        self.table = nn.Embedding(6, 2, padding_idx=0, sparse=sparse, weight_attr=slow)
        self.head = nn.Linear(2, 3, nn.initializer.Assign(values[::2]))

    def forward(self, ids, labels):
        return nn.functional.cross_entropy(self.head(self.table(ids).sum(1)), labels)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"weight_decay": 0.1}),
        ("Momentum", {"grad_clip": nn.ClipGradByValue(0.1)}),
        ("Adagrad", {"grad_clip": nn.ClipGradByNorm(0.1)}),
        ("RMSProp", {"centered": True}),
        ("Adam", {"lazy_mode": True, "grad_clip": nn.ClipGradByGlobalNorm(0.1)}),
        ("AdamW", {}),
    ],
)
def test_a_program_trains_to_the_same_bits_as_eager_code(name, options, sparse, start, run):
    rng = np.random.default_rng(0)
    batches = [(rng.integers(0, 6, (n, 2)), rng.integers(0, 3, n)) for n in (3, 1, 4)]
    make = getattr(umiak.optimizer, name)

    with dygraph.guard():
        model, rate = Model(sparse), ExponentialDecay(0.1, 0.5)
        optimizer = make(rate, parameters=model.parameters(), **options)
        for batch in batches:
            model(*map(umiak.to_tensor, batch)).backward()
            optimizer.step()
            optimizer.clear_grad()
            rate.step()

    twin, rate = Model(sparse), ExponentialDecay(0.1, 0.5)
    loss = twin(static.data("ids", [None, 2], "int64"), static.data("labels", [None], "int64"))
    make(rate, **options).minimize(loss)
    start()
    for ids, labels in batches:
        trained = run(twin.parameters(), ids=ids, labels=labels)
        rate.step()
    for got, expected in zip(trained, model.parameters(), strict=True):
        np.testing.assert_array_equal(got, expected.numpy())


def test_a_layer_serves_a_second_program(start):
    layer = nn.Linear(1, 1, nn.initializer.Constant(2))
    second = static.Program()
    with static.program_guard(second):
        loss = layer(static.data("x", [1, 1])).sum()
    umiak.optimizer.SGD(1.0).minimize(loss)
    start()
    assert [static.Executor().run(second, {"x": [[1]]}, [loss]) for _ in range(2)] == [[2], [0]]


def test_a_sparse_step_allocates_by_the_batch(start, run):
    ids = static.data("ids", [None], "int64")
    umiak.optimizer.Adagrad(0.1).minimize(static.nn.embedding(ids, [500_000, 16], True).sum())
    start()
    before = umiak._core.memory_stats()["total_allocated"]
    run(ids=np.arange(1000))
    assert umiak._core.memory_stats()["total_allocated"] - before < 1 << 20
