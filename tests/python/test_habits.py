"""What Paddle's toolkits do, though Paddle's manual does not show it."""

import warnings

import pytest
from umiak.common_ops_import import check_type, check_variable_and_dtype, convert_dtype

import umiak
from tests.programs import fresh_programs, started
from umiak import nn, static
from umiak.base import core


def test_none_is_a_false_flag():
    assert umiak.ones([2, 3]).sum(1, keepdim=None).shape == [2]


def test_numpy_takes_the_older_flag():
    assert umiak.ones([]).numpy(False).shape == ()


def test_a_constant_retains_no_gradient():
    x, y = umiak.ones([1]), umiak.to_tensor([2.0], stop_gradient=False)
    x.retain_grads()
    (x * y).backward()
    assert (x.grad, y.grad.tolist()) == (None, [1])


def test_a_flag_has_its_default_or_the_environments_value(monkeypatch):
    monkeypatch.setenv("FLAGS_benchmark", "0")
    monkeypatch.setenv("FLAGS_call_stack_level", "2")
    names = ["FLAGS_eager_delete_tensor_gb", "FLAGS_benchmark", "FLAGS_call_stack_level"]
    assert list(umiak.get_flags(names).values()) == [0.0, False, 2]


@pytest.mark.parametrize(
    ("bias", "phrase"),
    [
        ({}, ".*is not found in the provided dict"),
        ({"bias": [1.0]}, r".*receives a shape.*but the expected shape is"),
    ],
)
def test_a_skipped_key_can_be_filtered_by_paddles_phrase(bias, phrase):
    warnings.filterwarnings("ignore", phrase)
    assert nn.Linear(2, 3).set_state_dict({"weight": umiak.ones([2, 3]), **bias})[0] == ["bias"]


def test_an_initializer_takes_the_parameters_block():
    weight = nn.Linear(1, 2).weight
    nn.initializer.Constant(3)(weight, weight.block)
    assert weight.tolist() == [[3, 3]]


def test_a_second_path_lists_its_names():
    assert vars(nn.layer.activation)["ReLU"] is nn.ReLU


def test_a_pruned_program_has_only_what_its_targets_need():
    with fresh_programs():
        x, y, unused = (static.data(name, [1]) for name in ("x", "y", "unused"))
        result = static.nn.cond(x > 0, lambda: y * 2, lambda: y)
        _ = unused + result
        pruned = static.default_main_program()._prune([result])
        assert {"x", "y"} <= pruned.global_block().vars.keys()
        with pytest.raises(ValueError, match="no variable 'unused'"):
            pruned.global_block().var("unused")
        assert started().run(pruned, {"x": [1], "y": [4]}, [result.name])[0].tolist() == [8]
        assert static.default_main_program().global_block().has_var("unused")


def test_operators_arguments_are_checked_in_programs():
    check_type(1, "x", str, "op")
    assert convert_dtype(umiak.bfloat16) == "uint16"
    with fresh_programs():
        x = static.data("x", [1], "int32")
        check_variable_and_dtype(x, "x", ["int32"], "op")
        with pytest.raises(TypeError, match=r"op: x must be \['float32'\], got int32"):
            check_variable_and_dtype(x, "x", ["float32"], "op")
        with pytest.raises(TypeError, match="got int$"):
            check_variable_and_dtype(1, "x", ["int32"], "op")


def test_the_default_generator_repeats_from_its_state():
    generator = core.default_cpu_generator().manual_seed(7)
    state, first = generator.get_state(), umiak.rand([3]).tolist()
    generator.set_state(state)
    assert (generator.initial_seed(), umiak.rand([3]).tolist()) == (7, first)


def test_a_deprecated_function_is_silent_warns_or_raises():
    silent, warning, refusing = (umiak.utils.deprecated("b", "2.0", level=n)(abs) for n in range(3))
    assert silent(-1) == 1
    with pytest.warns(FutureWarning, match="abs is deprecated since 2.0; use b"):
        assert warning(-1) == 1
    with pytest.raises(RuntimeError, match="deprecated"):
        refusing(-1)


def test_a_block_that_is_marked_for_static_amp_computes_as_ever():
    with static.amp.fp16_guard():
        assert (umiak.ones([1, 1]) @ umiak.ones([1, 1])).dtype == umiak.float32


def test_add_n_takes_losses_of_rank_0_and_of_one_element():
    assert umiak.add_n([umiak.ones([]), umiak.ones([1]), umiak.ones([])]).tolist() == [3]
    with pytest.raises(ValueError, match="differ"):
        umiak.add_n([umiak.ones([]), umiak.ones([2])])


def test_the_older_argsort_gives_values_and_positions():
    found = umiak._legacy_C_ops.argsort(umiak.to_tensor([1.0, 3.0]), "axis", 0, "descending", True)
    assert [part.tolist() for part in found] == [[3, 1], [1, 0]]
