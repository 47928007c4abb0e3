"""The mock finds the faults that it is there to find."""

import ctypes

import numpy as np
import pytest

import umiak
from tests.gpu.comparing import mock_only
from umiak.device import Stream, stream_guard

pytestmark = mock_only


@pytest.mark.parametrize(
    ("plant", "outcome"),
    list(enumerate(["right", "wrong", "miss a barrier", "miss a shuffle"])),
    ids=["nothing", "a missing barrier", "a divergent barrier", "a divergent shuffle"],
)
def test_a_planted_fault_shows(plant, outcome):
    from tests.gpu.mock_gpu import LIBRARY

    umiak.device.synchronize()
    run = ctypes.CDLL(LIBRARY).umiak_mock_run_planted
    run.restype = ctypes.c_char_p
    for _ in range(20):  # Each time in another order.
        assert run(plant).decode().endswith(outcome)


def test_a_missing_wait_shows():
    with stream_guard(Stream()):
        x = umiak.ones([8])
    assert np.isnan(x.numpy()).all()
    umiak.device.synchronize()
    assert x.numpy().sum() == 8
