import pytest

import umiak
from umiak import nn


@pytest.fixture
def model():
    return nn.Sequential(("body", nn.Sequential(nn.Linear(2, 2), nn.BatchNorm(2))))


def test_members_are_reached_by_dotted_names(model):
    model.body.register_buffer("count", umiak.ones([1]), persistable=False)
    assert model.get_parameter("body.0.weight") is model.body[0].weight
    assert model.get_buffer("body.count") is model.to_static_state_dict()["body.count"]
    model.set_submodule("body.0", tanh := nn.Tanh())
    assert model.get_submodule("body.0") is tanh
    assert [name for name, _ in model.named_modules()] == ["", "body", "body.0", "body.1"]
    for find in (model.get_sublayer, model.get_parameter, lambda x: model.set_sublayer(x, tanh)):
        with pytest.raises(AttributeError, match="body.count is no"):
            find("body.count")


def test_strict_loading_changes_nothing_unless_all_fits(model):
    ones, before = {"body.0.bias": umiak.ones([2])}, model.body[0].bias.tolist()
    with pytest.raises(RuntimeError, match="body.0.weight is missing"):
        model.load_state_dict(ones)
    with pytest.raises(RuntimeError, match="body.0.weight needs shape"):
        model.load_state_dict(ones | {"body.0.weight": umiak.ones([3])}, strict=False)
    assert model.body[0].bias.tolist() == before
    doubles = {"body.0.bias": umiak.ones([2], "float64"), "other": 0}
    assert model.load_state_dict(doubles, False, assign=True).unexpected_keys == ["other"]
    assert (model.body[0].bias.tolist(), model.body[0].bias.dtype) == ([1, 1], umiak.float64)


def test_a_hook_alters_what_is_saved_and_not_what_is_loaded(model):
    state = model.state_dict()
    hook = model.body.register_state_dict_hook(lambda found: {"count": len(found)})
    assert model.state_dict() == {"count": 6}
    assert model.set_state_dict(state) == ([], [])
    hook.remove()
    assert next(iter(model.state_dict(prefix="m."))) == "m.body.0.weight"


def test_casts_spare_the_excluded_layers(model):
    def dtypes():
        return [layer.weight.dtype for layer in model.body]

    assert model.bfloat16() is model
    assert dtypes() == [umiak.bfloat16, umiak.float32]
    model.double().float(excluded_layers=nn.Linear)
    assert dtypes() == [umiak.float64, umiak.float32]


def test_flags_reach_every_depth(model):
    model.train(False).requires_grad_(False)
    assert not any(layer.training for layer in model.modules())
    assert all(parameter.stop_gradient for parameter in model.parameters())


def test_a_dict_registers_its_parameters():
    parameters = nn.ParameterDict({"a": nn.Parameter(umiak.ones([1]))})
    parameters["b"] = parameters["a"]
    assert list(nn.ParameterDict(parameters).state_dict()) == list(parameters) == ["a", "b"]


def test_pytorchs_keywords_stand_for_paddles(model):
    shrink = nn.Hardshrink(lambd=2.0)
    shrink.lambd += 1
    assert shrink(input=umiak.to_tensor([2.5, 4])).tolist() == [0, 4]
    assert model.parameters(recurse=False) == []
    assert nn.LPPool1d(1, 2, 2, True)(umiak.ones([1, 1, 3])).tolist() == [[[2, 1]]]
    with pytest.raises(TypeError, match="under two names"):
        nn.GLU(axis=0, dim=1)
