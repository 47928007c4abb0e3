"""Loaded models as parts of a layer that is exported."""

import numpy as np
import pytest

import umiak
from tests.programs import fresh_programs, started
from umiak import fluid, jit, nn, static
from umiak.static import InputSpec


@pytest.fixture(params=[True, False], ids=["json", "pdmodel"])
def through_files(request, tmp_path, monkeypatch):
    monkeypatch.setitem(umiak._runtime.flags._flags, "FLAGS_enable_pir_api", request.param)

    def save_and_load(layer, shape):
        jit.save(layer, tmp_path / "model", [InputSpec(shape)])
        return jit.load(tmp_path / "model")

    return save_and_load


def assert_close(found, expected):
    np.testing.assert_allclose(found.numpy(), expected.numpy(), 1e-4, 1e-5)


def test_a_tuned_backbone_is_exported_with_its_head(through_files):
    shape, x = [None, 3, None, None], umiak.rand([2, 3, 6, 5])
    parts = nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.AdaptiveAvgPool2D(1), nn.Flatten()
    backbone = through_files(nn.Sequential(*parts), shape)
    model, before = nn.Sequential(backbone, nn.Linear(4, 2)), backbone(x)
    (model(x) - 5).square().mean().backward()
    umiak.optimizer.SGD(0.1, model.parameters()).step()
    assert not umiak.allclose(backbone(x), before)
    loaded = through_files(model, shape)
    assert_close(loaded(x), model(x))
    frozen = [{x.name: x.stop_gradient for x in each.parameters()} for each in (loaded, model)]
    assert frozen[0] == frozen[1]


def test_a_model_that_is_called_twice_shares_its_parameters(through_files):
    inner, x = through_files(nn.Linear(2, 2), [None, 2]), umiak.rand([3, 2])
    loaded = through_files(nn.Sequential(inner, nn.Tanh(), inner), [None, 2])
    loaded(x).sum().backward()
    inner(inner(x).tanh()).sum().backward()
    for found, expected in zip(loaded.parameters(), inner.parameters(), strict=True):
        assert_close(found.grad, expected.grad)


def test_parameters_of_one_name_stay_apart(through_files):
    def made():
        with umiak.utils.unique_name.guard():
            return through_files(nn.Linear(2, 2), [None, 2])

    model, x = nn.Sequential(made(), made()), umiak.rand([3, 2])
    assert len({parameter.name for parameter in model.parameters()}) == 2
    loaded = through_files(model, [None, 2])
    assert len(loaded.parameters()) == 4
    assert_close(loaded(x), model(x))


def test_a_model_with_control_flow_runs_in_a_loop(through_files):
    def halved(x):
        while x.sum() > 1:
            x = x / 2
        return x if x[0] > x[1] else -x

    inner = through_files(halved, [2])

    def rows(m):
        return umiak.stack([inner(row) for row in m])

    m = umiak.to_tensor([[4.0, 1.0], [0.1, 0.2], [3.0, 9.0]])
    assert_close(through_files(rows, [None, 2])(m), umiak.stack([halved(row) for row in m]))


def test_fluids_pooling_and_paddle_2s_detach_are_exported(through_files, tmp_path):
    with fresh_programs():
        x = static.data("x", [None, 2, 6, 6])
        block, last = static.default_main_program().global_block(), x
        for type, size, attrs in [
            ("share_data", 6, {}),
            ("pool2d", 4, {"pooling_type": "max", "ksize": [3, 3]}),
            ("pool2d", 2, {"pooling_type": "avg", "ksize": [2, 2], "adaptive": True}),
        ]:
            out = block.create_var(shape=[-1, 2, size, size], dtype="float32")
            block.append_op(type, {"X": last}, {"Out": out}, attrs)
            last = out
        fluid.io.save_inference_model(tmp_path / "old", ["x"], [last], started())
    inner, given = jit.load(tmp_path / "old"), umiak.rand([3, 2, 6, 6])
    expected = nn.functional.avg_pool2d(nn.functional.max_pool2d(given, 3, 1), 2)
    assert_close(through_files(nn.Sequential(inner), [None, 2, 6, 6])(given), expected)
