"""Streams and events order work, and each thread has its own stream and its own errors."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import umiak
from tests.gpu.comparing import IS_MOCK
from umiak import inference, nn
from umiak.device import Event, Stream, cuda, current_stream, stream_guard
from umiak.nn import functional as F


def keep_busy():
    """Gives the current stream a tenth of a second of work. The mock's wait to be asked anyway."""
    x = umiak.ones([400 if IS_MOCK else 8192] * 2)
    for _ in range(5):
        x @ x


def bad_lookup():
    return umiak.gather(umiak.ones([3]), umiak.to_tensor([7]))


def in_new_thread(work):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()


@pytest.mark.parametrize("by_event", [False, True])
def test_a_stream_waits_for_another(by_event):
    side = Stream(priority=1)
    with stream_guard(side):
        keep_busy()
        x, made = umiak.full([1000], 3.0), Event()
        made.record()
    assert not (made.query() or side.query())
    current_stream().wait_event(made) if by_event else current_stream().wait_stream(side)
    assert (x + 1).sum().item() == 4000
    assert made.query()


def test_each_library_works_on_the_current_stream():
    def work():
        x = umiak.arange(1024, dtype="float32").reshape([2, 8, 8, 8]).sin() + umiak.eye(8) * 4
        results = x @ x, F.linear(x, x[0, 0], x[0, 0, 0]), F.conv2d(x, x), x.flatten().sort()
        return [y.numpy() for y in (*results, umiak.fft.fft(x), umiak.linalg.inv(x[0, 0]))]

    expected = work()
    with stream_guard(Stream()):
        work()
        keep_busy()
        for got, wanted in zip(work(), expected, strict=True):
            np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("size", [1000, 3_000_000])
def test_memory_outlives_the_work_of_another_stream(size):
    side, x = Stream(), umiak.ones([size])
    x.sum()
    side.wait_stream(current_stream())
    with stream_guard(side):
        keep_busy()
        total = x.sum()
    del x
    assert umiak.zeros([size]).sum().item() == 0
    side.synchronize()
    assert total.item() == size


def test_borrowed_memory_goes_back_once_the_work_on_it_is_done():
    lender = umiak.ones([1 << 20])
    lender.sum().item()
    borrowed = umiak.from_dlpack(umiak.to_dlpack(lender))
    with stream_guard(side := Stream()):
        borrowed.sum().item()
        keep_busy()
        held = cuda.memory_allocated() - 4 * lender.size
        total = borrowed.sum()
    del lender, borrowed
    assert cuda.memory_allocated() >= held + (4 << 20)
    assert umiak.zeros([1 << 20]).sum().item() == 0
    side.synchronize()
    assert total.item() == 1 << 20
    cuda.synchronize()
    assert cuda.memory_allocated() < held + (1 << 20)


def test_each_thread_has_its_own_current_stream():
    default = current_stream()
    with stream_guard(side := Stream()):
        assert (current_stream(), in_new_thread(current_stream)) == (side, default)
    assert default.cuda_stream == 0 != side.cuda_stream


def test_an_error_belongs_to_the_thread_that_caused_it():
    with ThreadPoolExecutor(1) as guilty:
        rows = guilty.submit(bad_lookup).result()
        assert umiak.ones([1]).item() == 1
        cuda.synchronize()
        with pytest.raises(IndexError, match="index 7"):
            guilty.submit(rows.numpy).result()


def test_the_error_of_a_thread_that_has_ended_is_not_lost():
    rows = in_new_thread(bad_lookup)
    with pytest.raises(IndexError, match="index 7"):
        for _ in range(1000):  # Python's join returns a little before the thread has ended.
            rows.numpy()
            time.sleep(0.01)


def test_a_predictor_raises_for_its_own_request(tmp_path):
    path = str(tmp_path / "model")
    umiak.jit.save(nn.Embedding(10, 4), path, [umiak.static.InputSpec([None], "int64")])
    config = inference.Config(path + ".json", path + ".pdiparams")
    config.enable_use_gpu(100, 0)
    predictor = inference.create_predictor(config)
    with pytest.raises(ValueError, match="index 99"):
        predictor.run([umiak.to_tensor([99])])
    assert predictor.run([umiak.to_tensor([1])])[0].numpy().any()


@pytest.mark.parametrize("wait", [umiak.Tensor.item, umiak.Tensor.numpy, umiak.Tensor.nonzero])
def test_other_threads_run_during_a_wait(wait):
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So that only letting go of the lock lets the other run.
    try:
        other.start()
        for _ in range(20):
            keep_busy()
            x = umiak.ones([1])
            go.set()
            wait(x)
            if ran:
                break
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()
