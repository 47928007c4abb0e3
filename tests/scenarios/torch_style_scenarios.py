"""PyTorch's spellings: `compat`, `nn.init`, constructors, and members that change a tensor."""

import importlib
from functools import partial

import numpy as np

import umiak
from tests.scenarios.operands import drawn, gradients
from tests.scenarios.scenario_table import Scenario

compat, init = (importlib.import_module(f"{umiak.__name__}.{x}") for x in ("compat", "nn.init"))


def ranked(name, *args):
    x = drawn(3, 4)
    found = getattr(compat, name)(x, *args)
    return found, gradients(found[0], x)


def extremes(name):
    x, y = drawn(3, 4), drawn(4)
    outs = getattr(compat, name)(x), getattr(compat, name)(x, y)
    return outs, gradients(outs[0] + outs[1], x, y)


def determinant():
    x = drawn(2, 3, 3)
    sign, size = compat.slogdet(x)
    return sign, size, gradients(size, x)


def filled(name, shape, *args):
    weight = umiak.create_parameter(shape, "float32")
    getattr(init, name)(weight, *args)
    return weight


def spread(x):
    """The mean and the deviation of many draws, as coarsely as two generators agree on them."""
    return [round(float(moment)) for moment in (x.mean(), x.std())]


def orthogonal():
    weight = filled("orthogonal_", [3, 5], 2)
    return weight @ weight.t()


def typed():
    kinds = ["BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short"]
    made = [getattr(umiak, f"{kind}Tensor")([[1, 0, 3]]) for kind in kinds]
    return [(str(x.dtype), x.astype("float32")) for x in made]


def converted(name, **settings):
    array = np.float32([1, 2])
    x = getattr(umiak, name)(array, **settings)
    array[0] = 5
    return x, x.stop_gradient


def changed(name, *args):
    x = drawn(2, 3).detach()
    getattr(x, name)(*(drawn(*each).detach() if isinstance(each, tuple) else each for each in args))
    return x, x.stop_gradient


def overwritten(name):
    """What an in-place function leaves in a computed tensor, and the gradient through it."""
    x = drawn(3, 3)
    y = x * 3
    getattr(umiak.nn.functional, name)(y)
    return y, gradients(y, x)


def containers():
    nn = umiak.nn
    model = nn.Module()
    model.stack = nn.ModuleList([nn.Linear(1, 2)])
    model.named = nn.ModuleDict({"a": nn.Linear(2, 1)})
    model.own = nn.ParameterDict({"w": umiak.create_parameter([3], "float32")})
    return {key: list(value.shape) for key, value in model.state_dict().items()}


# Arguments with which the moments of [100, 200] draws lie near whole numbers.
DRAWS = {
    "uniform_": (1.0, 15.0),
    "normal_": (2.0, 3.0),
    "trunc_normal_": (2.0, 5.0, -5.0, 9.0),
    "kaiming_normal_": (0, "fan_out", "relu"),
    "kaiming_uniform_": (1.0, "fan_out"),
    "xavier_normal_": (6.0, 3, 5),
    "xavier_uniform_": (6.0, 3, 5),
}
CHANGES = {
    "apply_": (umiak.tanh,),
    "clamp_": (-0.2, 0.3),
    "requires_grad_": (False,),
    "resize_": ([2, 4], True),
    "set_": ((8,), [2, 2], [3, 1], 4),
    "reconstruct_from_": ((4,),),
    "fill_diagonal_tensor_": ((2,), -1, 1, 0),
}
ACTIVATIONS = "elu_ hardtanh_ leaky_relu_ softmax_ thresholded_relu_"


def moments(name):
    scale = 100 if name.startswith("kaiming") else 1
    return spread(filled(name, [100, 200], *DRAWS[name]) * scale)


SCENARIOS = [
    *(
        Scenario(f"compat.{x}", partial(ranked, x, 1, True))
        for x in ("max", "min", "median", "nanmedian", "sort")
    ),
    *(Scenario(f"compat.{name}:whole", partial(extremes, name)) for name in ("max", "min")),
    Scenario("compat.split", partial(ranked, "split", 3, 1)),
    Scenario("compat.slogdet", determinant),
    Scenario(
        "compat.unique", lambda: compat.unique(umiak.to_tensor([[2, 1, 2]]), True, True, True, 1)
    ),
    Scenario(
        "compat.equal", lambda: [compat.equal(umiak.ones([2]), umiak.ones([n])) for n in (1, 2)]
    ),
    Scenario("nn.init.constant_", partial(filled, "constant_", [2], 3.0)),
    *(Scenario(f"nn.init.{x}", partial(filled, x, [2, 3])) for x in ("ones_", "zeros_", "eye_")),
    Scenario("nn.init.dirac_", partial(filled, "dirac_", [4, 3, 2], 2)),
    Scenario("nn.init.orthogonal_", orthogonal),
    Scenario("nn.init.calculate_gain", lambda: init.calculate_gain("leaky_relu", 0.5)),
    *(Scenario(f"nn.init.{name}", partial(moments, name)) for name in DRAWS),
    Scenario("nn.ParameterDict", containers),
    Scenario("FloatTensor", typed),
    Scenario("from_numpy", partial(converted, "from_numpy"), unlike="`from_numpy`"),
    Scenario(
        "as_tensor",
        partial(converted, "as_tensor", dtype="float64", device="cpu", requires_grad=True),
    ),
    Scenario(
        "asarray",
        partial(converted, "asarray", dtype="float64", device="cpu", copy=True, requires_grad=True),
    ),
    *(Scenario(f"Tensor.{name}", partial(changed, name, *args)) for name, args in CHANGES.items()),
    *(Scenario(f"nn.functional:{x}", partial(overwritten, x)) for x in ACTIVATIONS.split()),
]
