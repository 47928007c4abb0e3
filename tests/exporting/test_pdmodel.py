"""Exports under FLAGS_enable_pir_api=0. `compare_exports.py --pdmodel` runs the same in Paddle."""

import os
import subprocess
import sys

import numpy as np
import pytest

import umiak
from tests.exporting.export_cases import LABELS, case
from tests.exporting.export_models import SIZES, arrays_of, differences, outputs_of, specs_of
from tests.programs import fresh_programs, started
from umiak import inference, jit, nn, static
from umiak.static import InputSpec

FLAG = "FLAGS_enable_pir_api"
# A part of a label, and the operator for which its case is refused.
REFUSED = {
    "k << 2": "bitwise_left_shift",
    "antialias=True": "interp_antialias",
    "scale_factor=[0.7": "scale_factor",
    "G.sample_neighbors": "graph_sample_neighbors",
    "G.reindex_graph": "reindex_graph",
    "polygamma": "polygamma",
    "m.copysign": "copysign",
    "F.ctc_loss": "warpctc",
    "linalg.matrix_rank": "matrix_rank",
    "linalg.lstsq": "lstsq",
    '"nuc"': "svdvals",
}


@pytest.fixture(autouse=True)
def without_pir(monkeypatch):
    monkeypatch.setitem(umiak._runtime.flags._flags, FLAG, False)


def operators_in(layer):
    return [op for block in layer.program().blocks for op in block.ops]


def test_the_flag_chooses_the_form(prefix, tmp_path):
    for value, files in [(0, {"pdmodel", "pdiparams.info"}), ("true", {"json"})]:
        umiak.set_flags({FLAG: value})
        assert umiak.get_flags(FLAG) == {FLAG: bool(value)}
        jit.save(nn.Linear(2, 2), prefix, [InputSpec([None, 2])])
        assert set(os.listdir(tmp_path)) == {f"model.{x}" for x in files | {"pdiparams"}}
    with pytest.raises(ValueError, match="must be 0, 1, true or false"):
        umiak.set_flags({FLAG: "never"})


def test_the_environment_sets_the_flag(prefix):
    source = f"import umiak as u; u.jit.save(u.nn.ReLU(), {prefix!r}, [u.static.InputSpec([2])])"
    subprocess.run([sys.executable, "-c", source], env={**os.environ, FLAG: "0"}, check=True)
    assert os.path.exists(f"{prefix}.pdmodel")


@pytest.mark.parametrize("label", LABELS)
def test_a_case_gives_its_eager_results_or_is_refused_by_name(label, prefix, tmp_path):
    function, names = case(label)
    if lacking := [name for text, name in REFUSED.items() if text in label]:
        with pytest.raises(NotImplementedError, match=f"a .pdmodel cannot hold .*{lacking[0]}"):
            jit.save(function, prefix, specs_of(names))
        assert os.listdir(tmp_path) == []
        return
    jit.save(function, prefix, specs_of(names))
    loaded = jit.load(prefix)
    for sizes in SIZES:
        arrays = arrays_of(names, sizes)
        assert differences(outputs_of(loaded, arrays), outputs_of(function, arrays)) == []


def test_operators_have_the_form_that_paddle_requires(exported, prefix):
    loaded = exported(lambda x: x.reshape([x.shape[1], -1]).sum(1) % 3, [None, None])
    by_type = {op.type: op for op in operators_in(loaded)}
    assert (
        loaded.program().global_block().var(by_type["shape"].output("Out")[0]).dtype == umiak.int32
    )
    assert by_type["reshape2"].input("Shape")
    with open(f"{prefix}.pdmodel", "rb") as file:
        source = file.read()
    assert b"XShape" in source
    assert not any(flag in source for flag in (b"allows_rank_0", b"floors", b"widens"))


def test_constants_keep_their_digits(prefix):
    def function(d, k):
        return d * 0.1, d.clip(max=0.1), nn.functional.leaky_relu(-d, 0.1), k.clip(max=2**40 + 1)

    inputs = umiak.ones([1], "float64"), umiak.full([1], 2**50, "int64")
    jit.save(function, prefix, inputs)
    assert [x.item() for x in jit.load(prefix)(*inputs)] == [0.1, 0.1, -0.1, 2**40 + 1]


@pytest.mark.parametrize("number", [1 / 3, -1e300, 5e-324, 1e-40, 2**24 + 1, 1 - 2**53, 2**63 - 1])
def test_a_number_that_float32_cannot_hold_is_exact(number, prefix):
    zero = umiak.zeros([1], "int64" if isinstance(number, int) else "float64")
    jit.save(lambda x: x + number, prefix, [zero])
    assert jit.load(prefix)(zero).item() == number


def test_an_operator_on_which_the_releases_disagree_is_refused(exported):
    def loss(x):
        return umiak._C_ops.sigmoid_cross_entropy_with_logits(x, x, x, False, -100)

    with pytest.raises(NotImplementedError, match="Paddle 2.6 weighs it in another way"):
        exported(loss, [2])


def test_frozen_parameters_and_detached_values_stay_so(exported, prefix):
    class Partly(nn.Layer):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(2, 2)
            self.linear.bias.stop_gradient = True

        def forward(self, x):
            return self.linear(x) * self.linear(x).detach()

    model, x = Partly(), umiak.rand([3, 2])
    jit.save(exported(model, [None, 2]), prefix)
    loaded = jit.load(prefix)
    for layer in (model, loaded):
        layer(x).sum().backward()
    bias, weight = loaded.parameters()
    assert bias.stop_gradient
    np.testing.assert_allclose(weight.grad.numpy(), model.linear.weight.grad.numpy(), 1e-5, 1e-6)


def test_methods_and_baked_sizes_are_noted(prefix):
    class Two(nn.Layer):
        @jit.to_static(input_spec=[InputSpec([2])])
        def forward(self, x):
            return x / x.shape[0]

        @jit.to_static(input_spec=[InputSpec([2])])
        def twice(self, x):
            return x * 2

    jit.save(Two(), prefix)
    assert jit.load(prefix).twice(umiak.ones([2])).tolist() == [2, 2]
    predictor = inference.create_predictor(
        inference.Config(f"{prefix}.pdmodel", f"{prefix}.pdiparams")
    )
    with pytest.raises(ValueError, match=r"\[2\]"):
        predictor.run([umiak.ones([3])])
    jit.save(nn.ReLU(), prefix, [InputSpec([2])])
    assert not os.path.exists(f"{prefix}.twice.pdmodel")


def test_a_static_program_follows_the_flag(prefix):
    array = np.ones([2, 3], "float32")
    with fresh_programs():
        y = static.nn.fc(x := static.data("x", [None, 3]), 2).tanh()
        static.save_inference_model(prefix, x, y, executor := started())
        (expected,) = executor.run(None, {"x": array}, y)
    assert os.path.exists(f"{prefix}.pdmodel")
    np.testing.assert_allclose(jit.load(prefix)(array).numpy(), expected, 1e-5, 1e-6)
