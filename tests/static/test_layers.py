"""The layers of `static.nn`, and the rest of `static` that is written in Python."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import umiak
from umiak import static
from umiak.nn import functional as F
from umiak.nn.initializer import Constant
from umiak.static import nn

RNG = np.random.default_rng(0)
IMAGES = RNG.normal(size=(2, 4, 5, 5)).astype("float32")
ROWS = RNG.normal(size=(3, 4)).astype("float32")


@pytest.fixture(autouse=True)
def program():
    umiak.enable_static()
    with (
        static.program_guard(static.Program(), static.Program()),
        static.scope_guard(static.Scope()),
        umiak.utils.unique_name.guard(),
    ):
        yield static.default_main_program()
    umiak.disable_static()


def start():
    executor = static.Executor()
    executor.run(static.default_startup_program())
    return executor


def feed(array, name="x"):
    return static.data(name, [None, *array.shape[1:]], array.dtype)


def value(name):
    return np.array(static.global_scope().find_var(name).get_tensor())


def lookahead(x, w):
    x = F.pad(x, [0, 2], data_format="NLC")
    return sum(x[:, i : i + 4] * w[i] for i in range(3))


@pytest.mark.parametrize(
    ("array", "layer", "reference"),
    [
        (
            IMAGES,
            lambda x: nn.conv2d(x, 6, 3, 2, 1, groups=2, act="relu"),
            lambda x, w, b: F.relu(F.conv2d(x, w, b, 2, 1, groups=2)),
        ),
        (IMAGES[..., None], lambda x: nn.conv3d(x, 2, [2, 2, 1]), F.conv3d),
        (
            IMAGES,
            lambda x: nn.conv2d_transpose(x, 2, 11, padding=1, stride=2),
            lambda x, w, b: F.conv2d_transpose(x, w, b, 2, 1, output_size=11),
        ),
        (
            IMAGES[..., None],
            lambda x: nn.conv3d_transpose(x, 2, None, 2, dilation=2),
            lambda x, w, b: F.conv3d_transpose(x, w, b, dilation=2),
        ),
        (IMAGES, lambda x: nn.deform_conv2d(x, x[:, :2] * 0, None, 3, 1), F.conv2d),
        (IMAGES, nn.batch_norm, lambda x, w, b, m, v: F.batch_norm(x, m, v, w, b, True)),
        (IMAGES, lambda x: nn.group_norm(x, 2), lambda x: F.group_norm(x, 2)),
        (IMAGES, nn.instance_norm, F.instance_norm),
        (IMAGES, lambda x: nn.prelu(x, "element"), lambda x, w: F.leaky_relu(x, 0.25)),
        (IMAGES, lambda x: nn.prelu(x, "channel"), lambda x, w: F.leaky_relu(x, 0.25)),
        (IMAGES[:, :, 0], lambda x: nn.row_conv(x, 2), lookahead),
        (
            ROWS,
            lambda x: nn.bilinear_tensor_product(x, x, 2),
            lambda x, w, b: umiak.einsum("ni,kij,nj->nk", x, w, x),
        ),
        (
            ROWS,
            lambda x: nn.fc(x, 2, weight_attr=static.WeightNormParamAttr(1)),
            lambda x, g, v, b: x @ v,
        ),
    ],
)
def test_a_layer_is_its_function_on_new_parameters(program, array, layer, reference):
    out = layer(feed(array))
    (got,) = start().run(feed={"x": array}, fetch_list=[out])
    parameters = [value(p.name) for p in program.all_parameters()]
    umiak.disable_static()
    assert_allclose(got, reference(*map(umiak.to_tensor, [array, *parameters])), atol=1e-4)


def test_batch_norm_learns_its_statistics_only_in_training(program):
    out = nn.batch_norm(feed(IMAGES), moving_mean_name="mean")
    executor = start()
    for each in program, program.clone(for_test=True):
        executor.run(each, {"x": IMAGES}, [out])
        assert_allclose(value("mean"), IMAGES.mean((0, 2, 3)) / 10, atol=1e-6)


def test_spectral_norm_leaves_a_largest_singular_value_of_one():
    out = nn.spectral_norm(static.data("x", ROWS.shape), power_iters=50)
    assert np.linalg.norm(start().run(feed={"x": ROWS}, fetch_list=[out])[0], 2) == pytest.approx(
        1, 1e-3
    )


def test_nce_weighs_the_label_against_the_noise():
    labels = np.array([[0], [0], [0]])
    cost = nn.nce(
        feed(ROWS),
        feed(labels, "y"),
        2,
        None,
        Constant(0),
        num_neg_samples=3,
        sampler="custom_dist",
        custom_dist=[0.5, 0.5],
    )
    (got,) = start().run(feed={"x": ROWS, "y": labels}, fetch_list=[cost])
    assert_allclose(got, np.full((3, 1), -(np.log(0.5 / 2) + 3 * np.log(1.5 / 2)) / 4), 1e-5)


def test_sequences_follow_the_feeds_lod():
    x = static.data("x", [None, 4], lod_level=1)
    last = nn.sequence_last_step(x)
    summed = nn.sequence_first_step(nn.sequence_conv(x, 1, param_attr=Constant(1)))
    batch = umiak.base.core.LoDTensor()
    batch.set(ROWS, umiak.CPUPlace())
    batch.set_lod([[0, 2, 3]])
    got = start().run(
        feed={"x": batch},
        fetch_list=[last, summed, nn.sequence_expand(last, x)],
        return_numpy=False,
    )
    assert_allclose(np.array(got[0]), ROWS[1:])
    assert_allclose(np.array(got[1])[:, 0], [ROWS[:2].sum(), ROWS[2].sum()], 1e-5)
    assert_allclose(np.array(got[2]), ROWS[[1, 1, 2]])


def test_switch_case_falls_back_on_the_highest_index():
    index = static.data("x", [1], "int32")
    out = nn.switch_case(index, {4: lambda: index + 10, 1: lambda: index + 20})
    runs = [start().run(feed={"x": np.int32([n])}, fetch_list=[out])[0][0] for n in (1, 4, 2)]
    assert runs == [21, 14, 12]


def test_static_pylayer_has_its_own_gradient_and_print_shows_it(capsys):
    x = feed(ROWS)
    x.stop_gradient = False
    y = nn.static_pylayer(umiak.exp, [static.Print(x, message="seen")], lambda dy: dy * 3)
    got = start().run(feed={"x": ROWS}, fetch_list=[y, *static.gradients(y, x)])
    assert_allclose(got, [np.exp(ROWS), np.full_like(ROWS, 3)], 1e-6)
    assert capsys.readouterr().out.count("seen") == 2


@pytest.mark.parametrize(("kind", "expected"), [("ema", -17 / 7), ("window", -2), ("slow", -2)])
def test_averages_of_a_falling_weight(kind, expected):
    weight = static.create_parameter([1], "float32", "w", default_initializer=Constant(0))
    optimizer = umiak.optimizer.SGD(1.0)
    (umiak.incubate.LookAhead(optimizer, 0.5, 3) if kind == "slow" else optimizer).minimize(
        weight.sum()
    )
    average = static.ExponentialMovingAverage(0.5)
    if kind == "ema":
        average.update()
    elif kind == "window":
        average = umiak.incubate.ModelAverage(0.5)
    executor = start()
    for _ in range(3):
        executor.run()
    last = value("w")
    with average.apply(executor):
        assert value("w") == pytest.approx(expected)
    executor.run()
    assert value("w") == last - 1


def test_a_model_passes_through_bytes(program, tmp_path):
    x = feed(ROWS)
    y = nn.fc(nn.fc(x, 3, name="z"), 2, name="a")
    umiak.optimizer.SGD().minimize(y.sum())
    executor = start()
    (expected,) = executor.run(static.normalize_program(program, x, y), {"x": ROWS}, [y])
    source, weights = static.serialize_program(x, y), static.serialize_persistables(x, y, executor)
    static.save_to_file(tmp_path / "m.json", source)
    static.save_to_file(tmp_path / "m.pdiparams", weights)
    with static.scope_guard(static.Scope()):
        _, _, fetches = static.load_inference_model(tmp_path / "m", executor)
    with static.scope_guard(static.Scope()):
        twin = static.deserialize_program(static.load_from_file(tmp_path / "m.json"))
        static.deserialize_persistables(twin, weights, executor)
        assert_allclose(executor.run(twin, {"x": ROWS}, [fetches[0].name])[0], expected, 1e-5)


def test_a_programs_state_is_saved_and_set(program, tmp_path):
    nn.fc(feed(ROWS), 2)
    start()
    before = value("fc_0.w_0")
    umiak.save(program.state_dict("param"), tmp_path / "state")
    start()
    program.set_state_dict(umiak.load(tmp_path / "state"))
    assert_allclose(value("fc_0.w_0"), before)
    assert program.state_dict("opt") == {}
