"""umiak as one part of a process."""

import importlib.util
import signal
import subprocess
import sys
import time

import pytest

from tests.processes import output, python

pytestmark = pytest.mark.cpu_only


def test_ctrl_c_stops_a_long_run():
    source = """
import signal, umiak
from umiak import static
signal.signal(signal.SIGINT, signal.default_int_handler)
umiak.enable_static()
x = umiak.eye(2000)
for _ in range(20_000):
    x = x @ x
print(flush=True)
static.Executor().run(fetch_list=[x])
"""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-c", source], stdout=pipe, stderr=pipe, text=True
    ) as job:
        try:
            job.stdout.readline()
            time.sleep(1)
            job.send_signal(signal.SIGINT)
            assert job.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
        finally:
            job.kill()


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
@pytest.mark.parametrize("order", ["umiak, torch", "torch, umiak"])
def test_it_works_beside_pytorch_in_either_order(order):
    source = f"""
import {order}
for library in ({order}) * 2:
    x = library.ones([8, 3, 64, 64])
    print(float(library.nn.functional.conv2d(x, x[:, :, :2, :2]).max()))
    for dtype in library.float32, library.float64:
        y = library.ones([500, 500], dtype=dtype)
        print(float((y @ y).max()))
print(umiak.from_dlpack(torch.arange(3)).tolist())
"""
    assert output(python("-c", source)) == "12.0\n500.0\n500.0\n" * 4 + "[0, 1, 2]\n"
