import inspect
import math

import pytest

import umiak
from tests.processes import python
from umiak import static
from umiak.amp import debugging
from umiak.amp.debugging import DebugMode, TensorCheckerConfig
from umiak.pir_utils import IrGuard


@pytest.fixture
def checking():
    umiak.set_flags({"FLAGS_check_nan_inf": True})
    yield
    umiak.set_flags({"FLAGS_check_nan_inf": False, "FLAGS_check_nan_inf_level": 0})


@pytest.fixture(autouse=True)
def _stops_checking():
    yield
    debugging.disable_tensor_checker()


def here():
    return f"{__file__}:{inspect.currentframe().f_back.f_lineno}"


@pytest.mark.parametrize(
    ("name", "compute", "line"),
    [
        ("log", lambda x: umiak.log(x), here()),
        ("divide", lambda x: 1 / (x + 1), here()),
        ("pow", lambda x: x**0.5, here()),
        ("sqrt", lambda x: umiak._C_ops.sqrt(x), here()),
    ],
    ids=["function", "operator", "method", "_C_ops"],
)
def test_the_flag_names_the_op_and_the_line(checking, name, compute, line):
    with pytest.raises(RuntimeError, match=rf"^{name} at {line} gave float32\[2\] with"):
        compute(umiak.to_tensor([-1.0, 2.0]))


def test_a_gradient_is_blamed_on_the_call_that_made_its_op(checking):
    x = umiak.zeros([2], requires_grad=True)
    y, line = (x * 2).sqrt(), here()
    with pytest.raises(RuntimeError, match=f"^the gradient of sqrt at {line} gave"):
        (y + 1).sum().backward()
    assert x.grad is None


def test_a_program_names_where_its_operation_was_built(checking):
    program = static.Program()
    with IrGuard(), static.program_guard(program):
        y, line = static.data("x", [2]).log(), here()
        z = y + 1
    with pytest.raises(RuntimeError, match=f"^log at {line} gave .* 1 infinite"):
        static.Executor().run(program, {"x": umiak.to_tensor([0.0, 1.0])}, [z])


def test_what_a_function_passes_through_and_mere_data_are_no_finding(checking):
    x = umiak.to_tensor([math.nan, 1.0])
    assert x.isnan().tolist() == [True, False]
    assert float(umiak.linalg.norm(umiak.full([2], 1e30))) == pytest.approx(2**0.5 * 1e30)


def test_a_higher_level_prints_and_goes_on(checking, capsys):
    umiak.set_flags({"FLAGS_check_nan_inf_level": 1})
    assert math.isnan(umiak.to_tensor(-1.0).sqrt())
    assert capsys.readouterr().out.startswith("sqrt at ")


@pytest.mark.cpu_only
def test_the_environment_sets_the_flag(monkeypatch):
    monkeypatch.setenv("FLAGS_check_nan_inf", "1")
    done = python("-c", "import umiak\numiak.zeros([1]).log()")
    assert "RuntimeError: log at <string>:2 gave" in done.stderr


def test_a_checker_keeps_to_its_ops_and_steps_and_logs(tmp_path):
    config = TensorCheckerConfig(
        True, DebugMode.CHECK_NAN_INF, tmp_path, ["log", "elementwise_div"], ["log"], [2, 4]
    )
    for _ in range(5):
        debugging.enable_tensor_checker(config)
        x = umiak.zeros([1])
        _ = x.log(), x.rsqrt(), x / x
        debugging.disable_tensor_checker()
    (log,) = tmp_path.iterdir()
    assert [line.split()[0] for line in log.read_text().splitlines()] == ["divide"] * 2


def test_overflow_of_float16_is_found_in_float32(capsys):
    debugging.enable_tensor_checker(TensorCheckerConfig(True, DebugMode.CHECK_ALL_FOR_OVERFLOW))
    (umiak.full([1], 300.0) * 2).square()
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["square"]


def test_check_numerics_counts():
    x = umiak.to_tensor([1, math.nan, math.inf, 0, -2])
    counts, values = debugging.check_numerics(x, "op", "x", DebugMode.CHECK_NAN_INF)
    assert counts.tolist() == [1, 1, 1]
    assert values.tolist() == pytest.approx([math.inf, -2, math.nan], nan_ok=True)
    with pytest.raises(RuntimeError, match="1 NaN"):
        debugging.check_numerics(x, "op", "x")


def test_a_checked_layer_tells_its_input_from_its_result():
    class Log(umiak.nn.Layer):
        @debugging.check_layer_numerics
        def forward(self, x):
            return x.log()

    assert Log()(umiak.ones([1])).tolist() == [0]
    with pytest.raises(RuntimeError, match="^Log gave"):
        Log()(umiak.zeros([1]))
    with pytest.raises(RuntimeError, match="^the caller of Log gave"):
        Log()(umiak.to_tensor([math.nan]))


def test_operator_stats_count_by_dtype(capsys):
    x = umiak.ones([2, 2])
    with debugging.collect_operator_stats():
        _ = x + x, x.astype("float16") + 1, x.argmax()
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert {name: "".join(counts) for name, *counts in rows} == {
        "add": "1010",
        "argmax": "0001",
        "astype": "1000",
    }
