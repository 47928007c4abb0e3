"""bfloat16 products and convolutions, at sizes that reach a CPU's instructions for them."""

from contextlib import nullcontext

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import umiak
from umiak import _C_ops, amp, nn, to_tensor
from umiak.nn import functional

pytestmark = pytest.mark.cpu_only

CALLS = {
    "matrices": (umiak.matmul, (101, 131), (131, 83)),
    "a long sum": (umiak.matmul, (17, 4001), (4001, 19)),
    "transposed matrices": (lambda x, y: x.T @ y.T, (131, 101), (83, 131)),
    "stepped matrices": (lambda x, y: x[::-1] @ y[:, ::2], (101, 131), (131, 166)),
    "a vector": (umiak.matmul, (1030,), (1030, 1025)),
    "batches": (lambda x, y: x @ y.mT, (2, 3, 65, 47), (2, 3, 66, 47)),
    "batches that broadcast": (umiak.matmul, (2, 1, 65, 47), (3, 47, 66)),
    "linear": (functional.linear, (3, 35, 131), (131, 83), (83,)),
    "addmm": (umiak.addmm, (101, 83), (101, 131), (131, 83)),
    "conv1d": (functional.conv1d, (2, 5, 11), (18, 5, 3), (18,)),
    "conv2d": (lambda *x: functional.conv2d(*x, 2, 1), (2, 16, 7, 6), (32, 16, 3, 3), (32,)),
    "conv2d of an image": (
        lambda *x: functional.conv2d(*x, dilation=2),
        (2, 3, 7, 8),
        (8, 3, 3, 2),
    ),
    "depthwise conv2d": (lambda *x: functional.conv2d(*x, groups=6), (2, 6, 5, 5), (6, 1, 3, 3)),
    "conv2d_transpose": (
        lambda *x: functional.conv2d_transpose(*x, stride=2),
        (2, 4, 3, 3),
        (4, 5, 2, 3),
    ),
    "conv3d": (functional.conv3d, (1, 4, 3, 4, 5), (6, 4, 2, 2, 2)),
}


@pytest.mark.parametrize("name", CALLS)
def test_sums_are_taken_in_float32_and_rounded_once(rng, name):
    function, *shapes = CALLS[name]
    arrays = [rng.integers(-4, 5, shape) for shape in shapes]  # whose sums are exact in any order

    def outcomes(dtype):
        inputs = [to_tensor(x, dtype, stop_gradient=False) for x in arrays]
        out = function(*inputs)
        assert out.dtype == inputs[0].dtype
        pull = (umiak.arange(out.size) % 5 - 2).reshape(out.shape).astype(dtype)
        return [
            x.astype("bfloat16").astype("float32") for x in (out, *umiak.grad(out, inputs, pull))
        ]

    for i, (found, wanted) in enumerate(
        zip(outcomes("bfloat16"), outcomes("float32"), strict=True)
    ):
        if i > 0 and name == "batches that broadcast":  # Each copy's gradient is rounded too.
            assert_allclose(found.numpy(), wanted.numpy(), 2**-7, 2)
        else:
            assert_array_equal(found.numpy(), wanted.numpy())


def test_auto_cast_applies_where_the_cpu_has_the_instructions():
    with open("/proc/cpuinfo") as file:
        has_them = "avx512_bf16" in file.read().split()
    assert amp.is_bfloat16_supported() == has_them
    assert not amp.is_float16_supported()
    x = umiak.ones([2, 2])
    for dtype, applies in (("bfloat16", has_them), ("float16", False)):
        warns = nullcontext() if applies else pytest.warns(UserWarning, match="no effect")
        with warns, amp.auto_cast(dtype=dtype):
            assert (x @ x).dtype == getattr(umiak, dtype if applies else "float32")


@pytest.fixture
def as_if_supported(monkeypatch):
    monkeypatch.setattr("umiak.amp._support.cpu_has_bfloat16", lambda: True)


def test_functions_operators_and_c_ops_are_all_cast(as_if_supported):
    x = umiak.ones([2, 2])
    with amp.auto_cast(level="O2", dtype="bfloat16", use_promote=False):
        results = x @ x, x + x, x * 2, functional.relu(x), _C_ops.matmul(x, x, False, False)
    assert {y.dtype for y in results} == {umiak.bfloat16}
    assert (x + x).dtype == umiak.float32


@pytest.mark.parametrize("level", ["O1", "O2"])
def test_a_model_trains_under_auto_cast_as_in_float32(as_if_supported, level):
    def losses(level):
        umiak.seed(0)
        eyes = nn.Conv2D(3, 8, 3), nn.BatchNorm2D(8), nn.Tanh(), nn.AvgPool2D(2), nn.Flatten(2)
        reader = nn.TransformerEncoderLayer(4, 2, 8, 0.0, "gelu"), nn.Flatten(), nn.Linear(32, 3)
        model = nn.Sequential(*eyes, *reader)
        optimizer = umiak.optimizer.Momentum(0.02, parameters=model.parameters())
        amp.decorate(model, optimizer, level, "bfloat16")
        images, classes = umiak.randn([6, 3, 6, 6]), umiak.arange(6) % 3
        for _ in range(5):
            with amp.auto_cast(level=level, dtype="bfloat16"):
                logits = model(images)
                loss = functional.cross_entropy(logits, classes)
            assert logits.dtype == (umiak.float32 if level == "O0" else umiak.bfloat16)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            yield float(loss)

    found, wanted = list(losses(level)), list(losses("O0"))
    assert found[-1] < 0.7 * found[0]
    assert_allclose(found, wanted, atol=0.04)
