"""A process ends well, whatever its daemon threads are doing."""

import pytest

from tests.processes import output, python

# The pause comes last of all, after Python and every library have been torn down. A thread that
# still touches them then does so for certain.
PRELUDE = """
import ctypes, os, sys, threading, time
libc = ctypes.CDLL(None)
libc.__cxa_atexit(libc.usleep, ctypes.c_void_p(300_000), None)

import numpy as np, umiak
from umiak import static
from umiak.fluid.layers import py_func
from umiak.nn.functional import conv2d

def endlessly(step):
    start = umiak.ones([1, 16, 64, 64])
    static.nn.while_loop(lambda x: x.sum() > -1, step, [start])
    static.Executor().run()

def in_background(work):
    started = threading.Event()
    def main():
        umiak.enable_static()
        started.set()
        work()
    threading.Thread(target=main, daemon=True).start()
    started.wait()
    time.sleep(0.2)

def repeat(call):
    while True:
        call()

def slowly(x):
    time.sleep(0.1)
    return x

def hooked(x):
    x.register_hook(slowly)
    return x

class Slow(umiak.autograd.PyLayer):
    forward = staticmethod(lambda context, x: x + 0)
    backward = staticmethod(lambda context, grad: slowly(grad))

def differentiate(function):
    umiak.disable_static()
    repeat(lambda: function(umiak.to_tensor(1.0, stop_gradient=False) * 2).backward())

umiak.enable_static()
late = umiak.ones(umiak.shape(umiak.ones([1])))
"""


@pytest.mark.parametrize(
    "work",
    [
        "repeat(lambda: static.Executor().run(fetch_list=late))",
        "repeat(lambda: umiak.to_tensor(np.ones(1 << 16, '>f4')))",
        "endlessly(lambda x: x)",
        "endlessly(lambda x: conv2d(x, umiak.zeros([16, 16, 3, 3]), padding=1))",
        "endlessly(lambda x: py_func(slowly, x, x + 0))",
        "differentiate(hooked)",
        "differentiate(Slow.apply)",
    ],
)
def test_a_daemon_thread_is_at_work(work):
    assert output(python("-c", f"{PRELUDE}in_background(lambda: {work})")) == ""


def test_a_forked_child_does_not_wait_for_its_parents_threads():
    script = """
in_background(lambda: endlessly(lambda x: x))
if os.fork() == 0:
    libc.alarm(8)
    sys.exit()
print(os.wait()[1])
"""
    assert output(python("-W", "ignore", "-c", PRELUDE + script)) == "0\n"
