import numpy as np
import pytest

import umiak as paddle
from tests.operands import leaf
from umiak import to_tensor
from umiak.nn import functional

INF, NAN = float("inf"), float("nan")
SPECIAL = np.array(
    [0, -0.0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, 1e-42, -1e-42, 1e-20, 3e38, -3e38, INF, -INF, NAN],
    "float32",
)
VECTORISED = {
    "exp": (paddle.exp, np.exp),
    "log": (paddle.log, np.log),
    "log1p": (paddle.log1p, np.log1p),
    "tanh": (paddle.tanh, np.tanh),
    "sigmoid": (paddle.sigmoid, lambda x: np.exp(-np.logaddexp(0, -x))),
    "log_sigmoid": (functional.log_sigmoid, lambda x: -np.logaddexp(0, -x)),
}


def gradients(function, *values):
    inputs = [leaf(value, "float32") for value in values]
    return [grad.tolist() for grad in paddle.grad(function(*inputs), inputs)]


@pytest.mark.parametrize("name", VECTORISED)
def test_vector_functions_are_accurate_over_all_floats(name):
    function, reference = VECTORISED[name]
    everywhere = np.arange(0, 2**32, 40_009, "uint64").astype("uint32").view("float32")
    x = np.concatenate([SPECIAL, everywhere, np.linspace(-110, 95, 9999, dtype="float32")])
    with np.errstate(all="ignore"):
        expected = reference(x.astype("float64")).astype("float32")
    np.testing.assert_allclose(function(to_tensor(x)).numpy(), expected, rtol=5e-7, atol=3e-45)


@pytest.mark.parametrize("name", VECTORISED)
def test_a_result_does_not_depend_on_its_position(name):
    function, _ = VECTORISED[name]
    x = to_tensor(np.linspace(0.1, 5, 50_003, dtype="float32"))
    np.testing.assert_array_equal(function(x).numpy()[5:], function(x[5:]).numpy())


def test_pow_has_the_special_cases_of_c():
    x, y = SPECIAL[:, None], SPECIAL[None]
    with np.errstate(all="ignore"):
        expected = (x.astype("float64") ** y).astype("float32")
    result = (to_tensor(x) ** to_tensor(y)).numpy()
    np.testing.assert_array_equal(result, expected)
    np.testing.assert_array_equal(
        np.signbit(result[expected == 0]), np.signbit(expected[expected == 0])
    )


@pytest.mark.parametrize(
    "name", ["floor_divide", "remainder", "maximum", "minimum", "fmax", "fmin"]
)
def test_special_values_behave_as_in_numpy(name):
    x, y = SPECIAL[:, None], SPECIAL[None]
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x, y)
    np.testing.assert_array_equal(getattr(paddle, name)(to_tensor(x), to_tensor(y)), expected)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int16", "int64", "complex64"])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((70_001,), (70_001,)),
        ((70_001,), ()),
        ((5003, 16), (5003, 1)),
        ((9001, 9), (9,)),
        ((101, 700), (101, 1)),
        ((101, 1), (700,)),
        ((601, 503), (503,)),
        ((301, 1, 7), (41, 1)),
    ],
)
def test_large_operands_broadcast_at_any_strides(left, right, dtype):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-9, 9, shape).astype(dtype) for shape in (left, right))
    x, y = to_tensor(a), to_tensor(b)
    np.testing.assert_array_equal(x * y, a * b)
    np.testing.assert_array_equal(y - x[::-1], b - a[::-1])
    np.testing.assert_array_equal(3 - x.T, 3 - a.T)
    np.testing.assert_array_equal(paddle.where(x == 1, y, 5), np.where(a == 1, b, 5))


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        ("float32", "float64", "float64"),
        ("float16", "bfloat16", "float32"),
        ("float64", "complex64", "complex128"),
        ("int64", "float16", "float16"),
        ("bool", "float32", "float32"),
        ("uint8", "int8", "int16"),
        ("int32", "int64", "int64"),
        ("float32", "float64[]", "float32"),
        ("int32", "int64[]", "int32"),
        ("int32", "float64[]", "float64"),
        ("float32[]", "float64[]", "float64"),
        ("int64", 1.5, "float32"),
        ("uint8", 300, "uint8"),
        ("bool", 1, "int64"),
        ("float16[]", 1.5, "float16"),
        ("float32", 1j, "complex64"),
        ("float64", 1j, "complex128"),
        ("float32", np.float64(2), "float32"),
        ("float32", np.ones(2), "float64"),
    ],
)
def test_type_promotion(left, right, result):
    def operand(kind):
        if not isinstance(kind, str):
            return kind
        return paddle.ones([] if kind.endswith("[]") else [2], kind.removesuffix("[]"))

    x, y = operand(left), operand(right)
    assert (x + y).dtype == (y * x).dtype == getattr(paddle, result)


def test_a_number_keeps_its_precision_beside_a_half_tensor():
    x = to_tensor([0.001], "float16")
    assert (x * 100_000).item() == np.float16(np.float32(x.item()) * 100_000)


def test_a_tensor_equals_the_number_it_was_made_from():
    for dtype in ("float16", "bfloat16", "float32", "complex64"):
        assert paddle.full([], 0.1, dtype) == 0.1


def test_a_wide_integer_is_not_cut_short_in_a_comparison():
    x = to_tensor([5], "int32")
    assert x < 2**32
    assert x < to_tensor(2**32)
    assert to_tensor([200], "uint8") < 300


@pytest.mark.parametrize("function", [paddle.floor_divide, paddle.remainder])
@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
def test_integer_division_by_zero_raises(function, dtype):
    divisor = paddle.ones([100_000], dtype)
    divisor[-1] = 0
    with pytest.raises(ZeroDivisionError):
        function(7, divisor)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integer_extremes_wrap_around(dtype):
    lowest = np.iinfo(dtype).min
    x = to_tensor([lowest], dtype)
    assert [(x // -1).item(), (x % -1).item(), abs(x).item()] == [lowest, 0, lowest]
    assert [(x << 99).item(), (x >> 99).item()] == [0, -1]
    assert (to_tensor([1, -1, 2, 0], dtype) ** -3).tolist() == [1, -1, 0, 0]


def test_gradients_at_kinks():
    assert gradients(paddle.maximum, [1], [1]) == [[0.5], [0.5]]
    assert gradients(paddle.fmax, [1, NAN, 2], [1, 3, NAN]) == [[1, 0, 1], [0, 1, 0]]
    assert gradients(lambda x: x.clip(0, 1), [0, 1, 2]) == [[1, 1, 0]]
    assert gradients(paddle.abs, [0]) == gradients(functional.relu, [0]) == [[0]]
    assert gradients(paddle.pow, [0, 0], [0, 2]) == [[0, 0], [0, 0]]


def test_operators_leave_other_types_to_python():
    x = paddle.ones([2])
    assert (x == None) is False  # noqa: E711
    assert (x != None) is True  # noqa: E711
    with pytest.raises(TypeError):
        x + [1, 2]  # noqa: RUF005


def test_operators_work_between_a_tensor_and_its_subclass():
    weight = paddle.create_parameter([1], "float32")
    weight.set_value(np.float32([4]))
    x = paddle.ones([1])
    assert [(x - weight).item(), (weight - x).item(), (2 / weight).item()] == [-3, 3, 0.5]


def test_augmented_assignment_makes_a_new_tensor():
    x = before = paddle.ones([2])
    x += 1
    assert (x.tolist(), before.tolist()) == ([2, 2], [1, 1])


def test_in_place_methods_write_through_views():
    x = paddle.ones([2, 2])
    row = x[0]
    assert row.add_(2) is row
    x[1].zero_()
    x[:, 1].fill_(7)
    assert (x.tolist(), x.inplace_version) == ([[3, 7], [0, 7]], 3)


def test_an_in_place_method_may_read_its_own_target():
    def square(x):
        y = x.clone()
        return y.multiply_(y)

    assert gradients(square, [3]) == [[6]]


def test_copy_gives_a_trained_leaf_only_the_values():
    weight = leaf([1, 2], "float32")
    weight.copy_(leaf([3, 4], "float32"))
    assert (weight.tolist(), weight.is_leaf) == ([3, 4], True)


def test_a_bound_of_one_element_adds_no_axes():
    assert paddle.clip(to_tensor(3.0), to_tensor([1.0]), to_tensor([2.0])).tolist() == 2


def test_scale_applies_its_activation():
    assert paddle.scale(to_tensor([-1.0, 2.0]), 2, act="relu").tolist() == [0, 4]


def test_isclose_of_special_values():
    x, y = to_tensor([INF, INF, 1, NAN]), to_tensor([INF, -INF, INF, NAN])
    assert paddle.isclose(x, y).tolist() == [True, False, False, False]
    assert paddle.isclose(x, y, equal_nan=True).tolist() == [True, False, False, True]


def test_where_without_branches_gives_positions():
    rows, columns = paddle.where(to_tensor([[False, True], [True, False]]))
    assert (rows.tolist(), columns.tolist()) == ([0, 1], [1, 0])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: x + paddle.ones([2]), ValueError, "do not broadcast"),
        (lambda x: x / 2 & x, TypeError, "not defined for float32"),
        (lambda x: x < 1j, TypeError, "not defined for complex64"),
        (lambda x: -(x > 0), TypeError, "not defined for bool"),
        (lambda x: x.clip(2, 1), ValueError, "above max"),
        (lambda x: paddle.where(x, x, x), TypeError, "bool condition"),
        (lambda x: paddle.where(x > 0, x), ValueError, "both x and y"),
        (lambda x: paddle.add_n([x, x[:1]]), ValueError, "differ"),
        (lambda x: x.scale(act="nothing"), ValueError, "act"),
        (lambda x: x.add_(0.5), TypeError, "does not fit"),
        (lambda x: x.add_(paddle.ones([2, 3], "int64")), ValueError, "does not fit"),
        (lambda x: x.floor_divide_(x), ZeroDivisionError, "by zero"),
        (lambda x: leaf([1], "float32").add_(1), ValueError, "leaf"),
    ],
)
def test_bad_arguments_raise_and_change_nothing(call, error, words):
    x = paddle.arange(3)
    with pytest.raises(error, match=words):
        call(x)
    assert x.tolist() == [0, 1, 2]


@pytest.mark.parametrize("places", [1, 2, 18])
def test_integers_are_rounded_to_tens_exactly(places):
    numbers = [2**60 + 17, -(2**60) - 17, 5, 15, 25, -5, -15, -25, 150, -250, 15 * 10**17]
    assert paddle.round(to_tensor(numbers), -places).tolist() == [
        round(n, -places) for n in numbers
    ]


@pytest.mark.parametrize(
    ("dtype", "bounds"), [("int8", (128, None)), ("int8", (None, -129)), ("uint8", (-9, -1))]
)
def test_clip_refuses_bounds_that_leave_no_value_of_the_dtype(dtype, bounds):
    x = to_tensor([1, 100], dtype)
    assert x.clip(-1000, 1000).tolist() == [1, 100]
    with pytest.raises(ValueError, match=f"no {dtype} lies within the bounds"):
        x.clip(*bounds)


def test_a_test_in_place_leaves_a_mask_and_a_division_a_fraction():
    x = paddle.to_tensor([1, 2])
    assert x.greater_than_(paddle.to_tensor([0, 5])) is x
    assert paddle.to_tensor([7, 8])[x].tolist() == [7]
    assert paddle.to_tensor([0.0]).logical_not_().dtype == paddle.bool
    assert paddle.to_tensor([1]).divide_(paddle.to_tensor([2])).tolist() == [0.5]
