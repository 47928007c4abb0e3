"""People write numbers, flags and lists in many forms. scripts/compare holds these to Paddle."""

import copy

import numpy as np
import pytest

import umiak
from tests.parity.loose_forms import forms_of
from tests.parity.odd_calls import odd_jobs
from umiak.nn import functional


@pytest.mark.parametrize(
    ("value", "call"),
    [
        (1, lambda x, axis: x.sum(axis)),
        (False, lambda x, keepdim: x.sum(1, keepdim=keepdim)),
        (0.5, lambda x, factor: x.scale(factor)),
        (0.25, lambda x, slope: functional.leaky_relu(-x, slope)),
        ([3, 2], lambda x, shape: x.reshape(shape)),
        ("int32", lambda x, dtype: x.astype(dtype)),
    ],
)
def test_every_form_gives_the_plain_result(value, call):
    x = umiak.arange(6.0).reshape([2, 3])
    for name, form in forms_of(value).items():
        np.testing.assert_array_equal(call(x, form(value)), call(x, value), name, strict=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.sum(0.5),
        lambda x: x.sum("one"),
        lambda x: x.reshape(umiak.to_tensor([2.5])),
        lambda x: x.sum(0, keepdim="0"),
        lambda x: x + "one",
    ],
)
def test_a_form_that_would_change_the_value_is_refused(call):
    with pytest.raises(TypeError):
        call(umiak.ones([2]))


def test_text_is_still_repeated_and_unequal():
    assert "0" * umiak.to_tensor(2) == "00"
    assert umiak.ones([1]) != "one"


def test_float_labels_are_classes():
    logits, labels = umiak.randn([2, 3]), umiak.to_tensor([2, 0])
    assert functional.cross_entropy(logits, labels * 1.0) == functional.cross_entropy(
        logits, labels
    )


@pytest.mark.cpu_only
def test_every_odd_call_has_a_result():
    assert [source for source, run in odd_jobs() if not run()] == []


def test_pytorchs_orders_and_keywords():
    x, scale = umiak.arange(6.0).reshape([2, 3]), umiak.full([3], 2.0)
    assert x.sum(1, True).tolist() == [[3], [12]]
    assert x.sum(1, False, "float64").dtype == umiak.float64
    assert x.tile(dims=[2, 1]).shape == [4, 3]
    assert float(umiak.dot(input=scale, tensor=scale)) == 12
    wanted = functional.group_norm(x, 1, 0.5, scale, -scale)
    assert functional.group_norm(x, 1, scale, -scale, 0.5).tolist() == wanted.tolist()


def test_topk_names_its_results():
    top = umiak.to_tensor([1, 5, 3]).topk(1)
    assert (top.values.tolist(), top.indices.tolist()) == ([5], [1])
    assert [x.tolist() for x in copy.deepcopy(top)] == [[5], [1]]
