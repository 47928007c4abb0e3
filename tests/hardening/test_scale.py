"""Graphs, tensors and runs that are larger or longer than usual."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import umiak
from tests.processes import output, python
from umiak import nn, to_tensor

pytestmark = pytest.mark.cpu_only


@pytest.mark.parametrize("runs_backward", [True, False])
def test_a_graph_of_200000_ops_is_run_and_freed_on_a_small_stack(runs_backward):
    source = f"""
import threading, weakref, umiak
def work():
    x = umiak.to_tensor([1.0], "float64", stop_gradient=False)
    y = x * 1
    def hook(grad): pass
    y.register_hook(hook)
    first = weakref.ref(hook)
    del hook
    for _ in range(100_000):
        y = y * 1 + x
    if {runs_backward}:
        y.backward()
        assert x.grad.item() == 100_001
    assert first() is not None
    del y
    print(first())
threading.stack_size(256 << 10)
threading.Thread(target=work).start()
"""
    assert output(python("-c", source)) == "None\n"


def test_positions_past_2_to_the_31_are_addressed_rightly():
    far = 2**31 + 5
    x = umiak.zeros([2**31 + 1024], "int8")
    x[far] = 7
    x.index_add_(to_tensor([far + 1, far + 1]), 0, to_tensor([1, 2], "int8"))
    x[-3::2] = 1
    places = [far, far + 1, x.size - 3, x.size - 1]
    assert x.nonzero().flatten().tolist() == places
    assert x.gather(to_tensor(places)).tolist() == [7, 3, 1, 1]
    assert (x.argmax().item(), x.sum().item()) == (far, 12)

    rows = x.reshape([-1, 1024])
    last = to_tensor([2**21], "int32")
    assert rows.index_select(last)[0, 4:7].tolist() == [0, 7, 3]
    assert rows.T[5:7, -1].tolist() == [7, 3]
    assert rows.take_along_axis(last.expand([1, 1024]), 0)[0, 4:7].tolist() == [0, 7, 3]
    assert rows.max(1)[-2:].tolist() == [0, 7]
    rows.scatter_(last, umiak.full([1, 1024], 2, "int8"))
    assert x[2**31 - 1 : 2**31 + 1].tolist() == [0, 2]


def train(seed):
    rng = np.random.default_rng(seed)
    table, head = nn.Embedding(500, 64, sparse=True), nn.Linear(64, 64)
    parameters = [*table.parameters(), *head.parameters()]
    for parameter in parameters:
        parameter.set_value(rng.normal(size=parameter.shape).astype("float32"))
    adam = umiak.optimizer.Adam(0.01, parameters=parameters, lazy_mode=True)
    for _ in range(30):
        head(table(to_tensor(rng.integers(0, 500, 2048)))).tanh().square().mean().backward()
        with umiak.no_grad():
            adam.step()
        adam.clear_grad()
    return table.weight.numpy().tobytes()


def test_eight_threads_train_at_once_as_each_would_alone():
    alone = list(map(train, range(8)))
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(train, range(8))) == alone
    finally:
        sys.setswitchinterval(before)


def test_memory_is_flat_under_changing_shapes_and_returned_after_large_temporaries():
    source = """
import random, re, umiak
def resident():
    return int(re.findall(r"VmRSS:\\s*(\\d+)", open("/proc/self/status").read())[0]) >> 10
net = umiak.nn.Sequential(umiak.nn.Conv2D(3, 8, 3), umiak.nn.ReLU(), umiak.nn.AdaptiveAvgPool2D(1))
sgd = umiak.optimizer.SGD(0.01, net.parameters())
def steps(count):
    for _ in range(count):
        shape = [random.randint(1, 4), 3, random.randint(8, 120), random.randint(8, 120)]
        net(umiak.ones(shape)).sum().backward()
        sgd.step()
        sgd.clear_grad()
    return resident()
random.seed(0)
print(steps(600), steps(1200))
umiak.ones([300_000_000]).sum()
print(resident())
"""
    settled, later, after_large = map(int, output(python("-c", source)).split())
    assert max(later, after_large) <= settled + 16
