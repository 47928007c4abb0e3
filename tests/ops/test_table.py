"""The tests that every row of the op table gets. table.py describes the rows."""

import functools
from dataclasses import replace
from numbers import Number

import numpy as np
import pytest

import umiak
from tests.ops.table import COMPLEX, INEXACT, all_rows, decode, encode, wide
from umiak.pir_utils import IrGuard as static_mode

ROWS = all_rows()
DOUBLES = ("float64", "complex128")
TOLERANCE = {
    "float16": 4e-3,
    "bfloat16": 3e-2,
    "float32": 1e-5,
    "complex64": 1e-5,
    "float64": 1e-11,
    "complex128": 1e-11,
}
# A gradient rule chains several ops, each of which rounds.
GRADIENT_SLACK = 4
STEP = 1e-6


def contiguous(array, place):
    return umiak.to_tensor(array, place=place)


def stepped(array, place):
    """A view of every second element, from the second, along each axis."""
    key = (slice(1, None, 2),) * array.ndim
    padded = np.ones([2 * size + 1 for size in array.shape], array.dtype)
    padded[key] = array
    return contiguous(padded, place)[key]


def reversed_(array, place):
    key = (slice(None, None, -1),) * array.ndim
    return contiguous(array[key].copy(), place)[key]


def transposed(array, place):
    return contiguous(array.T.copy(), place).transpose(list(range(array.ndim))[::-1])


def run_eagerly(function, arrays, place, layout=contiguous, differentiated=()):
    tensors = [(layout if array.ndim else contiguous)(array, place) for array in arrays]
    for position in differentiated:
        tensors[position].stop_gradient = False
    results = function(*tensors)
    assert {result.place for result in results} <= {umiak._core.as_place(place)}
    results = [result.numpy() for result in results]
    for tensor, array in zip(tensors, arrays, strict=True):
        np.testing.assert_array_equal(tensor.numpy(), array, "an input was changed")
    return results


def run_program(function, arrays, place, layout=contiguous, differentiated=(), known=True):
    """Unless sizes are `known`, the program is built without the first size of its inputs."""
    feed = {f"x{i}": (layout if a.ndim else contiguous)(a, place) for i, a in enumerate(arrays)}
    program = umiak.static.Program()
    with static_mode(), umiak.static.program_guard(program):
        inputs = []
        for name, value in feed.items():
            hidden = not known and value.ndim > 0 and value.shape[0] > 1
            shape = [None, *value.shape[1:]] if hidden else value.shape
            inputs.append(umiak.static.data(name, shape, value.dtype))
        for position in differentiated:
            inputs[position].stop_gradient = False
        outputs = function(*inputs)
    results = umiak.static.Executor(place).run(program, feed, outputs)
    for output, result in zip(outputs, results, strict=True):
        assert output.dtype == umiak.to_tensor(result).dtype, "the declared dtype is wrong"
        sizes = zip(output.shape, result.shape, strict=True)
        assert all(declared in (-1, real) for declared, real in sizes), (
            "the declared shape is wrong"
        )
    for tensor, array in zip(feed.values(), arrays, strict=True):
        np.testing.assert_array_equal(tensor.numpy(), array, "a feed was changed")
    return results


MODES = {"eager": run_eagerly, "static": run_program}


@pytest.fixture(params=MODES)
def run(request):
    """Calls a function of tensors on arrays and returns arrays: the one way tests reach an op."""
    return functools.partial(MODES[request.param], place=umiak.get_device())


def over(dtypes=None, order=0):
    """Parametrises a test by the rows of at least that order, and those dtypes that they have."""
    chosen = [
        pytest.param(row, dtype, id=f"{row.name}-{dtype}")
        for row in ROWS
        for dtype in row.dtypes
        if row.order >= order
        and (dtypes is None or dtype in dtypes)
        and (order == 0 or any(case.differentiated for case in row.cases(dtype)))
    ]
    return pytest.mark.parametrize(("row", "dtype"), chosen)


def dtype_of(array):
    return "bfloat16" if array.dtype == np.uint16 else array.dtype.name


def assert_close(got, expected, tolerance, label):
    assert got.shape == expected.shape, label
    if dtype_of(got) not in INEXACT:
        np.testing.assert_array_equal(got, expected.astype(got.dtype), label)
        return
    with np.errstate(over="ignore"):
        rounded = decode(encode(expected, dtype_of(got)))
    np.testing.assert_allclose(decode(got), rounded, tolerance, tolerance, err_msg=label)


def check_values(run, row, dtype, layouts):
    for number, case in enumerate(row.cases(dtype)):
        expected = case.expected()
        for layout in layouts:
            label = f"sample {number}, {layout.__name__}"
            results = run(case.function, case.arrays, layout=layout)
            for position, (got, want) in enumerate(zip(results, expected, strict=True)):
                assert dtype_of(got) == row.result_dtype(dtype, position, want), label
                tolerance = max(TOLERANCE.get(dtype, 0), TOLERANCE.get(dtype_of(got), 0))
                assert_close(got, want, tolerance * row.slack, label)


@over()
def test_values_match_the_reference(run, row, dtype):
    check_values(run, row, dtype, [contiguous])


@over()
def test_views_give_the_same_values(run, row, dtype):
    check_values(run, row, dtype, [stepped, reversed_, transposed])


def in_place_twin(row):
    family, _, name = row.op.rpartition(".")
    if name == "where":  # It writes to its second argument.
        return None
    return getattr(umiak.nn.functional if family == "functional" else umiak, f"{name}_", None)


@pytest.mark.parametrize(
    "row", [row for row in ROWS if in_place_twin(row) and not row.call], ids=lambda row: row.name
)
def test_an_in_place_twin_writes_the_same_values(run, row):
    def overwrite(x, *args, **kwargs):
        result = row.function(x, *args, **kwargs)
        x = x if result.dtype == umiak.bool else x.astype(result.dtype)
        target = (x if x.size == result.size else x.expand(result.shape)).clone()
        assert in_place_twin(row)(target, *args, **kwargs) is target
        return target

    dtype = "float32" if "float32" in row.dtypes else row.dtypes[-1]
    cases = replace(row, call=overwrite).cases(dtype)
    cases = [case for case in cases if not isinstance(case.sample.args[0], Number)]
    assert cases, "no sample begins with a tensor"
    for case in cases:
        (got,) = run(case.function, case.arrays)
        assert_close(got, case.expected()[0], TOLERANCE["float32"] * row.slack, row.name)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_a_program_can_be_built_without_the_first_size(row):
    dtype = "float32" if "float32" in row.dtypes else row.dtypes[0]
    run = functools.partial(run_program, place=umiak.get_device(), known=False)
    if row.op in ("unbind", "unstack"):  # That size is the number of their results.
        with pytest.raises(ValueError, match="size of axis 0"):
            check_values(run, row, dtype, [contiguous])
    else:
        check_values(run, row, dtype, [contiguous])


def noise_like(array, rng):
    values = rng.uniform(-1, 1, array.shape)
    if dtype_of(array) in COMPLEX:
        values = values + 1j * rng.uniform(-1, 1, array.shape)
    return encode(values, dtype_of(array))


def pullback(function, count, differentiated, create_graph=False):
    """The gradient of `function`, as a function of its `count` inputs and a seed per result."""

    def gradient(*tensors):
        inputs, seeds = tensors[:count], tensors[count:]
        pairs = zip(function(*inputs), seeds, strict=True)
        live = [(result, seed) for result, seed in pairs if not result.stop_gradient]
        sources = [inputs[position] for position in differentiated]
        grads = [None] * len(sources)
        if live:
            results, seeds = map(list, zip(*live, strict=True))
            grads = umiak.grad(
                results, sources, seeds, create_graph=create_graph, allow_unused=True
            )
        pairs = zip(sources, grads, strict=True)
        return [umiak.zeros_like(source) if grad is None else grad for source, grad in pairs]

    return gradient


def inner(left, right):
    pairs = zip(left, right, strict=True)
    return sum(np.vdot(decode(a), decode(b)).real for a, b in pairs if dtype_of(a) in INEXACT)


def check_gradient(run, function, arrays, differentiated, order, slack, label):
    """Holds the gradients up to `order` to central differences along random directions."""
    rng = np.random.default_rng(order)

    def results(inputs):
        return run(function, inputs, differentiated=differentiated)

    seeds = [noise_like(result, rng) for result in results(arrays)]
    gradient = pullback(function, len(arrays), differentiated, create_graph=order > 1)
    if order > 1:
        inexact = [len(arrays) + i for i, seed in enumerate(seeds) if dtype_of(seed) in INEXACT]
        sources = differentiated + inexact
        check_gradient(run, gradient, arrays + seeds, sources, order - 1, slack, label)
        return

    def nudged(position, change):
        moved = [np.asarray(a + change) if i == position else a for i, a in enumerate(arrays)]
        return inner(seeds, results(moved))

    for layout in (contiguous, stepped):
        grads = run(gradient, arrays + seeds, layout=layout, differentiated=differentiated)
        for position, grad in zip(differentiated, grads, strict=True):
            where = f"{label}, input {position}, {layout.__name__}"
            source = arrays[position]
            assert (grad.shape, grad.dtype) == (source.shape, source.dtype), where
            direction = noise_like(source, rng)
            rise = nudged(position, STEP * direction) - nudged(position, -STEP * direction)
            slope = pytest.approx(rise / (2 * STEP), rel=1e-5 * slack, abs=1e-6 * slack)
            assert inner([grad], [direction]) == slope, where


def check_order(run, row, dtype, order):
    for number, case in enumerate(row.cases(dtype)):
        if case.differentiated:
            inputs = case.arrays, case.differentiated
            check_gradient(run, case.function, *inputs, order, row.slack, f"sample {number}")


@over(DOUBLES, order=1)
def test_gradients_match_central_differences(run, row, dtype):
    check_order(run, row, dtype, 1)


@over(DOUBLES, order=2)
def test_second_gradients_match_central_differences(run, row, dtype):
    check_order(run, row, dtype, 2)


@over([dtype for dtype in INEXACT if dtype not in DOUBLES], order=1)
def test_narrow_gradients_match_the_wide_ones(run, row, dtype):
    rng = np.random.default_rng(0)
    cases = zip(row.cases(dtype), row.cases(wide(dtype)), strict=True)
    for number, (case, twin) in enumerate(cases):
        count, sources = len(case.arrays), case.differentiated
        # The twin computes on the values as the narrow dtype rounded them.
        pairs = zip(case.arrays, twin.arrays, strict=True)
        widened = [a if a.dtype == b.dtype else decode(a) for a, b in pairs]
        seeds = [noise_like(result, rng) for result in run(case.function, case.arrays)]
        pairs = zip(seeds, run(twin.function, widened), strict=True)
        wide_seeds = [encode(decode(seed), dtype_of(result)) for seed, result in pairs]
        narrow_rule, wide_rule = (pullback(c.function, count, sources) for c in (case, twin))
        grads = run(narrow_rule, case.arrays + seeds, differentiated=sources)
        expected = run(wide_rule, widened + wide_seeds, differentiated=sources)
        for grad, want in zip(grads, expected, strict=True):
            assert dtype_of(grad) == dtype
            tolerance = TOLERANCE[dtype] * GRADIENT_SLACK * row.slack
            assert_close(grad, want, tolerance, f"sample {number}")
