import numpy as np
import pytest

import umiak


def test_to_takes_a_place_a_dtype_or_a_tensor_in_any_order():
    x = umiak.ones([2], requires_grad=True)
    wide = [x.to("float64"), x.to("cpu", umiak.float64, True), x.to(dtype="float64", device="cpu")]
    wide += [x.to(umiak.CPUPlace(), "float64"), x.to(wide[0]), x.to(other=wide[0])]
    assert {(t.dtype, t.stop_gradient) for t in wide} == {(umiak.float64, False)}
    assert x.to(x.place) is x
    assert x.to(copy=True).data_ptr() != x.data_ptr()


@pytest.mark.without_gpu
@pytest.mark.parametrize(
    "ask",
    [
        lambda x: x.to("gpu:0"),
        lambda x: x.cuda(),
        lambda x: x.pin_memory(),
        lambda x: umiak.CUDAPlace(0),
        lambda x: umiak.set_device("gpu"),
        lambda x: umiak.ones([1], device="gpu"),
        lambda x: umiak.zeros([1], pin_memory=True),
        lambda x: umiak.device.cuda.max_memory_allocated(),
    ],
)
def test_asking_for_a_gpu_that_is_not_there_gives_one_line(ask):
    with pytest.raises(ValueError, match=r"^device: cannot use a GPU: [^\n]+$"):
        ask(umiak.ones([1]))


def test_data_is_the_memory_without_the_history():
    x = umiak.ones([2], requires_grad=True)
    (x * x).sum().backward()
    x.data[0] = 5
    assert x.tolist() == [5, 1]
    x.data = umiak.full([2], 3)
    (x * x).sum().backward()
    assert (x.is_leaf, x.grad.tolist()) == (True, [8, 8])
    x.data = umiak.ones([3])
    x.sum().backward()
    assert x.grad.tolist() == [1, 1, 1]


def test_detaching_in_place_ends_the_history():
    y = umiak.ones([1], requires_grad=True) * 2
    assert y.detach_() is y
    assert (y.stop_gradient, y.is_leaf) == (True, True)


def test_out_receives_the_result_and_its_history():
    x, out = umiak.ones([2], requires_grad=True), umiak.empty([2])
    address = out.data_ptr()
    assert umiak.multiply(x, x + 2, out=out) is out
    out.sum().backward()
    assert (out.tolist(), out.data_ptr(), x.grad.tolist()) == ([3, 3], address, [4, 4])


def test_out_takes_on_another_shape_and_several_results():
    values, positions = umiak.empty([0]), umiak.empty([0])
    umiak.topk(umiak.to_tensor([1.0, 7.0, 4.0]), 2, out=(values, positions))
    assert (values.tolist(), positions.tolist()) == ([7, 4], [1, 2])
    with pytest.raises(ValueError, match="has 2 results, and `out` has 1"):
        umiak.topk(values, 1, out=values)


def test_only_a_function_that_takes_a_dtype_takes_the_keywords_of_creation():
    with pytest.raises(TypeError, match="has no argument 'requires_grad'"):
        umiak.exp(umiak.ones([1]), requires_grad=True)


@pytest.mark.parametrize("convert", [umiak.to_tensor, umiak.from_dlpack])
def test_any_byte_but_zero_is_one_truth(convert):
    mask = convert(np.uint8([255, 0, 2, 1]).view(bool))
    assert mask.sum().item() == 3
    assert mask.astype("float32").tolist() == [1, 0, 1, 1]
    x = umiak.zeros([4], "int64")
    x[mask] = 7
    assert x.tolist() == [7, 0, 7, 7]


def test_bools_are_shared_only_if_they_are_zeros_and_ones():
    plain = np.array([True, False])
    assert umiak.from_dlpack(plain, copy=False).data_ptr() == plain.ctypes.data
    with pytest.raises(ValueError, match="bytes 0 and 1 can only be copied"):
        umiak.from_dlpack(np.uint8([255]).view(bool), copy=False)
