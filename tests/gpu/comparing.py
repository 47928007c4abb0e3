"""Holding a function on the GPU to its results on the CPU."""

import numpy as np
import pytest

import umiak

RNG = np.random.default_rng(0)
IS_MOCK = "mock" in umiak.device.cuda.get_device_name()
real_only = pytest.mark.skipif(IS_MOCK, reason="needs a real GPU")
mock_only = pytest.mark.skipif(not IS_MOCK, reason="is about the mock")


def floats(*shape, dtype="float32"):
    return RNG.standard_normal(shape).astype(dtype)


def whole(*shape, dtype="float32"):
    """Numbers whose sums are exact in any order."""
    return RNG.integers(-8, 9, shape).astype(dtype)


def ids(kind, height, count):
    if kind == "equal":
        return np.full(count, height - 1)
    if kind == "zipf":
        return np.exp(RNG.random(count) * np.log(height)).astype("int64") * 7919 % height
    return RNG.integers(0, height, count)


def results_on(place, function, arrays, gradients):
    tensors = [umiak.to_tensor(array, place=place) for array in arrays]
    sources = [tensor for tensor in tensors if gradients and tensor.is_floating_point()]
    for source in sources:
        source.stop_gradient = False
    results = function(*tensors)
    results = list(results) if isinstance(results, tuple | list) else [results]
    if sources:
        seed = np.random.default_rng(1).integers(-2, 3, results[0].shape)
        results += umiak.grad(results[:1], sources, umiak.to_tensor(seed, results[0].dtype, place))
    assert all(result.place.is_gpu_place() == (place == "gpu") for result in results)
    return [(x.astype("float32") if x.dtype == umiak.bfloat16 else x).numpy() for x in results]


def agree(function, *arrays, tolerance=0.0, gradients=False):
    """Also demands the same bits of two runs on the GPU."""
    expected, got, again = (
        results_on(p, function, arrays, gradients) for p in ("cpu", "gpu", "gpu")
    )
    for want, have, repeat in zip(expected, got, again, strict=True):
        scale = np.abs(want).max(initial=0) if tolerance else 0
        np.testing.assert_allclose(have, want, tolerance, tolerance * scale, strict=True)
        assert have.tobytes() == repeat.tobytes()
