"""The layers of `static.nn` with their gradients, and the rest of `static`."""

from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np

import umiak
from tests.scenarios.scenario_table import Scenario
from umiak import static

nn, Constant = static.nn, umiak.nn.initializer.Constant
IMAGES, VOLUMES, ROWS = (2, 4, 5, 4), (1, 4, 3, 4, 4), (3, 4)


@contextmanager
def new_program(old=True):
    """Paddle runs most of these only with its older kind of program."""
    with ExitStack() as stack:
        umiak.enable_static()
        stack.callback(umiak.disable_static)
        if old:
            stack.enter_context(umiak.pir_utils.OldIrGuard())
        stack.enter_context(static.program_guard(static.Program(), static.Program()))
        stack.enter_context(static.scope_guard(static.Scope()))
        yield static.default_main_program()


def start():
    executor = static.Executor()
    executor.run(static.default_startup_program())
    return executor


def stored(name):
    return static.global_scope().find_var(name).get_tensor()


def noise(shape):
    return np.random.uniform(-1, 1, shape).astype("float32")


def run(build, *shapes, backward=True, old=True):
    """Returns the result on drawn inputs and weights, the gradients, and the weights after it."""
    with new_program(old) as program:
        feed = {f"x{i}": noise(shape) for i, shape in enumerate(shapes)}
        inputs = [static.data(name, array.shape) for name, array in feed.items()]
        for x in inputs:
            x.stop_gradient = False
        out = build(*inputs)
        weights = sorted(program.global_block().all_parameters(), key=lambda x: x.name)
        sources = [*inputs, *(x for x in weights if not x.stop_gradient)]
        grads = static.gradients(out * out * out, sources) if backward else []
        executor = start()
        for x in weights:
            stored(x.name).set(
                np.random.uniform(0.1, 0.5, x.shape).astype("float32"), umiak.CPUPlace()
            )
        results = executor.run(program, feed, [out, *grads])
        return results, {x.name: np.array(stored(x.name)) for x in weights}


def layer(name, shape, *args, **kwargs):
    """A scenario of one call of `static.nn`'s function on an input of that shape."""
    function = name.partition(":")[0]
    call = partial(run, lambda x: getattr(nn, function)(x, *args, **kwargs), shape)
    return Scenario(f"static.nn.{name}", call)


def convolutions(rank, shape, last):
    rest = {"stride": 2, "padding": 1, "groups": 2, "use_cudnn": False, "act": "tanh"}
    return [
        layer(f"conv{rank}d", shape, 2, 2, dilation=2, **rest),
        layer(f"conv{rank}d:last", shape, 3, 2, bias_attr=False, data_format=last),
        layer(f"conv{rank}d_transpose", shape, 2, None, 2, dilation=2, **rest),
        layer(f"conv{rank}d_transpose:last", shape, 1, 6, data_format=last),
    ]


def deformed(step, x, offset, mask):
    return nn.deform_conv2d(x, offset, mask, 2, 2, 2, 1, 2, 2, 2, step)


def contrasted():
    """With equal weights for all classes, it does not matter which are drawn."""
    with new_program() as program:
        x, shares = static.data("x", ROWS), static.data("shares", [3, 1])
        labels, equal = umiak.zeros([3, 1], "int64"), (Constant(0.3), Constant(0.1))
        cost = nn.nce(x, labels, 5, shares, *equal, 3, seed=1, is_sparse=True)
        return start().run(program, {"x": noise(ROWS), "shares": noise((3, 1))}, [cost])


def branches(x):
    pairs = [(x.sum() > 99, lambda: x * 2), (x.sum() < 99, lambda: x * x)]
    return nn.case(pairs, lambda: x * 3) + nn.case(pairs[:1], lambda: x * 5)


def switched(x):
    choices = {4: lambda: x * 2, 1: lambda: x * x}
    hit, miss = (umiak.full([1], index, "int32") for index in (1, 2))
    return nn.switch_case(hit, choices) + nn.switch_case(miss, choices, lambda: x * 3)


def printed(x):
    return static.Print(x, 1, "x", 2, *[False] * 5, "forward") * 2


def placed(x):
    with static.device_guard("cpu"):
        return x * x


def called_back(x):
    out = static.data("out", x.shape)
    return static.py_func(lambda x: np.tanh(np.array(x)), x, out, lambda y, dy: dy, x)


def ragged(build, width=4):
    with new_program() as program:
        out = build(static.data("x", [None, width], lod_level=1))
        batch = umiak.base.core.DenseTensor()
        batch.set(noise((5, width)), umiak.CPUPlace())
        batch.set_lod([[0, 2, 5]])
        return np.array(start().run(program, {"x": batch}, [out], return_numpy=False)[0])


def sequences(name, build, width=4):
    return Scenario(f"static.nn.sequence_{name}", partial(ragged, build, width))


def ctr_totals():
    with new_program() as program:
        totals = static.ctr_metric_bundle(static.data("x", [3, 1]), static.data("y", [3, 1]))
        feed = {"x": np.float32([[0.2], [0.7], [0.4]]), "y": np.float32([[0], [1], [1]])}
        executor = start()
        return [executor.run(program, feed, list(totals)) for _ in range(2)]


def through_bytes():
    with new_program():
        x = static.data("x", ROWS)
        y, executor = nn.fc(x, 2, weight_attr=Constant(0.5)), start()
        source, weights = (
            static.serialize_program(x, y),
            static.serialize_persistables(x, y, executor),
        )
        with static.scope_guard(static.Scope()):
            static.deserialize_persistables(static.deserialize_program(source), weights, executor)
            return np.array(stored("fc_0.w_0"))


def normalized():
    with new_program() as program:
        x = static.data("x", [1, 2])
        y = nn.fc(x, 1, weight_attr=Constant(0.5))
        umiak.optimizer.SGD(0.1).minimize(y)
        twin = static.normalize_program(program, [x], [y])
        start().run(twin, {"x": noise((1, 2))}, [y.name])
        return np.array(stored("fc_0.w_0"))


def through_a_file():
    static.save_to_file("data", b"\0\xff\n")
    return list(static.load_from_file("data"))


def pulled_back(x):
    return umiak.incubate.autograd.grad(x * x, x, x + x)


def weight_normed(x):
    decay = umiak.regularizer.L2Decay(0.1)
    attr = static.WeightNormParamAttr(1, "w", Constant(1), 0.5, decay, False, True, False)
    return nn.fc(x, 2, weight_attr=attr)


def attrs():
    return {"param_attr": umiak.ParamAttr("scale"), "bias_attr": umiak.ParamAttr("shift")}


DEFORMED = IMAGES, (2, 16, 3, 2), (2, 8, 3, 2)
NAMED = {"moving_mean_name": "mean", "moving_variance_name": "variance"}
SCENARIOS = [
    *convolutions(2, IMAGES, "NHWC"),
    *convolutions(3, VOLUMES, "NDHWC"),
    Scenario("static.nn.deform_conv2d", partial(run, partial(deformed, 1), *DEFORMED)),
    Scenario(
        "static.nn.deform_conv2d:step",
        partial(run, partial(deformed, 2), *DEFORMED),
        unlike="`static.nn.deform_conv2d` with an `im2col_step`",
    ),
    layer("batch_norm", IMAGES, "tanh", False, 0.5, 1e-3, data_layout="NHWC", **NAMED),
    layer("batch_norm:test", IMAGES, is_test=True, do_model_average_for_mean_and_var=False),
    layer("batch_norm:global", IMAGES, use_global_stats=True),
    Scenario(
        "static.nn.batch_norm:in_place",
        partial(run, lambda x: nn.batch_norm(x + x, in_place=True), IMAGES, backward=False),
    ),
    layer("group_norm", IMAGES, 2, 0.1, act="tanh", data_layout="NHWC", **attrs()),
    layer("instance_norm", IMAGES, 0.1, **attrs()),
    layer("instance_norm:plain", IMAGES),
    layer("prelu", IMAGES, "all"),
    layer("prelu:channel", IMAGES, "channel", data_format="NHWC"),
    layer("prelu:element", IMAGES, "element"),
    layer("row_conv", (2, 5, 3), 2, act="tanh"),
    Scenario(
        "static.nn.spectral_norm",
        partial(run, lambda x: nn.spectral_norm(x, 1, 2, 1e-3), ROWS, backward=False),
    ),
    Scenario(
        "static.nn.bilinear_tensor_product",
        partial(run, lambda x, y: nn.bilinear_tensor_product(x, y, 2, "tanh"), ROWS, (3, 2)),
    ),
    Scenario(
        "static.nn.static_pylayer",
        partial(
            run, lambda x: nn.static_pylayer(umiak.exp, [x], lambda dy: dy * 3), ROWS, old=False
        ),
    ),
    Scenario("static.nn.case", partial(run, branches, ROWS, old=False)),
    Scenario("static.nn.switch_case", partial(run, switched, ROWS, old=False)),
    sequences("pool", lambda x: nn.sequence_pool(x, "sqrt", True, 1.0)),
    sequences("first_step", lambda x: nn.sequence_first_step(x)),
    sequences("last_step", lambda x: nn.sequence_last_step(x)),
    sequences("softmax", lambda x: nn.sequence_softmax(x, True), 1),
    sequences("expand", lambda x: nn.sequence_expand(nn.sequence_last_step(x), x, 0)),
    sequences("conv", lambda x: nn.sequence_conv(x, 2, 2, 1, True, 0, None, Constant(1), "tanh")),
    Scenario("static.nn.nce", contrasted),
    Scenario("static.Print", partial(run, printed, ROWS)),
    Scenario("static.device_guard", partial(run, placed, ROWS)),
    Scenario("static.py_func", partial(run, called_back, ROWS, backward=False)),
    Scenario("static.WeightNormParamAttr", partial(run, weight_normed, ROWS)),
    Scenario("static.ctr_metric_bundle", ctr_totals),
    Scenario("static.deserialize_persistables", through_bytes),
    Scenario("static.normalize_program", normalized),
    Scenario("static.save_to_file", through_a_file),
    Scenario("incubate.autograd.grad", partial(run, pulled_back, ROWS, backward=False)),
]
