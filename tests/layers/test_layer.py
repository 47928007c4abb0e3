import copy
import pickle
import weakref

import numpy as np
import pytest

import umiak
from umiak import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.gain = self.create_parameter([1], default_initializer=nn.initializer.Constant(2))
        self.body = nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.Linear(3, 1, bias_attr=False))
        self.register_buffer("steps", umiak.zeros([1], "int64"))
        self.scratch = umiak.ones([1])

    def forward(self, x):
        return self.body(x) * self.gain


@pytest.fixture
def net():
    with umiak.utils.unique_name.guard():
        return Net()


def names(pairs):
    return [name for name, _ in pairs]


def values(layer):
    return {name: tensor.tolist() for name, tensor in layer.state_dict().items()}


def test_members_are_found_in_order_under_paddles_names(net):
    assert names(net.named_parameters()) == [
        "gain",
        "body.0.weight",
        "body.0.bias",
        "body.2.weight",
    ]
    generated = ["net_0.w_0", "linear_0.w_0", "linear_0.b_0", "linear_1.w_0"]
    assert [parameter.name for parameter in net.parameters()] == generated
    assert names(net.named_sublayers("top")) == [
        "top.body",
        "top.body.0",
        "top.body.1",
        "top.body.2",
    ]
    assert names(net.named_buffers()) == ["steps", "scratch"]
    assert names(net.named_parameters(include_sublayers=False)) == ["gain"]
    assert list(net.state_dict())[:3] == ["gain", "steps", "body.0.weight"]


@pytest.mark.parametrize(
    ("kind", "name"),
    [("ReLU6", "re_lu6"), ("BCEWithLogitsLoss", "bce_with_logits_loss"), ("Conv2D", "conv2d")],
)
def test_a_class_name_splits_as_in_paddle(kind, name):
    with umiak.utils.unique_name.guard():
        assert type(kind, (nn.Layer,), {})().full_name() == f"{name}_0"


def test_a_shared_layer_trains_once_and_is_saved_under_both_names():
    shared = nn.Linear(1, 1, bias_attr=False)
    pair = nn.Sequential(shared, shared)
    assert (len(pair.parameters()), len(pair.sublayers())) == (1, 1)
    assert list(pair.state_dict()) == ["0.weight", "1.weight"]


def test_a_cycle_of_layers_ends(net):
    net.body.owner = net
    assert len(net.parameters()) == 4
    assert len(net.state_dict()) == 5


def test_assignment_keeps_a_members_kind(net):
    with pytest.raises(TypeError, match="'gain' must be a Parameter"):
        net.gain = umiak.ones([1])
    net.steps = net.steps + 1
    net.gain = None
    del net.body
    assert values(net) == {"steps": [1]}
    assert net.gain is None
    assert not hasattr(net, "body")


def test_editing_a_registry_shows_in_the_attribute(net):
    replacement = nn.Tanh()
    net._sub_layers["body"] = replacement
    del net._parameters["gain"]
    assert net.body is replacement
    assert not hasattr(net, "gain")


def test_a_fault_inside_a_property_is_not_hidden():
    class Faulty(nn.Layer):
        width = property(lambda self: self.misspelt)

    with pytest.raises(AttributeError, match="misspelt"):
        _ = Faulty().width


def test_forgetting_super_init_is_explained():
    class Hasty(nn.Layer):
        def __init__(self):
            self.part = nn.ReLU()

    with pytest.raises(ValueError, match=r"super\(\).__init__\(\)"):
        Hasty()


def test_a_dropped_layer_frees_its_parameters_at_once():
    weight = weakref.ref(nn.Linear(1, 1).weight)
    assert weight() is None


def test_train_eval_and_apply_reach_every_depth(net):
    assert not any(layer.training for layer in net.eval().sublayers(include_self=True))
    assert all(layer.training for layer in net.train().sublayers(include_self=True))
    visited = []
    net.apply(lambda layer: visited.append(type(layer).__name__))
    assert visited == ["Linear", "ReLU", "Linear", "Sequential", "Net"]


def test_hooks_replace_inputs_and_outputs_until_removed():
    layer = nn.Identity()
    before = layer.register_forward_pre_hook(lambda _, inputs: inputs[0] + "b")
    layer.register_forward_pre_hook(
        lambda _, a, k: ((a[0] + "a",), k), prepend=True, with_kwargs=True
    )
    layer.register_forward_post_hook(lambda _, inputs, output: output + "c")
    assert layer("") == "abc"
    before.remove()
    assert layer("") == "ac"


def test_only_a_hook_that_asks_runs_after_a_failure():
    layer, calls = nn.Layer(), []
    layer.register_forward_post_hook(lambda *_: calls.append("plain"))
    layer.register_forward_post_hook(lambda *_: calls.append("always"), always_call=True)
    with pytest.raises(NotImplementedError):
        layer()
    assert calls == ["always"]


def test_state_loads_from_tensors_arrays_and_generated_names(net):
    other = Net()
    assert other.set_state_dict(net.state_dict()) == ([], [])
    assert values(other) == values(net)
    sevens = {t.name: np.full_like(t.numpy(), 7) for t in net.state_dict().values()}
    net.set_dict(sevens, use_structured_name=False)
    assert net.gain.item() == 7
    assert other.gain.item() == 2


def test_values_that_do_not_fit_are_reported():
    layer = nn.Linear(1, 1)
    with pytest.warns(UserWarning, match="skipped"):
        result = layer.set_state_dict({"weight": umiak.ones([2, 2]), "extra": umiak.ones([1])})
    assert result == (["weight", "bias"], ["weight", "extra"])


def test_a_wrong_dtype_loads_nothing():
    layer = nn.Linear(1, 1)
    before = values(layer)
    with pytest.raises(AssertionError, match="bias needs dtype float32, got float64"):
        layer.set_state_dict({"weight": umiak.ones([1, 1]), "bias": np.ones(1)})
    assert values(layer) == before


def test_to_casts_floats_and_gradients_in_place(net):
    gain = net.gain
    net(umiak.ones([1, 2])).sum().backward()
    net.to("cpu", "float64")
    assert net.gain is gain
    assert (gain.dtype, gain.grad.dtype, gain.trainable) == (umiak.float64, umiak.float64, True)
    assert net.steps.dtype == umiak.int64
    assert net(umiak.ones([1, 2], "float64")).dtype == umiak.float64


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda layer: pickle.loads(pickle.dumps(layer))])
def test_a_copy_is_independent(net, clone):
    twin = clone(net)
    assert values(twin) == values(net)
    assert twin.gain is twin.parameters()[0]
    twin(umiak.ones([1, 2])).sum().backward()
    assert (net.gain.grad is None, twin.gain.grad is None) == (True, False)
    del twin._parameters["gain"]
    assert (hasattr(net, "gain"), hasattr(twin, "gain")) == (True, False)


def test_repr_shows_the_tree(net):
    assert repr(net).splitlines() == [
        "Net(",
        "  (body): Sequential(",
        "    (0): Linear(in_features=2, out_features=3, dtype=float32)",
        "    (1): ReLU()",
        "    (2): Linear(in_features=3, out_features=1, dtype=float32)",
        "  )",
        ")",
    ]
