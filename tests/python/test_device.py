"""Devices by name, and streams and events."""

import time

import pytest

import umiak
from umiak import cuda, device


def test_devices_have_pytorchs_names():
    assert (umiak.device("cuda", 1).index, umiak.device(2), device.Device().type) == (
        1,
        "cuda:2",
        "cpu",
    )
    before = umiak.get_device()
    with umiak.device_guard("cpu"):
        assert umiak.get_default_device() == umiak.ones([1]).device == "cpu"
        assert umiak.get_device(umiak.ones([1])) == -1
        assert umiak.get_device_module() is device.cpu
    assert umiak.get_device() == before
    assert umiak.get_device_module("cuda:0") is cuda
    assert cuda.is_available() == bool(cuda.device_count()) == bool(device.get_available_device())


def test_the_generator_returns_to_a_state():
    state, first = cuda.get_rng_state(), umiak.rand([2]).tolist()
    cuda.set_rng_state(state)
    assert umiak.rand([2]).tolist() == first


@pytest.mark.skipif(cuda.is_available(), reason="needs a machine without a GPU")
def test_a_stream_needs_a_gpu():
    with pytest.raises(ValueError, match="GPU"):
        umiak.Stream()


@pytest.mark.skipif(not cuda.is_available(), reason="needs a GPU")
def test_events_measure_the_time_between_them():
    start, end, stream = cuda.Event(True), cuda.Event(True), cuda.Stream()
    with cuda.stream(stream):
        assert cuda.current_stream() == stream
        start.record()
        start.synchronize()
        time.sleep(0.01)
        stream.record_event(end)
    assert cuda.current_stream() != stream
    assert start.elapsed_time(end) >= 10
    assert end.query()
    with pytest.raises(RuntimeError, match="enable_timing"):
        start.elapsed_time(stream.record_event())
    umiak.set_default_device(before := umiak.get_default_device())
    assert umiak.get_default_device() == before
