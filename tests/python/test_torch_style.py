"""The names, keywords and forms that Paddle takes from PyTorch."""

import copy
import pickle
from importlib import import_module

import numpy as np
import pytest

import umiak as paddle
from umiak import compat, to_tensor


@pytest.fixture
def x():
    return to_tensor([[3.0, 1, 2], [4, 6, 5]])


def test_a_shape_is_a_list_that_also_passes_for_a_tuple(x):
    shape = x.shape
    assert shape == (2, 3) == paddle.Size([np.int64(2), 3]) == shape == [2, 3]
    assert not shape != (2, 3)  # noqa: SIM202
    made = shape[1:], shape + (4,), [4] + shape, shape * 2, copy.deepcopy(shape)  # noqa: RUF005
    assert [each.numel() for each in made] == [3, 24, 24, 36, 6]
    assert (repr(shape), f"{shape}") == ("paddle.Size([2, 3])", "[2, 3]")
    same = shape
    shape += (4,)
    assert (same, x.shape) == ([2, 3, 4], [2, 3])
    with pytest.raises(TypeError):
        paddle.Size([1.5])


def test_size_is_a_number_that_can_be_called(x):
    assert (x.size + 1, x.size(), x.size(-1)) == (7, (2, 3), 3)


def test_sizes_can_be_saved(x, tmp_path):
    sizes = {"shape": x.shape, "size": x.size}
    paddle.save(sizes, str(tmp_path / "sizes"))
    assert b"umiak" not in (tmp_path / "sizes").read_bytes()
    assert paddle.load(str(tmp_path / "sizes")) == pickle.loads(pickle.dumps(sizes)) == sizes


def test_an_export_sees_the_shapes_that_eager_code_does(x, tmp_path):
    def function(x):
        scale = x.shape[1:].numel() if x.shape[1:] == (3,) else 0
        return x.reshape([x.shape[0], -1]) * scale + x.shape.numel()

    paddle.jit.save(function, tmp_path / "model", [paddle.static.InputSpec([None, 3])])
    assert paddle.jit.load(tmp_path / "model")(x).tolist() == function(x).tolist()


def test_the_axis_may_come_before_the_index(x):
    index = to_tensor([[2], [0]])
    for taken in x.gather(1, index), x.gather(1, index=index), x.gather(dim=1, index=index):
        assert taken.tolist() == [[2], [4]]
    assert x.gather(index, axis=1).tolist() == [[2, 3], [5, 4]]
    assert x.index_select(1, index[0]).tolist() == [[2], [5]]
    assert x.index_add(1, index[0], x[:, :1], alpha=2)[:, 2].tolist() == [8, 13]
    assert x.scatter(1, index, value=1, reduce="add").tolist() == [[3, 1, 3], [5, 6, 5]]
    assert x.scatter_(1, index, -x) is x
    assert x.tolist() == [[3, 1, -3], [-4, 6, 5]]


def test_other_keywords(x):
    assert x.transpose(dim0=0, dim1=1).shape == x.swapaxes(axis0=0, axis1=1).shape == [3, 2]
    assert x.flatten(start_dim=0, end_dim=1).shape == x.view(size=[6]).shape == [6]
    assert x.view(dtype="int32").dtype == paddle.int32
    assert x.repeat(2, 1).shape == [4, 3]
    assert x.tensor_split(sections=3, dim=1)[1].tolist() == [[1], [6]]
    assert paddle.linspace(0, end=1, steps=3).tolist() == [0, 0.5, 1]
    assert [each.tolist() for each in x.median(dim=1)] == [[2, 5], [2, 2]]
    assert x.median(dim=0, mode="avg").tolist() == [3.5] * 3


def test_constructors():
    assert (paddle.Tensor(2, 3).shape, paddle.Tensor().shape) == ([2, 3], [0])
    assert paddle.Tensor([1, 2], device="cpu").dtype == paddle.float
    assert (paddle.LongTensor(2, 3).shape, paddle.LongTensor([1.5]).tolist()) == ([2, 3], [1])
    assert not paddle.tensor([1.5], requires_grad=True).stop_gradient
    model = paddle.ones([1], "int16")
    made = model.new_ones(2, 1), model.new_zeros(size=[2, 1]), model.new_full([2, 1], 7)
    assert [(each.dtype, each.sum().item()) for each in made] == [
        (paddle.short, n) for n in (2, 0, 14)
    ]
    assert model.new_empty(3, dtype="float64", requires_grad=True).requires_grad


@pytest.mark.cpu_only
def test_memory_is_shared_only_on_request(tmp_path):
    array = np.zeros((2, 2))
    made = paddle.from_numpy(array.T), paddle.asarray(array, copy=False), paddle.asarray(array)
    array += 1
    assert [each.sum().item() for each in made] == [4, 4, 0]
    (tmp_path / "bytes").write_bytes(bytes(range(16)))
    mapped = paddle.MmapStorage(str(tmp_path / "bytes"), 16).get_slice("uint8", 2, 5)
    assert mapped.tolist() == [2, 3, 4]
    mapped[0] = 9
    assert (tmp_path / "bytes").read_bytes() == bytes(range(16))


def test_casts_and_attributes(x):
    assert x.float() is x
    assert (x.long().dtype, x.half().type_as(x).dtype) == (paddle.int64, paddle.float32)
    assert (x.T.stride(), x.stride(0), x.itemsize) == ([1, 3], 3, 4)
    assert x.to(x.device) is x
    assert x.is_cuda == (x.device.type == "cuda") == (x.get_device() >= 0)
    assert x.type == paddle.base.core.VarDesc.VarType.DENSE_TENSOR
    assert x.apply_(lambda values: values * 2).sum() == 42
    assert x.grad_fn is None
    x.requires_grad = True
    node = (x.exp() * x.detach()).grad_fn
    assert [each and each.name() for each in node.next_functions] == ["exp", None]


def test_a_tensor_takes_other_memory(x):
    y = paddle.zeros([1]).set_(x, [2], [2], 4)
    assert y._is_shared_buffer_with(x[1])
    y[:] = 0
    assert x.tolist() == [[3, 0, 2], [0, 6, 5]]
    assert x.resize_([2, 2]).tolist() == [[3, 0], [2, 0]]
    assert x.resize_([5]).tolist() == [3, 0, 2, 0, 0]
    with pytest.raises(ValueError, match="needs its gradient"):
        x.requires_grad_().resize_([1])


def test_compat_returns_positions_too(x):
    assert [each.tolist() for each in compat.max(x, 1)] == [[3, 6], [0, 1]]
    assert compat.min(x, dim=0, keepdim=True).indices.tolist() == [[0, 0, 0]]
    assert (compat.max(x).item(), compat.min(x, x * 0).sum().item()) == (6, 0)
    assert (compat.median(x).item(), compat.nanmedian(x, 1).values.tolist()) == (3, [2, 5])
    out = paddle.empty([0]), paddle.empty([0], "int64")
    compat.sort(x[0], descending=True, out=out)
    assert [each.tolist() for each in out] == [[3, 2, 1], [0, 2, 1]]
    assert [part.shape for part in paddle.functional.split(x, 2, 1)] == [[2, 2], [2, 1]]
    assert compat.unique(x.long() // 2, return_counts=True)[1].tolist() == [1, 2, 2, 1]
    assert (compat.equal(x, x.long()), compat.equal(x, x[0])) == (True, False)
    assert paddle.special.expm1 is paddle.expm1


def test_a_star_import_gives_paddles_names_and_no_modules():
    names = {}
    exec("from umiak import *", names)
    assert {"Model", "Size", "cat", "float32", "no_grad", "take", "zeros"} <= names.keys()
    assert not {"int", "io", "nn", "norm", "signal"} & names.keys()


def test_the_first_weights_of_a_linear_layer_shrink_with_its_inputs():
    layer = import_module("umiak.compat.nn").Linear(100, 4)
    assert 0.09 < float(layer.weight.abs().max()) <= 0.1
