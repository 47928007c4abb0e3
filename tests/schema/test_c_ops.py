import json
import re
from pathlib import Path

import numpy as np
import pytest

import umiak
from tests.exporting.export_models import SIZES, arrays_of, differences, outputs_of, specs_of
from tests.operands import leaf
from tests.schema import op_cases
from tests.schema.op_cases import CASES, EAGER_CASES, case
from tests.schema.op_results import RECORD, fingerprint_of
from umiak import _C_ops, _core
from umiak.pir_utils import IrGuard

PADDLES = json.loads(RECORD.read_text())

# Forms that only files have, and ops that other tests call.
WITHOUT_CASE = """
    assert assign_out_ assign_value batch_norm_ rnn_ sync_batch_norm_
    dequantize_linear dequantize_linear_ quantize_linear quantize_linear_
    fake_quantize_dequantize_moving_average_abs_max_
    moving_average_abs_max_scale moving_average_abs_max_scale_
"""


@pytest.mark.parametrize("label", CASES + EAGER_CASES)
def test_an_op_gives_what_paddles_does(label):
    structure, sums = fingerprint_of(label)
    assert structure == PADDLES[label][0]
    assert sums == pytest.approx(PADDLES[label][1], rel=3e-4, abs=1e-5)


@pytest.mark.parametrize("label", CASES)
def test_an_exported_op_gives_its_eager_results_at_every_size(label, tmp_path):
    function, names = case(label)
    umiak.jit.save(function, tmp_path / "model", specs_of(names))
    loaded = umiak.jit.load(tmp_path / "model")
    for sizes in SIZES:
        arrays = arrays_of(names, sizes)
        assert differences(outputs_of(loaded, arrays), outputs_of(function, arrays)) == []


def test_every_op_has_a_case():
    called = set(re.findall(r"\b(?:C|_C_ops)\.(\w+)", Path(op_cases.__file__).read_text()))
    ops = {name for name, *_ in _core.op_precisions() if hasattr(_C_ops, name)}
    assert ops - called == set(WITHOUT_CASE.split())


def test_gradients_pass_through_an_op_and_through_its_write_in_place():
    x = leaf([[1, 2], [3, 4]], "float32")
    y = _C_ops.matmul(x, x, False, True)
    assert _C_ops.scale_(y, 3.0, 0.0, True) is y
    y.sum().backward()
    assert x.grad.tolist() == [[24, 36], [24, 36]]


def test_batch_norm_moves_the_running_statistics_in_training():
    mean, variance = umiak.zeros([1]), umiak.ones([1])
    x = umiak.to_tensor([[1.0], [5.0]])
    out, *_ = _C_ops.batch_norm(x, mean, variance, None, None, False, 0.5, 0, "NCHW", False, False)
    np.testing.assert_allclose(out, [[-1], [1]])
    assert (mean.item(), variance.item()) == (1.5, 2.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((), "argument 'axis' is missing"), ((1, 2), "takes at most 2"), (("x",), "axis must be")],
)
def test_wrong_arguments_are_named(arguments, message):
    with pytest.raises(TypeError, match=f"softmax: {message}"):
        _C_ops.softmax(umiak.ones([2]), *arguments)


def test_momentum_rescales_the_gradient():
    """Paddle's CPU kernel passes over this factor."""
    param, grad, velocity, rate = (umiak.full([1], x) for x in (1.0, 4.0, 0.0, 0.25))
    _C_ops.momentum_(param, grad, velocity, rate, None, 0.9, False, "", 0.0, False, 0.5)
    assert (param.item(), velocity.item()) == (0.5, 2.0)


def test_a_step_in_a_program_moves_its_parameter_at_every_run():
    program, startup = umiak.static.Program(), umiak.static.Program()
    with IrGuard(), umiak.static.program_guard(program, startup):
        ones = umiak.nn.initializer.Constant(1.0)
        param = umiak.create_parameter([1], "float32", default_initializer=ones)
        _C_ops.sgd_(param, umiak.full([1], 0.25), umiak.ones([1]), None, False)
    executor = umiak.static.Executor()
    executor.run(startup)
    assert [executor.run(program, fetch_list=[param])[0].item() for _ in range(2)] == [0.75, 0.5]


@pytest.mark.parametrize("label", EAGER_CASES[:2])
def test_an_op_that_paddle_could_not_run_from_a_file_is_refused(label, tmp_path):
    function, names = case(label)
    with pytest.raises(NotImplementedError, match=r"view_dtype|sgd_"):
        umiak.jit.save(function, tmp_path / "model", specs_of(names))


def test_einsum_gives_two_more_results_for_each_operand():
    x = umiak.ones([2])
    total, (_, _), (_, _) = _C_ops.einsum([x, x], "i,i")
    assert total.item() == 2
