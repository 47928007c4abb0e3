import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.operators.workspace import Ragged, Rows, Workspace, floats, ints, noise

SPARSE = Rows([3, 0, 3], 4, floats([[1, 4], [9, 16], [25, 36]]))


def plain(sparse):
    return sparse.rows, sparse.height, sparse.value.tolist()


def test_the_kind_of_its_output_decides_what_sum_gives():
    space = Workspace(x=SPARSE, dense=None, merged=Rows([], 0))
    for name in ("dense", "merged"):
        space.run("sum", X=["x", "x"], Out=name)
    space.run("sum", X=["x", "x"], Out="joined", height_sections=[4])
    assert_array_equal(space["dense"], 2 * SPARSE.dense())
    assert plain(space.rows("merged")) == ([0, 3], 4, [[18, 32], [52, 80]])
    assert plain(space.rows("joined")) == (SPARSE.rows * 2, 4, SPARSE.value.tolist() * 2)


def test_sum_adds_rows_to_a_dense_tensor_and_keeps_its_lod():
    space = Workspace(x=SPARSE, y=Ragged(floats(np.ones((4, 2))), [[0, 4]]))
    space.run("sum", X={"x", "y"}, Out="z")
    assert_array_equal(space["z"], SPARSE.dense() + 1)
    assert (space.lod("z"), space["y"].max()) == ([[0, 4]], 1)


@pytest.mark.parametrize(
    ("operator", "keywords", "expected"),
    [
        ("scale", {"scale": 2, "bias": 1}, SPARSE.value * 2 + 1),
        ("sqrt", {}, np.sqrt(SPARSE.value)),
        ("elementwise_mul", {"Y": "X"}, SPARSE.value**2),
        ("elementwise_mul", {"Y": "half"}, SPARSE.value / 2),
    ],
)
def test_elementwise_operators_act_on_each_slot(operator, keywords, expected):
    space = Workspace(X=SPARSE, half=floats([[[0.5]]])).run(operator, "X", "Out", **keywords)
    assert plain(space.rows("Out")) == (SPARSE.rows, 4, expected.tolist())


@pytest.mark.parametrize(("updated", "other"), [("X", "Out"), ("Out", "X")])
def test_shared_variables_see_each_others_updates_but_not_other_results(updated, other):
    space = Workspace(X=floats([1, 2]), z=floats([49, 64])).run("share_data", "X", "Out")
    assert space.run("scale", X=updated, Out=updated, scale=3)[other].tolist() == [3, 6]
    assert space.run("sqrt", X="z", Out=updated)[other].tolist() == [3, 6]


def test_the_parts_of_selected_rows_are_copied_out():
    space = Workspace(X=SPARSE, rate=floats([1]))
    space.run("extract_rows", "X", Out="rows").run("get_tensor_from_selected_rows", "X", "Out")
    space.run("sgd", Param="Out", Grad="Out", LearningRate="rate", ParamOut="Out")
    assert (space["rows"].tolist(), space["Out"].any()) == ([[3], [0], [3]], False)
    assert plain(space.rows("X")) == plain(SPARSE)


def test_rows_are_split_by_section():
    space = Workspace(X=SPARSE).run(
        "split_selected_rows", "X", Out=["a", "b", "c"], height_sections=[2, 0, 5]
    )
    assert [plain(space.rows(name)) for name in "abc"] == [
        ([0], 2, [[9, 16]]),
        ([], 0, []),
        ([1, 1], 5, [[1, 4], [25, 36]]),
    ]


def test_a_tables_gradient_is_merged_whatever_its_height():
    space = Workspace(Grad=Rows([2**60, 1, 2**60], 0, SPARSE.value))
    space.run("lookup_sparse_table_grad_split", "Grad", "Row", Value="Grad")
    assert (space["Row"].tolist(), space["Grad"].tolist()) == ([1, 2**60], [[9, 16], [26, 40]])


def test_creation_fills_the_value_of_selected_rows():
    space = Workspace(Out=Rows([5, 1], 9)).run("fill_constant", "Out", shape=[2, 1], value=1.5)
    assert plain(space.rows("Out")) == ([5, 1], 9, [[1.5], [1.5]])


def test_uniform_random_takes_its_shape_from_a_tensor_and_follows_its_seed():
    space = Workspace(ShapeTensor=ints([50, 40]))
    a, b, c = (
        space.run("uniform_random", "ShapeTensor", "Out", shape=[1], min=2, max=4, seed=seed)["Out"]
        for seed in (7, 7, 8)
    )
    assert (a.shape, a.dtype) == ((50, 40), "float32")
    assert 2 <= a.min() < 2.1 < 3.9 < a.max() <= 4
    assert a.tolist() == b.tolist() != c.tolist()


def test_fake_init_needs_no_memory():
    space = Workspace(Out=None).run("fake_init", "Out", shape=[10**12, 64])
    assert space.handles["Out"].shape() == [10**12, 64]


def test_where_index_lists_coordinates():
    condition = noise(3, 4, 2) > 1
    space = Workspace(Condition=condition).run("where_index", "Condition", "Out")
    assert_array_equal(space["Out"], np.argwhere(condition))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 1e-3), ("float32", 1e-5)])
@pytest.mark.parametrize(("layout", "shape"), [("NCHW", (3, 1, 1)), ("NHWC", (3,))])
def test_batch_norm_uses_the_given_statistics(layout, shape, dtype, tolerance):
    x = noise(2, 3, 3, 3).astype(dtype)
    vectors = dict(zip(["Mean", "Variance", "Scale", "Bias"], noise(4, 3, seed=1), strict=True))
    space = Workspace(X=x, **vectors)
    space.run("batch_norm", "X", "Y", *vectors, MeanOut="Mean", data_layout=layout, epsilon=0.5)
    mean, variance, scale, bias = (vector.reshape(shape) for vector in vectors.values())
    assert space["Y"].dtype == dtype
    assert_allclose(
        space["Y"], (x - mean) / np.sqrt(variance + 0.5) * scale + bias, atol=2 * tolerance
    )
    assert_array_equal(space["Mean"], vectors["Mean"])


@pytest.mark.parametrize(("decimals", "tie"), [(0, 2.5), (1, 0.25)])
def test_round_keeps_what_has_no_digits_to_drop(decimals, tie):
    whole = [np.inf, -np.inf, np.nan, 3e38]
    space = Workspace(X=floats([*whole, -tie])).run("round", "X", "Out", decimals=decimals)
    assert_allclose(space["Out"], floats([*whole, -3 / 10**decimals]), rtol=1e-6)


def test_an_integer_attribute_keeps_the_digits_that_a_double_lacks():
    large = 2**53 + 1
    space = Workspace(X=ints([0]))
    assert space.run("fill_any_like", "X", "Out", value=large)["Out"].tolist() == [large]
    assert space.run("increment", "X", "Out", step=large)["Out"].tolist() == [large]


def test_slice_drops_an_axis_that_is_counted_from_the_end():
    space = Workspace(Input=floats([[1, 2], [3, 4]]))
    space.run("slice", "Input", "Out", axes=[-1], starts=[1], ends=[2], decrease_axis=[-1])
    assert space["Out"].tolist() == [2, 4]


def test_a_resize_refuses_another_method_than_its_own():
    with pytest.raises(ValueError, match="cannot take the interp_method 'bicubic'"):
        Workspace(X=noise(1, 1, 2, 2)).run(
            "bilinear_interp", "X", "Out", out_h=3, out_w=3, interp_method="bicubic"
        )
