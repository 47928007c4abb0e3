import json

import numpy as np
import pytest

from tests.fluid import exchange_files
from tests.fluid.fluid_table import (
    RECORD,
    all_cases,
    arrays_of,
    differences,
    flat,
    observe,
    weights_for,
)
from umiak import _core, fluid

pytestmark = pytest.mark.filterwarnings("ignore:swish")

CASES = all_cases()
PADDLES = json.loads(RECORD.read_text())


def test_the_record_has_these_cases():
    assert list(PADDLES) == list(CASES)


@pytest.mark.parametrize("label", CASES)
def test_a_program_does_as_paddles(label, place):
    assert differences(observe(label, place), PADDLES[label]) == []


@pytest.mark.parametrize("label", [label for label, case in CASES.items() if case.eager])
def test_eager_mode_gives_the_programs_values_and_gradients(label, place):
    case, inputs, seen = CASES[label], [], {}
    with fluid.dygraph.guard(place):
        for spec, array in zip(case.inputs, arrays_of(label), strict=True):
            ragged = fluid.create_lod_tensor(array, spec.lengths, place)
            inputs.append(fluid.dygraph.to_variable(ragged))
            inputs[-1].stop_gradient = array.dtype.kind != "f"
        terms = []
        for n, result in enumerate(flat(case.build(*inputs))):
            seen[f"step 0 result {n}"] = result.numpy()
            seen[f"step 0 LoD {n}"] = _core.as_lod_tensor(result).lod()
            if result.dtype == fluid.core.VarDesc.VarType.FP32 and not result.stop_gradient:
                weights = fluid.dygraph.to_variable(weights_for(label, n, result.shape))
                terms.append((result * weights).sum())
        if case.gradients:
            sum(terms).backward()
            for n, x in enumerate(inputs):
                if f"gradient x{n}" in PADDLES[label]:
                    grad = np.zeros(x.shape, "float32") if x.grad is None else x.gradient()
                    seen[f"gradient x{n}"] = grad
    assert differences(seen, {key: PADDLES[label][key] for key in seen}) == []


@pytest.mark.parametrize("label", CASES)
def test_variables_and_models_load_as_they_were_saved(label, place, tmp_path):
    exchange_files.save(label, tmp_path, place)
    assert exchange_files.load(label, tmp_path, place) == []
