import numpy as np
import pytest

from umiak import fluid
from umiak.fluid import dygraph, layers

X = np.random.default_rng(0).standard_normal((4, 2, 5, 5)).astype("float32")


@pytest.fixture(autouse=True)
def eager(place):
    with dygraph.guard(place):
        yield


class Net(fluid.Layer):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = dygraph.Conv2D(2, 3, 3), dygraph.BatchNorm(3, act="relu")
        self.pool, self.head = (
            dygraph.Pool2D(global_pooling=True),
            dygraph.Linear(3, 2, act="softmax"),
        )

    def forward(self, x):
        return self.head(layers.reshape(self.pool(self.norm(self.conv(x))), [-1, 3]))


def trainer():
    net = Net()
    rate = layers.exponential_decay(0.05, 2, 0.8)
    return net, fluid.optimizer.Adam(rate, parameter_list=net.parameters())


def step(net, optimizer):
    labels = dygraph.to_variable(np.array([[0], [1], [1], [0]]))
    loss = layers.mean(layers.cross_entropy(net(dygraph.to_variable(X)), labels))
    loss.backward()
    optimizer.minimize(loss)
    net.clear_gradients()
    return loss.numpy()[0]


def test_training_resumes_from_a_checkpoint(tmp_path):
    net, optimizer = trainer()
    losses = [step(net, optimizer) for _ in range(5)]
    for state in (net.state_dict(), optimizer.state_dict()):
        fluid.save_dygraph(state, str(tmp_path / "net"))
    with fluid.unique_name.guard():
        twin, resumed = trainer()
    weights, moments = fluid.load_dygraph(str(tmp_path / "net"))
    twin.set_dict(weights)
    resumed.set_dict(moments)
    later = [step(net, optimizer) for _ in range(3)]
    assert [step(twin, resumed) for _ in range(3)] == later
    assert later[-1] < losses[0]
    assert resumed.current_step_lr() == pytest.approx(0.05 * 0.8**3.5)


@pytest.mark.parametrize(
    "update",
    [
        lambda optimizer, loss: optimizer.step(),
        lambda optimizer, loss: optimizer.apply_gradients(optimizer.backward(loss)),
        lambda optimizer, loss: optimizer.apply_optimize(loss, None, optimizer.backward(loss)),
    ],
)
def test_each_way_to_update_follows_the_schedule(update):
    weight = layers.create_parameter([1], "float32", is_bias=True)
    rate = layers.piecewise_decay([1], [1.0, 0.25])
    optimizer = fluid.optimizer.SGD(rate, parameter_list=[weight])
    loss = layers.reduce_sum(weight)
    loss.backward()
    update(optimizer, loss)
    update(optimizer, loss)
    assert weight.tolist() == [-1.25]


def test_parameters_have_paddles_names():
    assert [p.name for p in Net().parameters()] == [
        *("conv2d_0.w_0", "conv2d_0.b_0"),
        *("batch_norm_0.w_0", "batch_norm_0.b_0", "batch_norm_0.w_1", "batch_norm_0.w_2"),
        *("linear_0.w_0", "linear_0.b_0"),
    ]


def test_eval_stops_dropout_and_the_running_statistics():
    net, x = Net(), dygraph.to_variable(X)
    net.eval()
    net(x)
    assert not net.norm._mean.numpy().any()
    np.testing.assert_allclose(layers.dropout(x, 0.25).numpy(), 0.75 * X, 1e-6)
    net.train()
    net(x)
    assert net.norm._mean.numpy().all()
    assert not layers.dropout(x, 0.25).numpy().all()


def test_layers_without_inputs_run_at_once():
    assert layers.zeros([2], "int64").tolist() == [0, 0]
    assert fluid.in_dygraph_mode()


def test_a_decoder_runs_eagerly():
    table, head = dygraph.Embedding([6, 4]), dygraph.Linear(4, 6)
    decoder = layers.BeamSearchDecoder(layers.GRUCell(4), 0, 5, 3, table, head)
    words, last = layers.dynamic_decode(decoder, layers.ones([2, 4], "float32"), 4)
    assert (words.shape[0], words.shape[2]) == (2, 3)
    assert (np.diff(last.log_probs.numpy()) <= 0).all()


def test_a_loader_gives_tensors(place):
    loader = fluid.io.DataLoader.from_generator(capacity=2)
    loader.set_sample_list_generator(lambda: [[(X[0], 1), (X[1], 2)]], place)
    ((images, labels),) = loader
    np.testing.assert_array_equal(images.numpy(), X[:2])
    assert labels.tolist() == [1, 2]
