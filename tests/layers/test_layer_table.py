"""The tests that every row of the layer table gets. scripts/compare checks the values."""

import copy

import numpy as np
import pytest

import umiak
from tests.layers.layer_table import all_layers, draw_weights
from tests.programs import in_scope
from umiak import static
from umiak.pir_utils import IrGuard as static_mode

TOLERANCE = {"float32": 1e-5, "float64": 1e-11}


def uses(keep=lambda use: True):
    chosen = [
        pytest.param(row, use, id=f"{row.name}-{number}")
        for row in all_layers()
        for number, use in enumerate(row.uses)
        if keep(use)
    ]
    return pytest.mark.parametrize(("row", "use"), chosen)


def weighted_sum(results):
    """A loss to which every element contributes in its own measure."""
    rng = np.random.default_rng(0)
    terms = [r for r in results if r.is_floating_point()]
    return sum((r * umiak.to_tensor(rng.uniform(-1, 1, r.shape), r.dtype)).sum() for r in terms)


def trainable(layer):
    return [parameter for parameter in layer.parameters() if parameter.trainable]


def step_eagerly(row, use, dtype):
    """Returns one call's results, the gradients of its inputs and weights, and the state after."""
    layer = row.build(use, dtype)
    draw_weights(layer)
    case = row.case(use, layer, dtype)
    inputs = [umiak.to_tensor(array) for array in case.arrays]
    sources = [inputs[position] for position in case.differentiated]
    for source in sources:
        source.stop_gradient = False
    results = case.function(*inputs)
    grads, loss = [], weighted_sum(results)
    if not loss.stop_gradient:
        grads = umiak.grad(loss, sources + trainable(layer), allow_unused=True)
    grads = [g.to_dense() if g.is_selected_rows() else g for g in grads if g is not None]
    return [[t.numpy() for t in part] for part in (results, grads, layer.state_dict().values())]


def step_in_program(row, use, dtype, known):
    main, startup = static.Program(), static.Program()
    with static_mode(), static.program_guard(main, startup), static.scope_guard(static.Scope()):
        layer = row.build(use, dtype)
        case = row.case(use, layer, dtype)
        feed = {f"x{i}": array for i, array in enumerate(case.arrays)}
        inputs = []
        for name, array in feed.items():
            shape = array.shape if known or array.ndim < 2 else [None, *array.shape[1:]]
            inputs.append(static.data(name, shape, array.dtype))
        sources = [inputs[position] for position in case.differentiated]
        for source in sources:
            source.stop_gradient = False
        results, grads = case.function(*inputs), []
        if known and not (loss := weighted_sum(results)).stop_gradient:
            grads = [g for g in static.gradients(loss, sources + trainable(layer)) if g is not None]
        executor = static.Executor()
        executor.run(startup)
        draw_weights(layer)
        values = executor.run(main, feed, results + grads)
        state = [in_scope(tensor.name) for tensor in layer.state_dict().values()]
    return values[: len(results)], values[len(results) :], state


def assert_same(got, expected, row, use, dtype):
    for array, want in zip(got, expected, strict=True):
        assert (array.shape, array.dtype) == (want.shape, want.dtype)
        if not use.random:
            tolerance = TOLERANCE[dtype] * row.slack
            np.testing.assert_allclose(array, want, tolerance, tolerance)


@uses()
def test_a_program_gives_the_eager_results_gradients_and_state(row, use):
    for dtype in row.dtypes:
        steps = step_in_program(row, use, dtype, known=True), step_eagerly(row, use, dtype)
        for got, expected in zip(*steps, strict=True):
            assert_same(got, expected, row, use, dtype)


@uses()
def test_a_program_can_be_built_without_the_first_size(row, use):
    dtype = row.dtypes[0]
    got, expected = step_in_program(row, use, dtype, known=False), step_eagerly(row, use, dtype)
    assert_same(got[0], expected[0], row, use, dtype)


@uses(lambda use: not use.random)
def test_a_copy_computes_the_same(row, use):
    dtype = row.dtypes[0]
    layer = row.build(use, dtype)
    cases = [row.case(use, twin, dtype) for twin in (copy.deepcopy(layer), layer)]
    got, expected = (
        [r.numpy() for r in c.function(*map(umiak.to_tensor, c.arrays))] for c in cases
    )
    assert_same(got, expected, row, use, dtype)
    assert repr(layer).startswith(type(layer).__name__)
