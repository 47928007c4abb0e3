"""Mixed precision on a GPU."""

import copy

import numpy as np
import pytest
from umiak.amp.auto_cast import amp_global_state, amp_state

import umiak
from umiak import amp, nn
from umiak.nn import functional as F

HALVES = ["float16", "bfloat16"]


def dtypes(*tensors):
    return [umiak._core.dtype_name(tensor.dtype) for tensor in tensors]


@pytest.mark.parametrize("low", HALVES)
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "LLFFF"),
        ({"level": "O2"}, "LLLFF"),
        ({"level": "O2", "use_promote": False}, "LLLLL"),
        ({"level": "OD"}, "LFFFF"),
        ({"custom_white_list": {"elementwise_add", "softmax"}}, "LLLLF"),
        ({"custom_black_list": ["matmul_v2"]}, "FFFFF"),
        ({"enable": False}, "FFFFF"),
    ],
)
def test_each_level_casts_its_ops(low, options, expected):
    x = umiak.ones([2, 2])
    x.stop_gradient = False
    with amp.auto_cast(dtype=low, **options):
        y = x @ x
        results = y, F.relu(y), F.softmax(y), y + x, umiak.concat([y, x])
        assert dtypes(x.cpu() @ x.cpu()) == ["float32"]
    assert dtypes(*results, x @ x) == [low if kind == "L" else "float32" for kind in expected + "F"]
    y.sum().backward()
    assert (dtypes(x.grad), x.grad.tolist()) == (["float32"], [[4, 4], [4, 4]])


def test_custom_lists_are_checked():
    with pytest.raises(ValueError, match="'exp' is in both"), amp.auto_cast(True, ["exp"], ["exp"]):
        pass
    with pytest.warns(UserWarning, match="no operator 'matmal'"), amp.auto_cast(True, ["matmal"]):
        pass


class Mixed(nn.Layer):
    def __init__(self):
        super().__init__()
        self.eyes = nn.Sequential(nn.Conv2D(1, 8, 3, padding=1), nn.BatchNorm2D(8), nn.ReLU())
        self.words = nn.Embedding(5, 8, sparse=True)
        self.memory, self.attention = nn.LSTM(8, 8), nn.TransformerEncoderLayer(8, 2, 16, 0.0)
        self.head = nn.Linear(8, 2)

    def forward(self, images):
        tokens = F.max_pool2d(self.eyes(images), 2).flatten(2).transpose([0, 2, 1])
        tokens = tokens + self.words(umiak.arange(4))
        return self.head(self.attention(self.memory(tokens)[0]).mean(1))


def data():
    images = np.random.default_rng(0).standard_normal((16, 1, 4, 4)).astype("float32")
    return images, (images.mean((1, 2, 3)) > 0).astype("int64")


def losses(level, dtype):
    umiak.seed(0)
    model = Mixed()
    optimizer = umiak.optimizer.Momentum(0.05, parameters=model.parameters())
    amp.decorate(model, optimizer, level, dtype)
    scaler = amp.GradScaler(level != "O0", 128.0)
    images, labels = map(umiak.to_tensor, data())
    for _ in range(8):
        with amp.auto_cast(level=level, dtype=dtype):
            loss = F.cross_entropy(model(images), labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        yield loss.item()


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("level", ["O1", "O2"])
def test_training_follows_that_in_float32(level, dtype):
    exact, mixed = list(losses("O0", dtype)), list(losses(level, dtype))
    assert exact[-1] < 0.8 * exact[0]
    assert mixed != exact
    np.testing.assert_allclose(mixed, exact, atol=0.02 if dtype == "float16" else 0.08)


def test_decorate_spares_normalizations_and_saves_in_the_dtype_asked_for():
    model = Mixed()
    optimizer = umiak.optimizer.SGD(0.1, model.parameters())
    amp.decorate(
        model, optimizer, "O2", save_dtype="float32", excluded_layers=[model.head, nn.LSTM]
    )
    kept = model.eyes[1].weight, model.attention.norm1.weight, model.head.bias
    assert dtypes(model.words.weight, *kept) == ["float16"] + ["float32"] * 3
    state = model.state_dict()
    assert set(dtypes(*state.values())) == {"float32"}
    model.set_state_dict({**state, "words.weight": umiak.ones([5, 8])})
    assert model.words.weight.tolist() == [[1] * 8] * 5


def test_the_scaler_skips_an_overflow_and_adapts():
    weight = umiak.create_parameter([1], "float32", is_bias=True)
    optimizer = umiak.optimizer.SGD(1.0, [weight])
    scaler = amp.GradScaler(init_loss_scaling=8, incr_every_n_steps=2)
    history = []
    for slope in (1, np.inf, 1, 1):
        scaled = scaler.scale(weight.sum() * slope)
        scaled.backward()
        scaler.minimize(optimizer, scaled)
        optimizer.clear_grad()
        history.append((weight.item(), scaler.state_dict()["scale"].item()))
    assert history == [(-1, 8), (-1, 4), (-2, 4), (-3, 8)]

    resumed = amp.GradScaler()
    resumed.load_state_dict(scaler.state_dict())
    assert resumed.scale(umiak.ones([])).item() == 8
    scaler.unscale_(optimizer)
    with pytest.raises(RuntimeError, match="were unscaled"):
        scaler.unscale_(optimizer)


@pytest.mark.parametrize("level", ["O1", "O2"])
def test_a_model_trains_in_mixed_precision(level):
    umiak.seed(0)
    network, seen = Mixed(), []
    network.head.register_forward_post_hook(lambda layer, inputs, out: seen.extend(dtypes(out)))
    model = umiak.Model(network)
    optimizer = umiak.optimizer.Momentum(0.05, parameters=network.parameters())
    model.prepare(optimizer, nn.CrossEntropyLoss(), None, {"level": level, "init_loss_scaling": 64})
    images, labels = data()
    first, *_, last = (float(model.train_batch([images], [labels])[0]) for _ in range(8))
    assert (set(seen), last < 0.8 * first) == ({"float16"}, True)


def test_amp_state_follows_auto_cast():
    assert (amp_state(), amp_global_state().amp_dtype) == (None, "float32")
    with amp.auto_cast(dtype="bfloat16", level="O2"):
        assert (amp_state()["level"], amp_global_state().amp_dtype) == ("O2", "bfloat16")
        with amp.auto_cast(**amp_state() | {"enable": False}):
            assert (amp_state()["enable"], amp_global_state().amp_dtype) == (False, "float32")
    assert amp_state() is None


def test_recompute_runs_in_the_precision_of_the_first_call():
    layer, x, grads = nn.Linear(2, 2), umiak.rand([2, 2]), []
    for call in (lambda function, x: function(x), umiak.distributed.fleet.utils.recompute):
        with amp.auto_cast():
            y = call(lambda x: F.relu(layer(x) + 9), x)
        grads += umiak.grad(y.sum(), layer.weight)
    assert (dtypes(y), grads[0].tolist()) == (["float16"], grads[1].tolist())


@pytest.mark.parametrize(("master_grad", "total"), [(False, 256), (True, 259)])
def test_master_gradients_add_up_in_float32(master_grad, total):
    layer = nn.Linear(1, 1, nn.initializer.Constant(0), False)
    optimizer = umiak.optimizer.SGD(1.0, layer.parameters(), grad_clip=nn.ClipGradByValue(999))
    amp.decorate(layer, optimizer, "O2", "bfloat16", master_grad=master_grad)
    scaler, kind = amp.GradScaler(init_loss_scaling=4), "float32" if master_grad else "bfloat16"
    for slope in (256, 1, 1, 1):
        scaler.scale(layer(umiak.full([1, 1], slope, "bfloat16")).sum()).backward()
    scaler.step(optimizer)
    assert optimizer.state_dict()["master_weights"][layer.weight.name].item() == -total
    optimizer.clear_grad()
    twin = copy.deepcopy(layer).to("cpu")
    twin.weight.grad = umiak.ones_like(twin.weight)
    assert dtypes(layer.weight, layer.weight.grad, twin.weight.grad) == ["bfloat16", kind, kind]


def test_a_layer_may_ask_to_keep_its_precision():
    model = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1))
    model[0]._cast_to_low_precision = False
    amp.decorate(model, level="O2")
    assert dtypes(model[0].weight, model[1].weight) == [
        model._helper.get_default_dtype(),
        "float16",
    ]
